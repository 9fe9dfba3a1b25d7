"""The tables of an SVD audit, with a row for each function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from refmem.audit.functions import LOST, Comparison, function_count
from refmem.results.basis import BasisResult

from .findings import Section, cell


def function_sections(truth: BasisResult, columns: list[tuple[str, Comparison]], note: str) -> list[Section]:
    names = [name for name, _ in columns]
    values, zeros = truth.singular_values.float64, truth.last_zero.float64
    changes = truth.sign_changes.text

    def rows(truths: Callable[[int], list[str]], entry: Callable[[Comparison, int], str]) -> list[list[str]]:
        return [
            [str(k + 1), *truths(k)]
            + ["-" if np.isnan(found.errors[k]) else entry(found, k) for _, found in columns]
            for k in range(function_count(truth))
        ]

    def digits(found: Comparison, k: int) -> str:
        value = "-" if np.isnan(found.value_errors[k]) else found.value_digits[k]
        return f"{value:>2} | {found.digits[k]:>2}{' ' if found.errors[k] <= LOST else '*'}"

    def oscillation(found: Comparison, k: int) -> str:
        return f"{found.sign_changes[k]:.0f} | {cell(found.parts_at[k], '.3g'):>5}"

    return [
        Section(
            f"Correct digits of the singular value | of the function. * is lost: more than {LOST} from "
            f"the true function. {note}",
            ["k", "singular value", *names],
            rows(lambda k: [f"{values[k]:.3e}"], digits),
        ),
        Section(
            "Sign changes | the first ω at which the function is off by a tenth of its amplitude there.",
            ["k", "true", "last zero", *names],
            rows(lambda k: [changes[k], "-" if changes[k] == "0" else f"{zeros[k]:.3g}"], oscillation),
        ),
    ]


def function_record(found: Comparison) -> dict[str, Any]:
    columns = {
        "index": range(1, len(found.errors) + 1),
        "error": found.errors,
        "digits": found.digits,
        "value_error": found.value_errors,
        "value_digits": found.value_digits,
        "sign_changes": [None if np.isnan(count) else int(count) for count in found.sign_changes],
        "parts_at": found.parts_at,
    }
    functions = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"failure": None, "first_lost": found.first_lost, "functions": functions}
