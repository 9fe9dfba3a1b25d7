"""Reciprocals and power series of fixed-point arrays."""

import math
from collections.abc import Callable

import numpy as np

from .convert import magnitude
from .fixed import BASE, CARRIED, LIMB, WHOLE, Fixed, log_sum
from .fixed_convert import POWERS, leading_part


def reciprocal(divisor: Fixed, bits: float) -> Fixed:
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
    rest[top + divisor.top + 1] = BASE
    for k in range(length):
        digits[k] = np.rint(np.einsum("k,k...->...", POWERS[:depth], rest[k : k + depth]) / leading)
        span = rest[k : k + len(divisor.limbs)]
        span -= digits[k] * divisor.limbs[: len(span)]
        rest[k + 1] += rest[k] * BASE
    height = max(digits.max(), -digits.min(), 1)
    if not max(height * CARRIED * length, rest.max(), -rest.min()) < WHOLE / 2:
        raise OverflowError("a long division was not exact")
    unit = top + divisor.top - length
    left_out = math.log2(height * length) + (unit - depth + 1) * LIMB
    remainder = Fixed(rest[length:], unit, left_out, WHOLE / 2)
    values, power = leading_part(remainder)
    rounding = magnitude(float(abs(values / leading).max())) + power - exponent + 1
    quotient = Fixed(digits, top, -math.inf, height)
    return quotient.blurred(
        log_sum(rounding, remainder.radius - least, quotient.size + divisor.radius - least)
    )


def series(argument: Fixed, coefficient: Callable[[int], Fixed], growth: float) -> Fixed:
    """Σ_{k≥1} c_k t^k, to the accuracy of t, given |c_k| ≤ 2^(k·growth) and 2^growth |t| ≤ 1/2."""
    rate = argument.bound + growth
    assert rate <= -1 and argument.radius > -math.inf
    terms = max(math.ceil((argument.radius + growth) / rate) - 1, 1)
    # The terms past the last are at most twice the first of them.
    total = coefficient(terms).blurred(terms * growth + rate + 1) * argument
    for k in range(terms - 1, 0, -1):
        total = (total + coefficient(k)) * argument
    return total
