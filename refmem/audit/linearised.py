"""A problem's optimum, estimated by one Newton step from a given spectrum.

If the spectrum is within ε of that optimum, the estimate is within ε² of it. If not, the step is long. So one
small SVD tests a suspect, with no search that could fail. The letters are those of numerics/dual.py.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends.spectrum import float_dual, whitener
from refmem.methods.inputs import Inputs
from refmem.solvers.column_space import column_space

from .storage import EPS

_MOST_ROWS = 40
_SHARP_DROP = 100
_STIFFNESS = 1e6  # a constraint counts as a datum with so small an error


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
    """The problem `p` near the spectrum `hidden`, whose masses are x, with the field a and h = dx/da."""

    def __init__(self, p: Inputs, hidden: Array) -> None:
        self.p, self.alpha, self.dual = p, p.alpha or 1.0, (dual := float_dual(p))
        ratio = hidden / p.model
        if p.entropy.kind.is_signed:
            total = p.entropy.kind.total(DOUBLE, ratio)
            ratio = np.concatenate([total + ratio, total - ratio]) / 2
        self.is_live = ratio > 0
        self.masses = np.where(self.is_live, dual.measure * ratio, 0)
        self.field = dual.entropy.field(np.log(np.where(self.is_live, ratio, 1)))
        self.curvature = np.nan_to_num(dual.curvature(self.field, self.masses), posinf=0)
        self.root, scales = np.sqrt(self.curvature), np.ones(len(dual.target))
        lengths = np.linalg.norm(dual.entries[dual.data_rows :] * self.root, axis=1)
        scales[dual.data_rows :] = _STIFFNESS * math.sqrt(self.alpha) / lengths
        self.rows = dual.entries * scales[:, None]
        self.misfit = dual.target * scales - self.rows @ self.masses

    @cached_property
    def svd(self) -> tuple[Array, Array, Array]:
        """Of A√h."""
        return tuple(np.linalg.svd(np.asarray_chkfinite(self.rows * self.root), full_matrices=False))  # type: ignore[return-value]

    def spectrum(self, masses: Array) -> Array:
        """There may be several x, as rows."""
        parts = (masses / self.dual.measure).reshape(*masses.shape[:-1], -1, len(self.p.model))
        return np.asarray(self.p.model * (parts[..., 0, :] - parts[..., 1:, :].sum(axis=-2)))

    def optimum(self, factors: Array, functions: Array | None = None) -> Array:
        """A row for each factor on α. The field may be held to the span of the columns `functions`.

        With δx = √h y, the step minimises α|y + √h a|² + |A√h y − misfit|².
        """
        alphas, pull = self.alpha * factors[:, None], self.root * self.field
        if functions is None:
            left, values, right = self.svd
        else:
            span = np.linalg.qr(functions * self.root[:, None])[0]
            left, values, right = np.linalg.svd((self.rows * self.root) @ span, full_matrices=False)
            right = right @ span.T
        within = right @ pull
        misfit = (
            self.misfit
            if functions is None
            else self.misfit + (self.rows * self.root) @ (pull - within @ right)
        )
        steps = (misfit @ left + within * values) * values / (values**2 + alphas) @ right - pull
        return self.spectrum(self.masses + self.root * steps)

    def spanned_by(self, functions: Array) -> list[int]:
        """The number of leading columns, if any, at which the part of the field outside them drops sharply."""
        field, span = self.root * self.field, np.linalg.qr(functions * self.root[:, None])[0]
        outside = np.linalg.norm(field[:, None] - np.cumsum(span * (field @ span), axis=1), axis=0)
        drops = outside[:-1] / outside[1:]
        return [int(drops.argmax()) + 2] if drops.max(initial=0) > _SHARP_DROP else []

    def noise(self) -> Array:
        """About how far rounding A to doubles moves each value of an optimum: δa = δAᵀz, with z = misfit/α."""
        rows = self.dual.data_rows
        shaken = np.linalg.norm(self.rows[:rows].T * self.misfit[:rows], axis=1) / self.alpha
        moved = (self.curvature * (shaken + abs(self.field)) + self.masses) * EPS / self.dual.measure
        return np.asarray(self.p.model * moved.reshape(-1, len(self.p.model)).sum(axis=0))
