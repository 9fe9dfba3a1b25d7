"""Which column of a data file is what. A layout that could be read in two ways is never guessed."""

import json
import re
from collections.abc import Collection
from typing import Any

from refmem.errors import InputError, check_choice

from .tables import Sheet

AXES = ("x", "n")
VALUES = ("value", "re", "im")
ERRORS = ("error", "re_error", "im_error")
NAMES = (*AXES, *VALUES, *ERRORS)

_HEADINGS = {"x": re.compile(r"x|t|tau|τ|time", re.I), "error": re.compile(r".*(err|std|uncert).*", re.I)}


def named_columns(given: Any, sheet: Sheet, key: str, known: Collection[str] = NAMES) -> list[str]:
    if not isinstance(given, list):
        raise InputError(f'data.{key}: expected a list of names, such as ["x", "value", "error"]')
    for name in given:
        check_choice(name, [*known, "-"], f"data.{key}")
        if name != "-" and given.count(name) > 1:
            raise InputError(f'data.{key}: "{name}" is there twice; write "-" for a column to pass over')
    if len(given) != sheet.width:
        raise InputError(
            f"{sheet.place(0)}: has {sheet.width} columns but data.{key} names {len(given)}; name each, "
            'with "-" for one to pass over'
        )
    return given


def suggestions(width: int, is_complex: bool) -> list[list[str]]:
    """The layouts in common use for a file of this width."""
    if width == 5:
        return [["x", "re", "re_error", "im", "im_error"], ["x", "re", "im", "re_error", "im_error"]]
    usual = ["x", "re", "im", "error"] if is_complex else ["x", "value", "error"]
    return [(usual + ["-"] * min(width, 20))[: min(width, 20)]]


def default_columns(sheet: Sheet, is_complex: bool, has_axis: bool, has_errors: bool) -> list[str]:
    """The columns where none are named. The axis and the errors may have been given by other keys."""
    if sheet.names and len(set(sheet.names) & set(NAMES)) == sheet.width:
        return list(sheet.names)
    values = ["re", "im"] if is_complex or sheet.is_complex else ["value"]
    if sheet.width == len(values) and (has_axis or sheet.is_complex):
        return values
    layouts = [] if has_axis else [["x"], ["x", *values]]
    if not (has_axis or has_errors or len(values) == 2):
        layouts.append(["x", "value", "error"])
    for layout in layouts:
        if len(layout) == sheet.width:
            _check_header(sheet, layout)
            return layout
    options = " or ".join(map(json.dumps, suggestions(sheet.width, len(values) == 2)))
    cause = "and the problem gives some of x, n and the errors too" if has_axis or has_errors else ""
    raise InputError(
        f"{sheet.path}: has {sheet.width} columns{' ' * bool(cause)}{cause}, so the layout is ambiguous; "
        f'set data.columns, such as {options}, with "-" for a column to pass over'
    )


def _check_header(sheet: Sheet, layout: list[str]) -> None:
    for heading, column in zip(sheet.names, layout, strict=False):
        for meaning, pattern in _HEADINGS.items():
            if column != meaning and pattern.fullmatch(heading[:40]):
                raise InputError(
                    f"{sheet.path}: the column headed {heading[:40]!r} would be read as {column}; "
                    f"give the order with data.columns, whose default is {json.dumps(layout)}"
                )


def check_numeric_header(sheet: Sheet, columns: list[str]) -> None:
    """A first line of counts or column numbers, as wide as the table, shows by its absurd error."""
    for column, name in enumerate(columns):
        first = str(sheet.rows[0][column])
        is_count = name in ERRORS and len(sheet) > 3 and re.fullmatch(r"[1-9][0-9]*", first)
        if is_count and all(sheet.number(row, column) * 4 < 1 for row in range(1, len(sheet))):
            raise InputError(
                f"{sheet.place(0)}: looks like a numeric header, with an error of {first[:20]}; set "
                f"data.skip = {sheet.lines[0]} if it is one, or data.skip = 0 if it holds data"
            )
