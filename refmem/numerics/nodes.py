"""A continuous problem as a discrete one, whose grid is the nodes of a Gauss–Legendre rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.problem.expression import Expression
from refmem.problem.grid import Grid
from refmem.problem.numbers import assign

from .quadrature import Panels

_SPARE_BITS = 16


@dataclass(frozen=True)
class _Entry(Expression):
    """A node or a weight. Like any formula, it is an exact number that can be evaluated to any precision."""

    rule: Callable[[Arithmetic], Array] = field(compare=False, repr=False)
    place: tuple[int, int]

    def evaluate(self, arithmetic: Arithmetic, **variables: Any) -> Any:
        return self.rule(arithmetic)[self.place]


def grid_of(panels: Panels) -> Grid:
    rules: dict[tuple[type, int], Array] = {}

    def rule(arithmetic: Arithmetic) -> Array:
        if (key := (type(arithmetic), arithmetic.bits)) not in rules:
            with Balls(arithmetic.bits + _SPARE_BITS) as balls:
                rules[key] = arithmetic.array(np.array(panels.rule(balls)))
        return rules[key]

    grid, count = Grid(panels.edges), len(panels) * panels.order
    nodes, weights = (
        tuple(_Entry(name, name, rule, (part, index)) for index in range(count))
        for part, name in enumerate(("node", "weight"))
    )
    # The nodes rise and the weights are positive, and comparing formulas to show it would take longer than a solve.
    assign(grid, values=nodes, weights=weights)
    return grid


@dataclass(frozen=True)
class Rescaled(Expression):
    """A formula times a number that is only known to lie in the ball `factor`, as an integral is."""

    factor: arb = field(compare=False)

    def evaluate(self, arithmetic: Arithmetic, **variables: Any) -> Any:
        return super().evaluate(arithmetic, **variables) * arithmetic.number(self.factor)


FLAT = Expression("1", Fraction(1))
