"""The sums over λ at proved optima, for the classic and Bryan rules."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import from_balls, from_floats, leading_part, power_above, to_balls
from refmem.arithmetic.limbs.functions import gram_of, rough_inverse_cholesky
from refmem.arithmetic.linalg import inverse_cholesky, pivoted_cholesky
from refmem.arithmetic.memory import limb_bytes, require_room
from refmem.numerics.dual import Dual
from refmem.proof import Unproved
from refmem.proof.information import Information, by_factor, by_projection
from refmem.proof.optimum import Optimum
from refmem.proof.remainder import WithRemainder
from refmem.solvers.column_space import column_space, orthonormal, resolution

from .workspace import Workspace

Blocks = Callable[[], Iterable[LimbArray]]

_EVEN_COLUMNS, _COLUMN_LOSS_BITS = 1e-10, 32
# Past these, the proof's series from a factor in doubles costs more than a better factor.
_CONDITION_BITS = 36
_SERIES_BITS = 700
_LOSS_BITS, _ROOM_BITS = 48, 24
_MILD_BITS = 70  # of λ/α; beyond, what rounding adds to a kernel is not small beside α
_DOUBLE_RANGE = 1e100
_FEW_TIMES = 3
_COPIES = 2


class Bayesian:
    """The optima share one reduced kernel. In the formulas, α stands for `scale` times that of the optimum."""

    def __init__(self, workspace: Workspace, scale: Fraction = Fraction(1)) -> None:
        self._workspace, self._finder, self._scale = workspace, workspace.finder, scale
        kernel = workspace.problem.kernel
        self._is_tabulated = kernel is not None and kernel.matrix is not None
        self._information: Information | None = None
        self._scales: Array | None = None

    def evidence(self, optimum: Optimum, bits: int | None = None) -> arb:
        """L = αS − χ²/2 − ½ Σ ln(1 + λ/α), the logarithm of the probability of the data given α."""
        volume: arb = self.sums(optimum, bits)[1]
        return self._alpha(optimum) * optimum.entropy - (optimum.chi2 + volume) / 2

    def _alpha(self, optimum: Optimum) -> arb:
        return optimum.alpha * self._scale.numerator / self._scale.denominator

    def sums(self, optimum: Optimum, bits: int | None = None, will_rise: bool = False) -> Array:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α). They are quicker to find if only so many `bits` of each λ are asked for.

        If those `will_rise` in later calls, the kernel is reduced for that at once.
        """
        dual, balls, alpha = optimum.dual, optimum.dual.arithmetic, self._alpha(optimum)
        curvature, bits = dual.curvature(optimum.field, dual.measure * optimum.ratio), bits or balls.bits
        try:
            stiffness = max(magnitude(curvature.sum() / alpha) + 2 * dual.limb_reach, 0)
            information = self._information_for(dual, bits, stiffness, will_rise)
            if self._scales is not None:
                curvature = curvature * self._scales * self._scales
            with information.balls:
                sums = information.sums(
                    curvature * arb(1, arb(2) ** -bits), alpha, partial(whiten, finder=self._finder)
                )
            return np.asarray(balls.give_or_take(sums, optimum.hessian_error / alpha))
        except Unproved:
            raise
        except ArithmeticError as failure:
            raise Unproved(f"the information in the data is not enclosed ({failure})") from None

    def _information_for(self, dual: Dual, bits: int, stiffness: float, will_rise: bool) -> Information:
        """For λ/α up to 2^stiffness. Reducing the kernel again would cost more than all the sums of a search."""
        most, known = dual.arithmetic.bits, self._information
        needed = math.ceil(min(bits + stiffness + _LOSS_BITS, most))
        is_mild = stiffness < _MILD_BITS
        if known is not None and known.balls.bits >= needed and (is_mild or type(known) is Information):
            return known
        room = most if will_rise or known is not None else min(needed + _ROOM_BITS, most)
        known = self._information = None  # to free its memory first
        with Balls(room) as balls:
            blocks, doubles, self._scales = _levelled(dual, self._workspace.dual(DOUBLE.bits))
            self._information = _reduced(
                balls, self._finder(room), blocks, doubles, self._is_tabulated and is_mild
            )
        return self._information


def _levelled(dual: Dual, rough: Dual) -> tuple[Blocks, Array, Array | None]:
    """The data's rows in limbs and in doubles, and what their columns were divided by if they differ widely in size."""
    with DOUBLE:
        sizes = abs(doubles := rough.entries[: dual.data_rows]).max(axis=0)
    if 1 / _DOUBLE_RANGE < sizes.max() * _EVEN_COLUMNS <= sizes.min() < _DOUBLE_RANGE:
        return dual.limb_blocks(), doubles, None
    with dual.arithmetic:
        entries = dual.entries[: dual.data_rows]
    # A column that cancels to zero must not be blown up until its radius swamps all others.
    lengths, resolved = abs(entries).sum(axis=0), arb(2) ** (ctx.prec - _COLUMN_LOSS_BITS)
    scales = dual.arithmetic.midpoints(np.maximum(each("mid")(lengths), each("rad")(lengths) * resolved))
    scales = np.where(scales > 0, scales, arb(1))
    kernel = from_balls(entries / scales)
    return [kernel].copy, leading_part(kernel)[0], scales


def _reduced(balls: Balls, own: Arithmetic, blocks: Blocks, doubles: Array, is_rounded: bool) -> Information:
    """The kernel cut to its rank, from its shorter side. One that `is_rounded` has no low rank beyond doubles."""
    rows, count = doubles.shape
    rough = column_space(DOUBLE, lambda mix: mix @ doubles.T, count)
    if is_rounded and _FEW_TIMES * len(rough) < min(rows, count):
        return WithRemainder(balls, blocks, orthonormal(own, from_floats(rough, 0).blurred(-balls.bits)))
    # The rank grows with the bits resolved, a little less than in proportion.
    width = len(rough) * balls.bits // 100 + 8
    if rows >= count or width >= rows:
        require_room(min(rows, count), rows + count, _COPIES * limb_bytes(balls.bits))
        kernel = concatenate(list(blocks()), axis=1)
        return Information(balls, *(_factored(balls, own, kernel) if rows >= count else (kernel, arb(0))))

    def mixed(mix: Array) -> LimbArray:
        terms: list[LimbArray] = []
        for block in blocks():
            own_mix, mix = np.hsplit(mix, [block.shape[1]])
            terms = [sum(terms, from_floats(np.rint(own_mix * 2**20), 0, are_whole=True) @ block.T)]
        return terms[0]

    basis = column_space(own, mixed, count, width)
    reduced, missed = zip(*(by_projection(block, basis) for block in blocks()), strict=True)
    return Information(balls, concatenate(reduced, axis=1), max(missed))


def _factored(balls: Balls, own: Arithmetic, kernel: LimbArray) -> tuple[LimbArray, arb]:
    gram = gram_of(kernel.T)
    noise = own.number(power_above(gram.bound)) * resolution(own) ** 2
    factor, pivots = pivoted_cholesky(own, own.midpoints(own.array(to_balls(gram))), noise)
    return by_factor(gram, from_balls(balls.array(factor.T)) if pivots else kernel[:1])


def whiten(matrix: LimbArray, finder: Callable[[int], Arithmetic] = Balls) -> LimbArray:
    """A guess at the inverse Cholesky factor of a matrix that is at least 1."""
    bits = min(matrix.size - matrix.radius, ctx.prec)
    is_mild = matrix.size < _CONDITION_BITS and bits < _SERIES_BITS
    if is_mild and (guess := rough_inverse_cholesky(matrix)) is not None:
        return guess
    # The series makes up for the other half of the bits.
    with Balls(math.ceil((max(bits, 0) + 3 * matrix.size) / 2) + 32) as balls, finder(balls.bits) as own:
        return from_balls(balls.array(inverse_cholesky(own, own.midpoints(own.array(to_balls(matrix))))))
