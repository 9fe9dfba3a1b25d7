"""How a file is laid out: a table of points, or Monte Carlo samples. Gives the keys, and the curve in it."""

import math
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.problem.kernels import KERNELS
from refmem.problem.numbers import whole

from ..columns import check_header, named_columns, suggestions
from ..headings import AXES, ERRORS, VALUES, layout_from
from ..points import is_in_blocks, repeats
from ..sheet import Sheet
from ..tables import check_one_tag, is_tagged
from .axis import axis_column, frequencies, is_count, is_grid, is_whole
from .draft import Curve, Draft
from .roles import find_roles

_MOST_REAL_FUNCTIONS, _MOST_COMPLEX_FUNCTIONS = 3, 14  # side by side; more may as well be samples
_REAL_PARTS = {"re": "value", "re_error": "error", "im": "-", "im_error": "-"}
_IMAGINARY_PARTS = {"re": "-", "re_error": "-"}
_MOST_CORRELATED = 400  # data; an exact covariance of more is slow to factorise


def read_layout(draft: Draft, sheet: Sheet) -> Curve:
    """Fill in the keys that say how to read the file."""
    keys = draft.data
    table = sheet.floats()
    if len(sheet) < 2:
        raise InputError(
            f"{sheet.path}: has one row of numbers; if the points run along it, give --transpose"
        )
    _check_cells(sheet, table, keys.get("columns"))
    is_named = "columns" in keys or layout_from(sheet.names) is not None
    if "sample_layout" not in keys and not is_named and axis_column(table) is None and sheet.width > 2:
        if len(sheet) > 1 and sheet.width > len(sheet) and is_grid(table[0, int(is_tagged(sheet)) :]):
            draft.settle("data.transpose", True, "the points run along the first row")
            return read_layout(draft, sheet.transposed())
        _find_samples(draft, sheet, table)
    if keys.get("sample_layout") in ("rows", "columns"):
        return _wide_samples(draft, sheet, table)
    return _table(draft, sheet, table)


def _check_cells(sheet: Sheet, table: Array, columns: Any) -> None:
    """Report a cell that is no number, unless its whole column is words or is passed over."""
    faulty = np.isnan(table) & ~np.isnan(table).all(axis=0)
    if columns is not None:
        faulty = np.isnan(table) & (np.array(named_columns(columns, sheet, "columns")) != "-")
    elif np.isnan(table).all():
        faulty[:] = True
    for row, column in np.argwhere(faulty)[:1]:
        sheet.number(row, column)
        raise InputError(f"{sheet.place(row)}, column {column + 1}: is too large; change the units")


def _find_samples(draft: Draft, sheet: Sheet, table: Array) -> None:
    """Samples differ less from each other than from point to point."""
    values = table[:, int(is_tagged(sheet)) :]
    values = values[:, 1::2] if sheet.is_complex else values
    down, across = values.std(axis=0).mean(), values.std(axis=1).mean()
    if len(values) >= 4 and down < across / 2:
        draft.settle("data.sample_layout", "rows", "each row is nearly the same function")
    elif values.shape[1] > _MOST_REAL_FUNCTIONS and across < down / 2:
        draft.settle("data.sample_layout", "columns", "each column is nearly the same function")
    else:
        draft.ask(
            f"None of its {sheet.width} columns looks like times or frequencies. Name the columns with --columns; or, "
            "for Monte Carlo samples, give --sample-layout rows or columns. Without errors, give --error too."
        )
        draft.stop_if_open()


def _wide_samples(draft: Draft, sheet: Sheet, table: Array) -> Curve:
    if is_tagged(sheet):
        check_one_tag(sheet)
    table = table[
        :, is_tagged(sheet) + whole(draft.data.get("skip_columns", 0), "data.skip_columns", 0, sheet.width) :
    ]
    is_by_columns = draft.data["sample_layout"] == "columns"
    x = None
    if is_by_columns and axis_column(table) == 0:
        x, table = table[:, 0], table[:, 1:]
    if not table.size or (sheet.is_complex and table.shape[1] % 2):
        raise InputError(
            f"{sheet.path}: holds no samples in that layout; correct --sample-layout or --skip-columns"
        )
    if sheet.is_complex:
        table = table[:, ::2] + 1j * table[:, 1::2]
    return _sampled(draft, x, table.T if is_by_columns else table)


def _sampled(draft: Draft, x: Array | None, samples: Array) -> Curve:
    """The mean of samples by rows, which are thinned if they are too few for a covariance of all points."""
    count, points = samples.shape
    draft.sample_count = count
    size = points * (1 + np.iscomplexobj(samples))
    if size >= count or size > _MOST_CORRELATED:
        least = math.ceil(size / max(min(count // 2, _MOST_CORRELATED), 1))
        stride = next((step for step in range(least, 2 * least) if (points - 1) % step == 0), least)
        draft.settle(
            "data.stride", stride, f"{count} samples give the covariance of only some of {size} data"
        )
    if np.unique(samples, axis=1).shape[1] < points:
        draft.settle(
            "data.eigenvalue_cut", "1e-40", "the samples were symmetrised, so some points repeat others"
        )
    return _curve(x, samples.mean(axis=0), samples.std(axis=0) / math.sqrt(count))


def _curve(x: Array | None, values: Array, errors: Array) -> Curve:
    points = np.arange(len(values), dtype=float) if x is None else x
    if len(points) < 2:
        raise InputError("one point is too few to start a problem from")
    order = np.argsort(points, kind="stable")
    return Curve(points[order], values[order], errors[order], x is not None)


def _table(draft: Draft, sheet: Sheet, table: Array) -> Curve:
    keys = draft.data
    is_stated = "columns" in keys
    names = keys["columns"] if is_stated else _find_columns(draft, sheet, table)
    if not is_stated and {"error", "error_file", "covariance", "sample_layout"} & keys.keys():
        names[:] = ["-" if name in ERRORS else name for name in names]
    column = {name: table[:, index] for index, name in enumerate(names) if name != "-"}
    if not column.keys() & set(VALUES):
        raise InputError(
            f'{sheet.path}: no column holds values; name one "value", "re" or "im" with --columns'
        )
    values: Any = column.get("value", column.get("re", 0)) + (1j * column["im"] if "im" in column else 0)
    errors = np.min([column[name] for name in ERRORS if name in column] or [0 * values.real], axis=0)
    x = column.get("x", column.get("n"))
    groups = [[row] for row in range(len(table))] if x is None else repeats(x.tolist())
    if x is not None and keys.get("sample_layout") == "long":
        count = min(map(len, groups))
        return _sampled(draft, x[[rows[0] for rows in groups]], values[[rows[:count] for rows in groups]].T)
    if is_in_blocks(groups) and "block" not in keys:
        count = max(map(len, groups))
        size = math.isqrt(count)
        matrix = f" For a whole matrix, row by row, give --matrix {size} --block ij." * (size**2 == count)
        draft.ask(
            f"It lists its points {count} times. Choose an orbital or a spin with --block 1, 2, …; "
            f"or, for Monte Carlo samples, give --sample-layout long.{matrix}"
        )
    block = keys.get("block") if isinstance(keys.get("block"), int) else 1
    rows = [group[min(max(block or 1, 1), len(group)) - 1] for group in groups]
    if len(rows) > limits.DATA_POINTS:
        stride = math.ceil(len(rows) / limits.DATA_POINTS)
        draft.settle("data.stride", stride, f"refmem takes at most {limits.DATA_POINTS} points")
    return _curve(None if x is None else x[rows], values[rows], errors[rows])


def _find_columns(draft: Draft, sheet: Sheet, table: Array) -> list[str]:
    names, reason = layout_from(sheet.names), "as the header says"
    if names is None:
        names, reason = _infer_columns(draft, sheet, table)
        check_header(sheet, names)
    is_complex = "re" in names and "im" in names
    if is_complex and draft.kind.is_imaginary:
        names = [_IMAGINARY_PARTS.get(name, name) for name in names]
    elif is_complex and _is_real(sheet, table, names, draft.kernel.get("type")):
        names = [_REAL_PARTS.get(name, name) for name in names]
    if (
        "type" not in draft.kernel
        and {"x", "value"} <= set(names)
        and frequencies(table[:, names.index("x")])
    ):
        _check_bosonic(draft, table, names)
    draft.settle("data.columns", names, reason)
    return names


def _check_bosonic(draft: Draft, table: Array, names: list[str]) -> None:
    """Only a spectrum that is odd in ω has no imaginary part at bosonic frequencies."""
    sizes, place = abs(table).max(axis=0), names.index("value")
    if any(
        name == "-" and size > sizes[place] / 20
        for name, size in list(zip(names, sizes, strict=True))[place:]
    ):
        draft.ask(
            "It may have an imaginary part that is not small. Give --kernel: bosonic-matsubara-full or "
            "bosonic-matsubara-plus fits it, and bosonic-matsubara passes over it."
        )


def _is_real(sheet: Sheet, table: Array, names: list[str], kernel: str | None) -> bool:
    """Whether complex columns hold a function whose kernel is real: all but G(iωn) of a fermion."""
    if kernel is not None:
        return not KERNELS[kernel].is_complex
    if sheet.mesh is not None:
        return not (sheet.mesh.is_fermionic and sheet.mesh.is_frequency)
    if "x" in names and not is_count(x := table[:, names.index("x")]):
        return not _has_odd_frequencies(x)
    real, imaginary = (abs(table[:, names.index(part)]).sum() for part in ("re", "im"))
    return bool(imaginary < 1e-6 * real)


def _has_odd_frequencies(x: Array) -> bool:
    found = frequencies(x)
    return found is not None and found.is_fermionic


def _infer_columns(draft: Draft, sheet: Sheet, table: Array) -> tuple[list[str], str]:
    if sheet.width == 1 + sheet.is_complex:
        return ["re", "im"] if sheet.is_complex else ["value"], "the file holds only values"
    axis, kernel = axis_column(table), draft.kernel.get("type")
    start = 0 if axis is None else axis
    x = table[:, start]
    is_complex = sheet.is_complex or _has_odd_frequencies(x)
    if kernel:
        is_complex = draft.kind.is_complex or draft.kind.is_imaginary
    is_green = not kernel or bool(draft.kind.imaginary_part)
    found = None
    if axis is not None:
        found = find_roles(x + 0.5 * is_count(x) * is_complex, table[:, start + 1 :], is_complex, is_green)
    if found is None and axis is not None and sheet.is_complex and sheet.width == start + 3:
        found = ["re", "im"], 1
    counters = [
        column for column in table.T[:start] if is_grid(column) and is_whole(x) and (column != x).any()
    ]
    most = _MOST_COMPLEX_FUNCTIONS if is_complex else _MOST_REAL_FUNCTIONS
    if found is None or found[1] > most or (counters and len(np.unique(x)) < len(x)):
        layouts = suggestions(sheet.width - start, is_complex, has_axis=False, has_errors=False)
        examples = " or ".join(" ".join(["-"] * start + layout) for layout in layouts)
        samples = (
            " For Monte Carlo samples give --sample-layout columns, or rows with --skip-columns 1 if the first "
            "column numbers them."
        )
        draft.ask(
            f"Its {sheet.width} columns can be read in several ways. Name each with --columns, such as {examples}, "
            f"with - for one to pass over.{samples * (sheet.width > 4)}"
        )
        guess = ["-"] * start + layouts[0] if found is None else ["-"] * start + [AXES[0], *found[0]]
        return (guess + ["-"] * sheet.width)[: sheet.width], ""
    names, functions = found
    reason = "errors are small and positive"
    if not set(names) & set(ERRORS):
        reason = "no column is small and positive, as errors are"
    if is_complex and is_green:
        reason = f"Im G is negative, and {reason}"
    if functions > 1:
        reason = f"the first of {functions} functions side by side; --columns chooses another"
    return ["-"] * start + ["x", *names], reason
