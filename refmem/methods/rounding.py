"""Decimals of a closed formula, evaluated in ever narrower balls."""

from collections.abc import Callable

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.results.table import Table

from .precision import require_digits, until_proved


def proved_table(
    formula: Callable[[Balls], Array], digits: int, name: str, style: str = "significant"
) -> Table:
    """`digits` digits of each entry. A formula that needs more bits may return NaN."""

    def attempt(bits: int) -> Table:
        with Balls(bits) as balls:
            enclosure = Enclosure(formula(balls), style)
        require_digits({name: enclosure}, digits)
        return Table(enclosure, digits)

    return until_proved(attempt, target_bits(digits) + 64)
