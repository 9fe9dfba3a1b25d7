"""The sums over λ at proved optima, for the classic and Bryan rules."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import from_balls, from_floats, leading_part, power_above, to_balls
from refmem.arithmetic.limbs.functions import gram_of, rough_inverse_cholesky
from refmem.arithmetic.linalg import inverse_cholesky, pivoted_cholesky
from refmem.numerics.dual import Dual
from refmem.proof import Unproved
from refmem.proof.information import Information, by_factor, by_projection
from refmem.proof.optimum import Optimum
from refmem.solvers.column_space import column_space, resolution

Blocks = Callable[[], Iterable[LimbArray]]

_EVEN_COLUMNS, _COLUMN_LOSS_BITS = 1e-10, 32
# Past these, the proof's series from a factor in doubles costs more than a better factor.
_CONDITION_BITS = 36
_SERIES_BITS = 700


class Bayesian:
    """The optima share one reduced kernel. In the formulas, α stands for `scale` times that of the optimum."""

    def __init__(self, finder: Callable[[int], Arithmetic], scale: Fraction = Fraction(1)) -> None:
        self._finder, self._scale = finder, scale
        self._information: Information | None = None
        self._scales: Array | None = None
        self._served_bits = 0  # the most that were asked of it, by optima of its own precision

    def evidence(self, optimum: Optimum, bits: int | None = None) -> arb:
        """L = αS − χ²/2 − ½ Σ ln(1 + λ/α), the logarithm of the probability of the data given α."""
        return self._alpha(optimum) * optimum.entropy - (optimum.chi2 + self.sums(optimum, bits)[1]) / 2

    def _alpha(self, optimum: Optimum) -> arb:
        return optimum.alpha * self._scale.numerator / self._scale.denominator

    def sums(self, optimum: Optimum, bits: int | None = None) -> tuple[arb, arb]:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α). They are quicker to find if only so many `bits` of each λ are asked for."""
        dual, balls = optimum.dual, optimum.dual.arithmetic
        try:
            information = self._information_for(dual, bits)
            curvature = dual.curvature(optimum.field, dual.measure * optimum.ratio)
            if self._scales is not None:
                curvature = curvature * self._scales * self._scales
            if bits is not None:
                curvature = curvature * arb(1, 2.0**-bits)
            alpha = self._alpha(optimum)
            sums = information.sums(curvature, alpha, partial(whiten, finder=self._finder))
            good, log_determinant = balls.give_or_take(np.array(sums), optimum.hessian_error / alpha)
            return good, log_determinant
        except Unproved:
            raise
        except ArithmeticError as failure:
            raise Unproved(f"the information in the data is not enclosed ({failure})") from None

    def _information_for(self, dual: Dual, bits: int | None) -> Information:
        """Reducing the kernel again costs more than all the sums of a search."""
        balls = dual.arithmetic
        assert isinstance(balls, Balls)
        is_served = bits is not None and bits <= self._served_bits
        if self._information is None or (self._information.balls.bits < balls.bits and not is_served):
            self._information, self._served_bits = None, 0  # to free its memory first
            blocks, doubles, self._scales = _levelled(dual)
            self._information = Information(balls, *_shortened(balls, self._finder(balls.bits), blocks, doubles))
        self._served_bits = max(self._served_bits, bits or 0)
        return self._information


def _levelled(dual: Dual) -> tuple[Blocks, Array, Array | None]:
    """The data's rows in limbs and in doubles, and what their columns were divided by if they differ widely in size.

    A kernel of several blocks is made again for each pass over it.
    """
    parts = []
    for block in dual.limb_blocks():
        parts.append(leading_part(block))
    top = max(exponent for _, exponent in parts)
    doubles = np.hstack([np.ldexp(leading, max(exponent - top, -2000)) for leading, exponent in parts])
    sizes = abs(doubles).max(axis=0)
    if sizes.min() >= sizes.max() * _EVEN_COLUMNS:
        return dual.limb_blocks if len(parts) > 1 else [block].copy, doubles, None
    entries = dual.entries[: dual.data_rows]
    # A column that cancels to zero must not be blown up until its radius swamps all others.
    lengths, resolved = abs(entries).sum(axis=0), arb(2) ** (dual.arithmetic.bits - _COLUMN_LOSS_BITS)
    scales = dual.arithmetic.midpoints(np.maximum(each("mid")(lengths), each("rad")(lengths) * resolved))
    scales = np.where(scales > 0, scales, arb(1))
    kernel = from_balls(entries / scales)
    return [kernel].copy, leading_part(kernel)[0], scales


def _shortened(balls: Balls, own: Arithmetic, blocks: Blocks, doubles: Array) -> tuple[LimbArray, arb]:
    """The kernel cut to its rank, from its shorter side, and what that misses."""
    rows, count = doubles.shape
    if rows >= count:
        kernel = concatenate(list(blocks()), axis=1)
        gram = gram_of(kernel.T)
        noise = own.number(power_above(gram.bound)) * resolution(own) ** 2
        factor, pivots = pivoted_cholesky(own, own.midpoints(own.array(to_balls(gram))), noise)
        return by_factor(gram, from_balls(balls.array(factor.T)) if pivots else kernel[:1])
    # The rank grows with the bits resolved, a little less than in proportion.
    width = len(column_space(DOUBLE, lambda mix: mix @ doubles.T, count)) * balls.bits // 100 + 8
    if width >= rows:
        return concatenate(list(blocks()), axis=1), arb(0)

    def mixed(mix: Array) -> LimbArray:
        terms: list[LimbArray] = []
        for block in blocks():
            own_mix, mix = np.hsplit(mix, [block.shape[1]])
            terms = [sum(terms, from_floats(np.rint(own_mix * 2**20), 0, are_whole=True) @ block.T)]
        return terms[0]

    basis = column_space(own, mixed, count, width)
    reduced, missed = zip(*(by_projection(block, basis) for block in blocks()), strict=True)
    return concatenate(reduced, axis=1), max(missed)


def whiten(matrix: LimbArray, finder: Callable[[int], Arithmetic] = Balls) -> LimbArray:
    """A guess at the inverse Cholesky factor of a matrix that is at least 1."""
    bits = min(matrix.size - matrix.radius, ctx.prec)
    is_mild = matrix.size < _CONDITION_BITS and bits < _SERIES_BITS
    if is_mild and (guess := rough_inverse_cholesky(matrix)) is not None:
        return guess
    # The series makes up for the other half of the bits.
    with Balls(math.ceil((max(bits, 0) + 3 * matrix.size) / 2) + 32) as balls, finder(balls.bits) as own:
        return from_balls(balls.array(inverse_cholesky(own, own.midpoints(own.array(to_balls(matrix))))))
