"""Cubic splines in any arithmetic."""

from collections.abc import Callable

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar

# From the first two steps at an end: the p and q in H″₀ = p H″₁ + q H″₂.
EndCondition = Callable[[Scalar, Scalar], tuple[Scalar, Scalar]]


class Spline:
    """The spline H through `values`, which may have several columns. The cubics at the ends go on past them."""

    def __init__(self, arithmetic: Arithmetic, knots: Array, values: Array, ends: EndCondition) -> None:
        self.arithmetic, self.knots, self._columns = arithmetic, knots, (1,) * (values.ndim - 1)
        steps = np.diff(knots).reshape(-1, *self._columns)
        slopes = np.diff(values, axis=0) / steps
        bends = _second_derivatives(np.diff(knots), slopes, ends)
        self._coefficients = (
            np.diff(bends, axis=0) / (6 * steps),
            bends[:-1] / 2,
            slopes - steps * (2 * bends[:-1] + bends[1:]) / 6,
            values[:-1],
        )

    def __call__(self, points: Array) -> Array:
        """Midpoints choose the cubic. A ball may reach ε past its piece, where neighbours differ by their jump ε³."""
        midpoints, knots = self.arithmetic.midpoints, self.knots
        pieces = np.searchsorted(midpoints(knots[1:-1]), midpoints(points))
        offsets, total = (points - knots[pieces]).reshape(-1, *self._columns), 0
        for coefficient in self._coefficients:
            total = total * offsets + coefficient[pieces]
        past = (points - midpoints(points)).sum() + (knots - midpoints(knots)).sum()
        jumps = 2 * abs(self._coefficients[0]).sum(axis=0)
        return np.asarray(self.arithmetic.give_or_take(total, jumps * (past * past * past)))


def _second_derivatives(steps: Array, slopes: Array, ends: EndCondition) -> Array:
    """By elimination, from h₋ H″₋ + 2(h₋ + h₊) H″ + h₊ H″₊ = 6 (slope₊ − slope₋) at each inner knot."""
    (p, q), (r, s) = ends(steps[0], steps[1]), ends(steps[-1], steps[-2])
    below, middle, above = steps[:-1].copy(), 2 * (steps[:-1] + steps[1:]), steps[1:].copy()
    middle[0], above[0] = middle[0] + p * steps[0], above[0] + q * steps[0]
    middle[-1], below[-1] = middle[-1] + r * steps[-1], below[-1] + s * steps[-1]
    bends = list(6 * np.diff(slopes, axis=0))
    for k in range(1, len(bends)):
        factor = below[k] / middle[k - 1]
        middle[k], bends[k] = middle[k] - factor * above[k - 1], bends[k] - bends[k - 1] * factor
    bends[-1] = bends[-1] / middle[-1]
    for k in reversed(range(len(bends) - 1)):
        bends[k] = (bends[k] - bends[k + 1] * above[k]) / middle[k]
    return np.array([bends[0] * p + bends[1] * q, *bends, bends[-1] * r + bends[-2] * s])
