"""From balls to decimals that lie within one unit of their last digit of every point of the ball.

A ball is printed only when its radius is below 2^−GUARD_BITS units, so the decimal is the rounding of the
exact value, and does not depend on how the ball was found, unless that value is as close to a rounding
boundary. The boundary sits just off one half, where no short rational lies.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import TypeAlias

import numpy as np
from flint import arb, fmpz

from .ball import ZERO, Balls, each, upper_bound
from .base import Array
from .convert import bits_for, magnitude, to_floats
from .fixed import Fixed
from .fixed_convert import floors, from_balls, leading_part, to_balls
from .limbs import LIMB

GUARD_BITS = 36
DOUBLE_DIGITS = 17  # balls are at least this narrow, so that they also round to doubles
ZERO_EXPONENT = -300
_HALF = arb(0.5 + math.pi * 1e-9)
_MINUS_INFINITY = arb.neg_inf()
_VANISHING = arb(10.0**ZERO_EXPONENT * (1 - 1e-12))


def target_bits(digits: int) -> int:
    """The relative accuracy that a ball needs to be printed."""
    return bits_for(max(digits, DOUBLE_DIGITS)) + GUARD_BITS


@dataclass(frozen=True)
class Enclosure:
    """Balls, and how they are to be printed.

    "significant": each entry has its own `digits` digits, or is below 1e-300 and printed as zero.
    "nonzero": the same, however small it is. "column": digits count from the column's largest entry.
    """

    balls: Array
    style: str = "significant"
    least_digits: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.balls.shape)

    def floats(self) -> Array:
        """The nearest doubles; zero for what cannot be told from zero."""
        with Balls(64):
            return np.where(self.balls != 0, to_floats(self.balls), 0.0)

    def missing_bits(self, digits: int) -> float:
        """By how many bits the balls are too wide; at most zero if they can be printed."""
        target = target_bits(max(digits, self.least_digits))
        with Balls(64):
            if self.style == "column":
                return max((_missing_in_column(column, target) for column in self._columns()), default=0)
            accuracy = np.asarray(each("rel_accuracy_bits")(self.balls), dtype=float)
            doubtful = self.balls[(accuracy < target) | ~Balls(64).finite(self.balls)]
            may_vanish = self.style == "significant"
            return max((_missing(ball, ball, target, may_vanish) for ball in doubtful), default=0)

    def _columns(self) -> Array:
        return np.atleast_2d(self.balls.T)

    def decimals(self, digits: int) -> Array:
        """An array of strings, of the balls' shape."""
        digits = max(digits, self.least_digits)
        with Balls(target_bits(digits) + 32):
            if self.style == "column":
                columns = [_column(column, digits) for column in self._columns()]
                return np.array(columns, dtype=object).T.reshape(self.balls.shape)
            texts = [_significant(ball, digits, self.style == "significant") for ball in self.balls.flat]
            return np.array(texts, dtype=object).reshape(self.balls.shape)


@dataclass(frozen=True)
class FixedColumns:
    """The same as an Enclosure of style "column", for columns of about unit length in fixed point."""

    columns: Fixed

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns.shape

    def floats(self) -> Array:
        with Balls(len(self.columns.limbs) * LIMB + 64):
            return Enclosure(to_balls(self.columns)).floats()

    def missing_bits(self, digits: int) -> float:
        leading, exponent = leading_part(self.columns)
        least = magnitude(float(abs(leading).max(axis=0).min())) + exponent
        return self.columns.radius - least + target_bits(digits) + 1

    def decimals(self, digits: int) -> Array:
        texts = []
        with Balls(target_bits(digits) + 32):
            half = from_balls(_HALF)
            for index in range(self.shape[1]):
                leading = leading_part(self.columns[:, index])[0]
                sizes = self.columns[:, index].signed(np.sign(leading))
                largest = upper_bound(to_balls(sizes[abs(leading) > abs(leading).max() * (1 - 1e-9)]))
                exponent = _leading(largest, digits)[1]
                units = floors(sizes * from_balls(_power_of_ten(-exponent, digits)) + half)
                texts.append(list(map(_spell, (leading < 0).tolist(), map(str, units), repeat(exponent))))
        return np.array(texts, dtype=object).T


Printable: TypeAlias = Enclosure | FixedColumns


@lru_cache(maxsize=4096)
def _power_of_ten(exponent: int, digits: int) -> arb:
    with Balls(target_bits(digits) + 32):
        return arb(10) ** exponent


def _vanishes(ball: arb) -> bool:
    return bool(abs(ball) < _VANISHING)


def _missing(ball: arb, size: arb, target: int, may_vanish: bool) -> float:
    """For the radius of `ball` to be 2^−target of `size`."""
    if not (ball.is_finite() and size.is_finite()):
        return math.inf
    if ball.is_exact() or (may_vanish and _vanishes(size)):
        return 0
    if size != ZERO:
        return magnitude(ball.rad()) - magnitude(size.abs_lower()) + target
    return math.inf


def _finite_part(column: Array) -> Array:
    """ln(ρ/m) is exactly −∞ outside a compact support."""
    return np.asarray(column[~(column == _MINUS_INFINITY)])


def _missing_in_column(column: Array, target: int) -> float:
    # The quick way: the radius of the sum exceeds each entry's, and any entry is at most the largest.
    with Balls(target + 64):
        total = sum(column, ZERO)
    if len(column) and total.is_finite():
        sample = column[:: len(column) // 64 + 1]
        if _missing(arb(0, total.rad()), sample[abs(to_floats(sample)).argmax()], target, False) <= 0:
            return 0
    column = _finite_part(column)
    largest = upper_bound(column)
    if not largest.is_finite():
        return math.inf
    radius = max(each("rad")(column), default=ZERO)
    # Some entry is within twice the largest radius of the upper bound.
    size = largest - radius + radius * arb(0, 1)
    return 0 if _vanishes(largest) else _missing(arb(0, radius), size, target, False)


def _round(size: arb, exponent: int, digits: int) -> fmpz:
    """size ≥ 0 in units of 10^exponent."""
    return (size * _power_of_ten(-exponent, digits) + _HALF).mid().floor().unique_fmpz()


def _leading(size: arb, digits: int) -> tuple[str, int]:
    """The `digits` digits of size > 0, and the exponent of the last."""
    exponent = math.floor(magnitude(size) * math.log10(2) - 1e-6) - digits + 1
    while len(text := str(_round(size, exponent, digits))) > digits:
        exponent += 1
    return text, exponent


def _spell(negative: bool, text: str, exponent: int) -> str:
    if text == "0":
        return f"0e{exponent}"
    point = "." if len(text) > 1 else ""
    return f"{'-' if negative else ''}{text[0]}{point}{text[1:]}e{exponent + len(text) - 1}"


def _significant(ball: arb, digits: int, may_vanish: bool) -> str:
    if ball.is_zero() or (may_vanish and _vanishes(ball)):
        return f"0e{ZERO_EXPONENT}"
    return _spell(ball < ZERO, *_leading(abs(ball), digits))


def _column(column: Array, digits: int) -> list[str]:
    largest = upper_bound(_finite_part(column))
    if _vanishes(largest):
        return [f"0e{ZERO_EXPONENT}" if ball.is_finite() else "-inf" for ball in column]
    exponent = _leading(largest, digits)[1]
    return [
        _spell(ball < ZERO, str(_round(abs(ball), exponent, digits)), exponent)
        if ball.is_finite()
        else "-inf"
        for ball in column
    ]
