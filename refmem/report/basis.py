"""The report of an SVD audit."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from refmem.audit.basis import BasisErrors
from refmem.audit.functions import LOST, Comparison

from .findings import Findings, Section, cell, describe, listed


class BasisAudit(BasisErrors, Findings):
    @property
    def title(self) -> str:
        return f"SVD audit: {describe(self.truth.problem)}"

    def verdict(self) -> list[str]:
        unexplained = [
            f"{name} loses function {found.first_lost}, whose singular value is too large and too far from "
            "the others for rounding to explain that. Check its kernel, and the norm and order of its functions."
            for name, found in self.backends.items()
            if not self.rounding_explains(found)
        ]
        failures = [f"{name} {failure}." for name, failure in self.failures.items()]
        return [self._along_omega(), self._along_index(), *unexplained, *failures]

    def _along_omega(self) -> str:
        if not self.quiet_share:
            return (
                "Along ω, in exact arithmetic: nothing is lost. The true functions oscillate up to "
                f"ω = {self.last_zero:.3g}, near the end of the grid."
            )
        return (
            f"Along ω, in exact arithmetic: no true function changes sign past ω = {self.last_zero:.3g}, "
            f"which leaves {self.quiet_share:.0%} of the range without an oscillation. That is the kernel's "
            "own shape, and no precision changes it."
        )

    def _along_index(self) -> str:
        fates = defaultdict(list)
        for name, found in self.backends.items():
            if self.rounding_explains(found):
                fates[found.first_lost].append(name)
        sentences = ["Along the index, by rounding:"]
        for lost in sorted(fates, key=lambda lost: lost or np.inf):
            ending = "s" * (len(fates[lost]) == 1)
            kept = f"keep{ending} {self._kept(lost)}"
            sentences.append(
                f"{listed(fates[lost])} {kept}{f' and lose{ending} function {lost}' * bool(lost)};"
            )
        if self.limit is None:
            return " ".join([*sentences, "the kernel itself is past the range of float64."])
        sentences.append(
            f"the exact SVD of the kernel rounded to float64 keeps {self._kept(self.limit.first_lost)}."
        )
        best = self.limit.first_lost or np.inf
        if any(lost is not None and lost + 1 < min(best, self.count + 2) for lost in fates):
            sentences.append(
                "What is lost before that limit is the algorithm's doing, and a better one mends it."
            )
        if self.limit.first_lost:
            sentences.append(
                "What is lost past that limit takes more bits: `refmem sweep svd` says how many."
            )
        return " ".join(sentences)

    def _kept(self, lost: int | None) -> str:
        return f"all {self.count} functions" if lost is None else f"{lost - 1} of {self.count}"

    def sections(self) -> list[Section]:
        truth, names = self.truth, [name for name, _ in self.with_limit]
        values, zeros = truth.singular_values.float64, truth.last_zero.float64
        changes = truth.sign_changes.text

        def rows(
            truths: Callable[[int], list[str]], entry: Callable[[Comparison, int], str]
        ) -> list[list[str]]:
            return [
                [str(k + 1), *truths(k)]
                + ["-" if np.isnan(found.errors[k]) else entry(found, k) for _, found in self.with_limit]
                for k in range(self.count)
            ]

        def digits(found: Comparison, k: int) -> str:
            value = "-" if np.isnan(found.value_errors[k]) else found.value_digits[k]
            return f"{value:>2} | {found.digits[k]:>2}{' ' if found.errors[k] <= LOST else '*'}"

        def oscillation(found: Comparison, k: int) -> str:
            return f"{found.sign_changes[k]:.0f} | {cell(found.parts_at[k], '.3g'):>5}"

        return [
            Section(
                f"Correct digits of the singular value | of the function. * is lost: more than {LOST} from "
                "the true function. The limit is the exact SVD of the kernel rounded to float64.",
                ["k", "singular value", *names],
                rows(lambda k: [f"{values[k]:.3e}"], digits),
            ),
            Section(
                "Sign changes | the first ω at which the function is off by a tenth of its amplitude there.",
                ["k", "true", "last zero", *names],
                rows(lambda k: [changes[k], "-" if changes[k] == "0" else f"{zeros[k]:.3g}"], oscillation),
            ),
        ]

    def _record(self) -> dict[str, Any]:
        truth, count = self.truth, self.count
        failed = {
            name: {"failure": why, "first_lost": 1, "functions": []} for name, why in self.failures.items()
        }
        return {
            "backends": {name: _record(found) for name, found in self.backends.items()} | failed,
            "limit": self.limit and _record(self.limit),
            "truth": {
                "status": truth.status,
                "singular_values": truth.singular_values.float64[:count],
                "sign_changes": truth.sign_changes.float64[:count].astype(int),
                "last_zero": truth.last_zero.float64[:count],
            },
        }


def _record(found: Comparison) -> dict[str, Any]:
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


audit_svd = BasisAudit.measure
