"""The frequency grid and its quadrature weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeGuard

import numpy as np

from refmem import limits
from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.errors import InputError, check_choice

from .doubles import Doubles
from .lists import Numbers, Range, evaluate, numbers
from .numbers import CHECK_BITS, Exact, Number, approximate, assign, check_length, compare, positive
from .window import is_continuous, window_of

# A grid that was rounded when it was printed still has one step.
_STEP_TOLERANCE = 1e-3


@dataclass(frozen=True, init=False)
class Grid:
    """Increasing frequencies (a Range or a list), with "trapezoid", "rectangle" or listed weights.

    The default is "trapezoid", but for a Range of cells it is their "widths". If it is `continuous`, integrals over
    its `window` stand in place of sums, and the points only say where results are tabulated.
    """

    values: Numbers
    weights: str | Numbers
    continuous: bool

    def __init__(
        self,
        values: Iterable[Number],
        weights: str | Iterable[Number] | None = None,
        continuous: bool = False,
    ) -> None:
        if weights is None:
            weights = "widths" if _has_cells(values) else "trapezoid"
        assign(self, values=numbers(values, "omega.values", limits.GRID_POINTS), weights=weights)
        assign(self, continuous=is_continuous(continuous, self.values, "omega"))
        if not 1 <= len(self) <= limits.GRID_POINTS:
            raise InputError(f"omega: a grid has 1 to {limits.GRID_POINTS} points, not {len(self)}")
        self._check_order()
        if isinstance(self.weights, str):
            self._check_rule(self.weights)
            return
        weights = numbers(self.weights, "omega.weights", limits.GRID_POINTS)
        check_length(weights, len(self), "omega.weights", "the grid")
        assign(
            self, weights=tuple(positive(w, f"omega.weights, entry {i}") for i, w in enumerate(weights, 1))
        )

    def _check_order(self) -> None:
        if isinstance(self.values, Range):
            if len(self) + self.values.cells > 1 and compare(self.values.min, self.values.max) >= 0:
                raise InputError("omega.min: must be below omega.max")
            return
        if isinstance(self.values, Doubles) and (self.values.array[:-1] < self.values.array[1:]).all():
            return
        for row, (left, right) in enumerate(pairwise(self.values), 2):
            if compare(left, right) >= 0:
                raise InputError(
                    f"omega.values, entry {row}: {approximate(right):g} follows {approximate(left):g}; "
                    "sort the grid upwards and remove repeats"
                )

    def _check_rule(self, rule: str) -> None:
        check_choice(rule, ("trapezoid", "rectangle", "widths"), "omega.weights")
        if rule == "widths" and not _has_cells(self.values):
            raise InputError(
                'omega.weights: "widths" are those of cells; give min, max, count and cells = true'
            )
        if len(self) == 1 and rule != "widths":
            raise InputError(
                "omega.weights: a grid of one point has no step; give more points or list the weight"
            )
        if rule == "rectangle" and not self._is_nearly_even():
            raise InputError('omega.weights: "rectangle" needs an even grid; use "trapezoid" or list them')

    def _is_nearly_even(self) -> bool:
        if isinstance(self.values, Range):
            return self.values.spacing == "uniform" or len(self) == 2
        with Balls(CHECK_BITS) as balls:
            steps = np.diff(self.points(balls))
            return bool((abs(steps / steps[0] - 1) < _STEP_TOLERANCE).all())

    def __len__(self) -> int:
        return len(self.values)

    @property
    def window(self) -> tuple[Exact, Exact]:
        return window_of(self.values)

    def points(self, arithmetic: Arithmetic) -> Array:
        return evaluate(self.values, arithmetic)

    def quadrature(self, arithmetic: Arithmetic, points: Array | None = None) -> Array:
        """The weights w. Pass the `points` if they are at hand."""
        if not isinstance(self.weights, str):
            return evaluate(self.weights, arithmetic)
        if self.weights == "widths" and _has_cells(self.values):
            return np.diff(self.values.edges.evaluate(arithmetic))
        if self.weights == "rectangle" or (
            isinstance(self.values, Range) and self.values.spacing == "uniform"
        ):
            first, last = evaluate((self.values[0], self.values[-1]), arithmetic)
            weights = np.full(len(self), (last - first) / (len(self) - 1))
            if self.weights == "trapezoid":
                weights[[0, -1]] /= 2
            return weights
        return trapezoid(self.points(arithmetic) if points is None else points, arithmetic)


def _has_cells(values: object) -> TypeGuard[Range]:
    return isinstance(values, Range) and values.cells


def trapezoid(points: Array, arithmetic: Arithmetic) -> Array:
    """The trapezoid rule's weights; they are negative if the points fall."""
    padded = np.concatenate([points[:1], points, points[-1:]])
    return np.asarray((padded[2:] - padded[:-2]) / arithmetic.number(2))
