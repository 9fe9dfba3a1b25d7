"""A kernel with few rows and the same λ, so that the sums over them are quick."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import from_balls, from_floats, leading_part, power_above, to_balls
from refmem.arithmetic.limbs.functions import gram_of
from refmem.arithmetic.linalg import pivoted_cholesky
from refmem.arithmetic.memory import limb_bytes, require_room
from refmem.numerics.dual import Dual
from refmem.proof.information import Information, by_factor, by_projection
from refmem.proof.remainder import WithRemainder
from refmem.solvers.column_space import column_space, mixed_blocks, orthonormal, resolution

from .workspace import Workspace

Blocks = Callable[[], Iterable[LimbArray]]

_COLUMN_LOSS_BITS, _WASTE_BITS = 32, 66
_LEAST_DOUBLE = 1e-280
_FEW_TIMES = 3  # a remainder pays where the rank is at most this part of the size
_FEW_ROWS = 64
_COPIES = 3  # of a whole kernel, that its sums hold at once


def _suits_one_radius(doubles: Array, curvature: Array) -> bool:
    """Whether little is lost if each column counts as the largest."""
    with DOUBLE:
        squares = np.einsum("il,il->l", doubles, doubles)
        shares = to_floats(curvature / curvature.sum())
        return bool(_LEAST_DOUBLE < squares.max() * 2.0**-_WASTE_BITS <= shares @ squares < math.inf)


def levelled(workspace: Workspace, dual: Dual, curvature: Array) -> tuple[Blocks, Array, Array | None]:
    """The data's rows in limbs and in doubles, and what their columns were divided by if one radius will not do."""
    with DOUBLE:
        doubles = workspace.dual(DOUBLE.bits).entries[: dual.data_rows]
    if _suits_one_radius(doubles, curvature):
        return dual.limb_blocks(), doubles, None
    with dual.arithmetic:
        entries = dual.entries[: dual.data_rows]
    # A column that cancels to zero must not be blown up until its radius swamps all others.
    lengths, resolved = abs(entries).sum(axis=0), arb(2) ** (ctx.prec - _COLUMN_LOSS_BITS)
    scales = dual.arithmetic.midpoints(np.maximum(each("mid")(lengths), each("rad")(lengths) * resolved))
    scales = np.where(scales > 0, scales, arb(1))
    kernel = from_balls(entries / scales)
    return [kernel].copy, leading_part(kernel)[0], scales


def shortened(
    balls: Balls, own: Arithmetic, blocks: Blocks, doubles: Array, is_rounded: bool, is_mild: bool
) -> Information:
    """The kernel cut to its rank, from its shorter side.

    One that `is_rounded` has no low rank beyond doubles; if the problem `is_mild`, its rounding is small beside α.
    """
    rows, count = doubles.shape
    rough = column_space(DOUBLE, lambda mix: mix @ doubles.T, count)
    if is_rounded and is_mild and _FEW_TIMES * len(rough) < min(rows, count):
        return WithRemainder(balls, blocks, orthonormal(own, from_floats(rough, 0).blurred(-balls.bits)))
    # The rank grows with the bits resolved, a little less than in proportion.
    width = len(rough) * balls.bits // 100 + 8
    # That is a generous guess, and many rows repay a cut even if it is slight.
    if rows >= count or width >= max(rows, 2 * rows - _FEW_ROWS) or is_rounded:
        require_room(rows, count, _COPIES * limb_bytes(balls.bits))
        kernel = concatenate(list(blocks()), axis=1)
        return Information(balls, *(_factored(balls, own, kernel) if rows >= count else (kernel, arb(0))))
    basis = column_space(own, lambda mix: mixed_blocks(blocks(), mix * 2**20), count, width)
    reduced, missed = zip(*(by_projection(block, basis) for block in blocks()), strict=True)
    return Information(balls, concatenate(reduced, axis=1), max(missed))


def _factored(balls: Balls, own: Arithmetic, kernel: LimbArray) -> tuple[LimbArray, arb]:
    gram = gram_of(kernel.T)
    noise = own.number(power_above(gram.bound)) * resolution(own) ** 2
    factor, pivots = pivoted_cholesky(own, own.midpoints(own.array(to_balls(gram))), noise)
    return by_factor(gram, from_balls(balls.array(factor.T)) if pivots else kernel[:1])
