"""From a problem file to a Problem. docs/problem-file.md lists the keys."""

import re
import tomllib
from pathlib import Path
from typing import Any

from refmem.arithmetic import Balls
from refmem.errors import InputError, check_choice
from refmem.methods.spectrum import check_methods
from refmem.problem.entropy import Entropy
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.model import Constraint, Model
from refmem.problem.numbers import CHECK_BITS, approximate
from refmem.problem.observable import Observable
from refmem.problem.peaks import PEAK_KEYS
from refmem.problem.preblur import Preblur
from refmem.problem.problem import Problem
from refmem.problem.sampling import Sampling
from refmem.problem.settings import Alpha, Search

from .data_reader import read_data
from .disk import PROBLEM, PathLike, decode_input, read_bytes
from .locations import locate
from .manifest import member, read_manifest
from .matrix_reader import read_matrix
from .section import FILE_KEYS, RANGE_KEYS, REPEATED_TABLES, Section, field_names, read_range
from .sheet import Sheet
from .sum_rule import keep_sum_rule
from .tables import read_table

_PLAIN_TABLES = {
    "entropy": Entropy,
    "alpha": Alpha,
    "search": Search,
    "sampling": Sampling,
    "preblur": Preblur,
}
_TOP_KEYS = ("digits", "floor", "description", "difficulty")
_ENDLESS_KEY = re.compile(r"""(?:\. *+[\w"'-]++ *+){100}""")  # tomllib takes quadratic time over one
_LIST_KEYS = (*FILE_KEYS, "column")
# Of a grid step: a file's ω may have been rounded when it was printed.
_AXIS_TOLERANCE = 0.01


class Tabulated(Problem):
    """`estimated = true`: its tables stand for a user's mpmath function, so its results are not proved."""

    @property
    def is_estimated(self) -> bool:
        return True


def load(source: PathLike) -> Problem:
    """The problem of a problem file, a result folder or a golden case."""
    path = locate(source)
    if not path.is_dir():
        return parse_problem(decode_input(read_bytes(path), path), path, path.parent)
    read_manifest(path)
    path = member(path, PROBLEM)
    return parse_problem(decode_input(read_bytes(path), path), path)


def parse_problem(text: str, name: PathLike, folder: Path | None = None) -> Problem:
    """File names in the text are relative to `folder`; without one it must be self-contained."""
    if _ENDLESS_KEY.search(text):
        raise InputError(f"{name}: is not a problem file, whose keys have at most two dots")
    try:
        # Decimals stay text until they become exact numbers.
        document = tomllib.loads(text, parse_float=lambda decimal: decimal.replace("_", ""))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name}: is not a TOML problem file: {str(error)[:150]}; text and formulas go in quotes, "
            "decimals are written like 0.5, and `refmem init DATA` starts a problem from a data file"
        ) from None
    try:
        return _problem(document, folder)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _problem(document: dict[str, Any], folder: Path | None) -> Problem:
    known = [REPEATED_TABLES.get(name, name) for name in field_names(Problem)]
    for key, value in document.items():
        check_choice(key, [*known, "estimated"], "top level")
        for misplaced in _TOP_KEYS if isinstance(value, dict) else ():
            if misplaced in value:
                raise InputError(f"[{key}]: {misplaced} does not belong here; move it above the first table")
    estimated = document.pop("estimated", False)
    if not isinstance(estimated, bool):
        raise InputError("estimated: must be true or false")
    if "omega" not in document:
        raise InputError("omega: is missing; add [omega] with min, max and count")
    fields = dict(document)
    fields["omega"] = grid = _grid(document["omega"], folder)
    if "kernel" in document:
        fields["kernel"] = _kernel(document["kernel"], folder)
    if "matrix" in document:
        fields |= read_matrix(
            document, fields.get("kernel"), folder, lambda t: _model("model", t, grid, folder)
        )
    elif "data" in document:
        fields["data"], fields["kernel"] = read_data(document["data"], fields.get("kernel"), folder)
    if "model" in document:
        fields["model"] = _model("model", document["model"], grid, folder)
    if "models" in document:
        fields["models"] = tuple(_model("models", table, grid, folder) for table in _tables(fields, "models"))
    fields["constraints"] = tuple(_constraint(table, grid, folder) for table in _tables(fields, "constraint"))
    fields["observables"] = tuple(_observable(table, grid, folder) for table in _tables(fields, "observable"))
    # A saved problem lists its covariance, and must be read back as it is.
    if "data" in document and (
        "samples" in document["data"] or isinstance(document["data"].get("covariance"), str)
    ):
        fields["data"], fields["constraints"] = keep_sum_rule(
            fields["data"], fields["kernel"], fields["constraints"]
        )
    for name, kind in _PLAIN_TABLES.items():
        if name in document:
            fields[name] = kind(**Section(name, document[name], field_names(kind), folder).keys)
    problem = (Tabulated if estimated else Problem)(**fields)
    check_methods(problem)
    return problem


def _tables(fields: dict[str, Any], name: str) -> list[Any]:
    tables = fields.pop(name, [])
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise InputError(f"{name}: write each one under its own [[{name}]], with double brackets")
    return tables


def _one_of(section: Section, *keys: str) -> None:
    given = [key for key in keys if key in section.keys]
    if len(given) > 1:
        raise InputError(f"{section.name}: give either {given[0]} or {given[1]}, not both")


def _kernel(table: Any, folder: Path | None) -> Kernel:
    section = Section("kernel", table, [*field_names(Kernel), *FILE_KEYS], folder)
    section.require("type")
    _one_of(section, "matrix", "file")
    if "file" in section.keys:
        section.keys["matrix"] = section.take_sheet().table()
    return Kernel(**section.remaining())


def _grid(table: Any, folder: Path | None) -> Grid:
    section = Section("omega", table, [*field_names(Grid), *RANGE_KEYS, *_LIST_KEYS], folder)
    for key in RANGE_KEYS:
        _one_of(section, key, "values", "file")
    if "file" in section.keys:
        values = section.take_column(section.take_sheet())
        # Listed weights follow the file's order, so it must then be the grid's.
        is_rule = isinstance(section.keys.get("weights", ""), str)
        section.keys["values"] = sorted(values) if is_rule else values
    elif "values" not in section.keys:
        ends = {key: section.keys.pop(key) for key in RANGE_KEYS if key in section.keys}
        section.keys["values"] = read_range(ends, "omega")
    return Grid(**section.remaining("column"))


def _model(name: str, table: Any, grid: Grid, folder: Path | None) -> Model:
    section = Section(name, table, [*field_names(Model), *PEAK_KEYS, *_LIST_KEYS], folder)
    _take_function(section, grid)
    return Model(**section.remaining("column"))


def _constraint(table: Any, grid: Grid, folder: Path | None) -> Constraint:
    section = _with_function("constraint", Constraint, table, grid, folder)
    section.require("formula", "value")
    return Constraint(**section.remaining("column"))


def _observable(table: Any, grid: Grid, folder: Path | None) -> Observable:
    return Observable(**_with_function("observable", Observable, table, grid, folder).remaining("column"))


def _with_function(name: str, kind: type, table: Any, grid: Grid, folder: Path | None) -> Section:
    """The table, with the `values` or the `file` of its function put under `formula`."""
    section = Section(name, table, [*field_names(kind), "values", *_LIST_KEYS], folder)
    _take_function(section, grid)
    if "values" in section.keys:
        section.keys["formula"] = section.keys.pop("values")
        if isinstance(section.keys["formula"], str | int):
            raise InputError(f"{name}.values: expected a list, with a number for each grid point")
    return section


def _take_function(section: Section, grid: Grid) -> None:
    _one_of(section, "formula", "values", "file", "type")
    if "file" in section.keys:
        section.keys["values"] = _on_grid(section, section.take_sheet(), grid)


def read_model(path: PathLike, grid: Grid) -> Model:
    """The model tabulated in a file."""
    return Model(values=_on_grid(Section("model", {}, (), None), read_table(path, "model"), grid))


def _on_grid(section: Section, sheet: Sheet, grid: Grid) -> Any:
    """A function's values: a list, or rows of ω and the value, which must be the grid's ω."""
    if sheet.width != 2 or len(sheet) == 1 or "column" in section.keys:
        return section.take_column(sheet)
    if len(sheet) != len(grid):
        raise InputError(
            f"{sheet.path}: has {len(sheet)} rows but the grid has {len(grid)} points; nothing is "
            "interpolated, so tabulate it on the grid, or take the grid from it with omega.file"
        )
    axis = sheet.column(0)
    order = sorted(range(len(sheet)), key=axis.__getitem__)
    with Balls(CHECK_BITS) as balls:
        omega = grid.points(balls).astype(float).tolist()
    for point, row in enumerate(order):
        step = abs(omega[point] - omega[point - 1 if point else 1])
        if abs(approximate(axis[row]) - omega[point]) > _AXIS_TOLERANCE * step:
            raise InputError(
                f"{sheet.place(row)}: ω = {approximate(axis[row]):g} is not the grid's {omega[point]:g}; "
                f"tabulate it on the grid, or, if column 1 is not ω, name the values with {section.name}.column"
            )
    return sheet.select(order).column(1)
