"""Answers that a code in any language has written to files."""

import os
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.convert import to_float
from refmem.errors import InputError
from refmem.files.disk import PathLike
from refmem.files.results import load_result
from refmem.files.tables import read_table
from refmem.results.models import ModelsResult
from refmem.results.result import Result
from refmem.results.scan import ScanResult

_GRID_TOLERANCE = 1e-3  # of a step
_LEAST_OVERLAP = 0.25


def read_floats(path: PathLike) -> Array:
    """NaN and infinities pass: they are a finding about the code, not a fault of the file."""
    sheet = read_table(path)

    def number(row: int, column: int) -> float:
        text = str(sheet.rows[row][column]).lower()
        return (
            float(text)
            if text.lstrip("+-") in ("nan", "inf", "infinity")
            else to_float(sheet.number(row, column))
        )

    return np.array([[number(row, column) for column in range(sheet.width)] for row in range(len(sheet))])


def _rising(table: Array) -> Array:
    return table[::-1] if table[0, 0] > table[-1, 0] else table


def _begins_with(table: Array, omega: Array) -> bool:
    tolerance = _GRID_TOLERANCE * np.gradient(omega) if len(omega) > 1 else 0
    return len(table) == len(omega) and bool((abs(_rising(table)[:, 0] - omega) <= tolerance).all())


def _begins_with_a_grid(table: Array, omega: Array) -> bool:
    """A first column that rises or falls throughout, over a fair part of the problem's window, is taken for ω.

    One that counts the rows is not.
    """
    column = _rising(table)[:, 0]
    if column[0] in (0, 1) and (np.diff(column) == 1).all():
        return False
    overlap = min(column[-1], omega[-1]) - max(column[0], omega[0])
    is_ordered = np.isfinite(column).all() and (np.diff(column) > 0).all()
    return bool(
        table.shape[1] > 1 and len(table) > 2 and is_ordered and overlap > _LEAST_OVERLAP * np.ptp(omega)
    )


def _on_grid(path: PathLike, omega: Array, what: str, table: Array | None = None) -> tuple[Array, bool]:
    """The table with a row for each ω, less a first column of ω if it has one, and whether it had."""
    table = read_floats(path) if table is None else table
    if len(table) != len(omega) == table.shape[1]:
        table = table.T
    if len(table) != len(omega):
        remedy = "write the code's own ω in a first column, or " * (what == "rho")
        raise InputError(
            f"{path}: has {len(table)} rows but the grid has {len(omega)} points; nothing is interpolated, "
            f"so {remedy}run the code on the problem's grid, which `refmem export` writes"
        )
    if not _begins_with(table, omega):
        return table, False
    if table.shape[1] == 1:
        raise InputError(f"{path}: has no {what} column, only the grid's ω; write ω and then {what}")
    return _rising(table)[:, 1:], True


def _columns(path: PathLike, omega: Array, what: str, table: Array | None = None) -> Array:
    """A lone column, or those that follow a column of ω."""
    table, has_omega = _on_grid(path, omega, what, table)
    if table.shape[1] > 1 and not has_omega:
        raise InputError(
            f"{path}: expected the column {what}, or ω and then {what}; the first column is not the "
            "problem's grid, nor another that covers a quarter of its window"
        )
    return table


@dataclass(frozen=True)
class Spectra:
    """`columns` follow the ω of a table. `omega` is the code's own grid, or None for the problem's.

    A result folder may also give the standard errors of its ρ, or the α of each column.
    """

    path: PathLike
    columns: Array
    omega: Array | None = None
    errors: Array | None = None
    alphas: list[str] | None = None

    def on_stated_grid(self) -> Array:
        if self.omega is not None:
            raise InputError(
                f"{self.path}: is on another grid than omega.txt; audit such a spectrum with --file"
            )
        return self.columns[:, 0]

    def by_alpha(self, alphas: list[str]) -> dict[str, tuple[str, Array]]:
        """Each α with its column, under a label that has as few digits as tell them apart."""
        if len(alphas) != self.columns.shape[1]:
            raise InputError(
                f"{self.path}: has {self.columns.shape[1]} columns after ω, but there are {len(alphas)} values "
                "of α; a scan has ω and then one column for each α"
            )
        for digits in range(6, 18):
            if len(set(labels := [f"{float(alpha):.{digits}g}" for alpha in alphas])) == len(alphas):
                return dict(zip(labels, zip(alphas, self.columns.T, strict=True), strict=True))
        raise InputError("--alphas: an α stands twice; remove it and its column")

    def error_column(self, number: int) -> Array:
        """Counted from 1."""
        if os.path.isdir(self.path):
            raise InputError(
                f"--error-column: {self.path} is a folder; a sample's errors are read without it"
            )
        if not 3 <= number <= self.columns.shape[1] + 1:
            raise InputError(
                f"--error-column: {self.path} has no column {number} after ω and rho, which are the columns 1 and 2"
            )
        return self.columns[:, number - 2]


def read_spectra(path: PathLike, omega: Array) -> Spectra:
    """From a result folder, or from the columns [ω] ρ. Further columns may hold anything, such as the model."""
    if os.path.isdir(path):
        result = _result(path, "rho")
        arrays, own = result.arrays, result.omega.float64
        return Spectra(
            path,
            arrays["rho"].float64.reshape(len(own), -1),
            None if _is_same_grid(own, omega) else own,
            arrays["rho_error"].float64 if "rho_error" in arrays else None,
            arrays["alphas"].text.tolist() if isinstance(result, ScanResult) else None,
        )
    table = read_floats(path)
    if not _begins_with(table, omega) and _begins_with_a_grid(table, omega):
        return Spectra(path, _rising(table)[:, 1:], _rising(table)[:, 0])
    return Spectra(path, _columns(path, omega, "rho", table))


def read_alphas(path: PathLike) -> list[str]:
    """One row or one column of numbers."""
    table = read_floats(path)
    if min(table.shape) > 1:
        raise InputError(f"{path}: has {table.shape[1]} columns; --alphas takes one column or one row of α")
    return list(map(repr, table.ravel().tolist()))


def read_errors(path: PathLike, omega: Array) -> Array:
    if os.path.isdir(path):
        return _result(path, "rho_error", omega).arrays["rho_error"].float64
    table = _columns(path, omega, "error")
    if table.shape[1] > 1:
        raise InputError(
            f"{path}: has {table.shape[1]} columns after ω, and --errors takes one; for errors that stand "
            "beside ρ in --file, give --error-column"
        )
    return table[:, 0]


def read_basis(path: PathLike, omega: Array, values: PathLike | None = None) -> tuple[Array | None, Array]:
    """Singular values, if any, and functions: from a result folder, or a table with a column for each."""
    if os.path.isdir(path):
        result = _result(path, "basis", omega)
        return result.arrays["singular_values"].float64, result.arrays["basis"].float64
    return None if values is None else read_floats(values).ravel(), _on_grid(path, omega, "basis")[0]


def _is_same_grid(own: Array, omega: Array) -> bool:
    return own.shape == omega.shape and np.allclose(own, omega, atol=1e-9 * abs(omega).max())


def _result(folder: PathLike, array: str, omega: Array | None = None) -> Result:
    result = load_result(folder)
    if array not in result.arrays or isinstance(result, ModelsResult):
        raise InputError(f"{folder}: holds a result of the kind {result.kind!r}, not one {array}")
    if omega is not None and not _is_same_grid(result.omega.float64, omega):
        raise InputError(f"{folder}: is on another grid than the problem; nothing is interpolated")
    return result
