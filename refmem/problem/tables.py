"""Tables of exact numbers. Those of doubles or of short decimals stay in arrays."""

from collections.abc import Sequence, Sized
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from refmem import limits
from refmem.errors import InputError

from .decimal_rows import DecimalRows, integers_and_exponents, short_decimals
from .doubles import DoubleRows, Doubles, OfArray, are_doubles, is_double
from .lists import Listed, Range, listed, numbers
from .multiples import Multiples, common_unit, rows_in_unit
from .numbers import Rows, is_list

Packed = DoubleRows | DecimalRows


def _count(rows: Any) -> int:
    return (
        int(rows.size)
        if isinstance(rows, np.ndarray)
        else sum(len(row) for row in rows if isinstance(row, Sized) and is_list(row))
    )


def table(rows: Any, where: str) -> Rows:
    """A list of equally long rows of exact numbers."""
    if isinstance(rows, np.ndarray | list | tuple) and _count(rows) > limits.TABLE_NUMBERS:
        raise InputError(f"{where}: has more than the limit of {limits.TABLE_NUMBERS:,} numbers")
    if isinstance(whole := packed(rows), DoubleRows):
        return tuple(whole)
    if isinstance(whole, DecimalRows):
        integers, exponents = integers_and_exponents(whole.array)
        least, most = int(exponents.min()), int(exponents.max())
        integers *= np.array([10**shift for shift in range(most - least + 1)], object)[exponents - least]
        return rows_in_unit(integers, Fraction(10) ** least)
    rows = rows.tolist() if hasattr(rows, "tolist") else rows
    if not is_list(rows):
        raise InputError(f"{where}: expected a list of rows, not {repr(rows)[:60]}")
    result = tuple(_row(row, f"{where}, row {index}") for index, row in enumerate(rows, 1))
    if not result or not result[0]:
        raise InputError(f"{where}: there are no numbers in it")
    for index, row in enumerate(result, 1):
        if len(row) != len(result[0]):
            raise InputError(f"{where}: row {index} has {len(row)} numbers but row 1 has {len(result[0])}")
    return result


def _row(values: Any, where: str) -> Listed:
    row = values if isinstance(values, Multiples) else listed(numbers(values, where))
    is_plain = isinstance(row, tuple) and row and all(map(is_double, row))
    return Doubles(np.array(row, float)) if is_plain else row


def packed(rows: Any) -> Packed | None:
    """The table in one array, if it is all finite doubles or all short decimals, and within the limit."""
    if isinstance(rows, Packed):
        return rows
    if not isinstance(rows, np.ndarray | list | tuple) or not 0 < _count(rows) <= limits.TABLE_NUMBERS:
        return None
    if isinstance(rows, np.ndarray):
        return DoubleRows(rows) if are_doubles(rows, 2) else None
    arrays = []
    for row in rows:
        arrays.append(array := _array(row))
        if array is None or len(array) != len(arrays[0]) or array.dtype.kind != arrays[0].dtype.kind:
            return None
    whole = np.array(arrays)
    return DecimalRows(whole) if whole.dtype.kind == "S" else packed(whole)


def _array(row: Any) -> Any:
    if isinstance(row, Doubles):
        return row.array
    if not (isinstance(row, Sequence) and is_list(row)) or isinstance(row, Range | Multiples):
        return row if are_doubles(row, 1) else None
    kinds = set(map(type, row))
    if kinds == {float}:
        return np.array(row)
    # TOML has whole numbers among its decimals. One that is too long for `str` is no short decimal.
    with suppress(ValueError):
        if str in kinds and kinds <= {str, int}:
            return short_decimals(list(map(str, row)))
    return None


def any_table(rows: Any, where: str) -> Sequence[Listed]:
    """In one array, if that can be."""
    return packed(rows) or packed(exact := table(rows, where)) or exact


def picked(items: Any, indices: list[int]) -> Any:
    """Some rows of a table, or some entries of a row, in the form that they have."""
    return items.taken(indices) if isinstance(items, OfArray) else tuple(items[index] for index in indices)


def submatrix(rows: Rows, indices: list[int]) -> Rows:
    return tuple(picked(rows[index], indices) for index in indices)


def is_plainly_symmetric(rows: Any) -> bool:
    """Whether the arrays of a square table show that at once."""
    if common_unit(rows) is None and not all(isinstance(row, Doubles) for row in rows):
        return False
    array = np.array([row.array for row in rows])
    return np.array_equal(array, array.T)
