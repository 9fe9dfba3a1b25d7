"""The linear algebra in which double precision and multiple precision differ.

Doubles can seldom afford to square a condition number, and use QR. With more bits, Cholesky is much the faster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack, qr

from refmem.arithmetic import Arithmetic, Array, Double, Matrix, Scalar
from refmem.arithmetic.linalg import inverse_cholesky, pivoted_cholesky

_FIRST_SKETCH = 40
_OVERSAMPLING = 5
_CHOLESKY_MARGIN_BITS = 32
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


def resolution(arithmetic: Arithmetic) -> Scalar:
    """The part of a column that `column_space` may miss."""
    if isinstance(arithmetic, Double):
        return arithmetic.eps * 4
    return arithmetic.number(2) ** ((_CHOLESKY_MARGIN_BITS - arithmetic.bits) // 2)


def column_space(arithmetic: Arithmetic, times: Callable[[Array], Array], count: int) -> Array:
    """Orthonormal columns that span the `count` columns of a matrix, given as its product with doubles.

    They come from a random sketch, which grows until it is wider than the rank (Halko et al., 2011).
    """
    random = np.random.default_rng(0)
    width = min(max(_FIRST_SKETCH, arithmetic.bits // 3), 4 * _FIRST_SKETCH)
    while True:
        sketch = times(np.eye(count) if width >= count else random.random((count, width)) - 0.5)
        basis = _orthonormal(arithmetic, arithmetic.midpoints(sketch))
        if basis.shape[1] + _OVERSAMPLING <= width or width >= count or basis.shape[1] == len(basis):
            return basis
        width *= 2


def _orthonormal(arithmetic: Arithmetic, columns: Array) -> Array:
    if isinstance(arithmetic, Double):
        basis, upper, _ = qr(columns, mode="economic", pivoting=True, check_finite=False)
        return np.asarray(basis[:, abs(upper.diagonal()) >= abs(upper[0, 0]) * resolution(arithmetic)])
    gram = arithmetic.midpoints(arithmetic.matrix(columns.T).gram())
    factor, pivots = pivoted_cholesky(arithmetic, gram, max(gram.diagonal()) * resolution(arithmetic) ** 2)
    if not pivots:
        return arithmetic.identity(len(columns))[:, :1]
    # The factor is inverted without its diagonal, which holds all of its condition number.
    scales = factor[pivots].diagonal()
    inverse = inverse_cholesky(
        arithmetic, arithmetic.midpoints(arithmetic.matrix(factor[pivots] / scales).gram())
    )
    rough = arithmetic.matmul(inverse / scales[:, None], columns[:, pivots].T)
    stored = arithmetic.matrix(arithmetic.midpoints(rough))
    second = inverse_cholesky(arithmetic, arithmetic.midpoints(stored.gram()))
    return np.asarray(arithmetic.midpoints(stored.adjoint(second.T)))
