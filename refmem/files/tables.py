"""Tables of numbers as people have them: text with any common separator, or .npy. Decimals stay exact."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from refmem import limits
from refmem.errors import InputError, check_choice
from refmem.problem.expression import parse_decimal
from refmem.problem.numbers import exact

from .disk import PathLike, check_count, decode_input, read_bytes

_PLAIN = re.compile(r"[0-9eE.+\- \t]*")  # most lines, which need only be split
_MISSING = r"#(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)"  # a spreadsheet's, which are not comments
_COMMENT = re.compile(rf"(?!{_MISSING})#|(?<!\S)(?:!|//)|^\s*%")
# Not a number, but not a heading either: a missing value, Fortran's overflow, or a digit with no word.
_DAMAGED = re.compile(rf"{_MISSING}|n/?a|null|none|\*+|(?=.*\d)[\W\ded]+", re.I)
_NUMBER = re.compile(
    r"[+-]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:(?:[ed][+-]?|[+-])[0-9]+)?|nan|inf|infinity)", re.I
)
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[ed][+-]?[0-9]+)?", re.I)
_LOST_EXPONENT = re.compile(r"([+-]?[0-9]*\.[0-9]+)([+-][0-9]{3})")  # Fortran prints 1.5E-100 as 1.5-100
# (re,im) as C++ and Fortran print it, and (re+imj) as numpy does
_COMPLEX = re.compile(
    r"\(\s*([^\s,()]{1,99}?)(?:\s*,\s*([^\s,()]{1,99})|(?<![eE])([+-][^\s,()]{1,99})j)\s*\)"
)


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

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def select(self, rows: Sequence[int]) -> "Sheet":
        return replace(self, rows=[self.rows[row] for row in rows], lines=[self.lines[row] for row in rows])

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


def is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or _NUMBER.fullmatch(cell) is not None


def _number(cell: Any, where: str, section: str) -> Fraction:
    if isinstance(cell, str):
        if (number := parse_decimal(cell, where)) is not None:
            return number
        if lost := _LOST_EXPONENT.fullmatch(cell):
            return _number(f"{lost[1]}e{lost[2]}", where, section)
        if _DECIMAL_COMMA.fullmatch(cell):
            raise InputError(
                f"{where}: {cell[:40]!r} has a decimal comma, it seems; if so, {_comma_key(section)}"
            )
        if cell.lower().lstrip("+-") not in ("nan", "inf", "infinity"):
            fault = f"{cell[:40]!r} is not a number" if cell else "is empty"
            raise InputError(f"{where}: {fault}; correct it, or put # before the line")
    number_ = exact(cell, where)
    assert isinstance(number_, Fraction)
    return number_


def _comma_key(section: str) -> str:
    return f'set {section}.decimal = ","' if section else "write decimal points"


def read_table(
    path: PathLike,
    section: str = "",
    skip: int = 0,
    decimal: str | None = None,
    skip_key: str = "skip",
    tag: str | None = None,
) -> Sheet:
    """`skip` lines are passed over. `decimal` is "." or ",", or None if nobody has said.

    With a `tag`, only the rows that begin with it are kept, without it.
    Messages point to the keys of the problem file's `section`, if there is one.
    """
    content = read_bytes(Path(path))
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        sheet = _read_npy(content, path, section)
        sheet = sheet.select(range(min(skip, len(sheet)), len(sheet)))
    else:
        sheet = _read_text(decode_input(content, path), path, section, skip, decimal)
    if not sheet.rows:
        raise InputError(
            f"{path}: there are no rows of numbers in it" + (f" after {skip} lines" if skip else "")
        )
    if tag is not None:
        tagged = [index for index, row in enumerate(sheet.rows) if row[0] == tag]
        if not tagged:
            check_choice(
                tag, list(dict.fromkeys(str(row[0])[:20] for row in sheet.rows))[:9], f"{section}.tag"
            )
        sheet = sheet.select(tagged)
        sheet = replace(sheet, rows=[row[1:] for row in sheet.rows])
    _check_widths(sheet, skip_key)
    return sheet


def _read_npy(content: bytes, path: PathLike, section: str) -> Sheet:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # a damaged header raises whatever Python's parser does
        raise InputError(f"{path}: cannot read it as a .npy array of numbers: {str(error)[:100]}") from None
    if array.dtype.kind not in "iufc" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{path}: holds {array.dtype.name} of shape {array.shape}; save numbers in one or two dimensions"
        )
    check_count(path, len(array), limits.TABLE_LINES, "rows")
    check_count(path, array.size, limits.TABLE_NUMBERS, "numbers")
    table = array.reshape(len(array), -1)
    if array.dtype.kind == "c":
        table = np.stack([table.real, table.imag], axis=-1).reshape(len(array), -1)
    lines = range(1, len(array) + 1)
    return Sheet(path, section, table.tolist(), lines, unit="row", is_complex=array.dtype.kind == "c")


def _separator(line: str, decimal: str | None) -> str | None:
    """Semicolons or bars, else commas unless they stand inside numbers, else None for white space."""
    for separator in ";|":
        if separator in line.rstrip("; \t"):
            return separator
    if "," not in line:
        # The names in a header between tabs may have spaces in them.
        return "\t" if "\t" in line and not is_number(line.split()[-1]) else None
    words = [word.strip('"') for word in line.split()]
    is_spaced = len(words) > 1 and not any(word.startswith(",") or word.endswith(",") for word in words)
    return None if (is_spaced or decimal == ",") and any(map(is_number, words)) else ","


def _cells(line: str, decimal: str | None) -> list[str]:
    if not (line := line.strip()):
        return []
    separator = _separator(line, decimal)
    cells = line.rstrip(";").split()
    if separator is not None:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if separator or '"' in line or "'" in line:
        cells = [cell.strip().strip("\"'").strip() for cell in cells]
        filled = [index for index, cell in enumerate(cells) if cell]
        cells = cells[filled[0] : filled[-1] + 1] if filled else []
    return cells


def _read_text(text: str, path: PathLike, section: str, skip: int, decimal: str | None) -> Sheet:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-").rstrip("\x1a")
    check_count(path, text.count("\n"), limits.TABLE_LINES, "lines")
    source = text.split("\n")
    check_count(path, max(map(len, source)), limits.LINE_LENGTH, "characters in one line")
    rows: list[list[str]] = []
    lines: list[int] = []
    remark, pairs = "", 0
    for number, line in enumerate(source[skip:], skip + 1):
        if _PLAIN.fullmatch(line):
            cells = line.split()
        else:
            if comment := _COMMENT.search(line):
                remark = remark if rows else line[comment.end() :]
                line = line[: comment.start()]
            if "(" in line:
                line, pairs = _COMPLEX.subn(r" \1 \2\3 ", line)
            cells = _cells(line, decimal)
        if cells:
            rows.append(cells)
            lines.append(number)
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0] if rows else 0
    start = next((index for index, row in enumerate(rows) if not _is_title(row, width)), len(rows))
    headers = [*reversed(rows[:start]), _cells(remark, None)]
    names = next((header for header in headers if len(header) == width), [])
    sheet = Sheet(path, section, rows[start:], lines[start:], names, is_complex=bool(pairs), decimal=decimal)
    if decimal is None and sheet.rows and "." not in text:
        _check_lone_commas(sheet, source)
    return sheet


def _is_title(cells: list[str], width: int) -> bool:
    """Mostly words. A first row with a fault in it must not pass for a title."""
    if len(cells) == width and (is_number(cells[0]) or _DAMAGED.fullmatch(cells[0][:100])):
        return False
    spare = len(cells) - 2 * sum(map(is_number, cells))
    return spare > 0 or (spare == 0 and len(cells) != width)


def _check_lone_commas(sheet: Sheet, source: list[str]) -> None:
    """Lines like 1,5 are one number or two."""
    lines = [source[line - 1].strip() for line in sheet.lines]
    if all(map(is_number, lines)):
        for row, line in enumerate(lines):
            if "," in line:
                other = ', else to "."' if sheet.section else ""
                raise InputError(
                    f"{sheet.place(row)}: {line[:40]!r} may be two numbers or one with a decimal comma; "
                    f"if one, {_comma_key(sheet.section)}{other}"
                )


def _check_widths(sheet: Sheet, skip_key: str) -> None:
    widths = [len(row) for row in sheet.rows]
    if len(set(widths)) < 2:
        return
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    row = next(index for index, width in enumerate(widths) if width != usual)
    remedy = "complete the line, or put # before it"
    if row == 0 and sheet.section:
        last = sheet.lines[widths.index(usual) - 1]
        remedy = f"if it is a numeric header, set {sheet.section}.{skip_key} = {last}"
    raise InputError(f"{sheet.place(row)}: has {widths[row]} columns where most lines have {usual}; {remedy}")
