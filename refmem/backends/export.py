"""A case as tables of doubles, kernel matrix included, for codes in other languages."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from refmem.errors import InputError
from refmem.files.disk import PROBLEM, PathLike, check_file_target, explained, write_folder
from refmem.files.problem_writer import problem_text
from refmem.methods.inputs import Inputs, float_inputs
from refmem.methods.rules import is_average
from refmem.methods.spaces import space_of
from refmem.problem.numbers import approximate
from refmem.results.result import Result

_SIZES = "sizes.txt"
_INPUTS = (
    *("kernel", "x", "omega", "weights", "data", "error", "covariance", "eigenvalue_cut", "model", "beta"),
    *("constraints", "constraint_values", "hidden_kernel", "blur"),
)
_ANSWERS = ("rho", "hidden", "coefficients", "singular_values", "basis")
_SETTINGS = (
    *("alpha", "alphas", "probability", "search_space", "preblur_width"),
    *("entropy_order", "entropy_measure", "entropy_signed"),
)
FILES = {_SIZES, PROBLEM, *(f"{name}.txt" for name in (*_INPUTS, *_ANSWERS, *_SETTINGS))}


def export(result: Result, folder: PathLike) -> None:
    """Write all that defines the answer, and the answer, as decimals that read back as the same doubles.

    sizes.txt holds the numbers of real data, grid points and constraints, and problem.toml the exact problem.
    What a problem lacks has no file.
    """
    if result.kind not in ("basis", "spectrum"):
        raise InputError(f"export: takes a basis or a spectrum, not a result of the kind {result.kind!r}")
    answers = {name: result.arrays[name].float64 for name in _ANSWERS if name in result.arrays}
    write_folder(folder, input_files(result) | _files(answers), check_exportable)


def input_files(result: Result) -> dict[str, bytes]:
    """All but the answer."""
    inputs = float_inputs(result.problem)
    tables = {name: getattr(inputs, name) for name in _INPUTS}
    if result.kind == "spectrum":
        tables |= _settings(result, inputs)
    tables["sizes"] = [[*inputs.kernel.shape, len(inputs.constraints)]]
    return {PROBLEM: problem_text(result.problem).encode(errors="replace")} | _files(tables)


def _files(tables: dict[str, Any]) -> dict[str, bytes]:
    files = {}
    for name, table in tables.items():
        if table is not None and np.size(table):
            rows = np.reshape(table, (len(np.atleast_1d(table)), -1)).tolist()
            files[f"{name}.txt"] = "".join(" ".join(map(repr, row)) + "\n" for row in rows).encode()
    return files


def _settings(result: Result, inputs: Inputs) -> dict[str, Any]:
    """The entropy, the preblur, α and the search space of a spectrum."""
    tables: dict[str, Any] = {
        "entropy_order": approximate(inputs.entropy.eta),
        "entropy_measure": inputs.entropy.kind.measure(inputs.weights, inputs.model),
        "entropy_signed": 1 if inputs.entropy.kind.is_signed else None,
        "preblur_width": inputs.preblur and approximate(inputs.preblur.width),
    }
    if is_average(result.problem):
        tables |= {
            name: result.arrays[name].float64 for name in ("alphas", "probability") if name in result.arrays
        }
    elif "alpha" in result.values:
        tables["alpha"] = float(result.values["alpha"])
    return tables | {"search_space": space_of(result.problem.search).functions(result.problem)}


def check_exportable(folder: PathLike) -> None:
    """Only an empty folder or an earlier export may be replaced."""
    with explained(folder, "write"):
        present = set(os.listdir(folder)) if os.path.lexists(folder) else set()
    if present and not (
        _SIZES in present and present <= FILES and all(map(Path.is_file, Path(folder).iterdir()))
    ):
        raise InputError(
            f"{folder}: holds files that are not an earlier export; move them, or name another folder"
        )
    check_file_target(Path(folder) / _SIZES)
