"""The dual problem cut down to the kernel's numerical rank: a cheap start, and a preconditioner."""

import dataclasses
from functools import cached_property

import numpy as np

from refmem.arithmetic import Array, Balls, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Dual, Point

from . import Stalled
from .column_space import column_space, resolution
from .linear import Hessian, InLimbs, factorise

_LEAST_ROWS_TO_CUT = 25
_LIMB_ENTRIES = 1000
_LENIENCE_BITS = 20
_CANCELLED_BITS = 20


class Reduced:
    """A ≈ Q B on the data's rows. `dual` has B for A; multipliers outside Q follow from the data alone."""

    def __init__(self, full: Dual) -> None:
        self.arithmetic = arithmetic = full.arithmetic
        self.full_rows = rows = full.data_rows
        kernel, target = full.entries[:rows], arithmetic.midpoints(full.target)
        squares = (kernel * kernel).sum(axis=0) if rows else arithmetic.full(kernel.shape[1], 0)
        entries = arithmetic.midpoints(full.entries)
        # What rounding leaves of a column that cancels to zero would be taken for a way to fit the data.
        if (is_lost := arithmetic.finite(squares) & ~(squares > 0) & ~(squares == 0)).any():
            entries[:rows, is_lost] = squares[is_lost] = arithmetic.number(0)
        kernel, self.squares = entries[:rows], arithmetic.midpoints(squares)
        self.lengths = arithmetic.midpoints(arithmetic.sqrt(self.squares))
        if not all(
            arithmetic.finite(part).all() for part in (self.lengths, entries[rows:], target, full.measure)
        ):
            raise Stalled("the problem is outside the range of this arithmetic")
        self.basis = None
        self.noise = arithmetic.eps  # of the columns, relative to their length
        if rows >= _LEAST_ROWS_TO_CUT:
            stored = arithmetic.matrix(kernel)
            # Each column counts relative to its own length.
            lengths = np.where(self.lengths > 0, self.lengths, arithmetic.number(1))
            basis = column_space(
                arithmetic, lambda mix: stored.apply((arithmetic.array(mix) / lengths).T).T, len(lengths)
            ).T
            if basis.shape[1] < rows:
                self.basis, self.noise = arithmetic.matrix(basis), resolution(arithmetic)
                entries = np.concatenate([arithmetic.midpoints(stored.adjoint(basis).T), entries[rows:]])
                rows = basis.shape[1]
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
