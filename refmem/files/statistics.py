"""Files of Monte Carlo samples and of covariances."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from refmem.errors import InputError, check_choice
from refmem.problem.numbers import Exact, combine, table

from .section import Section
from .tables import Sheet, is_number


def read_samples(section: Section) -> Sheet:
    """A sample a row, without the tags that may begin the rows; imaginary parts after the real ones."""
    tag = section.keys.pop("tag", None)
    sheet = section.take_sheet("samples", tag=None if tag is None else str(tag))
    if tag is None and not any(is_number(row[0]) for row in sheet.rows):
        tags = list(dict.fromkeys(row[0] for row in sheet.rows))
        if len(tags) > 1:
            raise InputError(f"{sheet.path}: has the tags {', '.join(tags)[:100]}; choose one with data.tag")
        sheet = replace(sheet, rows=[row[1:] for row in sheet.rows])
    if sheet.is_complex:
        return replace(sheet, rows=[[*row[::2], *row[1::2]] for row in sheet.rows])
    return sheet


def read_covariance(section: Section) -> tuple[int, Callable[[int, int], Exact], str]:
    """The size of the matrix, its entry (i, j), and where it came from."""
    symmetrize = section.keys.pop("symmetrize", False)
    if not isinstance(symmetrize, bool):
        raise InputError("data.symmetrize: must be true or false")
    size, entry, where = _entries(section)

    def mean(i: int, j: int) -> Exact:
        return combine(combine(entry(i, j), "+", entry(j, i), where), "*", Fraction(1, 2), where)

    return size, mean if symmetrize else entry, where


def _entries(section: Section) -> tuple[int, Callable[[int, int], Exact], str]:
    if not isinstance(section.keys["covariance"], str):
        rows = table(section.keys.pop("covariance"), "data.covariance")
        _check_square(len(rows), len(rows[0]), "data.covariance")
        return len(rows), lambda i, j: rows[i][j], "data.covariance"
    sheet = section.take_sheet("covariance", "covariance_skip")
    if sheet.is_complex:
        raise InputError(
            f"{sheet.path}: is complex; give the real covariance of the real and imaginary parts"
        )
    layout = section.keys.pop("covariance_format", None) or _layout(sheet)
    check_choice(layout, ("matrix", "triplets"), "data.covariance_format")
    if layout == "matrix":
        _check_square(len(sheet), sheet.width, str(sheet.path))
        return len(sheet), sheet.number, str(sheet.path)
    entries = _triplets(sheet)
    first, last = min(map(min, entries)), max(map(max, entries))
    for index in range(min(first, 1), last + 1):
        if (index, index) not in entries:
            raise InputError(f"{sheet.path}: has no line for the variance '{index} {index}'; add it")

    def entry(i: int, j: int) -> Fraction:
        # One triangle stands for both, and a pair that is not listed is uncorrelated.
        return entries.get((i + first, j + first), entries.get((j + first, i + first), Fraction(0)))

    return last - first + 1, entry, str(sheet.path)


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
