"""The exact sums and products of Monte Carlo samples, a block of rows at a time.

Blocks of doubles or of plain decimals become whole numbers in limbs, with no Python object for each.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import chain
from operator import or_
from typing import Any

import numpy as np
from flint import fmpz_mat

from refmem.arithmetic import Array
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import from_floats, to_integers
from refmem.arithmetic.limbs.functions import gram_of
from refmem.errors import InputError

from .decimal_rows import LONGEST, in_unit, mantissas_and_exponents

_BLOCK_NUMBERS, _MOST_NUMBERS = 25_000, 500_000
_WIDEST = 60  # decades between the numbers of a block


_split = lru_cache(maxsize=1)(str.split)


class Line(Sequence[str]):
    """A row of a large file, kept as its plain text, which takes a quarter of the memory that its cells do."""

    __slots__ = ("_width", "text")

    def __init__(self, text: str) -> None:
        self.text, self._width = text, len(text.split())

    def __len__(self) -> int:
        return self._width

    def __iter__(self) -> Iterator[str]:
        return iter(self.text.split())

    def __getitem__(self, index: Any) -> Any:
        cells = _split(self.text)[index]
        return Line(" ".join(cells)) if isinstance(index, slice) else cells


@dataclass(frozen=True)
class Cells:
    """Some `columns` of equally long `rows` of text or numbers. `number(row, column)` is a cell's exact value."""

    rows: Any
    columns: Sequence[int]
    number: Callable[[int, int], Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> list[Any]:
        return [self.number(row, column) for column in self.columns]

    def __iter__(self) -> Iterator[list[Any]]:
        return map(self.__getitem__, range(len(self)))


def sums_and_products(samples: Cells) -> tuple[Array, Array, Fraction]:
    """Σ d and Σ d dᵀ as Python's integers, and the unit in which they count d."""
    size = len(samples.columns)
    height = max(_BLOCK_NUMBERS // size, min(20 * size, _MOST_NUMBERS // size))
    totals: dict[Fraction, LimbArray] = {}  # for each unit, the sums over the products
    result: _Totals | None = None
    for start in range(0, len(samples), height):
        rows = range(start, min(start + height, len(samples)))
        if quick := _in_limbs(samples.rows[start : rows.stop], samples.columns):
            block, unit = quick
            own = concatenate([block.sum(axis=0)[None], gram_of(block.T)])
            totals[unit] = totals[unit] + own if unit in totals else own
        else:
            whole, unit = _whole(map(samples.__getitem__, rows))
            both = [*(fmpz_mat([[1] * len(rows)]) * whole).entries(), *(whole.transpose() * whole).entries()]
            result = _Totals(np.array(list(map(int, both)), object).reshape(-1, size), unit).plus(result)
    while totals:
        result = _from_limbs(*totals.popitem()).plus(result)
    assert result is not None
    return result.integers[0], result.integers[1:], result.unit


@dataclass(frozen=True)
class _Totals:
    """A row of sums in the `unit`, above the products in its square."""

    integers: Array
    unit: Fraction

    def plus(self, other: "_Totals | None") -> "_Totals":
        if other is None:
            return self
        (a, b), (c, d) = self.unit.as_integer_ratio(), other.unit.as_integer_ratio()
        unit = Fraction(math.gcd(a, c), math.lcm(b, d))
        return _Totals(self._in(unit) + other._in(unit), unit)

    def _in(self, unit: Fraction) -> Array:
        factor = int(self.unit / unit)
        return np.concatenate([self.integers[:1] * factor, self.integers[1:] * factor**2])


def _from_limbs(unit: Fraction, total: LimbArray) -> _Totals:
    """The limbs end where the products do, so the sums have about half as many binary places."""
    integers, exponent = to_integers(total)
    bits = reduce(or_, integers[0], 1 << (-exponent // 2))
    spare = (bits & -bits).bit_length() - 1
    integers[0] >>= spare
    integers[1:] <<= -exponent - 2 * spare
    return _Totals(integers, unit * Fraction(2) ** (exponent + spare))


def _whole(samples: Iterable[list[Any]]) -> tuple[fmpz_mat, Fraction]:
    """Whole numbers, and their unit."""
    rows = list(samples)
    if not all(isinstance(entry, Fraction) for row in rows for entry in row):
        raise InputError("data.samples: must be plain numbers, not formulas")
    scale = math.lcm(*{entry.denominator for row in rows for entry in row})
    whole = [[entry.numerator * (scale // entry.denominator) for entry in row] for row in rows]
    return fmpz_mat(whole), Fraction(1, scale)


def _in_limbs(rows: Any, columns: Sequence[int]) -> tuple[LimbArray, Fraction] | None:
    """Exact numbers and their unit, or None if the cells have to be read one by one."""
    if all(isinstance(row, Line) for row in rows):
        words = " ".join([row.text for row in rows]).encode().split()
        if (width := max(map(len, words))) > LONGEST:
            return None
        return _decimals(np.array(words, f"S{width}").reshape(len(rows), -1).take(columns, axis=1))
    if not isinstance(rows, np.ndarray):
        cells = list(chain.from_iterable(rows))
        kinds = set(map(type, cells))
        if kinds == {str} and 0 < (width := max(map(len, cells))) <= LONGEST:
            with suppress(UnicodeError):
                return _decimals(np.array(cells, f"S{width}").reshape(len(rows), -1)[:, columns])
        if kinds != {float}:
            return None
        rows = np.array(cells).reshape(len(rows), -1)
    values = rows[:, columns].astype(float)
    sizes = abs(values[values != 0])
    is_narrow = len(sizes) and np.isfinite(sizes).all() and sizes.max() / 10.0**_WIDEST < sizes.min()
    return (from_floats(values, 0), Fraction(1)) if is_narrow else None


def _decimals(cells: Array) -> tuple[LimbArray, Fraction] | None:
    try:
        mantissas, exponents = mantissas_and_exponents(cells)
    except ValueError:
        return None
    least = int(exponents.min())
    return (
        (in_unit(mantissas, exponents, least), Fraction(10) ** least)
        if np.ptp(exponents) <= _WIDEST
        else None
    )
