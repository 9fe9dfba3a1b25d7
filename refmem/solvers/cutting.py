"""The data's rows of A, cut to their numerical rank: A ≈ QB. Each column counts relative to its own length."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import concatenate
from refmem.arithmetic.limbs.convert import leading_part, to_balls
from refmem.numerics.dual import Dual

from . import Stalled
from .column_space import column_space, mixed_blocks, resolution

_LEAST_ROWS = 25
_LIMB_ROWS, _LIMB_ENTRIES = 60, 20_000
_SPARE_BITS = 16


class Cut(NamedTuple):
    """Q, or None if nothing is cut; B above the constraints' rows; and the squared lengths of the data's columns."""

    basis: Array | None
    entries: Array
    squares: Array


def require_finite(arithmetic: Arithmetic, *parts: Array) -> None:
    if not all(arithmetic.finite(part).all() for part in parts):
        raise Stalled("the problem is outside the range of this arithmetic")


def cut(full: Dual) -> Cut:
    arithmetic, rows = full.arithmetic, full.data_rows
    kernel, entries = full.entries[:rows], arithmetic.midpoints(full.entries)
    squares = (kernel * kernel).sum(axis=0) if rows else arithmetic.full(kernel.shape[1], 0)
    require_finite(arithmetic, squares)
    # What rounding leaves of a column that cancels to zero would be taken for a way to fit the data.
    if (is_lost := ~(squares > 0) & ~(squares == 0)).any():
        entries[:rows, is_lost] = squares[is_lost] = arithmetic.number(0)
    squares = arithmetic.midpoints(squares)
    if rows >= _LEAST_ROWS:
        stored = arithmetic.matrix(entries[:rows])
        lengths = np.where(squares > 0, arithmetic.midpoints(arithmetic.sqrt(squares)), arithmetic.number(1))
        basis = column_space(
            arithmetic, lambda mix: stored.apply((arithmetic.array(mix) / lengths).T).T, len(lengths)
        ).T
        if basis.shape[1] < rows:
            short = arithmetic.midpoints(stored.adjoint(basis).T)
            return Cut(basis, np.concatenate([short, entries[rows:]]), squares)
    return Cut(None, entries, squares)


def cut_in_limbs(full: Dual) -> Cut | None:
    """The same for a large kernel in balls, if one radius for all resolves each column and a cut is possible."""
    balls, rows, count = full.arithmetic, full.data_rows, len(full.measure)
    if not (isinstance(balls, Balls) and rows >= _LIMB_ROWS and rows * count >= _LIMB_ENTRIES):
        return None
    with suppress(OverflowError), np.errstate(all="ignore"):
        blocks, sizes, radius = full.limb_blocks(), [], -np.inf
        for block in blocks():
            leading, exponent = leading_part(block)
            sizes.append(np.log2(abs(leading).max(axis=0)) + exponent)
            radius = max(radius, block.radius)
        size = np.ceil(np.concatenate(sizes))
        if not radius + _SPARE_BITS < size.min() + magnitude(resolution(balls)):
            return None
        scales = 2 ** (size.max() - size + _SPARE_BITS)
        basis = column_space(balls, lambda mix: mixed_blocks(blocks(), mix * scales), count, balls.bits // 4)
        if len(basis) < rows:
            short = balls.midpoints(to_balls(concatenate([basis @ block for block in blocks()], axis=1)))
            entries = np.vstack([short, *balls.midpoints(full.constraint_rows)])
            return Cut(
                balls.midpoints(to_balls(basis)).T, entries, balls.midpoints((short * short).sum(axis=0))
            )
    return None
