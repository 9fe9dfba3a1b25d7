"""What a spectrum must get right to have d correct digits: its values, its fit to the data, and its sign.

The values alone do not settle it. Where the kernel is large, a tail far below the peak can ruin the fit.
"""

import math
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.methods.workspace import Workspace
from refmem.results.spectrum import SpectrumResult

from .shapes import over_peak

_UNSEEN = 0.1  # a datum cannot see a change of less than this many standard errors
_ROUNDING = 64 * float(np.finfo(float).eps)  # of the peak height: a negative value above this counts as zero


@dataclass(frozen=True)
class Accuracy:
    """`error` is the largest deviation over the true peak height.

    `fit_error` is the largest change of a fitted datum or a constraint's sum, over the sum of the sizes of its
    true terms. A ρ whose every value is within ε of itself therefore has a fit error of at most ε.
    """

    error: float
    fit_error: float
    is_negative: bool

    @property
    def worst(self) -> float:
        return math.inf if self.is_negative else max(self.error, self.fit_error)


class Target:
    """The true spectrum, with the rows that turn a spectrum into whitened data and the constraints' sums."""

    def __init__(self, truth: SpectrumResult) -> None:
        self.rho, problem = truth.rho.float64, truth.problem
        # A blur by splines can take a spectrum below zero too.
        self._may_be_negative = problem.entropy.kind.is_signed or self.rho.min() < 0
        with DOUBLE:
            arrays = Workspace(problem.replace(preblur=None)).arrays(DOUBLE)
            self._data = arrays.whitener.apply(arrays.data)
            kernel = arrays.whitener.apply(arrays.kernel.dense())
            self._rows = np.concatenate([kernel, arrays.constraints]) * arrays.weights
            self._sizes = _sums(abs(self._rows), abs(self.rho))

    def accuracy(self, rho: Array, deviation: Array | None = None) -> Accuracy:
        """`deviation` is ρ minus the truth, where that is known better than doubles give it."""
        with DOUBLE:
            deviation = rho - self.rho if deviation is None else deviation
            changes = abs(_sums(self._rows, deviation))
            unseen = np.where(np.arange(len(changes)) < len(self._data), _UNSEEN, 0)
            shares = np.where(changes <= unseen, 0, changes / self._sizes)
            fit_error = np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max(initial=0)
        is_negative = not self._may_be_negative and bool(rho.min() < -_ROUNDING * self.rho.max())
        return Accuracy(over_peak(deviation, self.rho), float(fit_error), is_negative)

    def chi2(self, rho: Array) -> float:
        with DOUBLE:
            return float(np.sum((_sums(self._rows[: len(self._data)], rho) - self._data) ** 2))


def _sums(rows: Array, values: Array) -> Array:
    """rows @ values, in which a zero times an entry that is past the range of doubles is zero."""
    return np.asarray(rows[:, values != 0] @ values[values != 0])
