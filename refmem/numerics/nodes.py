"""A continuous problem as a discrete one, whose grid is the nodes of a Gauss–Legendre rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.problem.expression import Expression
from refmem.problem.grid import Grid

from .quadrature import Panels

_SPARE_BITS = 16


@dataclass(frozen=True)
class _Entry(Expression):
    """A node or a weight. Like any formula, it is an exact number that can be evaluated to any precision."""

    rule: Callable[[int], Array] = field(compare=False, repr=False)
    place: tuple[int, int]

    def evaluate(self, arithmetic: Arithmetic, **variables: Any) -> Any:
        return arithmetic.number(self.rule(arithmetic.bits)[self.place])


def grid_of(panels: Panels) -> Grid:
    @cache
    def rule(bits: int) -> Array:
        with Balls(bits + _SPARE_BITS) as balls:
            return np.array(panels.rule(balls))

    nodes, weights = (
        [_Entry(name, name, rule, (part, index)) for index in range(len(panels) * panels.order)]
        for part, name in enumerate(("node", "weight"))
    )
    return Grid(nodes, weights)


@dataclass(frozen=True)
class Rescaled(Expression):
    """A formula times a number that is only known to lie in the ball `factor`, as an integral is."""

    factor: arb = field(compare=False)

    def evaluate(self, arithmetic: Arithmetic, **variables: Any) -> Any:
        return super().evaluate(arithmetic, **variables) * arithmetic.number(self.factor)


FLAT = Expression("1", Fraction(1))
