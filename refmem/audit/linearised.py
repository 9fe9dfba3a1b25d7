"""A problem's optimum, estimated by one Newton step from a given spectrum.

If the spectrum is within ε of that optimum, the estimate is within ε² of it. If not, the step is long. So one
small SVD tests a suspect, with no search that could fail. The letters are those of numerics/dual.py.
"""

from dataclasses import replace

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends.spectrum import float_dual, whitener
from refmem.methods.inputs import Inputs
from refmem.solvers.column_space import column_space

from .shapes import over_peak
from .storage import EPS

NEAR_ROUNDING = 30  # an error within this factor of the rounding error needs no other cause
_MOST_ROWS = 40
_SHARP_DROP = 100


def row_mixer(kernel: Array) -> Array:
    """Orthonormal rows, as few as span the kernel's columns."""
    if len(kernel) <= _MOST_ROWS:
        return np.eye(len(kernel))
    unit = kernel / np.maximum(abs(kernel).max(axis=0), np.finfo(float).tiny)
    return np.asarray(column_space(DOUBLE, lambda mix: mix @ unit.T, kernel.shape[1]))


def compressed(p: Inputs) -> Inputs:
    """The same optimum, from whitened data that are no more than the kernel's rank."""
    whiten = whitener(p)
    mixer = row_mixer(kernel := whiten.apply(p.kernel))
    data, errors = mixer @ whiten.apply(p.data), np.ones(len(mixer))
    return replace(p, kernel=mixer @ kernel, data=data, error=errors, covariance=None, eigenvalue_cut=None)


class Linearised:
    """The problem `p` near the spectrum `hidden`, whose masses are x, with the field a and h = dx/da.

    `log_ratio` gives the field also where the spectrum is below the smallest double.
    """

    def __init__(self, p: Inputs, hidden: Array, log_ratio: Array | None = None) -> None:
        self.p, self.alpha, self.dual = p, p.alpha or 1.0, (dual := float_dual(p))
        ratio = hidden / p.model
        if p.entropy.kind.is_signed:
            total = p.entropy.kind.total(DOUBLE, ratio)
            ratio = np.concatenate([total + ratio, total - ratio]) / 2
        self.is_live = ratio > 0
        self.masses = np.where(self.is_live, dual.measure * ratio, 0)
        logs = np.log(np.where(self.is_live, ratio, 1)) if log_ratio is None else log_ratio.T.ravel()
        self.field = dual.entropy.field(logs)
        self.curvature = np.nan_to_num(dual.curvature(self.field, self.masses), posinf=0)
        self.root, self.rows = np.sqrt(self.curvature), dual.entries
        self.misfit = dual.target - self.rows @ self.masses

    def spectrum(self, masses: Array) -> Array:
        """There may be several x, as rows."""
        parts = (masses / self.dual.measure).reshape(*masses.shape[:-1], -1, len(self.p.model))
        return np.asarray(self.p.model * (parts[..., 0, :] - parts[..., 1:, :].sum(axis=-2)))

    def optimum(self, factors: Array, functions: Array | None = None) -> Array:
        """A row for each factor on α. The field may be held to the span of the columns `functions`.

        With δx = √h (v − √h a), the step minimises α|v|² + |A√h v − t|² on the data's rows and makes A√h v = t
        on the constraints', where t = misfit + A h a.
        """
        rows, pull = self.dual.data_rows, self.root * self.field
        matrix = np.asarray_chkfinite(self.rows * self.root)
        target = self.misfit + matrix @ pull
        if functions is not None:
            span = np.linalg.qr(functions * self.root[:, None])[0]
            matrix = matrix @ span @ span.T
        data, forced = matrix[:rows], 0 * pull
        if rows < len(matrix):
            inverse = np.linalg.pinv(matrix[rows:])
            data, forced = data - data @ inverse @ matrix[rows:], inverse @ target[rows:]
        left, values, right = np.linalg.svd(data, full_matrices=False)
        filters = values / (values**2 + self.alpha * factors[:, None])
        free = ((target[:rows] - matrix[:rows] @ forced) @ left * filters) @ right
        return self.spectrum(self.masses + self.root * (forced + free - pull))

    def spanned_by(self, functions: Array) -> list[int]:
        """The number of leading columns, if any, at which the part of the field outside them drops sharply."""
        field, span = self.root * self.field, np.linalg.qr(functions * self.root[:, None])[0]
        outside = np.linalg.norm(field[:, None] - np.cumsum(span * (field @ span), axis=1), axis=0)
        drops = outside[:-1] / outside[1:]
        return [int(drops.argmax()) + 2] if drops.max(initial=0) > _SHARP_DROP else []

    def noise(self) -> float:
        """About how far rounding A to doubles moves an optimum, over its peak: δa = δAᵀz, with z = misfit/α."""
        rows = self.dual.data_rows
        shaken = np.linalg.norm(self.rows[:rows].T * self.misfit[:rows], axis=1) / self.alpha
        moved = (self.curvature * (shaken + abs(self.field)) + self.masses) * EPS / self.dual.measure
        moved = self.p.model * moved.reshape(-1, len(self.p.model)).sum(axis=0)
        return over_peak(moved, self.spectrum(self.masses))
