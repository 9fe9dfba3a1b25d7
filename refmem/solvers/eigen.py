"""Eigenvectors of a positive semidefinite matrix whose eigenvalues span hundreds of decades.

A pivoted Cholesky factor L has graded columns, so double precision finds the eigenvectors of LᵀL with every
entry right relative to its own size (Demmel and Veselić, 1992). Newton's method (Ogita and Aishima, 2018) then
doubles the digits at each step, with matrix products alone.
"""

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.arithmetic.convert import magnitude, to_floats
from refmem.arithmetic.linalg import pivoted_cholesky

_CLUSTER_GAP = 1e-4  # relative; closer values are told apart after a shift
_DECOUPLED_BITS = 60  # columns this far apart do not feel each other in double precision
_DOUBLE_RANGE_BITS = 1900


def eigen(
    arithmetic: Arithmetic, matrix: Array, noise: Scalar | None = None, spare_bits: int = 0
) -> tuple[Array, Array]:
    """The eigenvalues that stand out of the rounding noise, largest first, and their vectors as columns.

    Each residual, relative to its own eigenvalue, may be `spare_bits` above the precision.
    """
    if noise is None:
        noise = max(arithmetic.midpoints(matrix.diagonal())) * arithmetic.eps * 256
    factor, pivots = pivoted_cholesky(arithmetic, matrix, noise)
    if not pivots:
        return arithmetic.full(0, 0), factor
    factor, vectors, sizes = _start(arithmetic, factor, pivots)
    graded = arithmetic.midpoints(arithmetic.matrix(factor.T).gram())
    apart = to_floats(sizes[1:] / sizes[:-1]) < 1 - _CLUSTER_GAP
    clusters = np.split(np.arange(len(sizes)), np.flatnonzero(apart) + 1)
    spare_bits = min(spare_bits, arithmetic.bits // 2) if len(clusters) == len(sizes) else 0
    vectors = _refine(arithmetic.at(arithmetic.bits - spare_bits), graded, vectors, sizes, clusters)
    for cluster in clusters:
        if len(cluster) > 1:
            vectors[:, cluster] = _split(arithmetic, graded, vectors[:, cluster], noise)
    scaled = arithmetic.matmul(factor, vectors)
    values = (scaled * scaled).sum(axis=0)
    vectors = arithmetic.midpoints(scaled / arithmetic.sqrt(values))
    if spare_bits:
        # L magnifies a vector's errors along the larger ones. The dual basis has the mirrored errors, which are tiny.
        skew = arithmetic.midpoints(arithmetic.identity(len(values)) - arithmetic.matrix(vectors.T).gram())
        with arithmetic.at(spare_bits + 32) as working:
            change = working.matmul(vectors * 1, skew * 1)
        vectors = arithmetic.midpoints(vectors + change)
    return arithmetic.midpoints(values), vectors


def _start(arithmetic: Arithmetic, factor: Array, pivots: list[int]) -> tuple[Array, Array, Array]:
    """L = X D with X well conditioned. Returns L, its right singular vectors and its singular values."""
    from scipy.linalg.lapack import dgejsv

    scales = factor[pivots, range(len(pivots))]
    # Wide gaps are narrowed, so that the scales fit into the range of doubles.
    drops = np.minimum(-np.diff([magnitude(scale) for scale in scales]), _DECOUPLED_BITS)
    depth = np.concatenate([[0], np.cumsum(drops)])
    depth = depth[depth < _DOUBLE_RANGE_BITS]
    factor, scales, narrowed = factor[:, : len(depth)], scales[: len(depth)], 2 ** (depth[-1] / 2 - depth)
    shape = to_floats(factor / scales)
    values, left, _, work, _, _ = dgejsv(shape * narrowed, joba=0, jobu=0, jobv=3, jobr=0, jobp=0)
    sizes = arithmetic.array(values / narrowed * (work[0] / work[1])) * scales
    # W = Lᵀ U / s = L⁺ U s. Each form is accurate on one side of the diagonal.
    grading = scales[:, None] / sizes
    below = arithmetic.array(shape.T @ left) * grading
    above = arithmetic.array(np.linalg.lstsq(shape, left, rcond=0)[0]) / grading
    return factor, arithmetic.midpoints(np.where(np.tri(len(sizes), dtype=bool), below, above)), sizes


def _refine(
    arithmetic: Arithmetic, graded: Array, vectors: Array, sizes: Array, clusters: list[Array]
) -> Array:
    """Newton steps W ← W(1 + E). Within a cluster they only keep the vectors orthonormal."""
    ratios = sizes[:, None] / sizes
    grading = np.where(np.tri(len(sizes), dtype=bool), ratios.T, ratios)
    membership = np.repeat(np.arange(len(clusters)), [len(cluster) for cluster in clusters])
    together = membership[:, None] == membership
    accuracy = 45.0
    for _ in range(arithmetic.bits // 16):
        with arithmetic.at(min(arithmetic.bits, int(2 * accuracy) + 32)) as working:
            basis = working.matrix(vectors)
            image = working.matmul(graded, vectors)
            lengths = (vectors * vectors).sum(axis=0)
            values = (vectors * image).sum(axis=0) / lengths
            gaps = np.where(together, working.number(1), values - values[:, None])
            step = basis.adjoint(image - vectors * values) / gaps
            np.fill_diagonal(step, (-lengths + 1) / 2)
            for cluster in clusters:
                if len(cluster) > 1:
                    overlap = working.matrix(vectors[:, cluster].T).gram()
                    step[np.ix_(cluster, cluster)] = (working.identity(len(cluster)) - overlap) / 2
            step = working.midpoints(step)
            vectors = working.midpoints(vectors + basis.apply(step))
            before = -magnitude(max(working.midpoints(abs(step * grading)).flat))
        gain = before if len(clusters) == len(sizes) else min(before, 45)
        accuracy = max(min(before + gain - 14, working.bits), 45)
        if accuracy >= arithmetic.bits - 16:
            break
    return vectors


def _split(arithmetic: Arithmetic, graded: Array, vectors: Array, noise: Scalar) -> Array:
    """Rotate a cluster's vectors into eigenvectors: a shift spreads its values out."""
    identity = arithmetic.identity(vectors.shape[1])
    block = arithmetic.matmul(vectors.T, arithmetic.matmul(graded, vectors))
    block = arithmetic.midpoints(block - identity * block[0, 0])
    width = max(abs(block).flat) * len(block)
    if not width > noise * 2**16:
        return vectors
    _, rotation = eigen(arithmetic, block + identity * (2 * width), noise)
    return arithmetic.midpoints(arithmetic.matmul(vectors, rotation))  # type: ignore[no-any-return]
