"""A case as tables of doubles, kernel matrix included, for codes in other languages."""

import os
from pathlib import Path

import numpy as np

from refmem.errors import InputError
from refmem.files.disk import PathLike, check_file_target, explained, write_folder
from refmem.reference.inputs import float_inputs
from refmem.reference.result import Result

_SIZES = "sizes.txt"
_INPUTS = ("kernel", "x", "omega", "weights", "data", "error", "covariance", "model", "alpha", "beta")
_CONSTRAINTS = ("constraints", "constraint_values")
_ANSWERS = ("rho", "singular_values", "basis")
_FILES = {_SIZES, *(f"{name}.txt" for name in (*_INPUTS, *_CONSTRAINTS, *_ANSWERS))}


def export(result: Result, folder: PathLike) -> None:
    """Write the inputs and the answer with the shortest decimals that read back as the same doubles.

    sizes.txt holds the numbers of real data, grid points and constraints. What a problem lacks has no file.
    """
    inputs = float_inputs(result.problem)
    tables = {name: getattr(inputs, name) for name in (*_INPUTS, *_CONSTRAINTS)}
    tables |= {name: result.arrays[name].float64 for name in _ANSWERS if name in result.arrays}
    if "alpha" in result.values:
        tables["alpha"] = float(result.values["alpha"])
    tables["sizes"] = [[*inputs.kernel.shape, len(inputs.constraints)]]
    files = {}
    for name, table in tables.items():
        if table is not None and np.size(table):
            rows = np.reshape(table, (len(np.atleast_1d(table)), -1)).tolist()
            files[f"{name}.txt"] = "".join(" ".join(map(repr, row)) + "\n" for row in rows).encode()
    write_folder(folder, files, check_exportable)


def check_exportable(folder: PathLike) -> None:
    """Only an empty folder or an earlier export may be replaced."""
    with explained(folder, "write"):
        present = set(os.listdir(folder)) if os.path.lexists(folder) else set()
    if present and not (
        _SIZES in present and present <= _FILES and all(map(Path.is_file, Path(folder).iterdir()))
    ):
        raise InputError(
            f"{folder}: holds files that are not an earlier export; move them, or name another folder"
        )
    check_file_target(Path(folder) / _SIZES)
