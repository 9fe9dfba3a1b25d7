"""The linear algebra in which double precision and multiple precision differ.

Doubles can seldom afford to square a condition number, and use QR. With more bits, Cholesky is much the faster.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError, cholesky, inv, qr, solve

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Matrix, Scalar
from refmem.arithmetic.ball import ONE
from refmem.arithmetic.convert import magnitude, to_floats
from refmem.arithmetic.limbs.convert import enclose_doubles, from_balls, to_balls
from refmem.arithmetic.linalg import inverse_cholesky

MILD_CONDITION = 2.0**32
_ROUGH_BITS = 48  # beyond those of the condition number


class Hessian(ABC):
    """H = B diag(h) Bᵀ + αJ, factorised; J is the identity on the first `rows` rows."""

    @abstractmethod
    def solve(self, vector: Array) -> Array: ...

    @abstractmethod
    def inverse_factor(self) -> Array:
        """The lower triangular W with W H Wᵀ = 1."""


class _InDoubles(Hessian):
    """With numpy alone, since importing scipy's LAPACK takes longer than a small problem does.

    numpy has no triangular solver, but its LU leaves an upper triangular matrix as it is.
    """

    def __init__(self, matrix: Matrix, curvature: Array, alpha: Scalar, rows: int, rough: bool) -> None:
        weighted, size = matrix.entries * np.sqrt(curvature), len(matrix.entries)
        self._inverse: Array | None = None
        if rough:
            hessian = weighted @ weighted.T
            hessian.ravel()[: rows * (size + 1) : size + 1] += alpha
            sizes = hessian.diagonal() / MILD_CONDITION
            with suppress(LinAlgError):
                if sizes[:rows].sum() < alpha:
                    self.upper = cholesky(hessian).T
                    if (sizes < self.upper.diagonal() ** 2).all():
                        self._inverse = inv(self.upper)
                        return
        stacked = np.concatenate([weighted, np.eye(size, rows) * np.sqrt(alpha)], axis=1)
        self.upper = np.asarray(qr(stacked.T, "r"))
        if len(self.upper) < size or not (np.isfinite(self.upper).all() and self.upper.diagonal().all()):
            raise ZeroDivisionError("the Hessian is singular, or past the range of doubles")

    def solve(self, vector: Array) -> Array:
        if self._inverse is not None:
            return np.asarray(self._inverse @ (self._inverse.T @ vector))
        return np.asarray(solve(self.upper, solve(self.upper.T[::-1, ::-1], vector[::-1])[::-1]))

    def inverse_factor(self) -> Array:
        return np.asarray(inv(self.upper).T)


class _ByCholesky(Hessian):
    def __init__(self, arithmetic: Arithmetic, hessian: Array, alpha: Scalar, rows: int) -> None:
        """From B diag(h) Bᵀ."""
        self.arithmetic = arithmetic
        hessian[range(rows), range(rows)] += alpha
        self.factor = arithmetic.matrix(inverse_cholesky(arithmetic, arithmetic.midpoints(hessian)))

    def solve(self, vector: Array) -> Array:
        midpoints = self.arithmetic.midpoints
        return np.asarray(midpoints(self.factor.adjoint(midpoints(self.factor.apply(midpoints(vector))))))

    def inverse_factor(self) -> Array:
        return self.factor.entries


def factorise(matrix: Matrix, curvature: Array, alpha: Scalar, rows: int, rough: bool = False) -> Hessian:
    """A `rough` one need only give a few digits of a step."""
    if isinstance(matrix.arithmetic, Double):
        return _InDoubles(matrix, curvature, alpha, rows, rough)
    arithmetic = matrix.arithmetic
    gram = matrix.apply((matrix.entries * arithmetic.midpoints(arithmetic.array(curvature))).T)
    return _ByCholesky(arithmetic, gram, alpha, rows)


class InLimbs:
    """The same for a large B in balls. Limbs take the data's rows, whose columns have these `lengths`.

    There, what is nothing beside α does not count. A constraint's row has no such scale.
    """

    def __init__(self, matrix: Matrix, rows: int, lengths: Array) -> None:
        self._matrix, self._squares = matrix, lengths * lengths
        self._rough_squares = to_floats(self._squares)
        self._columns = from_balls(matrix.entries[:rows] / np.where(lengths > 0, lengths, ONE)).midpoints()

    def factorise(self, curvature: Array, alpha: Scalar, rough: bool) -> Hessian:
        matrix, balls, rows = self._matrix, self._matrix.arithmetic, len(self._columns)
        # Rounded weights would not agree with the constraints' rows.
        is_rounded, bits = curvature.dtype == float and rows == len(matrix.entries), balls.bits
        weights = (
            curvature * self._rough_squares if is_rounded else balls.midpoints(curvature * self._squares)
        )
        if rough:
            bits = math.ceil(min(max(magnitude(weights.sum()) - magnitude(alpha), 0) + _ROUGH_BITS, bits))
        gram = balls.full((len(matrix.entries),) * 2, 0)
        with Balls(bits):
            columns = self._columns.blurred(-bits)
            weighted = columns * (enclose_doubles if is_rounded else from_balls)(weights)
            gram[:rows, :rows] = to_balls((weighted @ columns.T).midpoints())
        for row in range(rows, len(gram)):
            gram[row] = gram[:, row] = matrix.apply(matrix.entries[row] * curvature)
        return _ByCholesky(balls, gram, alpha, rows)


def condition_bits(arithmetic: Arithmetic) -> float:
    """log₂ of the largest condition number of a Hessian that `factorise` copes with."""
    return arithmetic.bits * (2 if isinstance(arithmetic, Double) else 0.75)
