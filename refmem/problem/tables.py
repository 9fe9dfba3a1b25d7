"""Tables of exact numbers. Those of doubles or of short decimals stay in arrays."""

from collections.abc import Sequence, Sized
from contextlib import suppress
from typing import Any

import numpy as np

from refmem import limits
from refmem.errors import InputError

from .decimal_rows import DecimalRows, short_decimals
from .doubles import DoubleRows, Doubles, are_doubles, is_double
from .lists import Listed, Range, listed, numbers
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
    if are_doubles(rows, 2):
        return tuple(map(Doubles, rows))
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
    row = listed(numbers(values, where))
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
    if not (isinstance(row, Sequence) and is_list(row)) or isinstance(row, Range):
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


def picked(rows: Sequence[Listed], indices: list[int]) -> Sequence[Listed]:
    return (
        type(rows)(rows.array[indices]) if isinstance(rows, Packed) else tuple(rows[row] for row in indices)
    )
