"""Result folders: a manifest, the problem, and a table of decimals for each array."""

import hashlib
import json
import math
import re
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from refmem.errors import InputError, check_choice
from refmem.problem.problem import Problem
from refmem.results import RESULTS
from refmem.results.result import STATUSES, Result
from refmem.results.table import Table

from .disk import CERTIFICATE, MANIFEST, PROBLEM, PathLike, check_input_size, decode, read_bytes, write_folder
from .locations import locate
from .manifest import (
    DECIMAL,
    FORMAT,
    Manifest,
    check_replaceable,
    hashes,
    member,
    parse_manifest,
    read_manifest,
)
from .problem_reader import load
from .problem_writer import problem_bytes

_LIBRARIES = {"refmem": "refmem", "python-flint": "flint", "mpmath": "mpmath", "numpy": "numpy"}
_IS_DECIMAL = re.compile(DECIMAL).fullmatch


def save(result: Result, folder: PathLike) -> None:
    """Write a result folder, either whole or not at all. It replaces only an empty folder or an earlier result."""
    if not isinstance(result, Result):
        raise InputError(
            f"save: expected a Result, not {type(result).__name__}; a problem takes save_problem"
        )
    write_folder(folder, render(result), check_replaceable)


def render(result: Result) -> dict[str, bytes]:
    """The files of the result's folder."""
    files = {f"{name}.txt": _table_text(table).encode() for name, table in result.arrays.items()}
    files[PROBLEM] = problem_bytes(result.problem)
    if result.certificate is not None:
        files[CERTIFICATE] = (json.dumps(result.certificate(), indent=1, sort_keys=True) + "\n").encode()
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {
        "format": FORMAT,
        "kind": result.kind,
        "status": result.status,
        "digits": result.digits,
        "problem": {**_summary(result.problem), "sha256": digests[PROBLEM]},
        "values": dict(result.values),
        "details": dict(result.details),
        "notes": list(result.notes),
        "arrays": {
            name: {"shape": table.shape, "sha256": digests[f"{name}.txt"]}
            for name, table in result.arrays.items()
        },
        "certificate": digests.get(CERTIFICATE),
        "versions": {name: import_module(module).__version__ for name, module in _LIBRARIES.items()},
    }
    files[MANIFEST] = (json.dumps(manifest, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")
    # Never write what could not be read back.
    parse_manifest(files[MANIFEST], MANIFEST)
    check_input_size(files[PROBLEM], PROBLEM)
    return files


def _table_text(table: Table) -> str:
    if 0 in table.shape:
        return ""
    return "".join(" ".join(row) + "\n" for row in table.text.reshape(len(table), -1).tolist())


def _summary(problem: Problem) -> dict[str, Any]:
    alpha, kernel = problem.alpha, problem.kernel
    return {
        "description": problem.description,
        "difficulty": problem.difficulty,
        "kernel": "" if kernel is None else "matrix" if callable(kernel.formula) else kernel.type,
        "entropy": problem.entropy.type,
        "alpha": "" if alpha is None else "fixed" if alpha.value is not None else alpha.rule or "",
        "space": problem.search.space,
        "data": problem.rows,
        "grid": len(problem.omega),
        "constraints": len(problem.constraints),
        "covariance": problem.data is not None and problem.data.covariance is not None,
    } | {
        key: True
        for key, given in (("preblur", problem.preblur), ("continuous", problem.omega.continuous))
        if given
    }


def load_result(source: PathLike) -> Result:
    """Read a result folder or a golden case. This checks hashes and shapes; `verify` also checks the numbers."""
    folder = locate(source)
    if not folder.is_dir():
        raise InputError(f"{source}: is a file; name the folder of a result, or a golden case")
    manifest = read_manifest(folder)
    if manifest["status"] not in STATUSES:
        raise InputError(f"{folder / MANIFEST}: the status {manifest['status']!r} is not known")
    check_choice(manifest["kind"], RESULTS, f"{folder / MANIFEST}: kind")
    files = read_files(folder, manifest)
    arrays = {
        name: _read_array(files[f"{name}.txt"], folder / f"{name}.txt", entry["shape"])
        for name, entry in manifest["arrays"].items()
    }
    return RESULTS[manifest["kind"]](
        manifest["status"],
        load(folder),
        manifest["values"],
        arrays,
        manifest["details"],
        tuple(manifest["notes"]),
        partial(json.loads, files[CERTIFICATE]) if CERTIFICATE in files else None,
    )


def read_files(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """All that the manifest lists, with the line ends that refmem wrote: git on Windows changes them."""
    files = {}
    for name, digest in hashes(manifest).items():
        files[name] = read_bytes(member(folder, name), sys.maxsize).replace(b"\r\n", b"\n")
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise InputError(f"{folder / name}: has changed; its SHA-256 is not the one in the manifest")
    return files


def _read_array(content: bytes, path: Path, shape: list[int]) -> Table:
    rows = [line.split() for line in decode(content, path).splitlines()]
    count, width = shape[0] if math.prod(shape) else 0, math.prod(shape[1:])
    if len(rows) != count:
        raise InputError(f"{path}: has {len(rows)} rows, but the manifest gives the shape {shape}")
    for line, row in enumerate(rows, 1):
        if len(row) != width or not all(map(_IS_DECIMAL, row)):
            raise InputError(f"{path}, line {line}: expected {width} plain decimals, for the shape {shape}")
    return Table(np.array(rows, dtype=object).reshape(shape))
