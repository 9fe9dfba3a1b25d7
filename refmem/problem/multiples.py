"""Rationals that are whole multiples of one unit, such as a covariance from samples or from a text file."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from refmem.arithmetic import Array

from .doubles import OfArray


class Multiples(OfArray[Fraction]):
    """Its array holds Python's integers, and its `unit` is positive."""

    def __init__(self, array: Array, unit: Fraction) -> None:
        super().__init__(array)
        self.unit = unit

    def __getitem__(self, index: Any) -> Any:
        return self.taken(index) if isinstance(index, slice) else self.array[index] * self.unit

    def __iter__(self) -> Iterator[Fraction]:
        top, bottom = self.unit.as_integer_ratio()
        return (Fraction(whole * top, bottom) for whole in self.array.tolist())

    def _arguments(self) -> tuple[Any, ...]:
        return (self.unit,)


def rows_in_unit(table: Array, unit: Fraction) -> tuple[Multiples, ...]:
    return tuple(Multiples(row, unit) for row in table)


def common_unit(rows: Any) -> Fraction | None:
    """If the rows are all multiples of one."""
    is_common = all(isinstance(row, Multiples) and row.unit == rows[0].unit for row in rows)
    return rows[0].unit if is_common else None
