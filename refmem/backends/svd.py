"""The usual ways to decompose a kernel. Each returns (V, s, Uᵀ) with K = V diag(s) Uᵀ, as numpy's `svd` does.

They factor Kᵀ, which is tall and falls off from row to row: the order that suits Householder reflections.
"""

from types import SimpleNamespace
from typing import Any, TypeAlias

import gmpy2
import numpy as np
from mpmath import libmp
from mpmath.matrices.eigen_symmetric import svd_r_raw
from scipy import linalg

from refmem.arithmetic import Array
from refmem.arithmetic.mpfr import Mpfr

Decomposition: TypeAlias = tuple[Array, Array, Array]


def _lapack(kernel: Array, driver: str) -> Decomposition:
    basis, values, data_basis = linalg.svd(kernel.T, full_matrices=False, lapack_driver=driver)
    return data_basis.T, values, basis.T


def gesdd(kernel: Array) -> Decomposition:
    """LAPACK's divide and conquer, the default of numpy and SciPy."""
    return _lapack(kernel, "gesdd")


def gesvd(kernel: Array) -> Decomposition:
    """LAPACK's Golub–Kahan iteration."""
    return _lapack(kernel, "gesvd")


def float32(kernel: Array) -> Decomposition:
    """`gesdd` in single precision."""
    return gesdd(kernel.astype(np.float32))


def gejsv(kernel: Array) -> Decomposition:
    """LAPACK's preconditioned Jacobi method, whose accuracy the scale of rows and columns does not spoil."""
    if len(kernel) > kernel.shape[1]:
        left, values, right = gejsv(kernel.T)
        return right.T, values, left.T
    # JOBA = 'F' pivots rows and columns and keeps the small values, which SciPy's default discards.
    values, basis, data_basis, work, _, info = linalg.lapack.dgejsv(
        np.asarray_chkfinite(kernel.T), joba=2, jobr=0, jobp=0
    )
    if info:
        raise linalg.LinAlgError(f"dgejsv did not converge (info = {info})")
    return data_basis, values * (work[0] / work[1]), basis.T


def gram(kernel: Array) -> Decomposition:
    """The eigenvectors of K Kᵀ, which squares the condition number."""
    squares, data_basis = linalg.eigh(kernel @ kernel.T)
    kept = np.argsort(-squares)[: min(kernel.shape)]
    functions = data_basis[:, kept].T @ kernel
    lengths = np.maximum(linalg.norm(functions, axis=1, keepdims=True), np.finfo(float).tiny)
    return data_basis[:, kept], np.sqrt(abs(squares[kept])), functions / lengths


def golub_kahan(arithmetic: Mpfr, kernel: Array) -> Decomposition:
    """The method of `gesvd` at any precision: a QR factorisation, then mpmath's SVD of the triangle."""
    if len(kernel) > kernel.shape[1]:
        left, values, right = golub_kahan(arithmetic, kernel.T)
        return right.T, values, left.T
    size = len(kernel)
    rows, reflections = kernel.copy(), []
    for k in range(size):
        normal = rows[k, k:].copy()
        length = arithmetic.norm(normal)
        normal[0] += length if normal[0] >= 0 else -length
        reflections.append(normal / arithmetic.sqrt(length * abs(normal[0])) if length else normal)
        _reflect(arithmetic, rows[k:, k:], reflections[k])
    inner, values, data_basis = _mpmath_svd(arithmetic, arithmetic.array(np.triu(rows[:, :size].T)))
    functions = arithmetic.full(kernel.shape, 0)
    functions[:, :size] = inner.T
    for k in reversed(range(size)):
        _reflect(arithmetic, functions[:, k:], reflections[k])
    return data_basis.T, values.ravel(), functions


class _Table(np.ndarray[Any, Any]):
    """With the names that mpmath's routines ask of a matrix."""

    rows, cols = property(len), property(lambda self: self.shape[1])


def _mpmath_svd(arithmetic: Mpfr, square: Array) -> Decomposition:
    """Its routine takes its numbers from a context, which this one stands in for."""
    context = SimpleNamespace(
        dps=libmp.prec_to_dps(arithmetic.bits),
        fabs=abs,
        sqrt=gmpy2.sqrt,
        hypot=gmpy2.hypot,
        zeros=lambda rows, columns: arithmetic.full(rows if columns == 1 else (rows, columns), 0).view(
            _Table
        ),
    )
    right = arithmetic.full(square.shape, 0).view(_Table)
    values = svd_r_raw(context, square.view(_Table), right, calc_u=True)
    return arithmetic.array(square), arithmetic.array(values), arithmetic.array(right)


def _reflect(arithmetic: Mpfr, rows: Array, normal: Array) -> None:
    """In place, in the plane of a normal of length √2."""
    rows -= np.outer(arithmetic.matmul(rows, normal), normal)
