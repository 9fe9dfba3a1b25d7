"""Files of Monte Carlo samples and of covariances."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from refmem.errors import InputError, check_choice
from refmem.problem.lists import Listed
from refmem.problem.numbers import combine
from refmem.problem.tables import submatrix, table

from .columns import check_numeric_header, named_columns
from .headings import AXES, VALUES, layout_from
from .points import blocks, is_evenly_spaced, repeats
from .section import Section
from .sheet import Sheet
from .tables import check_one_tag, is_tagged

SAMPLE_LAYOUTS = ("rows", "columns", "long")


def read_samples(section: Section, has_axis: bool) -> tuple[Sheet, dict[str, tuple[Sheet, int]]]:
    """A sample a row, imaginary parts after the real ones; and the column of points, if the file has one."""
    layout = section.keys.pop("sample_layout", "rows")
    check_choice(layout, SAMPLE_LAYOUTS, "data.sample_layout")
    is_skip_stated = "skip" in section.keys
    sheet = section.take_sheet("samples")
    if is_tagged(sheet):
        check_one_tag(sheet)
        sheet = sheet.without_columns(1)
    sheet = sheet.without_columns(section.take_whole("skip_columns", 0, 0))
    if layout == "long":
        return _long_form(section, sheet, is_skip_stated)
    if layout == "rows":
        if not is_skip_stated and _begins_with_points(sheet):
            raise InputError(
                f"{sheet.place(0)}: holds evenly spaced points, it seems, and not a sample; pass over it with "
                f"data.skip = {sheet.lines[0]} if the other rows are samples; if they are values and errors, name "
                "the file with data.file and set data.transpose = true"
            )
        rows = [[*row[::2], *row[1::2]] for row in sheet.rows] if sheet.is_complex else sheet.rows
        return replace(sheet, rows=rows), {}
    axis = {}
    if not has_axis and (np.diff(sheet.floats()[:, 0]) > 0).all():
        axis, sheet = {"x": (sheet, 0)}, sheet.without_columns(1)
    elif _begins_with_points(sheet.transposed()):
        raise InputError(
            f"{sheet.path}: its first column holds points, it seems, and not a sample; pass over it with "
            "data.skip_columns = 1"
        )
    if sheet.is_complex:
        sheet = replace(sheet, rows=[row[part::2] for part in (0, 1) for row in sheet.rows])
    return sheet.transposed(), axis


def _begins_with_points(samples: Sheet) -> bool:
    first, last = samples.select([0, -1]).floats()
    return (
        len(first) > 4
        and is_evenly_spaced(first)
        and len(set(first)) == len(first)
        and not is_evenly_spaced(last)
    )


def _long_form(
    section: Section, sheet: Sheet, is_skip_stated: bool
) -> tuple[Sheet, dict[str, tuple[Sheet, int]]]:
    """A line for each point of each sample."""
    usual = layout_from(sheet.names) or ["x", *(["re", "im"] if sheet.is_complex else ["value"])]
    names = named_columns(section.keys.pop("columns", usual), sheet, "columns", (*AXES, *VALUES))
    axes, parts = ([name for name in kind if name in names] for kind in (AXES, VALUES))
    if len(axes) != 1 or parts not in (["value"], ["re"], ["re", "im"]):
        raise InputError('data.columns: samples in long form need "x" or "n", and "value" or "re" and "im"')
    if not is_skip_stated:
        check_numeric_header(sheet, names)
    column = names.index(axes[0])
    samples = blocks(sheet, repeats(sheet.column(column)))
    rows = [[value for part in parts for value in sample.column(names.index(part))] for sample in samples]
    return replace(sheet, rows=rows, lines=[sample.lines[0] for sample in samples]), {
        axes[0]: (samples[0], column)
    }


def read_covariance(section: Section, choose: Callable[[int, str], list[int]]) -> Sequence[Listed]:
    """Those rows and columns that `choose` names, given the matrix's size and where it came from."""
    symmetrize = section.take_flag("symmetrize")
    rows = _chosen(section, choose)
    if not symmetrize:
        return rows
    where, half = "data.covariance", Fraction(1, 2)
    return [
        tuple(combine(combine(a, "+", b, where), "*", half, where) for a, b in zip(row, column, strict=True))
        for row, column in zip(rows, zip(*rows, strict=True), strict=True)
    ]


def _chosen(section: Section, choose: Callable[[int, str], list[int]]) -> Sequence[Listed]:
    if not isinstance(section.keys["covariance"], str):
        rows = table(section.keys.pop("covariance"), "data.covariance")
        _check_square(len(rows), len(rows[0]), "data.covariance")
        return submatrix(rows, choose(len(rows), "data.covariance"))
    sheet = section.take_sheet("covariance", "covariance_")
    if sheet.is_complex:
        raise InputError(
            f"{sheet.path}: is complex; give the real covariance of the real and imaginary parts"
        )
    layout = section.keys.pop("covariance_format", None) or _layout(sheet)
    check_choice(layout, ("matrix", "triplets"), "data.covariance_format")
    if layout == "matrix":
        _check_square(len(sheet), sheet.width, str(sheet.path))
        chosen = choose(len(sheet), str(sheet.path))
        return sheet.select(chosen).table(chosen)
    entries = _triplets(sheet)
    first, last = min(map(min, entries)), max(map(max, entries))
    for index in range(min(first, 1), last + 1):
        if (index, index) not in entries:
            raise InputError(f"{sheet.path}: has no line for the variance '{index} {index}'; add it")
    indices = [first + row for row in choose(last - first + 1, str(sheet.path))]
    # One triangle stands for both, and a pair that is not listed is uncorrelated.
    return [tuple(entries.get((i, j), entries.get((j, i), Fraction(0))) for j in indices) for i in indices]


def _check_square(rows: int, columns: int, where: str) -> None:
    if rows != columns:
        raise InputError(f"{where}: is {rows} × {columns}; give a square matrix, or lines of 'i j value'")


def _layout(sheet: Sheet) -> str:
    if sheet.width != 3:
        return "matrix"
    if len(sheet) != 3:
        return "triplets"
    rows = sheet.numbers()
    is_symmetric = rows == tuple(zip(*rows, strict=True))
    has_indices = all(index in (0, 1, 2, 3) for row in rows for index in row[:2])
    return "triplets" if has_indices and not is_symmetric else "matrix"


def _triplets(sheet: Sheet) -> dict[tuple[int, int], Fraction]:
    if sheet.width != 3:
        raise InputError(f"{sheet.path}: has {sheet.width} columns, but triplets are 'i j value'")
    entries: dict[tuple[int, int], Fraction] = {}
    for row, (i, j, value) in enumerate(sheet.numbers()):
        if not all(index.denominator == 1 and 0 <= index <= len(sheet) for index in (i, j)):
            raise InputError(f"{sheet.place(row)}: expected 'i j value', with indices counted from 0 or 1")
        if entries.setdefault((int(i), int(j)), value) != value:
            raise InputError(f"{sheet.place(row)}: gives the entry ({i}, {j}) a second value; remove one")
    return entries
