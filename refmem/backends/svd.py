"""The usual ways to decompose a kernel. Each returns (V, s, Uᵀ) with K = V diag(s) Uᵀ, as numpy's `svd` does.

They factor Kᵀ, which is tall and falls off from row to row: the order that suits Householder reflections.
"""

from typing import TypeAlias

import numpy as np
from scipy import linalg

from refmem.arithmetic import Array, Mpmath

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


def golub_kahan(arithmetic: Mpmath, kernel: Array) -> Decomposition:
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
    context = arithmetic.context
    factors = context.svd_r(context.matrix(np.triu(rows[:, :size].T).tolist()))
    inner, values, data_basis = (arithmetic.array(factor.tolist()) for factor in factors)
    functions = arithmetic.full(kernel.shape, 0)
    functions[:, :size] = inner.T
    for k in reversed(range(size)):
        _reflect(arithmetic, functions[:, k:], reflections[k])
    return data_basis.T, values.ravel(), functions


def _reflect(arithmetic: Mpmath, rows: Array, normal: Array) -> None:
    """In place, in the plane of a normal of length √2."""
    rows -= np.outer(arithmetic.matmul(rows, normal), normal)
