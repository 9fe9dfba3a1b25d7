"""A first problem file for a data file. Whatever had to be guessed is marked CHECK."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from refmem.errors import InputError
from refmem.problem.kernel import MATSUBARA
from refmem.problem.numbers import Range, approximate, exact, positive

from .columns import ERRORS, suggestions
from .problem_writer import toml_value
from .tables import Sheet, is_number, read_table

_TEMPLATE = """\
# Lines marked CHECK are guesses. Numbers are exact, and may be formulas in quotes, such as "pi/8".
digits = 20

[kernel]
# laplace, cosh, thermal, bosonic, fermionic, fermionic-matsubara or bosonic-matsubara
{kernel}

[omega]
{omega}
count = 201

[data]
{data}
# range = [0, 10]  # keep the rows with x in here
# stride = 2  # and every second of those
# subtract = 0.5  # a constant, from the values or their real parts
{unit}

[model]
norm = 1  # CHECK: the total weight of the flat default model; or formula = "exp(-omega^2)"

# [[constraint]]  # an exact sum rule
# formula = "1"
# value = 1

[entropy]
type = "shannon"  # or "gk", "br", or "renyi" with order = 0.5

[alpha]
value = 1  # or in its place rule = "historic", "classic", "bryan" or "chi2kink"
"""
_WIDEST_TABLE = 6  # more columns than this are samples


@dataclass
class _Guess:
    kernel: str
    beta: Any = None
    is_negative: bool = False
    ends_at_one: bool = False
    lines: list[str] = field(default_factory=list)


def _line(key: str, value: Any, comment: str = "") -> str:
    return f"{key} = {toml_value(value)}" + (f"  # {comment}" if comment else "")


def first_problem(data: Path, folder: Path, kernel: str | None = None, beta: Any = None) -> str:
    """The text of a problem file in `folder`. `kernel` and `beta` are guessed unless they are given."""
    sheet, options = _read(data)
    is_samples = sheet.width > _WIDEST_TABLE or not is_number(sheet.rows[0][0])
    guess = _guess_samples(sheet) if is_samples else _guess_table(sheet, kernel)
    relative = Path(os.path.relpath(os.path.realpath(data), os.path.realpath(folder)))
    name = (data if data.is_absolute() else relative).as_posix()
    lines = [_line("type", kernel or guess.kernel, "" if kernel else "CHECK")]
    if beta is not None:
        lines.append(_line("beta", positive(beta, "--beta")))
    elif (kernel or guess.kernel) not in ("laplace", *MATSUBARA) or guess.beta:
        lines.append(_line("beta", guess.beta or 1, "CHECK: the inverse temperature"))
    if guess.is_negative:
        lines.append(_line("scale", -1, "CHECK: the data have the opposite sign to the kernel"))
    is_two_sided = (kernel or guess.kernel).startswith("fermionic")
    # Times that end at 1 under another β are τ/β.
    is_scaled = guess.ends_at_one and beta is not None and positive(beta, "--beta") != 1
    least = -10 if is_two_sided else exact("0.05", "omega") if kernel == "thermal" else 0
    return _TEMPLATE.format(
        kernel="\n".join(lines),
        omega=f"{_line('min', least, 'CHECK: the grid must cover the whole spectrum')}\nmax = 10",
        unit='x_unit = "beta"  # CHECK: the times end at 1, as τ/β does'
        if is_scaled
        else '# x_unit = "beta"  # if the file holds τ/β',
        data="\n".join([_line("samples" if is_samples else "file", name), *options, *guess.lines]),
    )


def _read(data: Path) -> tuple[Sheet, list[str]]:
    """The table, and the keys that it takes to read it."""
    faults = []
    for options in ({}, {"skip": 1}, {"decimal": ","}):
        try:
            sheet = read_table(data, "data", **options)
            sheet.numbers(column for column in range(sheet.width) if column or is_number(sheet.rows[0][0]))
            return sheet, [_line(key, value, "CHECK") for key, value in options.items()]
        except InputError as fault:
            faults.append(fault)
    raise faults[0]


def _guess_samples(sheet: Sheet) -> _Guess:
    count = sheet.width - (not is_number(sheet.rows[0][0]))
    axis = _line("x", Range(0, count - 1, count), "CHECK: a point for each column")
    cut = ["eigenvalue_cut = 1e-12  # CHECK: too few samples for a full covariance"] * (len(sheet) <= count)
    return _Guess("cosh", count, lines=[axis, *cut])


def _guess_table(sheet: Sheet, kernel: str | None) -> _Guess:
    table = np.array([[approximate(number) for number in row] for row in sheet.numbers()]).clip(-1e150, 1e150)
    if sheet.width == 1 + sheet.is_complex:
        key = "n" if sheet.is_complex else "x"
        axis = _line(key, Range(0, len(sheet) - 1, len(sheet)), "CHECK: the file has no axis")
        guess = _Guess("fermionic-matsubara", 10) if sheet.is_complex else _Guess("laplace")
        guess.lines, columns = [axis], []
    else:
        guess = _guess_kernel(sheet, table[:, 0], kernel)
        columns = _guess_columns(table, (kernel or guess.kernel) == "fermionic-matsubara")
        guess.lines.append(_line("columns", columns, 'CHECK: also re, im, re_error, im_error, n, and "-"'))
        guess.is_negative = "value" in columns and table[:, columns.index("value")].sum() < 0
    is_error = np.isin(columns, ERRORS)
    if not is_error.any():
        guess.lines.append('error = 1e-4  # CHECK: or error_file = "errors.dat", or covariance = "cov.dat"')
    elif (errors := table[:, : len(columns)][:, is_error]).min() == 0 < errors.max():
        guess.lines.append(f"min_error = {errors[errors > 0].min():.3e}  # CHECK: some errors are zero")
    return guess


def _guess_columns(table: Any, is_complex: bool) -> list[str]:
    """Errors are never negative, and are well below the values."""
    size = np.abs(table).sum(axis=0)

    def fits(names: list[str]) -> bool:
        is_error = np.isin(names, ERRORS)
        return bool((table[:, is_error] >= 0).all() and (size[is_error] < size[1:].max() / 2).all())

    layouts = suggestions(table.shape[1], is_complex)
    names = next(filter(fits, layouts), ["-" if name in ERRORS else name for name in layouts[0]])
    real = {"re": "value", "re_error": "error", "im": "-", "im_error": "-"}
    return names if is_complex else [real.get(name, name) for name in names]


def _guess_kernel(sheet: Sheet, x: Any, kernel: str | None) -> _Guess:
    last = sheet.number(int(x.argmax()), 0)
    x = np.sort(x)
    if len(x) > 1 and x[0] > 0 and math.isclose(x[1], 3 * x[0], rel_tol=1e-3) and sheet.width > 2:
        return _Guess("fermionic-matsubara")
    if sheet.width == 5 or sheet.is_complex or kernel in MATSUBARA:
        return _Guess("bosonic-matsubara" if x[0] == 0 else "fermionic-matsubara")
    return _Guess("fermionic", last if last > 0 else 1, ends_at_one=last == 1 and kernel != "laplace")
