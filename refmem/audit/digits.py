"""Errors as counts of correct digits."""

import math
from typing import Any

from refmem.arithmetic.convert import to_float

DOUBLE_DIGITS = 16


def correct_digits(error: Any, most: int = DOUBLE_DIGITS) -> int:
    """The largest d ≤ most with error ≤ 10^−d; zero for NaN."""
    size = to_float(error)
    return 0 if not size <= 1 else most if size == 0 else min(most, math.floor(-math.log10(size)))


def digits_in(bits: int) -> int:
    return math.ceil(bits * math.log10(2))
