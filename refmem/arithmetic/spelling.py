"""From binary numbers m·2^e to decimals, in whole numbers alone: no library's working precision enters.

A value exactly halfway between two decimals rounds away from zero. The boundary is set a little below one half,
where no short rational lies, so that all points of a narrow ball round alike.
"""

from functools import lru_cache
from math import floor, log10, pi
from typing import TypeAlias

from gmpy2 import mpz
from mpmath import libmp

from .convert import bits_for

Binary: TypeAlias = tuple[int, int]  # m and e

_FRACTION_BITS = 64
_LOG_TWO = log10(2)
_ZERO, _DEEPEST = mpz(0), -(2**31)  # gmpy2 refuses far longer shifts
_HALF = mpz(int((0.5 + pi * 1e-9) * 2**_FRACTION_BITS))


@lru_cache(maxsize=4096)
def power_of_ten(exponent: int, digits: int) -> tuple[mpz, int]:
    """Right to 30 digits more than `digits`."""
    _, mantissa, shift, _ = libmp.mpf_pow_int(libmp.ften, exponent, bits_for(digits + 30))
    return mpz(mantissa), int(shift)


def _units(mantissa: int, shift: int, exponent: int, digits: int) -> str:
    """|mantissa|·2^shift in units of 10^exponent, rounded."""
    factor, power = power_of_ten(-exponent, digits)
    product, shift = factor * abs(mantissa), shift + power + _FRACTION_BITS
    scaled = product << shift if shift >= 0 else product >> -shift if shift > _DEEPEST else _ZERO
    return ((scaled + _HALF) >> _FRACTION_BITS).digits()  # type: ignore[no-any-return]


def _leading(mantissa: int, shift: int, digits: int) -> tuple[str, int]:
    """The first `digits` digits of a number that is not zero, and the exponent of the last."""
    size = log10(abs(mantissa)) + shift * _LOG_TWO
    exponent = floor(size - 1e-6 - abs(size) * 1e-15) - digits + 1
    while len(text := _units(mantissa, shift, exponent, digits)) > digits:
        exponent += max(len(text) - digits - 1, 1)
    return text, exponent


def _spell(mantissa: int, units: str, exponent: int) -> str:
    if len(units) > 1:
        return f"{'-' if mantissa < 0 else ''}{units[0]}.{units[1:]}e{exponent + len(units) - 1}"
    return f"{'-' if mantissa < 0 and units != '0' else ''}{units}e{exponent}"


def significant(number: Binary, digits: int) -> str:
    mantissa, shift = number
    units, exponent = _leading(mantissa, shift, digits)
    return _spell(mantissa, units, exponent)


def aligned(numbers: list[Binary], largest: Binary, digits: int) -> list[str]:
    """All down to the place at which `largest` has `digits` digits."""
    exponent = _leading(*largest, digits)[1]
    return [
        _spell(mantissa, _units(mantissa, shift, exponent, digits), exponent) for mantissa, shift in numbers
    ]
