"""Conversions between number types, through integer mantissas and exponents, which lose nothing."""

import math
from fractions import Fraction
from operator import truediv
from typing import Any

import numpy as np
from flint import arb
from gmpy2 import mpfr
from mpmath import libmp

from .base import Array

_BEYOND_DOUBLES = 1100  # bits
_WORD = 64


def _mantissa_exponent(value: Any) -> tuple[int, int]:
    """Of a finite mpf, or of the midpoint of an arb."""
    if isinstance(value, arb):
        mantissa, exponent = value.mid().man_exp()
        return int(mantissa), int(exponent)
    sign, mantissa, exponent, _ = value._mpf_  # `man_exp` drops the sign
    return int(-mantissa if sign else mantissa), int(exponent)


def _is_special(value: Any) -> bool:
    """Infinite or NaN; for a ball, its midpoint."""
    if isinstance(value, arb):
        return not value.mid().is_finite()
    if isinstance(value, mpfr):
        return not value.is_finite()
    return value._mpf_ in (libmp.finf, libmp.fninf, libmp.fnan)


def to_fraction(value: Any) -> Fraction:
    """The exact value of a finite mpf, or of the midpoint of an arb."""
    mantissa, exponent = _mantissa_exponent(value)
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


def to_ball(value: Any) -> arb:
    """A ball that contains the value; only a Fraction is rounded, to FLINT's current precision."""
    if isinstance(value, arb):
        return value
    if isinstance(value, (float, int)):
        return arb(value)
    if isinstance(value, Fraction):
        top, bottom = value.as_integer_ratio()
        return arb(top) / bottom
    if isinstance(value, np.integer | np.bool_):
        return arb(int(value))
    return arb(float(value)) if _is_special(value) else arb(_mantissa_exponent(value))


def to_mpf_tuple(value: Any, bits: int) -> Any:
    """mpmath's raw form of the value, rounded to `bits`."""
    if isinstance(value, float):
        return libmp.from_float(value, bits, "n")
    if isinstance(value, int | Fraction | np.integer):
        return libmp.from_rational(int(value.numerator), int(value.denominator), bits, "n")
    if _is_special(value):
        return libmp.from_float(float(value))
    return libmp.from_man_exp(*_mantissa_exponent(value), bits, "n")


def to_float(value: Any) -> float:
    """The nearest double (to the midpoint of a ball), subnormals included; ±inf past the range."""
    if type(value) is not Fraction and hasattr(value, "_mpf_") and not _is_special(value):
        size = magnitude(value)
        if abs(size) > _BEYOND_DOUBLES:
            return math.copysign(math.inf if size > 0 else 0.0, -1 if value < 0 else 1)
        value = to_fraction(value)
    try:
        return truediv(*value.as_integer_ratio()) if type(value) is Fraction else float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def to_floats(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype != object or (array.size and isinstance(array.flat[0], arb)):
        return array.astype(float)
    return np.fromiter(map(to_float, array.flat), dtype=float, count=array.size).reshape(array.shape)


def magnitude(value: Any) -> float:
    """log₂|value| as a float, whatever the exponent: -inf for zero, +inf for what is not finite."""
    if isinstance(value, float | int | Fraction):
        if isinstance(value, float) and not math.isfinite(value):
            return math.inf
        top, bottom = value.as_integer_ratio()
        return math.log2(abs(top)) - math.log2(bottom) if top else -math.inf
    if _is_special(value):
        return math.inf
    mantissa, exponent = _mantissa_exponent(value)
    return math.log2(abs(mantissa)) + to_float(exponent) if mantissa else -math.inf


def bits_for(digits: float) -> int:
    return math.ceil(digits * math.log2(10))


def whole_words(bits: float) -> int:
    """Rounded up, as FLINT pays by the word."""
    return math.ceil(bits / _WORD) * _WORD
