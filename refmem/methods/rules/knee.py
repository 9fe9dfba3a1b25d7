"""χ²(α) in rough arithmetic, and its knee. These only guide the choice of defaults, and prove nothing."""

import math
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.convert import magnitude, to_float, to_floats
from refmem.solvers.reduced import RoughOptimum

from ..workspace import Workspace

_BIT = math.log10(2)
# A logistic curve has made this much of its rise at 2.5/d below its middle, where ana_cont and ACFlow put α.
_SHARE_OF_RISE = 0.076
_MOST_STEPS = 60


class RoughCurve:
    """Places are log₁₀α, and heights log₁₀χ²."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._heights = workspace, dict[float, float]()
        self.model_height = max(magnitude(workspace.model_chi2()) * _BIT, -1e3)
        # Here the spectrum has not yet moved far from the model.
        self.top = workspace.natural_decade + math.ceil(max(self.model_height, 0)) + 1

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
    def knee(self) -> float:
        """The place at which χ² has left its plateau: by a factor of 2, or by less if it has not far to rise.

        The plateau is the least χ², or √N if that is more: to fit N data more closely than that is to fit their noise.
        """
        from scipy.optimize import brentq

        here = self.workspace.natural_decade + 1
        least = max(least_chi2(self.optimum(here)), math.sqrt(self.workspace.data_rows))
        plateau = min(math.log10(least), self.model_height - 0.01)
        height = plateau + min(_BIT, _SHARE_OF_RISE * (self.model_height - plateau))
        direction = 1 if self.log_chi2(here) < height else -1
        for step in range(_MOST_STEPS):
            there = here + direction * (1 + step // 4)
            if (self.log_chi2(there) - height) * direction >= 0:
                return float(brentq(lambda place: self.log_chi2(place) - height, here, there, xtol=1e-3))
            here = there
        return here


def short_decimal(place: float, digits: int) -> str:
    """10^place, which may lie past the range of doubles."""
    exponent = math.floor(place + 1e-6)
    return f"{10 ** (place - exponent):.{digits - 1}f}e{exponent}"


def least_chi2(rough: RoughOptimum) -> float:
    """An estimate in doubles, with the constraints as very precise data."""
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
        return float(nnls(entries, target, maxiter=30 * len(lengths))[1]) ** 2 + outside
    except (RuntimeError, ValueError, OverflowError):
        return 0
