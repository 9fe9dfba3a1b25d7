"""Decimals of a closed formula, evaluated in ever narrower balls."""

from collections.abc import Callable

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.errors import NoAnswer

from .result import Table


def proved_table(
    formula: Callable[[Balls], Array], digits: int, name: str, style: str = "significant"
) -> Table:
    """`digits` significant digits of each entry. A formula that needs more bits may return NaN."""
    bits = target_bits(digits) + 64
    while bits <= limits.WORKING_BITS:
        with Balls(bits) as balls:
            enclosure = Enclosure(formula(balls), style)
        if enclosure.missing_bits(digits) <= 0:
            return Table(enclosure, digits)
        bits *= 2
    raise NoAnswer(f"{name}: {limits.WORKING_BITS} bits did not prove {digits} digits; ask for fewer")
