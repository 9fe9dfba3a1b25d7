"""The linear algebra in which double precision and multiple precision differ.

Doubles can seldom afford to square a condition number, and use QR. With more bits, Cholesky is much the faster.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas, lapack

from refmem.arithmetic import Arithmetic, Array, Double, Matrix, Scalar
from refmem.arithmetic.linalg import inverse_cholesky

_MILD_CONDITION = 2.0**32


class Hessian(ABC):
    """H = B diag(h) Bᵀ + αJ, factorised; J is the identity on the first `rows` rows."""

    @abstractmethod
    def solve(self, vector: Array) -> Array: ...

    @abstractmethod
    def inverse_factor(self) -> Array:
        """The lower triangular W with W H Wᵀ = 1."""


class _InDoubles(Hessian):
    def __init__(self, matrix: Matrix, curvature: Array, alpha: Scalar, rows: int, rough: bool) -> None:
        size, count = matrix.entries.shape
        stacked = np.zeros((size, count + size))
        np.multiply(matrix.entries, np.sqrt(curvature), out=stacked[:, :count])
        stacked[range(rows), range(count, count + rows)] = np.sqrt(alpha)
        if rough:
            hessian = blas.dsyrk(1, stacked.T, trans=1)
            self.upper, failed = lapack.dpotrf(hessian)
            sizes, pivots = hessian.diagonal() / _MILD_CONDITION, self.upper.diagonal() ** 2
            if not failed and sizes[:rows].sum() < alpha and (sizes < pivots).all():
                return
        self.upper = np.asfortranarray(lapack.dgeqrf(stacked.T, overwrite_a=True)[0][:size])

    def solve(self, vector: Array) -> Array:
        return np.asarray(lapack.dpotrs(self.upper, vector)[0])

    def inverse_factor(self) -> Array:
        return np.asarray(np.triu(lapack.dtrtri(self.upper)[0]).T)


class _ByCholesky(Hessian):
    def __init__(self, matrix: Matrix, curvature: Array, alpha: Scalar, rows: int) -> None:
        self.arithmetic = arithmetic = matrix.arithmetic
        hessian = matrix.apply((matrix.entries * arithmetic.midpoints(curvature)).T)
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
    return _ByCholesky(matrix, curvature, alpha, rows)


def condition_bits(arithmetic: Arithmetic) -> float:
    """log₂ of the largest condition number of a Hessian that `factorise` copes with."""
    return arithmetic.bits * (2 if isinstance(arithmetic, Double) else 0.75)
