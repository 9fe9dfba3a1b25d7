"""From balls to decimals that lie within one unit of their last digit of every point of the ball.

A ball is printed only when its radius is below 2^−GUARD_BITS units. The decimal is then the rounding of the exact
value, and does not depend on how the ball was found, unless that value is as close to a rounding boundary.

Decimals are spelled later, when they are asked for. So that step uses only operations that FLINT does exactly,
whatever its precision is by then.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from flint import arb, arb_poly

from .ball import ONE, ZERO, Balls, each, upper_bound
from .base import Array
from .convert import bits_for, magnitude, to_floats
from .limbs.array import LimbArray
from .limbs.convert import binary_midpoints, leading_part
from .spelling import Binary, aligned, power_of_ten, significant

GUARD_BITS = 36
DOUBLE_DIGITS = 17  # balls are at least this narrow, so that they also round to doubles
ZERO_EXPONENT = -300
_MINUS_INFINITY = arb.neg_inf()


def target_bits(digits: int) -> int:
    """The relative accuracy that a ball needs to be printed."""
    return bits_for(max(digits, DOUBLE_DIGITS)) + GUARD_BITS


@dataclass(frozen=True)
class Enclosure:
    """Balls, and how they are to be printed.

    "significant": each entry has its own `digits` digits, or is below 10^zero_exponent and printed as zero.
    "nonzero": the same, however small it is. "column": digits count from the column's largest entry.
    """

    balls: Array
    style: str = "significant"
    least_digits: int = 0
    zero_exponent: int = ZERO_EXPONENT

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.balls.shape)

    def floats(self) -> Array:
        """The nearest doubles; zero for what cannot be told from zero."""
        return np.where(self.balls != ZERO, to_floats(self.balls), 0.0)

    def missing_bits(self, digits: int) -> float:
        """By how many bits the balls are too wide; at most zero if they can be printed."""
        target, vanishing = target_bits(max(digits, self.least_digits)), self._vanishing()
        with Balls(64):
            if self.style == "column":
                return max(
                    (_missing_in_column(column, target, vanishing) for column in self._columns()), default=0
                )
            accuracy = np.asarray(each("rel_accuracy_bits")(self.balls), dtype=float)
            doubtful = self.balls[(accuracy < target) | ~Balls(64).finite(self.balls)]
            return max(
                (_missing(ball, ball, target) for ball in doubtful if ball not in vanishing), default=0
            )

    def _vanishing(self) -> arb:
        """The ball of the numbers that are printed as zero. It ends a little short of the power of ten."""
        return ZERO if self.style == "nonzero" else _ball_below(self.zero_exponent)

    def _columns(self) -> Array:
        return np.atleast_2d(self.balls.T)

    def decimals(self, digits: int) -> Array:
        """An array of strings, of the balls' shape."""
        digits, vanishing, zero = max(digits, self.least_digits), self._vanishing(), f"0e{self.zero_exponent}"
        if self.style != "column":
            centres = list(map(arb.mid, self.balls.flat))
            texts = [
                zero if centre in vanishing else significant(_binary(centre), digits) for centre in centres
            ]
            return np.array(texts, dtype=object).reshape(self.shape)
        columns = np.full(self._columns().shape, "-inf", dtype=object)
        for text, column in zip(columns, self._columns(), strict=True):
            finite = ~(column == _MINUS_INFINITY)
            centres = list(map(arb.mid, column[finite]))
            ends = (min(centres, default=ZERO), max(centres, default=ZERO))
            largest = max(end.neg(exact=True) if end < 0 else end for end in ends)
            is_empty = largest in vanishing
            text[finite] = (
                zero if is_empty else aligned(list(map(_binary, centres)), _binary(largest), digits)
            )
        return columns.T.reshape(self.shape)


@dataclass(frozen=True)
class LimbColumns:
    """The same as an Enclosure of style "column", for columns of about unit length in limbs."""

    columns: LimbArray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns.shape

    def floats(self) -> Array:
        mantissas, exponent = binary_midpoints(self.columns)
        radius = (
            2 ** max(math.ceil(self.columns.radius) - exponent, 0) if self.columns.radius > -math.inf else 0
        )
        scale = 2**-exponent
        return np.array([m / scale if abs(m) > radius else 0.0 for m in mantissas]).reshape(self.shape)

    def missing_bits(self, digits: int) -> float:
        leading, exponent = leading_part(self.columns)
        least = magnitude(float(abs(leading).max(axis=0).min())) + exponent
        return self.columns.radius - least + target_bits(digits) + 1

    def decimals(self, digits: int) -> Array:
        texts = []
        for index in range(self.shape[1]):
            mantissas, exponent = binary_midpoints(self.columns[:, index])
            largest = max(map(abs, mantissas)), exponent
            texts.append(aligned([(mantissa, exponent) for mantissa in mantissas], largest, digits))
        return np.array(texts, dtype=object).T


Printable: TypeAlias = Enclosure | LimbColumns


@lru_cache(maxsize=16)
def _ball_below(power: int) -> arb:
    mantissa, exponent = power_of_ten(power, 1)
    return arb(0, arb((int(mantissa - (mantissa >> 24)), exponent)))


def _binary(centre: arb) -> Binary:
    mantissa, exponent = centre.man_exp()
    return int(mantissa), int(exponent)


def _missing(ball: arb, size: arb, target: int) -> float:
    """For the radius of `ball` to be 2^−target of `size`."""
    if not (ball.is_finite() and size.is_finite()):
        return math.inf
    if ball.is_exact():
        return 0
    if size != ZERO:
        return magnitude(ball.rad()) - magnitude(size.abs_lower()) + target
    return math.inf


def _missing_in_column(column: Array, target: int, vanishing: arb) -> float:
    # The quick way: the radius of the sum exceeds each entry's, and any entry is at most the largest.
    with Balls(target + 64):
        total = arb_poly(column.tolist())(ONE)
    if len(column) and total.is_finite():
        sample = column[:: len(column) // 64 + 1]
        if _missing(arb(0, total.rad()), sample[abs(to_floats(sample)).argmax()], target) <= 0:
            return 0
    column = column[~(column == _MINUS_INFINITY)]  # ln(ρ/m) outside a compact support
    largest = upper_bound(column)
    if not largest.is_finite():
        return math.inf
    radius = max(each("rad")(column), default=ZERO)
    # Some entry is within twice the largest radius of the upper bound.
    size = largest - radius + radius * arb(0, 1)
    return 0 if largest in vanishing else _missing(arb(0, radius), size, target)
