"""χ²(α) in rough arithmetic, and its knee. These only guide the choice of defaults, and prove nothing."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude, to_float, to_floats
from refmem.problem.lists import Numbers, Range, evaluate
from refmem.problem.numbers import combine
from refmem.solvers.reduced import RoughOptimum

from ..workspace import Workspace

_BIT = math.log10(2)
# A logistic curve has made this much of its rise at 2.5/d below its middle, where ana_cont and ACFlow put α.
_SHARE_OF_RISE = 0.076
_PLATEAU = 0.6  # of the true spectrum's χ²; below that, a spectrum is fitting noise
_FITS = 1.5  # times the true spectrum's χ²
_DOUBT = math.log10(1.4)  # of the plateau; it is less than _FITS, so that the model stays above
_LEAST_FREE = 8
_NOISELESS = 1e-6  # χ² per free datum, at a thousandth of the error bars
_MOST_STEPS = 200
_FAR_BELOW, _FAR_ABOVE = 2, 1.5  # decades of α from the knee


class RoughCurve:
    """Places are log₁₀α, and heights log₁₀χ²."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._heights = workspace, dict[float, float]()
        self.model_height = max(magnitude(workspace.rough_model_chi2) * _BIT, -1e3)
        self._start = workspace.natural_decade + 1.0

    def optimum(self, place: float) -> RoughOptimum:
        with Balls(64):
            alpha = (arb(10) ** place).mid()
        return self.workspace.optimiser.rough(alpha)

    def log_chi2(self, place: float) -> float:
        if place not in self._heights:
            rough = self.optimum(place)
            with rough.reduced.arithmetic:
                chi2 = rough.reduced.chi2(rough.point.multipliers, rough.alpha)
                self._heights[place] = max(magnitude(chi2) * _BIT, -1e3)
        return self._heights[place]

    @cached_property
    def knee(self) -> float | None:
        """The place at which χ² has left its plateau: by a factor of 2, or by less if it has not far to rise.

        There is none if the model fits about as well as the true spectrum would, or the constraints leave no choice.
        """
        if len(self.workspace.problem.constraints) >= len(self.workspace.problem.omega):
            return None
        least, free = least_chi2(self.optimum(self._start))
        knee = self._knee(least, free)
        if knee is None or not least:
            return knee
        # Data may be too precise for an estimate in doubles. Short steps let each optimum start from the last.
        is_undercut = any(self.log_chi2(knee - step / 2) < math.log10(0.9 * least) for step in range(1, 5))
        return self._knee(0, 0) if is_undercut else knee

    def misses_knee(self, place: float) -> bool:
        """Far below the knee, χ² must also be flat: one that still falls there may have a second knee."""
        if self.knee is None or -_FAR_BELOW < place - self.knee < _FAR_ABOVE:
            return False
        return place > self.knee or self.log_chi2(place + _FAR_BELOW) - self.log_chi2(place) < _BIT

    def _knee(self, least: float, free: int) -> float | None:
        """The true spectrum's χ² is about N/free times the least, whether or not the error bars have the right scale.

        Without enough free data, or without noise, there is no plateau, and the error bars are taken at their word.
        """
        rows = self.workspace.data_rows
        is_noisy = free >= _LEAST_FREE and least > _NOISELESS * free
        expected = least * rows / free if is_noisy else max(least, rows)
        if self.model_height < math.log10(_FITS * expected):
            return None
        plateau = math.log10(max(least, _PLATEAU * expected))
        # That is uncertain, and a signed spectrum's χ² sinks on for many decades. So look just below the rise too.
        return self._leaving(max(plateau, self.log_chi2(self._leaving(plateau + _DOUBT) - _FAR_BELOW)))

    def _leaving(self, plateau: float) -> float:
        from scipy.optimize import brentq

        here, height = self._start, plateau + min(_BIT, _SHARE_OF_RISE * (self.model_height - plateau))
        direction = 1 if self.log_chi2(here) < height else -1
        for step in range(_MOST_STEPS):
            there = here + direction * (1 + step // 4)
            if (self.log_chi2(there) - height) * direction >= 0:
                return float(brentq(lambda place: self.log_chi2(place) - height, here, there, xtol=0.02))
            level = self.log_chi2(there)
            if there < here - 2 and self.log_chi2(here) - level < 1e-3 < self.model_height - level:
                return self._leaving(level)  # the plateau is higher than was thought
            here = there
        return here


def places_of(grid: Numbers) -> Array:
    with Balls(64) as balls:
        return to_floats(balls.log(evaluate(grid, balls)) / arb(10).log())


def stretched(grid: Range, low: int, high: int) -> Range:
    """With its ends moved up by so many decades, and about the same step."""
    first, last = places_of((grid.min, grid.max))
    ends = (
        combine(end, "*", Fraction(10) ** shift, "alpha.grid")
        for end, shift in ((grid.min, low), (grid.max, high))
    )
    return Range(
        next(ends), next(ends), grid.count + round((high - low) * (grid.count - 1) / (last - first)), "log"
    )


def short_decimal(place: float, digits: int) -> str:
    """10^place, which may lie past the range of doubles."""
    exponent = math.floor(place + 1e-6)
    return f"{10 ** (place - exponent):.{digits - 1}f}e{exponent}"


def least_chi2(rough: RoughOptimum) -> tuple[float, int]:
    """An estimate in doubles, with the constraints as very precise data; and how many data that fit leaves free."""
    from scipy.optimize import nnls

    reduced, rows = rough.reduced, rough.reduced.dual.data_rows
    with reduced.arithmetic as arithmetic:
        entries, target = reduced.matrix.entries.copy(), reduced.dual.target.copy()
        sizes = abs(entries[rows:]) @ (rough.point.masses)
        weights = (arithmetic.norm(target[:rows]) + 1) * 1000 / sizes
        entries[rows:], target[rows:] = entries[rows:] * weights[:, None], target[rows:] * weights
        lengths = abs(entries).sum(axis=0)
        entries = to_floats(entries / np.where(lengths > 0, lengths, arithmetic.number(1)))
        outside, target = to_float(arithmetic.dot(reduced.outside, reduced.outside)), to_floats(target)
    try:
        masses, misfit = nnls(entries, target, maxiter=30 * len(lengths))
        free = reduced.full_rows + len(target) - rows - np.count_nonzero(masses)
        # What the constraints give way by has lowered χ² by twice its own square.
        slip = entries[rows:] @ masses - target[rows:]
        return float(misfit**2 + slip @ slip + outside), int(free)
    except (RuntimeError, ValueError, OverflowError):
        return 0, 0
