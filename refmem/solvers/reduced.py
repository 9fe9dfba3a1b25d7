"""The dual problem cut down to the kernel's numerical rank: a cheap start, and a preconditioner."""

import dataclasses
from functools import cached_property

import numpy as np

from refmem.arithmetic import Array, Balls, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Dual, Point

from .column_space import resolution
from .cutting import cut, cut_in_limbs, require_finite
from .linear import Hessian, InLimbs, factorise

_LIMB_ENTRIES = 1000
_LENIENCE_BITS = 20
_CANCELLED_BITS = 20


class Reduced:
    """A ≈ Q B on the data's rows. `dual` has B for A; multipliers outside Q follow from the data alone."""

    def __init__(self, full: Dual) -> None:
        self.arithmetic = arithmetic = full.arithmetic
        self.full_rows = rows = full.data_rows
        basis, entries, self.squares = cut_in_limbs(full) or cut(full)
        self.lengths = arithmetic.midpoints(arithmetic.sqrt(self.squares))
        self.basis = None if basis is None else arithmetic.matrix(basis)
        # Of the columns, relative to their length.
        self.noise = arithmetic.eps if basis is None else resolution(arithmetic)
        rows, target = rows if basis is None else basis.shape[1], arithmetic.midpoints(full.target)
        require_finite(arithmetic, entries[rows:], target, full.measure)
        target, self.outside = self.split(target)
        self.matrix = arithmetic.matrix(entries)
        self.dual = dataclasses.replace(
            full,
            operator=self.matrix,
            target=target,
            data_rows=rows,
            measure=arithmetic.midpoints(full.measure),
        )

    def split(self, vector: Array) -> tuple[Array, Array]:
        """A vector of the full problem as its reduced form and the part outside Q."""
        if self.basis is None:
            return vector, vector[:0]
        midpoints = self.arithmetic.midpoints
        inside = self.basis.adjoint(vector[: self.full_rows])
        outside = midpoints(vector[: self.full_rows] - self.basis.apply(inside))
        # Twice: what is left of Q in the outside part would be multiplied by the condition number.
        outside = midpoints(outside - self.basis.apply(self.basis.adjoint(outside)))
        return np.concatenate([midpoints(inside), vector[self.full_rows :]]), outside

    def join(self, reduced: Array, outside: Array) -> Array:
        if self.basis is None:
            return reduced
        rows = self.dual.data_rows
        data = self.arithmetic.midpoints(self.basis.apply(reduced[:rows]) + outside)
        return np.concatenate([data, reduced[rows:]])

    @cached_property
    def columns_cancel(self) -> bool:
        """Whether equal masses, however large, leave the fit as it is."""
        image = self.matrix.entries[: self.dual.data_rows].sum(axis=1)
        return magnitude(self.arithmetic.norm(image)) < magnitude(self.lengths.sum()) - _CANCELLED_BITS

    @cached_property
    def _in_limbs(self) -> InLimbs | None:
        rows = self.dual.data_rows
        is_large = isinstance(self.arithmetic, Balls) and rows * len(self.lengths) > _LIMB_ENTRIES
        return InLimbs(self.matrix, rows, self.lengths) if is_large else None

    def hessian(self, curvature: Array, alpha: Scalar, rough: bool = False) -> Hessian:
        if self._in_limbs is not None:
            return self._in_limbs.factorise(curvature, alpha, rough)
        return factorise(self.matrix, curvature, alpha, self.dual.data_rows, rough)

    def is_too_short(self, point: Point, alpha: Scalar) -> bool:
        """Whether what B lacks of A may far outweigh α in the Hessian. Then χ² would stop falling too soon."""
        if self.basis is None:
            return False
        stiffness = self.dual.curvature(point.field, point.masses) @ self.squares
        return magnitude(stiffness) + 2 * magnitude(self.noise) > magnitude(alpha) + _LENIENCE_BITS

    def chi2(self, multipliers: Array, alpha: Scalar) -> Scalar:
        return self.dual.chi2(multipliers, alpha) + self.arithmetic.dot(self.outside, self.outside)


@dataclasses.dataclass(frozen=True)
class RoughOptimum:
    """An optimum of the reduced problem."""

    reduced: Reduced
    alpha: Scalar
    point: Point
