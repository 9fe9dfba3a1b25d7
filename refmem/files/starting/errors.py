"""Where the errors come from. They are never invented."""

from dataclasses import replace

import numpy as np

from refmem.problem.numbers import approximate, exact, positive

from ..headings import ERRORS
from ..section import TABLE_KEYS
from ..tables import read_table
from .draft import Curve, Draft, shortest


def settle_errors(draft: Draft, curve: Curve) -> Curve:
    """The curve, with the errors that the user gave as one number."""
    keys = draft.data
    if "sample_layout" in keys or "covariance" in keys:
        return curve
    if "error" in keys:
        keys["error"] = positive(keys["error"], "data.error")
        return replace(curve, errors=np.full(len(curve.x), approximate(keys["error"])))
    if "error_file" in keys:
        _settle_error_columns(draft, curve)
    elif not set(keys["columns"]) & set(ERRORS):
        draft.ask(
            "It has no error bars. Give --error with a number or a file of errors, or --covariance with a file."
        )
    elif not curve.errors.all() and "min_error" not in keys:
        if len(curve.x) > 2 and (curve.errors[1:-1] > 0).all():
            least = exact(shortest(curve.errors[curve.errors > 0].min(), 1e-9), "data.min_error")
            draft.settle(
                "data.min_error", least, "an end has an error of zero, and gets the least of the others"
            )
        else:
            zeros = np.count_nonzero(curve.errors == 0)
            draft.ask(
                f"{zeros} of its errors are zero. Give --min-error to raise them, or --error for all points."
            )
    return curve


def _settle_error_columns(draft: Draft, curve: Curve) -> None:
    """Columns that repeat the points, or are zero in part, are not errors."""
    keys = draft.data
    if "error_columns" in keys:
        return
    options = {key: keys[f"error_{key}"] for key in TABLE_KEYS if f"error_{key}" in keys}
    sheet = read_table(keys["error_file"], "data", decimal=keys.get("decimal"), prefix="error_", **options)
    if sheet.width == 1 + sheet.is_complex:
        return
    table = sheet.floats()
    is_error = [
        bool((column > 0).mean() > 0.9)
        and not (len(column) == len(curve.x) and np.allclose(np.sort(column), curve.x, rtol=1e-4, atol=0))
        for column in table.T
    ]
    parts = {1: ["error"], 2: ["re_error", "im_error"] * ("im" in keys["columns"])}.get(sum(is_error))
    if parts:
        names = [parts.pop(0) if chosen else "-" for chosen in is_error]
        draft.settle("data.error_columns", names, "the other columns of that file are not errors")
    else:
        draft.ask(
            f"{sheet.path} has {sheet.width} columns. Name each with --error-columns, from x, error, re_error, "
            "im_error and -."
        )
