"""Arrays of long integers, cut into limbs so short that numpy and BLAS multiply them without rounding.

The first axis runs over the limbs, from the highest. Each is a whole number in a double, and the caller sees to it
that no sum of products passes `WHOLE`. Every operation is then exact, in whatever order a BLAS does it (Ozaki et
al., 2012).
"""

from itertools import pairwise

import numpy as np

from ..base import Array

LIMB = 21  # bits
BASE = 2.0**LIMB
CARRIED = BASE / 2 + 2**12  # no limb exceeds this once carries are done
WHOLE = 2.0**53 - 2.0**33  # the largest limb, with room for a carry
PRODUCTS = int(WHOLE / CARRIED**2)  # how many products of limbs can be summed

_ONE_PASS = 2.0**33  # limbs below this carry at most 2¹²
_GROUP = 3000  # as many numbers are worth a call of their own
_SHORT_SUM = 32  # terms


def carried(limbs: Array, height: float) -> Array:
    """The same numbers, with two more limbs in front; none of those given exceeds `height`.

    Small arrays pass on all their carries at once, and then again; large ones limb by limb, which suits the cache.
    """
    result = np.empty((len(limbs) + 2, *limbs.shape[1:]))
    result[:2], result[2:] = 0, limbs
    if result[0].size < _GROUP:
        passes = [(result[:-1], result[1:])] * (1 if height < _ONE_PASS else 2)
    else:
        passes = list(pairwise(result))[::-1]
    carries = np.empty_like(passes[0][0])
    for upper, lower in passes:
        upper += np.rint(np.multiply(lower, 1 / BASE, out=carries), out=carries)
        carries *= BASE
        lower -= carries
    return result


def product(left: Array, right: Array, length: int) -> Array:
    """The first `length` limbs of the products, entry by entry."""
    short, long = sorted((left[:length], right[:length]), key=len)
    # shifted[k, j] is the limb of `long` that meets limb j of `short`, from the last, in limb k.
    padded = np.zeros((length + len(short) - 1, *long.shape[1:]))
    padded[len(short) - 1 :][: len(long)] = long
    shape, strides = (length, len(short), *long.shape[1:]), (padded.strides[0], *padded.strides)
    shifted = np.ndarray(shape, float, padded, 0, strides)
    limbs = np.empty((length, *np.broadcast_shapes(left.shape[1:], right.shape[1:])))
    group = _GROUP // limbs[0].size + 1
    for start in range(0, length, group):
        rows, met = slice(start, start + group), slice(-start - group, None)
        np.einsum("kj...,j...->k...", shifted[rows, met], short[::-1][met], out=limbs[rows])
    return limbs


def matrix_product(left: Array, right: Array, length: int) -> Array:
    """The first `length` limbs of the product of two matrices, or of two stacks of matrices."""
    is_short = left.ndim == 3 and left.shape[2] <= _SHORT_SUM < left.shape[1]
    return (_side_by_side if is_short else _limb_by_limb)(left[:length], right[:length], length)


def _limb_by_limb(rows: Array, matrix: Array, length: int) -> Array:
    """With one pass over the matrix."""
    *stack, height, inner = rows.shape[1:]
    rows = np.ascontiguousarray(rows.swapaxes(0, -3)).reshape(*stack, -1, inner)
    limbs = np.zeros((*stack, length * height, matrix.shape[-1]))
    for k, limb in enumerate(matrix):
        term = rows[..., : (length - k) * height, :] @ limb
        limbs[..., k * height : k * height + term.shape[-2], :] += term
    return limbs.reshape(*stack, length, height, -1).swapaxes(0, -3)


def _side_by_side(rows: Array, matrix: Array, length: int) -> Array:
    """With one pass over the result: BLAS sums over the pairs of limbs as well."""
    inner, limbs = rows.shape[2], np.empty((length, rows.shape[1], matrix.shape[2]))
    left, right = rows[::-1].swapaxes(0, 1).reshape(rows.shape[1], -1), matrix.reshape(-1, matrix.shape[2])
    for k in range(length):
        first, last, offset = max(k - len(rows) + 1, 0), min(k + 1, len(matrix)), len(rows) - 1 - k
        np.matmul(
            left[:, (first + offset) * inner : (last + offset) * inner],
            right[first * inner : last * inner],
            out=limbs[k],
        )
    return limbs
