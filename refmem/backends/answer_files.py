"""Answers that a code in any language has written to files."""

import os

import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.convert import to_float
from refmem.errors import InputError
from refmem.files.disk import PathLike
from refmem.files.results import load_result
from refmem.files.tables import read_table
from refmem.results.result import Result

_GRID_TOLERANCE = 1e-3  # of a step


def _floats(path: PathLike) -> Array:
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


def _on_grid(path: PathLike, omega: Array, what: str) -> tuple[Array, bool]:
    """The table with a row for each ω, less a first column of ω if it has one, and whether it had."""
    table = _floats(path)
    if len(table) != len(omega) == table.shape[1]:
        table = table.T
    if len(table) != len(omega):
        raise InputError(
            f"{path}: has {len(table)} rows but the grid has {len(omega)} points; nothing is interpolated, "
            "so run the code on the problem's grid, which `refmem export` writes"
        )
    tolerance = _GRID_TOLERANCE * np.gradient(omega) if len(omega) > 1 else 0
    for rows in (table, table[::-1]):
        if (abs(rows[:, 0] - omega) <= tolerance).all():
            if table.shape[1] == 1:
                raise InputError(f"{path}: has no {what} column, only the grid's ω; write ω and then {what}")
            return rows[:, 1:], True
    return table, False


def _columns(path: PathLike, omega: Array, what: str) -> Array:
    """A lone column, or those that follow a column of ω."""
    table, has_omega = _on_grid(path, omega, what)
    if table.shape[1] > 1 and not has_omega:
        raise InputError(
            f"{path}: expected the column {what}, or ω and then {what}; the first column is not the "
            "problem's grid"
        )
    return table


def read_spectrum(
    path: PathLike, omega: Array, errors: PathLike | None = None, error_column: int | None = None
) -> tuple[Array, Array | None]:
    """ρ from a result folder, or from the columns [ω] ρ. Further columns may hold anything, such as the model.

    Its standard errors are a sample's own, or those in the file `errors`, or in `error_column`, counted from 1.
    """
    bars = None if errors is None else _read_errors(errors, omega)
    if os.path.isdir(path):
        if error_column is not None:
            raise InputError(f"--error-column: {path} is a folder; a sample's errors are read without it")
        result = _result(path, omega, "rho")
        if bars is None and "rho_error" in result.arrays:
            bars = result.arrays["rho_error"].float64
        return result.arrays["rho"].float64, bars
    table = _columns(path, omega, "rho")
    if error_column is not None:
        if not 3 <= error_column <= table.shape[1] + 1:
            raise InputError(
                f"--error-column: {path} has no column {error_column} after ω and rho, which are the "
                "columns 1 and 2"
            )
        bars = table[:, error_column - 2]
    return table[:, 0], bars


def _read_errors(path: PathLike, omega: Array) -> Array:
    if os.path.isdir(path):
        return _result(path, omega, "rho_error").arrays["rho_error"].float64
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
        result = _result(path, omega, "basis")
        return result.arrays["singular_values"].float64, result.arrays["basis"].float64
    return None if values is None else _floats(values).ravel(), _on_grid(path, omega, "basis")[0]


def _result(folder: PathLike, omega: Array, array: str) -> Result:
    result = load_result(folder)
    if array not in result.arrays or result.kind in ("scan", "models"):
        raise InputError(f"{folder}: holds a result of the kind {result.kind!r}, not one {array}")
    if result.omega.shape != omega.shape or not np.allclose(
        result.omega, omega, atol=1e-9 * abs(omega).max()
    ):
        raise InputError(f"{folder}: is on another grid than the problem; nothing is interpolated")
    return result
