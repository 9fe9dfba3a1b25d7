"""refmem init"""

import argparse
import os
import shlex
from pathlib import Path
from typing import Any

from refmem.errors import InputError
from refmem.files.disk import check_file_target, write_file
from refmem.files.section import TABLE_KEYS
from refmem.files.starting.template import first_problem
from refmem.files.statistics import SAMPLE_LAYOUTS
from refmem.problem.data import RESAMPLINGS
from refmem.problem.kernels import KERNELS
from refmem.problem.numbers import exact, positive

from .terminal import show


def _index(word: str) -> int | str:
    return int(word) if word.isdecimal() else word


def _words(word: str) -> list[str]:
    return word.replace(",", " ").split()


_LIST: dict[str, Any] = {"nargs": "+", "type": _words}
# Each sets the key of [data] that has its name.
_KEYS: dict[str, dict[str, Any]] = {
    "columns": {
        **_LIST,
        "metavar": "NAME",
        "help": "x, n, value, error, re, im, re_error, im_error or -, for each",
    },
    "error_columns": {**_LIST, "metavar": "NAME", "help": "the same for the file of --error"},
    "covariance": {"metavar": "FILE", "help": "a covariance, in place of errors"},
    "min_error": {"metavar": "X", "help": "raise smaller errors to this"},
    "dataset": {
        "nargs": "+",
        "metavar": "NAME",
        "help": "arrays of a .npz or HDF5 file, to set side by side",
    },
    "component": {
        **_LIST,
        "metavar": "I",
        "help": "an index for each axis of an array, : for the points, and i and j with --matrix",
    },
    "block": {
        "type": _index,
        "metavar": "K",
        "help": "which of the blocks that repeat the points, from 1; or ij",
    },
    "tag": {"help": "keep the rows that begin with this word"},
    "sample_layout": {"choices": SAMPLE_LAYOUTS, "help": "the file holds Monte Carlo samples, laid out so"},
    "resampling": {"choices": RESAMPLINGS, "help": "how the samples were made from the measurements"},
    "subtract": {"metavar": "X", "help": "a constant to take from the values or their real parts"},
    "x_unit": {"metavar": "X", "help": "multiply the points by this number, or by beta"},
    "range": {"nargs": 2, "metavar": ("MIN", "MAX"), "help": "keep the points in here"},
    "stride": {"type": int, "metavar": "K", "help": "keep every K-th point"},
    "skip": {"type": int, "metavar": "N", "help": "lines to pass over"},
    "skip_columns": {"type": int, "metavar": "N", "help": "columns to pass over before the samples"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "the decimal mark"},
    "transpose": {"action": "store_const", "const": True, "help": "the points run along a row"},
    "covariance_format": {"choices": ("matrix", "triplets"), "help": "the layout of the covariance"},
    "symmetrize": {"action": "store_const", "const": True, "help": "use (C + Cᵀ)/2 for the covariance"},
    "eigenvalue_cut": {"metavar": "X", "help": "drop the covariance's eigenvalues below X times the largest"},
}
_KEYS |= {
    f"{name}_{key}": _KEYS[key] | {"help": f"as --{key}, for the file of --{name}"}
    for name in ("error", "covariance")
    for key in TABLE_KEYS
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="data as text, .npy, .npz or HDF5, which may be gzipped")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="problem.toml",
        help="a new file, or - to print it (default: problem.toml)",
    )
    kernels = [name for name, kind in KERNELS.items() if not kind.given_as]
    group = parser.add_argument_group(
        "what the file may not settle", "init stops and names those that it needs"
    )
    group.add_argument("--kernel", choices=kernels, metavar="TYPE", help="one of %(choices)s")
    group.add_argument("--beta", metavar="X", help="the inverse temperature")
    group.add_argument("--scale", metavar="X", help="a factor on the kernel, such as -1")
    group.add_argument(
        "--error", metavar="E", help="the standard deviation of every value, or a file of them"
    )
    group.add_argument("--matrix", type=int, metavar="N", help="solve the whole N × N matrix at each point")
    for key, settings in _KEYS.items():
        group.add_argument(f"--{key.replace('_', '-')}", **settings)


def _stated_kernel(arguments: argparse.Namespace) -> dict[str, Any]:
    keys: dict[str, Any] = {} if arguments.kernel is None else {"type": arguments.kernel}
    for key, number in (("beta", positive), ("scale", exact)):
        if getattr(arguments, key) is not None:
            keys[key] = number(getattr(arguments, key), f"--{key}")
    return keys


def _stated_keys(arguments: argparse.Namespace) -> dict[str, Any]:
    keys = {key: getattr(arguments, key) for key in (*_KEYS, "error") if getattr(arguments, key) is not None}
    for key in [key for key in keys if key.endswith(("columns", "component")) and key != "skip_columns"]:
        keys[key] = [_index(word) for words in keys[key] for word in words]
    for key in keys.keys() & {"min_error", "subtract", "eigenvalue_cut"}:
        keys[key] = exact(keys[key], f"--{key.replace('_', '-')}")
    if os.path.isfile(keys.get("error", "")) or "{i}" in keys.get("error", ""):
        keys["error_file"] = keys.pop("error")
    elif "error" in keys:
        keys["error"] = positive(keys["error"], "--error, which names no file")
    return keys


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output
    if path != "-":
        if os.path.lexists(path):
            raise InputError(f"{path}: exists, and is left as it is; name a new file with -o")
        check_file_target(path)
    text, settled = first_problem(
        Path(arguments.data),
        Path(path).parent,
        _stated_kernel(arguments),
        _stated_keys(arguments),
        arguments.matrix,
    )
    if path == "-":
        show(text.rstrip())
        return
    write_file(path, text)
    for line in settled:
        show(line)
    show(f"Wrote {path}. Now run:\n  refmem solve {shlex.quote(path)} -o result --plot")
