"""Which column of a data file is what. A layout that could be read in two ways is never guessed."""

import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from refmem.errors import InputError, check_choice
from refmem.problem.kernel import Kernel
from refmem.problem.numbers import compare

from .headings import AXES, ERRORS, NAMES, VALUES, layout_from, meaning
from .sheet import Sheet

_WIDEST_SUGGESTION = 20
_COUNT = re.compile(r"[1-9][0-9]{0,9}")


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


def suggestions(width: int, is_complex: bool, has_axis: bool, has_errors: bool) -> list[list[str]]:
    """The layouts in common use for a file of this width, less the columns that other keys give."""
    if not is_complex:
        layouts = [["x", "value", "error"]]
    elif width >= 5:
        layouts = [["x", "re", "re_error", "im", "im_error"], ["x", "re", "im", "re_error", "im_error"]]
    else:
        layouts = [["x", "re", "im", "error"], *[["x", "im", "error"]] * (width < 4)]
    given = {*(ERRORS if has_errors else ()), *(AXES if has_axis else ())}
    width = min(width, _WIDEST_SUGGESTION)
    padded = [(layout[has_axis and width < len(layout) :] + ["-"] * width)[:width] for layout in layouts]
    return [["-" if name in given else name for name in layout] for layout in padded]


def default_columns(sheet: Sheet, kernel: Kernel, has_axis: bool, has_errors: bool) -> list[str]:
    """The columns where none are named. The axis and the errors may have been given by other keys."""
    if headed := layout_from(sheet.names):
        return ["x" if name == "n" and kernel.kind.axis != "matsubara" else name for name in headed]
    values = ["re", "im"] if kernel.is_complex or sheet.is_complex else ["value"]
    if sheet.width == len(values) and (has_axis or sheet.is_complex):
        return values
    layouts = [] if has_axis else [["x"], ["x", *values]]
    if not (has_axis or has_errors or len(values) == 2):
        layouts.append(["x", "value", "error"])
    for layout in layouts:
        if len(layout) == sheet.width:
            check_header(sheet, layout)
            _check_last_column(sheet, layout, kernel)
            return layout
    options = " or ".join(map(json.dumps, suggestions(sheet.width, len(values) == 2, has_axis, has_errors)))
    cause = " and the problem gives some of x, n and the errors too" * (has_axis or has_errors)
    across = "; if the points run along a row, set data.transpose = true" * (sheet.width > len(sheet))
    raise InputError(
        f"{sheet.path}: has {sheet.width} columns{cause}, so the layout is ambiguous; "
        f'set data.columns, such as {options}, with "-" for a column to pass over{across}'
    )


def check_header(sheet: Sheet, layout: list[str]) -> None:
    """Refuse a layout that a heading contradicts."""

    def kind(name: str) -> str:
        return "error" if name in ERRORS else "x" if name in AXES else "value" if name == "re" else name

    for heading, column in zip(sheet.names, layout, strict=False):
        said = meaning(heading)
        if column != "-" and said not in (None, "n", "value") and kind(said or "") != kind(column):
            remedy = "give its square root" if said == "variance" else "give the order with data.columns"
            raise InputError(
                f"{sheet.path}: the column headed {heading[:40]!r} would be read as {column}; {remedy}"
            )


def check_stated(sheet: Sheet, layout: list[str]) -> None:
    """Refuse to fit what a header that is understood in full calls the points or the errors."""
    for said, name in zip(layout_from(sheet.names) or (), layout, strict=False):
        if said in (*AXES, *ERRORS) and name in VALUES:
            raise InputError(
                f'{sheet.path}: its header has {said} where data.columns has "{name}"; correct data.columns, or '
                f"pass over a wrong header with data.skip = {sheet.lines[0] - 1}"
            )


def _check_last_column(sheet: Sheet, layout: list[str], kernel: Kernel) -> None:
    """Three columns may also be two functions, or an imaginary part and its error."""
    if len(layout) != 3 or len(sheet) < 3 or sheet.is_complex:
        return
    x, second, third = np.nan_to_num(sheet.floats()).T
    if layout[2] == "error" and abs(third).max() > 0.7 * abs(second).max():
        raise InputError(
            f"{sheet.path}: column 3 is as large as the values, so it may not be their error; set data.columns = "
            '["x", "value", "error"] if it is, or else ["x", "value", "-"] with data.error'
        )
    if layout[2] == "im" and compare(kernel.scale) > 0 and (third[x > 0] > 0).all() and second.sum() < 0:
        raise InputError(
            f"{sheet.path}: column 3 is positive, which Im G is not; set data.columns = "
            '["x", "im", "error"] if the file holds the imaginary part alone, or else ["x", "re", "im"]'
        )


def counts_the_rows(sheet: Sheet) -> bool:
    """Whether the first line gives the number of rows below it, or of samples and of points in each."""
    counts = [int(cell) for cell in map(str, sheet.rows[0][:2]) if _COUNT.fullmatch(cell)]
    if len(sheet) < 5 or not _COUNT.fullmatch(str(sheet.rows[0][0])):
        return False
    first, second, third = sheet.select(range(3)).floats()[:, 0]
    return len(sheet) - 1 in (counts[0], counts[0] * counts[-1]) and bool(first > second <= third)


def check_numeric_header(sheet: Sheet, columns: list[str]) -> None:
    """A first line of counts or column numbers, as wide as the table, shows by a count, its place or its error."""
    clue = "that counts the rows" if counts_the_rows(sheet) else None
    for column, name in enumerate(columns):
        if name in AXES and len(sheet) > 8 and not clue:
            steps = np.diff(sheet.select(range(9)).floats()[:, column])
            clue = "as its point is out of order" if steps[0] < 0 < steps[1:].min() else None
        first = str(sheet.rows[0][column])
        is_count = name in ERRORS and len(sheet) > 3 and _COUNT.fullmatch(first)
        if is_count and all(sheet.number(row, column) * 4 < 1 for row in range(1, len(sheet))):
            clue = f"with an error of {first}"
    if clue:
        raise InputError(
            f"{sheet.place(0)}: looks like a numeric header, {clue}; set "
            f"data.skip = {sheet.lines[0]} if it is one, or data.skip = 0 if it holds data"
        )
