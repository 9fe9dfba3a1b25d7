"""A table as it was read from a file, whose cells become exact numbers on demand."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.problem.expression import parse_decimal
from refmem.problem.lists import Listed
from refmem.problem.numbers import approximate, exact
from refmem.problem.samples import Cells
from refmem.problem.tables import packed

from .disk import PathLike

_NUMBER = re.compile(
    r"[+-]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:(?:[ed][+-]?|[+-])[0-9]+)?|nan|inf|infinity)", re.I
)
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[ed][+-]?[0-9]+)?", re.I)
_LOST_EXPONENT = re.compile(r"([+-]?[0-9]*\.[0-9]+)([+-][0-9]{3})")  # Fortran prints 1.5E-100 as 1.5-100


class ChoiceError(InputError):
    """The file holds several things, and nobody has said which is meant."""


class HeaderError(InputError):
    """What may be a numeric header takes the first `lines` lines, and the last of them has the `cells`."""

    lines: int
    cells: Sequence[Any]


@dataclass(frozen=True)
class Mesh:
    """What a TRIQS Green's function records about its points."""

    beta: Fraction
    is_fermionic: bool
    is_frequency: bool
    first_index: int  # the least Matsubara index, on a mesh of frequencies


@dataclass(frozen=True)
class Sheet:
    """Equally long rows of cells, which become numbers only when asked for: others may hold words."""

    path: PathLike
    section: str  # of the problem file, whose keys settle what is ambiguous
    rows: Sequence[Sequence[Any]]
    lines: Sequence[int]
    names: Sequence[str] = ()  # from a header line
    unit: str = "line"
    is_complex: bool = False  # each complex number has become two cells
    decimal: str | None = None
    preamble: str = ""  # the titles and comments above the first row
    mesh: Mesh | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def select(self, rows: Sequence[int]) -> "Sheet":
        return replace(self, rows=[self.rows[row] for row in rows], lines=[self.lines[row] for row in rows])

    def without_columns(self, count: int) -> "Sheet":
        """Less its first `count` columns."""
        if count >= self.width:
            raise InputError(f"{self.place(0)}: has no numbers after column {count}")
        rows = [row[count:] for row in self.rows] if count else self.rows
        return replace(self, rows=rows, names=self.names[count:])

    def transposed(self) -> "Sheet":
        """Rows for columns. A first column of words becomes the header."""
        rows = list(zip(*self.rows, strict=True))
        start = int(len(rows) > 1 and not any(map(is_number, rows[0])))
        lines = range(start + 1, len(rows) + 1)
        return replace(self, rows=rows[start:], lines=lines, names=rows[0] * start, unit="transposed row")

    def number(self, row: int, column: int) -> Fraction:
        cell = self.rows[row][column]
        try:
            if self.decimal == "," and isinstance(cell, str):
                if "." in cell:
                    raise InputError(f'column {column + 1}: {cell[:40]!r} has a point, but decimal is ","')
                cell = cell.replace(",", ".")
            return _number(cell, f"column {column + 1}", self.section)
        except InputError as error:
            raise InputError(f"{self.place(row)}, {error}") from None

    def column(self, column: int) -> tuple[Fraction, ...]:
        return tuple(self.number(row, column) for row in range(len(self)))

    def numbers(self, columns: Iterable[int] | None = None) -> tuple[tuple[Fraction, ...], ...]:
        chosen = range(self.width) if columns is None else list(columns)
        return tuple(tuple(self.number(row, column) for column in chosen) for row in range(len(self)))

    def table(self, columns: Sequence[int] | None = None) -> Sequence[Listed]:
        """The same, in one array if that can be."""
        rows = self.rows if columns is None else [[row[column] for column in columns] for row in self.rows]
        return (None if self.decimal == "," else packed(rows)) or self.numbers(columns)

    def cells(self, columns: Sequence[int]) -> Iterable[Sequence[Fraction]]:
        """The same, for samples, which are too many to become numbers one by one."""
        return self.numbers(columns) if self.decimal == "," else Cells(self.rows, columns, self.number)

    def floats(self) -> Array:
        """Doubles, to judge the layout by. A cell that is no finite number is NaN, and is reported if it is used."""

        def value(row: int, column: int) -> float:
            try:
                return float(self.rows[row][column])
            except ValueError:
                try:
                    return approximate(self.number(row, column))
                except InputError:
                    return math.nan

        table = np.array([[value(row, column) for column in range(self.width)] for row in range(len(self))])
        return np.where(np.isfinite(table), table, np.nan).clip(-1e150, 1e150)


def is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or _NUMBER.fullmatch(cell) is not None


def comma_remedy(section: str) -> str:
    return f'set {section}.decimal = ","' if section else "write decimal points"


def _number(cell: Any, where: str, section: str) -> Fraction:
    if isinstance(cell, str):
        if (number := parse_decimal(cell, where)) is not None:
            return number
        if lost := _LOST_EXPONENT.fullmatch(cell):
            return _number(f"{lost[1]}e{lost[2]}", where, section)
        if _DECIMAL_COMMA.fullmatch(cell):
            raise InputError(
                f"{where}: {cell[:40]!r} has a decimal comma, it seems; if so, {comma_remedy(section)}"
            )
        if cell.lower().lstrip("+-") not in ("nan", "inf", "infinity"):
            fault = f"{cell[:40]!r} is not a number" if cell else "is empty"
            raise InputError(f"{where}: {fault}; correct it, or put # before the line")
    number_ = exact(cell, where)
    assert isinstance(number_, Fraction)
    return number_
