"""Working precision rises by itself until the proof holds."""

import math
from collections.abc import Callable, Mapping
from typing import TypeVar

from refmem import limits
from refmem.arithmetic import ARITHMETICS, Arithmetic
from refmem.arithmetic.decimals import Printable
from refmem.errors import GaveUp, check_choice
from refmem.proof import Unproved

Answer = TypeVar("Answer")

_MARGIN_BITS = 24


def arithmetic_named(name: str) -> Callable[[int], Arithmetic]:
    check_choice(name, ARITHMETICS, "arithmetic")
    return ARITHMETICS[name]


def until_proved(attempt: Callable[[int], Answer], bits: int) -> Answer:
    """Call `attempt` with more and more bits until it no longer raises Unproved."""
    limit = max(limits.WORKING_BITS, bits)
    failures = 0
    while True:
        try:
            return attempt(bits)
        except Unproved as failure:
            if bits >= limit:
                raise GaveUp(f"no answer could be proved with {bits} bits: {failure.reason}") from None
            # An estimate that keeps falling short is no longer trusted.
            failures += 1
            trusted = math.isfinite(failure.missing_bits) and failures < 4
            bits = min(limit, bits + (math.ceil(failure.missing_bits) + _MARGIN_BITS if trusted else bits))


def require_digits(enclosures: Mapping[str, Printable], digits: int) -> None:
    """Raise Unproved unless every ball is narrow enough to be printed."""
    missing = {name: enclosure.missing_bits(digits) for name, enclosure in enclosures.items()}
    short = [name for name, bits in missing.items() if not bits <= 0]
    if short:
        raise Unproved(f"{', '.join(short)} is not known to {digits} digits", max(missing.values()))
