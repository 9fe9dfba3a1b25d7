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

_BASE, _INVERSE = np.array(BASE), np.array(1 / BASE)  # numpy need not convert these at each call
_ONE_PASS = 2.0**33  # limbs below this carry at most 2¹²
_SHORT_SUM = 48  # terms
_TALL = 40  # rows with which BLAS nears its full speed
_GROUP = 3000  # as many numbers are worth a call of their own

# Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt(3)). Otherwise the pages of
# each temporary array come fresh from the system, which takes longer than the product that fills them.
np.empty(30 * 2**20, np.uint8)


def carried(limbs: Array, height: float) -> Array:
    """The same numbers, with two more limbs in front; none of those given exceeds `height`.

    Small arrays pass on all their carries at once, and then again; large ones limb by limb, which suits the cache.
    """
    result = np.empty((len(limbs) + 2, *limbs.shape[1:]))
    result[:2], result[2:] = 0, limbs
    if limbs.size < _GROUP * len(limbs):
        passes = [(result[:-1], result[1:])] * (1 if height < _ONE_PASS else 2)
    else:
        passes = list(pairwise(result))[::-1]
    for upper, lower in passes:
        carries = lower * _INVERSE
        upper += np.rint(carries, carries)
        carries *= _BASE
        lower -= carries
    return result


def product(left: Array, right: Array, length: int) -> Array:
    """The first `length` limbs of the products, entry by entry."""
    short, long = left[:length], right[:length]
    if len(short) > len(long):
        short, long = long, short
    pairs, entries = len(short), long.shape[1:]
    # shifted[k, j] is the limb of `long` that meets limb j of `short`, from the last, in limb k.
    padded = np.zeros((length + pairs - 1, *entries))
    padded[pairs - 1 : pairs - 1 + len(long)] = long
    shifted = np.ndarray((length, pairs, *entries), float, padded, 0, (padded.strides[0], *padded.strides))
    short, most = short[::-1], max(long.size // len(long), short.size // pairs)
    if most * length < _GROUP:
        return np.einsum("kj...,j...->k...", shifted, short)  # type: ignore[no-any-return]
    limbs, group = np.empty((length, *np.broadcast(long[0], short[0]).shape)), _GROUP // (2 * most) + 1
    for start in range(0, length, group):
        rows, met = slice(start, start + group), slice(-start - group, None)
        np.einsum("kj...,j...->k...", shifted[rows, met], short[met], out=limbs[rows])
    return limbs


def matrix_product(left: Array, right: Array, length: int) -> Array:
    """The first `length` limbs of the product of two matrices, or of two stacks of matrices."""
    *_, height, inner = left.shape
    # A matrix that is stored the other way round must be copied, which only many rows repay.
    is_tall = height >= (4 if right.strides[-1] == right.itemsize else _TALL)
    is_short = is_tall and inner <= min(_SHORT_SUM, right.shape[-1])
    return (_side_by_side if is_short else _limb_by_limb)(left[:length], right[:length], length)


def _limb_by_limb(rows: Array, matrix: Array, length: int) -> Array:
    """With one pass over the matrix."""
    *stack, height, inner = rows.shape[1:]
    rows = np.ascontiguousarray(rows.swapaxes(0, -3)).reshape(*stack, -1, inner)
    limbs, most = np.zeros((*stack, length * height, matrix.shape[-1])), rows.shape[-2]
    for start, limb in zip(range(0, length * height, height), matrix, strict=False):
        part = limbs[..., start : start + most, :]
        part += rows[..., : part.shape[-2], :] @ limb
    return limbs.reshape(*stack, length, height, -1).swapaxes(0, -3)


def _side_by_side(rows: Array, matrix: Array, length: int) -> Array:
    """With one pass over the result: BLAS sums over the pairs of limbs as well."""
    *stack, height, inner = rows.shape[1:]
    pairs, group = len(matrix), -(-_TALL // height)
    # shifted[..., k, :, j, :] is the limb of `rows` that meets limb j of the matrix in limb k.
    padded = np.zeros((*stack, height, length + pairs - 1, inner))
    padded[..., length - len(rows) : length, :] = np.moveaxis(rows[::-1], 0, -2)
    *outer, down, back, along = padded.strides
    shifted = np.ndarray(
        (*stack, length, height, pairs * inner),
        float,
        padded,
        (length - 1) * back,
        (*outer, -back, down, along),
    )
    right = np.moveaxis(matrix, 0, -3).reshape(*matrix.shape[1:-2], -1, matrix.shape[-1])
    limbs = np.empty((*stack, length * height, matrix.shape[-1]))
    for k in range(0, length, group):
        met = slice(min(max(k - len(rows) + 1, 0), pairs) * inner, (k + group) * inner)
        left, part = shifted[..., k : k + group, :, met], limbs[..., k * height : (k + group) * height, :]
        np.matmul(left.reshape(*part.shape[:-1], left.shape[-1]), right[..., met, :], out=part)
    return limbs.reshape(*stack, length, height, -1).swapaxes(0, -3)
