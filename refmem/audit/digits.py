"""Errors as counts of correct digits."""

import math
from numbers import Real
from typing import Any

from refmem.arithmetic.convert import to_float
from refmem.errors import InputError, NoAnswer
from refmem.results.result import Result

DOUBLE_DIGITS = 16


def correct_digits(error: Any, most: int = DOUBLE_DIGITS) -> int:
    """The largest d ≤ most with error ≤ 10^−d; zero for NaN."""
    size = to_float(error)
    return 0 if not size <= 1 else most if size == 0 else min(most, math.floor(-math.log10(size)))


def digits_in(bits: int) -> int:
    return math.ceil(bits * math.log10(2))


def tolerance(truth: Result, digits: Any) -> float:
    """10^−digits, if an answer can be held to that many digits of this truth."""
    most = min(DOUBLE_DIGITS, truth.digits - 1)
    if not (isinstance(digits, Real) and 1 <= float(digits) <= most):
        raise InputError(
            f"digits: must be from 1 to {most}, which is all that doubles and the proved answer hold; it "
            "counts digits, so write 6 for a tolerance of 1e-6"
        )
    if truth.status == "bounded":
        raise NoAnswer(
            "search: no optimum is proved in this search space, so no spectrum can pass; use the full space"
        )
    return float(10 ** -float(digits))
