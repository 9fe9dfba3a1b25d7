"""The [data] table: gather the columns from the problem and its files, choose the rows, build the Data."""

import dataclasses
import math
import os
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cmp_to_key, partial
from pathlib import Path
from typing import Any

import numpy as np

from refmem import limits
from refmem.errors import InputError, check_choice
from refmem.problem.checks import check_points
from refmem.problem.data import Data, RowError
from refmem.problem.kernel import Kernel
from refmem.problem.lists import numbers
from refmem.problem.numbers import Exact, approximate, combine, compare, exact, is_list, spell, whole
from refmem.problem.tables import picked, table

from .columns import check_numeric_header, check_stated, default_columns, named_columns
from .headings import AXES, ERRORS, NAMES, VALUES
from .points import blocks, check_frequencies, check_mesh, is_in_blocks, mirrored_rows, repeats
from .section import FILE_KEYS, TABLE_KEYS, Section, field_names
from .sheet import Sheet
from .statistics import read_covariance, read_samples
from .toml_values import toml_value

_FILE_OPTIONS = (
    *("columns", "block", "tag", "sample_layout", "skip_columns"),
    *("error_columns", "covariance_format", "symmetrize"),
    *(prefix + key for prefix in ("error_", "covariance_") for key in TABLE_KEYS),
)
_KEYS = (*NAMES, *FILE_KEYS, *_FILE_OPTIONS, "error_file", "range", "stride", "subtract", "x_unit")


@dataclass
class _Columns:
    """Lists with an entry for each row. Those from files stay unread until the rows are chosen."""

    inline: dict[str, Any] = field(default_factory=dict)
    filed: dict[str, tuple[Sheet, int]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.inline or name in self.filed

    def add(self, sheet: Sheet, names: list[str]) -> None:
        for column, name in enumerate(names):
            if name in self:
                raise InputError(f'data.{name}: is also a column of {sheet.path}; name that column "-"')
            if name != "-":
                self.filed[name] = sheet, column

    def take_as_values(self, part: str) -> None:
        """The real or the imaginary part alone, with its errors, is the data of a real kernel."""
        for lists in (self.inline, self.filed):
            for old, new in ((part, "value"), (f"{part}_error", "error")):
                if old in lists and new not in self:
                    lists[new] = lists.pop(old)

    def lengths(self) -> dict[str, int]:
        lists = {f"data.{name}": len(values) for name, values in self.inline.items() if is_list(values)}
        return {**lists, **{str(sheet.path): len(sheet) for sheet, _ in self.filed.values()}}

    def pick(self, name: str, rows: list[int] | None) -> Any:
        if name in self.filed:
            sheet, column = self.filed[name]
            return (sheet if rows is None else sheet.select(rows)).column(column)
        values = self.inline[name]
        if not is_list(values):
            return values
        values = numbers(values, f"data.{name}")
        return values if rows is None else tuple(values[row] for row in rows)


def read_data(given: Any, kernel: Kernel | None, folder: Path | None) -> tuple[Data, Kernel]:
    """The data, and the kernel that goes with them: a matrix's rows follow theirs, and Im G alone has its own."""
    section = Section(
        "data", given, [*_KEYS, *field_names(Data), "samples", "resampling", "min_error"], folder
    )
    if kernel is None:
        raise InputError("kernel: data need a kernel; add [kernel] with its type")
    keys = section.keys
    if isinstance(name := keys.get("error"), str) and folder is not None and os.path.isfile(folder / name):
        raise InputError(f"data.error: {name} is a file, so name it with data.error_file")
    columns = _Columns({name: keys.pop(name) for name in NAMES if name in keys})
    if "file" in keys:
        _add_file(section, columns, kernel)
    if "error_file" in keys:
        _add_error_file(section, columns)
    samples = None
    if isinstance(keys.get("samples"), str):
        samples, filed = read_samples(section, any(name in columns for name in AXES))
        for name, (sheet, column) in filed.items():
            columns.add(sheet, [*"-" * column, name])
    if "im" in columns and "re" not in columns and kernel.kind.imaginary_part:
        kernel = dataclasses.replace(kernel, type=kernel.kind.imaginary_part)
        columns.take_as_values("im")
    elif "re" in columns and "im" not in columns and not kernel.is_complex:
        columns.take_as_values("re")
    if kernel.matrix is not None and not any(name in columns for name in AXES):
        columns.inline["x"] = list(range(len(kernel.matrix)))  # a matrix does not depend on x
    axis, count = _axis(columns, kernel, None if samples is None else samples.width)
    if "range" not in keys and "stride" not in keys:
        _check_point_count(
            count // 2 if kernel.kind.axis == "matsubara" else count
        )  # half may be mirror images
    points = _in_units(columns.pick(axis, None), section, kernel, axis)
    if samples is not None and samples.width not in (count, (1 + kernel.is_complex) * count):
        raise InputError(
            f"{samples.path}: has {len(samples)} samples of {samples.width} numbers, but there are {count} points; "
            'correct the points, set data.sample_layout to "rows", "columns" or "long", or pass over a '
            "column that numbers the samples with data.skip_columns = 1"
        )
    is_range_stated = "range" in keys
    chosen = _rows_in_range(section, columns, points, axis)
    if kernel.kind.axis == "matsubara" and (columns.filed or samples is not None):
        chosen = _without_mirror(chosen, columns, samples, points, axis, kernel, is_range_stated)
    kept = chosen[:: section.take_whole("stride", 1, 1)]
    _check_point_count(len(kept))
    rows = None if kept == list(range(count)) else kept
    fields = {name: columns.pick(name, rows) for name in (*VALUES, *ERRORS) if name in columns}
    fields[axis] = points if rows is None else tuple(points[row] for row in rows)
    if samples is not None:
        fields["samples"] = samples.cells(_real_rows(kept, count, samples.width, str(samples.path)))
    elif "samples" in keys:
        inline = table(keys.pop("samples"), "data.samples")
        chosen = _real_rows(kept, count, len(inline[0]), "data.samples")
        fields["samples"] = [[sample[index] for index in chosen] for sample in inline]
    if "covariance" in keys:
        fields["covariance"] = read_covariance(section, partial(_real_rows, kept, count))
    if "subtract" in keys:
        _subtract(fields, exact(keys.pop("subtract"), "data.subtract"), len(kept))
    if rows is not None and kernel.matrix is not None and len(kernel.matrix) == count:
        kernel = dataclasses.replace(kernel, matrix=picked(kernel.matrix, rows))
    try:
        data = Data(**fields, **section.remaining(*_FILE_OPTIONS))
        check_points(kernel, data.x or ())
        if folder is not None:  # a stored result opens as it was solved
            check_frequencies(kernel, tuple(data.x or ()))
    except RowError as error:
        names = [name for name in (ERRORS if error.key == "error" else AXES) if name in columns.filed]
        row = kept[error.row]
        place = columns.filed[names[0]][0].place(row) if names else f"data.{error.key}, row {row + 1}"
        raise InputError(f"{place}: {error.fault}") from None
    return data, kernel


def _check_point_count(count: int) -> None:
    if count > limits.DATA_POINTS:
        raise InputError(f"data: {count} points are past the limit of {limits.DATA_POINTS}; set data.stride")


def _add_file(section: Section, columns: _Columns, kernel: Kernel) -> None:
    keys = section.keys
    is_skip_stated = "skip" in keys
    sheet = section.take_sheet()
    check_mesh(sheet, kernel)
    if "columns" in keys:
        names = named_columns(keys.pop("columns"), sheet, "columns")
        check_stated(sheet, names)
    else:
        has_errors = any(name in columns or name in keys for name in (*ERRORS, "error_file", "covariance"))
        names = default_columns(sheet, kernel, any(name in columns for name in AXES), has_errors)
    if not is_skip_stated:
        check_numeric_header(sheet, names)
    columns.add(_block(section, sheet, names), names)


def _block(section: Section, sheet: Sheet, names: list[str]) -> Sheet:
    """Of a file that lists each point several times, the rows that data.block chooses."""
    axes = [names.index(name) for name in AXES if name in names]
    if not axes:
        return sheet
    block = section.keys.pop("block", None)
    groups = repeats(sheet.floats()[:, axes[0]].tolist())
    if block == "all" or (block is None and not is_in_blocks(groups)):
        return sheet
    if block is None:
        raise InputError(
            f"{sheet.path}: lists its points up to {max(map(len, groups))} times; choose an orbital or a spin with "
            "data.block, counted from 1; for Monte Carlo samples, name the file with data.samples and set "
            'data.sample_layout = "long"; for independent measurements of one function, set data.block = "all"'
        )
    if block == "ij":
        raise InputError('data.block: "ij" reads a whole matrix; give its number of rows with matrix.size')
    sheet.column(axes[0])  # a fault in a point is reported as that, and not as a gap in a block
    found = blocks(sheet, groups)
    return found[whole(block, "data.block", 1, len(found)) - 1]


def _add_error_file(section: Section, columns: _Columns) -> None:
    sheet = section.take_sheet("error_file", "error_")
    if "error_columns" in section.keys:
        names = named_columns(section.keys.pop("error_columns"), sheet, "error_columns", ("x", *ERRORS))
    elif sheet.width == 1 + sheet.is_complex:
        names = ["re_error", "im_error"] if sheet.is_complex else ["error"]
    else:
        example = (
            '["-", "re_error", "im_error"]'
            if sheet.width == 3
            else '["x", "error"] or ["re_error", "im_error"]'
        )
        raise InputError(
            f"{sheet.path}: has {sheet.width} columns; set data.error_columns, such as {example}"
        )
    if "x" in names and "x" in columns:
        sheet = _matched(sheet, names.index("x"), columns.pick("x", None))
        names = ["-" if name == "x" else name for name in names]
    columns.add(sheet, names)


def _matched(sheet: Sheet, column: int, points: Any) -> Sheet:
    """The rows of a second file, in the order in which the data have their x."""
    rows: dict[Exact, list[int]] = defaultdict(list)
    for row, x in enumerate(sheet.column(column)):
        rows[x].append(row)
    order = []
    for point in numbers(points, "data.x"):
        if not rows[point]:
            raise InputError(
                f"{sheet.path}: has no row for x = {spell(point)[:40]}; to pair the rows by their order, "
                'name that column "-" in data.error_columns'
            )
        order.append(rows[point].pop(0))
    return sheet.select(order)


def _axis(columns: _Columns, kernel: Kernel, samples_width: int | None) -> tuple[str, int]:
    """Whether the points are x or n, and the number of rows, on which all lists must agree."""
    lengths = columns.lengths()
    axes = [name for name in AXES if name in columns]
    if len(axes) != 1:
        count = next(iter(lengths.values()), (samples_width or 20) // (1 + kernel.is_complex))
        name, last = "n" if kernel.kind.axis == "matsubara" else "x", str(count - 1)
        if kernel.kind.axis == "tau" and kernel.beta is not None and kernel.beta != count:
            last = toml_value(kernel.beta)
        raise InputError(
            "data: give either the points x or the Matsubara indices n, in a column or like "
            f"{name} = {{ min = 0, max = {last}, count = {count} }}, which includes both ends"
        )
    axis = axes[0]
    if axis in columns.inline:
        numbers(columns.inline[axis], f"data.{axis}")
    first = str(columns.filed[axis][0].path) if axis in columns.filed else f"data.{axis}"
    for name, length in lengths.items():
        if length != lengths[first]:
            raise InputError(
                f"{name}: has {length} entries but {first} has {lengths[first]}; they must match"
            )
    return axis, lengths[first]


def _in_units(points: Any, section: Section, kernel: Kernel, axis: str) -> Any:
    if "x_unit" not in section.keys:
        return points
    unit = section.keys.pop("x_unit")
    if axis == "n" or (unit == "beta" and kernel.beta is None):
        raise InputError('data.x_unit: applies to x, not to n, and "beta" needs kernel.beta')
    if isinstance(unit, str) and unit.isidentifier():
        check_choice(unit, ("beta", "pi"), "data.x_unit")
    factor: Any = kernel.beta if unit == "beta" else exact(unit, "data.x_unit")
    return tuple(combine(point, "*", factor, "data.x") for point in points)


def _rows_in_range(section: Section, columns: _Columns, points: Any, axis: str) -> list[int]:
    """The rows of a file are sorted by x."""
    rows = list(range(len(points)))
    if axis in columns.filed:
        is_plain = all(isinstance(point, Fraction) for point in points)
        order: Any = (lambda point: point) if is_plain else cmp_to_key(compare)
        ties = [columns.filed[name] for name in NAMES if name in columns.filed]
        if len(set(points)) < len(points):
            rows.sort(key=lambda row: [sheet.number(row, column) for sheet, column in ties])
        rows.sort(key=lambda row: order(points[row]))
    if "range" in section.keys:
        ends = numbers(section.keys.pop("range"), "data.range")
        if len(ends) != 2:
            raise InputError(f"data.range: expected [least {axis}, greatest {axis}]")
        rows = [row for row in rows if compare(ends[0], points[row]) <= 0 <= compare(ends[1], points[row])]
        if points and not rows:
            span = [approximate(point) for point in points]
            raise InputError(f"data.range: keeps no row; {axis} runs from {min(span):g} to {max(span):g}")
    return rows


def _without_mirror(
    rows: list[int],
    columns: _Columns,
    samples: Sheet | None,
    points: Any,
    axis: str,
    kernel: Kernel,
    is_range_stated: bool,
) -> list[int]:
    """Less the negative frequencies that only repeat the positive ones, and would count each datum twice."""
    x = np.array([approximate(points[row]) for row in rows])
    x = x + 0.5 * (axis == "n" and kernel.kind.is_fermionic)
    if samples is not None:
        parts = list(samples.select([0]).floats().reshape(-1, len(points))[:, rows])
    elif (x < 0).any():
        lists = [columns.pick(name, rows) for name in VALUES if name in columns]
        parts = [np.array([approximate(value) for value in values]) for values in lists if is_list(values)]
    else:
        return rows
    with np.errstate(all="ignore"):
        values = sum(
            (part * 1j**power for power, part in enumerate(parts, kernel.kind.is_imaginary)), np.zeros(len(x))
        )
        mirrored, are_copies = mirrored_rows(x, values)
    if are_copies:
        return [row for index, row in enumerate(rows) if index not in mirrored]
    if not is_range_stated:
        raise InputError(
            "data: the values at negative frequencies are not the conjugates of those at positive ones; "
            f"set data.range = [0, {(end := math.ceil(abs(x).max()))}] to keep the positive ones, or "
            f"data.range = [{-end}, {end}] to keep both if they were measured independently"
        )
    return rows


def _real_rows(kept: list[int], count: int, size: int, where: str) -> list[int]:
    """Where the kept points are among `size` real data: real parts, then imaginary parts."""
    if size not in (count, 2 * count):
        raise InputError(f"{where}: is for {size} data but there are {count} points; they must match")
    chosen = kept if size == count else kept + [row + count for row in kept]
    if len(chosen) > limits.COVARIANCE_ROWS:
        raise InputError(f"{where}: at most {limits.COVARIANCE_ROWS} correlated data; thin with data.stride")
    return chosen


def subtracted(values: Any, constant: Exact, count: int) -> list[Exact]:
    """From the values, or from their real parts."""
    values = tuple(numbers(values, "data.value"))
    return [*(combine(value, "-", constant, "data.value") for value in values[:count]), *values[count:]]


def _subtract(fields: dict[str, Any], constant: Exact, count: int) -> None:
    if not fields.keys() & {"value", "re", "samples"}:
        raise InputError("data.subtract: there are no values to subtract it from; remove it")
    for name in fields.keys() & {"value", "re"}:
        fields[name] = subtracted(fields[name], constant, count)
    if "samples" in fields:
        fields["samples"] = [subtracted(sample, constant, count) for sample in fields["samples"]]
