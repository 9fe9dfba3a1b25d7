"""One table of a problem file: its keys, its lists, and the files that it names."""

import dataclasses
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

from refmem import limits
from refmem.errors import InputError, check_choice
from refmem.problem.lists import Range
from refmem.problem.numbers import whole

from .sheet import Sheet
from .tables import read_table

RANGE_KEYS = tuple(field.name for field in dataclasses.fields(Range))
TABLE_KEYS = ("skip", "dataset", "component")  # each file of a section has its own, after a prefix
FILE_KEYS = ("file", "decimal", "transpose", *TABLE_KEYS)
REPEATED_TABLES = {"constraints": "constraint", "observables": "observable"}  # a field's name in a file


def field_names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def read_range(keys: dict[str, Any], where: str) -> Range:
    for key in keys:
        check_choice(key, RANGE_KEYS, where)
    for key in RANGE_KEYS[:3]:
        if key not in keys:
            raise InputError(f"{where}.{key}: is missing; give min, max and count")
    return Range(**keys, where=where)


def _with_ranges(value: Any, where: str, depth: int = 0) -> Any:
    if isinstance(value, dict):
        return read_range(value, where)
    if isinstance(value, list) and depth == 0:  # the rows of a matrix
        return [_with_ranges(entry, where, 1) for entry in value]
    return value


class Section:
    """`keys` holds what has not been taken yet. Without a `folder`, no file may be named."""

    def __init__(self, name: str, table: Any, known: Iterable[str], folder: Path | None) -> None:
        if not isinstance(table, dict):
            raise InputError(f"{name}: expected a table; write [{name}] with its keys on the lines below")
        known = list(known)
        for key in table:
            check_choice(key, known, f"[{name}]")
        self.name, self.folder = name, folder
        self.keys: dict[str, Any] = {
            key: _with_ranges(value, f"{name}.{key}") for key, value in table.items()
        }

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.keys:
                raise InputError(f"{self.name}.{key}: is missing")

    def take_whole(self, key: str, default: int, least: int) -> int:
        return whole(self.keys.pop(key, default), f"{self.name}.{key}", least, limits.TABLE_LINES)

    def take_flag(self, key: str) -> bool:
        flag = self.keys.pop(key, False)
        if not isinstance(flag, bool):
            raise InputError(f"{self.name}.{key}: must be true or false")
        return flag

    def take_sheet(self, key: str = "file", prefix: str = "") -> Sheet:
        """The table in the file that `key` names, read as the keys that begin with `prefix` say."""
        name, decimal = self.keys.pop(key), self.keys.get("decimal")
        if not isinstance(name, str) or not name:
            raise InputError(f"{self.name}.{key}: expected the name of a file, in quotes")
        if self.folder is None:
            raise InputError(f"{self.name}.{key}: the problem of a result must not refer to other files")
        if decimal is not None:
            check_choice(decimal, (".", ","), f"{self.name}.decimal")
        lines = self.take_whole(f"{prefix}skip", 0, 0)
        tag, dataset, component = (
            self.keys.pop(prefix + key, None) for key in ("tag", "dataset", "component")
        )
        tag = None if tag is None else str(tag)
        sheet = read_table(self.folder / name, self.name, lines, decimal, prefix, tag, dataset, component)
        return sheet.transposed() if self.take_flag(f"{prefix}transpose") else sheet

    def remaining(self, *file_options: str) -> dict[str, Any]:
        """The keys that are left, after making sure that none of them is an option of an absent file."""
        self.keys.pop("decimal", None)
        for key in ("transpose", *TABLE_KEYS, *file_options):
            if key in self.keys:
                raise InputError(f"{self.name}.{key}: there is nothing for it to apply to; remove it")
        return self.keys

    def take_column(self, sheet: Sheet) -> tuple[Fraction, ...]:
        """A list from a file: its only row or column, or the `column` named, counted from 1."""
        if "column" in self.keys:
            return sheet.column(whole(self.keys.pop("column"), f"{self.name}.column", 1, sheet.width) - 1)
        if sheet.width > 1 and len(sheet) > 1:
            raise InputError(
                f"{sheet.path}: has {sheet.width} columns; choose one with {self.name}.column, counted from 1"
            )
        return sheet.column(0) if sheet.width == 1 else sheet.numbers()[0]
