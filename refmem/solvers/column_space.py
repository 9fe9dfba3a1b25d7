"""Orthonormal vectors that span a matrix's columns, from a random sketch (Halko et al., 2011)."""

from collections.abc import Callable, Iterable
from random import Random

import numpy as np
from flint import ctx

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Scalar, Vector
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import from_balls, from_floats, to_balls
from refmem.arithmetic.limbs.functions import gram_of
from refmem.arithmetic.linalg import inverse_cholesky, pivoted_cholesky

_OVERSAMPLING = 5
_SPARE_VECTORS = 2  # those at the level of rounding still help the refinement
_CHOLESKY_MARGIN_BITS = 32


def resolution(arithmetic: Arithmetic) -> Scalar:
    """The part of a column that `column_space` may miss."""
    if isinstance(arithmetic, Double):
        return arithmetic.eps * 4
    return arithmetic.number(2) ** ((_CHOLESKY_MARGIN_BITS - arithmetic.bits) // 2)


def column_space(
    arithmetic: Arithmetic, mixed: Callable[[Array], Vector], count: int, width: int = 40
) -> Vector:
    """They are rows, as is what `mixed` makes of the `count` columns with each row of weights.

    The sketch grows from `width` until it is wider than the rank. With balls, it may be in limbs.
    """
    random = Random(0)  # numpy's takes longer to import than a small problem does to solve
    while True:
        if width >= count:
            weights = np.eye(count)
        else:
            weights = np.frombuffer(random.randbytes(2 * width * count), "<i2").reshape(width, count) / 2**16
        basis = orthonormal(arithmetic, mixed(weights))
        if len(basis) + _OVERSAMPLING <= width or width >= count or len(basis) == basis.shape[1]:
            return basis
        width *= 2


def mixed_blocks(blocks: Iterable[LimbArray], weights: Array) -> LimbArray:
    """Each row of whole `weights` times the columns, which come in blocks."""
    terms: list[LimbArray] = []
    for block in blocks:
        own, weights = np.hsplit(weights, [block.shape[1]])
        terms = [sum(terms, from_floats(np.rint(own), 0, are_whole=True) @ block.T)]
    # Any rows will do for a sketch, and a radius would cut its Gram matrix short.
    return terms[0].midpoints().blurred(terms[0].size - ctx.prec)


def orthonormal(arithmetic: Arithmetic, rows: Vector) -> Vector:
    if isinstance(arithmetic, Double):
        # Each pivot is what the vectors before it miss of one more random mixture.
        basis, upper = np.linalg.qr(rows.T)
        least = np.linalg.norm(upper) * resolution(arithmetic)
        return basis[:, : np.count_nonzero(abs(upper.diagonal()) >= least) + _SPARE_VECTORS].T
    gram = _gram(arithmetic, rows)
    factor, pivots = pivoted_cholesky(arithmetic, gram, max(gram.diagonal()) * resolution(arithmetic) ** 2)
    if not pivots:
        return rows[:1]
    # The factor is inverted without its diagonal, which holds all of its condition number.
    scales = factor[pivots].diagonal()
    inverse = inverse_cholesky(arithmetic, _gram(arithmetic, factor[pivots] / scales))
    rough = _combined(arithmetic, inverse / scales[:, None], rows[pivots])
    return _combined(arithmetic, inverse_cholesky(arithmetic, _gram(arithmetic, rough)), rough)


def _gram(arithmetic: Arithmetic, rows: Vector) -> Array:
    gram = (
        arithmetic.array(to_balls(gram_of(rows)))
        if isinstance(rows, LimbArray)
        else arithmetic.matrix(arithmetic.midpoints(rows)).gram()
    )
    return np.asarray(arithmetic.midpoints(gram))


def _combined(arithmetic: Arithmetic, weights: Array, rows: Vector) -> Vector:
    if isinstance(rows, LimbArray):
        exact = Balls(arithmetic.bits).array(arithmetic.midpoints(weights))
        return (from_balls(exact) @ rows).midpoints().blurred(-arithmetic.bits)
    return arithmetic.midpoints(arithmetic.matmul(weights, rows))
