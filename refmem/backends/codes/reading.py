"""The text files of compiled codes, which are read word by word as those codes read them."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path

import numpy as np

from refmem import limits
from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.files.disk import decode_input, read_bytes
from refmem.files.sheet import Sheet
from refmem.problem.numbers import approximate, whole

from .base import Source

_SMALL = 4_000_000  # bytes
_FAILED = re.compile(r"[+-]?(?:nan|inf|infinity|\*+)", re.I)
_TRUTH = dict.fromkeys(("t", "true", "yes", "on", "1"), True) | dict.fromkeys(
    ("f", "false", "no", "off", "0"), False
)


def text_of(path: Path) -> str:
    return decode_input(read_bytes(path), path)


def holds(path: Path, mark: bytes) -> bool:
    """To know a binary file by, among others that may be too large to read."""
    return path.stat().st_size <= limits.FILE_BYTES and mark in read_bytes(path)


def small_texts(source: Source) -> Iterator[tuple[Path, str]]:
    """The files among which one with a name of the user's choice is sought: the parameters, or a log."""
    for path in source.files("*"):
        if path.stat().st_size < _SMALL and b"\0" not in (content := read_bytes(path)):
            yield path, decode_input(content, path)


def words_of(path: Path) -> Sheet:
    """The lines that hold more than a comment. They may differ in length."""
    lines = enumerate(text_of(path).splitlines(), 1)
    rows = {
        number: words for number, line in lines if (words := line.split("#")[0].replace(",", " ").split())
    }
    if not rows:
        raise InputError(f"{path}: is empty; the run may not have finished")
    return Sheet(path, "", list(rows.values()), list(rows))


def block(sheet: Sheet, start: int, count: int, width: int) -> Sheet:
    """`count` rows from `start` on, with at least `width` words each."""
    if len(sheet) < start + count:
        raise InputError(f"{sheet.path}: ends after {len(sheet)} rows, and the run needs {start + count}")
    rows = sheet.select(range(start, start + count))
    for row, words in enumerate(rows.rows):
        if len(words) < width:
            raise InputError(f"{rows.place(row)}: has {len(words)} columns, and the run needs {width}")
    return rows


def doubles(sheet: Sheet, *columns: int) -> Array:
    """Those columns of a code's output, as rows."""
    sheet = block(sheet, 0, len(sheet), max(columns) + 1)
    for row, words in enumerate(sheet.rows):
        if failed := next(filter(_FAILED.fullmatch, (str(words[column]) for column in columns)), None):
            raise InputError(
                f"{sheet.place(row)}: holds {failed}, so the run failed and left nothing to audit"
            )
    values = np.array([list(map(approximate, sheet.column(column))) for column in columns])
    if not np.isfinite(values).all():
        raise InputError(f"{sheet.path}: holds a number that is too large for a double")
    return values


class Settings(dict[str, str]):
    """The keys and values of a parameter file, over the code's defaults."""

    def __init__(self, path: Path, given: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        super().__init__({**defaults, **given})
        self.path, self.given = path, given

    def __missing__(self, key: str) -> str:
        raise InputError(f"{self.path}: {key} is missing, and the run needs it")

    def number(self, key: str) -> Fraction:
        value = self[key]
        try:
            number = Sheet(self.path, "", [[value]], [0]).number(0, 0)
        except InputError:
            raise InputError(f"{self.path}: {key} is {value[:40]!r}, which is not a number") from None
        if abs(number) > 1e300:
            raise InputError(f"{self.path}: {key} is too large for a double")
        return number

    def count(self, key: str, least: int, most: int) -> int:
        return whole(self.number(key), f"{self.path}: {key}", least, most)

    def flag(self, key: str) -> bool:
        if (word := self[key].lower().strip(".")) not in _TRUTH:
            raise InputError(f"{self.path}: {key} is {self[key][:40]!r}, which is neither true nor false")
        return _TRUTH[word]
