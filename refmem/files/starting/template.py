"""A first problem file for a data file. It holds only what the file or the user settles."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from refmem.errors import InputError
from refmem.problem.problem import Problem

from ..columns import counts_the_rows
from ..matrix_reader import at_element, is_pattern
from ..problem_reader import parse_problem
from ..sheet import ChoiceError, HeaderError, Sheet
from ..tables import read_table
from ..toml_values import toml_value
from .draft import Draft
from .errors import settle_errors
from .kernel import settle_kernel
from .layout import read_layout
from .matrix import settle_matrix
from .method import settle_method

_TEMPLATE = """\
# Numbers are exact, and may be formulas in quotes, such as "pi/8".
digits = 20

[kernel]
{kernel}

[omega]
{omega}

[data]
{data}

[model]
norm = {norm}  # the weight that the data show; the model is flat, unless you add formula = "exp(-omega^2)"

# [[constraint]]  # an exact sum rule
# formula = "1"
# value = 1

[entropy]
type = "shannon"  # or "gk", "br", or "renyi" with order = 0.5

[alpha]
# {alpha_reason}
# The other choices are a fixed value, and rules such as "classic", "bryan", "chi2kink" or "linefit".
{alpha}
{matrix}"""
_FILE_KEYS = ("file", "samples", "error_file", "covariance")
_KEY = re.compile(r'(?<![\w/.-])(?:data|kernel|matrix)\.([a-z_]+)\b(?:\s=\s(\[[^]]*\]|"[^"]*"|\w+))?')
_OPTIONS = {"type": "kernel", "error_file": "error", "size": "matrix"}


def first_problem(
    data: Path, folder: Path, kernel: dict[str, Any], keys: dict[str, Any], size: int | None = None
) -> tuple[str, list[str]]:
    """The text of a problem file in `folder`, and lines that tell the user what the data settled.

    `kernel` and `keys` are what the user has stated of [kernel] and [data]; files are named as from the working
    directory. `size` is that of a matrix, if the whole of one is meant.
    """
    draft = Draft(str(data), kernel, keys)
    try:
        with np.errstate(all="ignore"):
            text = _start(draft, data, folder, size)
    except InputError as error:
        raise InputError(_in_options(str(error), draft)) from None
    settled = [_line(key, draft.table(key)[key.partition(".")[2]], why) for key, why in draft.reasons.items()]
    return "".join(f"# {remark}\n" for remark in draft.remarks) + text, [*settled, *draft.remarks]


def _start(draft: Draft, data: Path, folder: Path, size: int | None) -> str:
    stated = {"file": str(data), **draft.data}
    if is_pattern(stated) != (size is not None):
        raise InputError(
            "a whole matrix needs its number of rows with --matrix, and the place of its elements: "
            "--component : i j for an array, --block ij for blocks, or {i} and {j} in the file's name"
        )
    # The first element shows the layout and the kernel of all.
    draft.data = at_element(stated, 0, 0, size or 1)
    patterns = {key: value for key, value in stated.items() if value != draft.data[key]}
    sheet = _read(draft, Path(draft.data.pop("file")))
    curve = settle_errors(draft, read_layout(draft, sheet))
    settle_kernel(draft, sheet, curve)
    draft.stop_if_open()
    draft.data = {"samples" if "sample_layout" in draft.data else "file": str(data), **draft.data, **patterns}
    matrix = "" if size is None else f"\n[matrix]\nsize = {size}\n"
    if size is None:
        method = settle_method(draft, _load(draft))
    else:
        _keep_imaginary_parts(draft, sheet)
        method, elements = settle_matrix(draft, _load(draft, matrix))
        for (i, j, part), keys in elements.items():
            lines = [_line(*item) for item in {"index": [i, j], "part": part, **keys}.items()]
            matrix += "\n".join(["\n[[matrix.element]]", *lines, ""])
    for key in draft.data.keys() & _FILE_KEYS:
        path = Path(draft.data[key])
        relative = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder)))
        draft.data[key] = (path if path.is_absolute() else relative).as_posix()
    grid = method.grid
    return _TEMPLATE.format(
        kernel=_lines(draft, "kernel"),
        omega="\n".join(
            [
                _line("min", grid.min),
                _line("max", grid.max, "with room beyond the weight that the data show"),
                _line("count", grid.count),
            ]
        ),
        data=_lines(draft, "data"),
        norm=toml_value(method.norm),
        alpha="\n".join(_line(key, value) for key, value in method.alpha.items()),
        alpha_reason=f"{method.alpha_reason}.",
        matrix=matrix,
    )


def _keep_imaginary_parts(draft: Draft, sheet: Sheet) -> None:
    """Under a real kernel the diagonal has none, but the other elements may."""
    columns = draft.data.get("columns", [])
    if "data.columns" not in draft.reasons or "value" not in columns:
        return
    place = columns.index("value")
    if sheet.is_complex and columns[place + 1 : place + 2] == ["-"]:
        columns[place : place + 2] = ["re", "im"]
    elif "-" in columns[place:]:
        draft.ask(
            "The columns that its first element leaves over may hold imaginary parts. Name each with --columns, such "
            "as x re im, with - for one to pass over."
        )
        draft.stop_if_open()


def _load(draft: Draft, matrix: str = "") -> Problem:
    """Through the reader that `solve` will use, with a grid that only stands in."""
    tables = "".join(f"[{name}]\n{_lines(draft, name)}\n" for name in ("kernel", "data"))
    try:
        return parse_problem(f"{tables}{matrix}[omega]\nvalues = [1, 2]", "", Path())
    except InputError as error:
        raise InputError(str(error).removeprefix(": ")) from None


def _line(key: str, value: Any, comment: str = "") -> str:
    text = json.dumps(value) if key.endswith("columns") else toml_value(value)
    return f"{key} = {text}" + (f"  # {comment}" if comment else "")


def _lines(draft: Draft, table: str) -> str:
    keys = draft.table(table)
    return "\n".join(
        _line(key, value, draft.reasons.get(f"{table}.{key}", "")) for key, value in keys.items()
    )


def _read(draft: Draft, data: Path) -> Sheet:
    """The table. A numeric header is passed over if it counts the rows, and commas are decimal if they must be."""
    keys = draft.data

    def read(**more: Any) -> Sheet:
        options: dict[str, Any] = {
            key: keys[key] for key in ("skip", "decimal", "tag", "dataset", "component") if key in keys
        }
        sheet = read_table(data, "data", **{**options, **more})
        return sheet.transposed() if keys.get("transpose") else sheet

    try:
        sheet = read()
    except InputError as fault:
        sheet = _below_counts(draft, fault, read)
    if "skip" not in keys and counts_the_rows(sheet):
        _settle_counts(draft, sheet.lines[0], sheet.rows[0], len(sheet) - 1)
        sheet = read()
    if any("," in str(cell) for row in sheet.rows[:100] for cell in row):
        draft.settle("data.decimal", ",", "the numbers have commas in them")
        sheet = read()
    return sheet


def _below_counts(draft: Draft, fault: InputError, read: Any) -> Sheet:
    """The table below a first line of another width, if that line counts its rows; otherwise the fault."""
    if isinstance(fault, HeaderError) and "skip" not in draft.data:
        sheet: Sheet = read(skip=fault.lines)
        if _settle_counts(draft, fault.lines, fault.cells, len(sheet)):
            return sheet
    if not isinstance(fault, ChoiceError):
        raise fault
    missing = "Give --error too if the file has no error bars, and --beta if it has no times or frequencies"
    raise InputError(f"{fault}. {missing}")


def _settle_counts(draft: Draft, lines: int, cells: Any, rows: int) -> bool:
    counts = [int(cell) for cell in map(str, cells) if re.fullmatch("[0-9]{1,9}", cell)]
    if rows not in counts and len(counts) > 1 and counts[0] * counts[1] == rows:
        if not {"block", "error", "error_file", "covariance"} & draft.data.keys():
            draft.settle("data.sample_layout", "long", "the header counts samples and points")
    elif rows not in counts:
        return False
    draft.settle("data.skip", lines, "a header that counts the rows")
    return True


def _in_options(message: str, draft: Draft) -> str:
    """A message of the readers, with the options of `init` for the keys of the problem file."""

    def option(match: re.Match[str]) -> str:
        if match[0] in draft.name or match[1] in ("file", "samples", "x", "n", "value", "element"):
            return match[0]
        value = match[2] or ""
        words = "" if value == "true" else re.sub(r'[]["]|,(?= )', "", value)
        return f"--{_OPTIONS.get(match[1], match[1]).replace('_', '-')} {words}".rstrip()

    return _KEY.sub(option, message)
