"""From binary numbers m·2^e to decimals, in whole numbers alone: no library's working precision enters.

A value exactly halfway between two decimals rounds away from zero. The boundary is set a little below one half,
where no short rational lies, so that all points of a narrow ball round alike.
"""

import math
from functools import lru_cache
from typing import TypeAlias

from gmpy2 import mpz
from mpmath import libmp

from .convert import bits_for

Binary: TypeAlias = tuple[int, int]  # m and e

_FRACTION_BITS = 64
_LOG_TWO = math.log10(2)
_HALF = mpz(int((0.5 + math.pi * 1e-9) * 2**_FRACTION_BITS))


@lru_cache(maxsize=4096)
def power_of_ten(exponent: int, digits: int) -> tuple[mpz, int]:
    """Right to 30 digits more than `digits`."""
    _, mantissa, shift, _ = libmp.mpf_pow_int(libmp.ften, exponent, bits_for(digits + 30))
    return mpz(mantissa), int(shift)


def _units(number: Binary, exponent: int, digits: int) -> str:
    """|number| in units of 10^exponent, rounded."""
    factor, shift = power_of_ten(-exponent, digits)
    product, shift = abs(number[0]) * factor, shift + number[1] + _FRACTION_BITS
    scaled = product << shift if shift >= 0 else product >> min(-shift, product.bit_length())
    return ((scaled + _HALF) >> _FRACTION_BITS).digits()  # type: ignore[no-any-return]


def _leading(number: Binary, digits: int) -> tuple[str, int]:
    """The first `digits` digits of a number that is not zero, and the exponent of the last."""
    size = math.log10(abs(number[0])) + number[1] * _LOG_TWO
    exponent = math.floor(size - 1e-6 - abs(size) * 1e-15) - digits + 1
    while len(text := _units(number, exponent, digits)) > digits:
        exponent += max(len(text) - digits - 1, 1)
    return text, exponent


def _spell(number: Binary, units: str, exponent: int) -> str:
    if units == "0":
        return f"0e{exponent}"
    point = "." if len(units) > 1 else ""
    return f"{'-' if number[0] < 0 else ''}{units[0]}{point}{units[1:]}e{exponent + len(units) - 1}"


def significant(number: Binary, digits: int) -> str:
    return _spell(number, *_leading(number, digits))


def aligned(numbers: list[Binary], largest: Binary, digits: int) -> list[str]:
    """All down to the place at which `largest` has `digits` digits."""
    exponent = _leading(largest, digits)[1]
    return [_spell(number, _units(number, exponent, digits), exponent) for number in numbers]
