"""Gram matrices, factors, reciprocals, powers, series and exponentials of arrays of limbs."""

import math
from collections.abc import Callable

import numpy as np
from flint import arb, ctx

from ..base import Array, Vector
from ..convert import magnitude
from .array import LimbArray, concatenate, log_sum
from .convert import POWERS, from_balls, from_floats, leading_part
from .products import BASE, CARRIED, LIMB, WHOLE

_GRAM_BLOCK = 48  # rows
_FEW_ENTRIES, _CACHED_ENTRIES = 64, 3000
_MOST_BLOCKS = 16  # each adds its rounding
_FRACTION_BITS = 63
_TABLES, _TABLE_BITS = 4, 10
_LARGEST_ARGUMENT = 1e7
_LEAST_ARGUMENT = -1e200  # `from_floats` must be exact


def symmetric(count: int, block: Callable[[int, int], LimbArray]) -> LimbArray:
    """A symmetric matrix of count × count blocks, from those on and below the diagonal."""
    lower = [[block(j, k) for k in range(j + 1)] for j in range(count)]
    rows = [[*row, *(below[j].T for below in lower[j + 1 :])] for j, row in enumerate(lower)]
    return concatenate([concatenate(row, axis=1) for row in rows])


def gram_of(rows: LimbArray) -> LimbArray:
    _ = rows.size
    blocks = [rows[start : start + _GRAM_BLOCK] for start in range(0, len(rows), _GRAM_BLOCK)]
    return symmetric(len(blocks), lambda j, k: blocks[j] @ blocks[k].T)


def rough_inverse_cholesky(matrix: LimbArray) -> LimbArray | None:
    """An exact lower triangular guess, if doubles find one. Its entries are rounded to a fixed place."""
    try:
        upper = np.linalg.cholesky(np.ldexp(*leading_part(matrix))).T
        # Entries that are all but zero would take a limb for each of their leading zeros.
        whole = np.rint(np.ldexp(np.linalg.inv(upper).T, _FRACTION_BITS))
        return from_floats(whole, -_FRACTION_BITS, are_whole=True)
    except (np.linalg.LinAlgError, OverflowError):
        return None


def reciprocal(divisor: LimbArray, bits: float) -> LimbArray:
    """By long division, to at most `bits` bits of the largest.

    With the remainder r = 1 − qb of the midpoints, |1/b − q| ≤ (|r| + |q| δb)/|b|.
    """
    leading, exponent = leading_part(divisor)
    smallest = abs(leading).min()
    least = math.log2(smallest) + exponent - 1 if smallest > POWERS[-5] else -math.inf
    if not divisor.radius < least - 1:
        raise ZeroDivisionError("a divisor is not known to differ from zero")
    top = math.ceil((1 - least) / LIMB) - 1
    length = max(top - int((max(divisor.radius - least, -bits) - least) // LIMB) + 1, 1)
    depth = 3 + max(math.ceil(-math.log2(smallest) / LIMB), 0)  # the limbs that decide a digit
    digits, rest = np.empty((length, *divisor.shape)), np.zeros((length + depth, *divisor.shape))
    rest[top + divisor.top + 1], products = BASE, np.empty_like(divisor.limbs)
    for k in range(length):
        digits[k] = np.rint(np.einsum("k,k...->...", POWERS[:depth], rest[k : k + depth]) / leading)
        span = rest[k : k + len(divisor.limbs)]
        span -= np.multiply(digits[k], divisor.limbs[: len(span)], out=products[: len(span)])
        rest[k + 1] += rest[k] * BASE
    height = max(digits.max(), -digits.min(), 1)
    if not max(height * CARRIED * length, rest.max(), -rest.min()) < WHOLE / 2:
        raise OverflowError("a long division was not exact")
    unit = top + divisor.top - length
    left_out = math.log2(height * length) + (unit - depth + 1) * LIMB
    remainder = LimbArray(rest[length:], unit, left_out, WHOLE / 2)
    values, power = leading_part(remainder)
    rounding = magnitude(float(abs(values / leading).max())) + power - exponent + 1
    quotient = LimbArray(digits, top, -math.inf, height)
    return quotient.blurred(
        log_sum(rounding, remainder.radius - least, quotient.size + divisor.radius - least)
    )


def series(argument: LimbArray, coefficient: Callable[[int], LimbArray], growth: float) -> LimbArray:
    """Σ_{k≥1} c_k t^k, to the accuracy of t, given |c_k| ≤ 2^(k·growth) and 2^growth |t| ≤ 1/2."""
    rate = argument.bound + growth
    assert rate <= -1 and argument.radius > -math.inf
    terms = max(math.ceil((argument.radius + growth) / rate) - 1, 1)
    # The terms past the last are at most twice the first of them.
    total = coefficient(terms).blurred(terms * growth + rate + 1) * argument
    for k in range(terms - 1, 0, -1):
        total = (total + coefficient(k)) * argument
    return total


def geometric(
    first: Array, ratio: Array, count: int, convert: Callable[[Array], Vector] = np.asarray
) -> Vector:
    """Rows first, first·ratio, first·ratio², …. They are converted while they are still few.

    A `first` of one entry stands for all.
    """
    rows, columns = first[None], np.arange(len(ratio)) % len(first)
    while len(rows) < count and len(rows) * len(ratio) < _FEW_ENTRIES:
        rows, columns = rows[:, columns], np.arange(len(ratio))
        rows, ratio = np.concatenate([rows, rows[: count - len(rows)] * ratio]), ratio * ratio
    rows = convert(rows)[:, columns]
    return rows if len(rows) == count else continued(rows, convert(ratio), count)


def continued(rows: Vector, ratio: Vector, count: int) -> Vector:
    """`count` rows, where `ratio` leads from those given to as many more. They double while they fit the cache."""
    while 2 * len(rows) < count and (
        len(rows) * len(ratio) < _CACHED_ENTRIES or len(rows) * _MOST_BLOCKS < count
    ):
        rows, ratio = np.concatenate([rows, rows * ratio]), ratio * ratio
    blocks = [rows]
    for done in range(len(rows), count, len(rows)):
        blocks.append((blocks[-1] if count - done >= len(rows) else blocks[-1][: count - done]) * ratio)
    return np.concatenate(blocks)


class RoundedExp:
    """exp at arguments top − n·step, with a table for each digit of the whole number n.

    It has the precision that FLINT has when it is made. From `depth` below `top` on, nothing is left of exp.
    """

    def __init__(self) -> None:
        self.depth = 2 ** math.ceil(math.log2(ctx.prec * math.log(2)))
        self.step = self.depth * 2.0 ** (-_TABLES * _TABLE_BITS)
        ratios = np.array([arb(-self.step * 2 ** (k * _TABLE_BITS)).exp() for k in range(_TABLES)])
        self._tables = geometric(np.full(_TABLES, arb(1)), ratios, 2**_TABLE_BITS, from_balls)

    def near(self, wanted: LimbArray) -> tuple[LimbArray, LimbArray]:
        """Exact arguments within `step` of those wanted, and their exponentials."""
        rough = np.ldexp(*leading_part(wanted))
        if not (rough.max() < _LARGEST_ARGUMENT and rough.min() > _LEAST_ARGUMENT):
            raise OverflowError("an exponent is past the range of limbs")
        top = math.ceil(max(rough.max(), -_LARGEST_ARGUMENT))
        steps = np.rint((top - rough) / self.step)
        live = steps < 2 ** (_TABLES * _TABLE_BITS)
        whole = np.where(live, steps, 0).astype(np.int64)
        values = (self._tables[:, 0] * from_balls(arb(top).exp()))[whole % 2**_TABLE_BITS]
        for k in range(1, _TABLES):
            values = values * self._tables[(whole >> k * _TABLE_BITS) % 2**_TABLE_BITS, k]
        arguments = from_floats(np.array(float(top)), 0) - from_floats(steps * self.step, 0)
        return arguments, values.signed(live).blurred((top - self.depth + 1) / math.log(2))
