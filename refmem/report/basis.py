"""The report of an SVD audit."""

from collections import defaultdict
from typing import Any

import numpy as np

from refmem.audit.basis import BasisErrors
from refmem.audit.truth import Source, problem_of
from refmem.backends.running import Codes

from .continuous_basis import ContinuousAudit
from .findings import Findings, Section, describe, listed
from .function_tables import function_record, function_sections


class BasisAudit(BasisErrors, Findings):
    """What `audit_svd` returns for a basis on a grid. `truth` is the proved result.

    `backends` maps the name of each code that gave a basis to its measures, such as `errors`, `digits` and
    `first_lost`. `failures` says what the others did instead. `limit` has the same measures for the exact SVD of
    the kernel rounded to float64.
    """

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
        note = "The limit is the exact SVD of the kernel rounded to float64."
        return function_sections(self.truth, self.with_limit, note)

    def _record(self) -> dict[str, Any]:
        truth, count = self.truth, self.count
        failed = {
            name: {"failure": why, "first_lost": 1, "functions": []} for name, why in self.failures.items()
        }
        return {
            "backends": {name: function_record(found) for name, found in self.backends.items()} | failed,
            "limit": self.limit and function_record(self.limit),
            "truth": {
                "status": truth.status,
                "singular_values": truth.singular_values.float64[:count],
                "sign_changes": truth.sign_changes.float64[:count].astype(int),
                "last_zero": truth.last_zero.float64[:count],
            },
        }


def audit_svd(
    problem: Source, backends: Codes | None = None, *, timeout: float | None = None
) -> BasisAudit | ContinuousAudit:
    """Compare backends with the proved basis of a problem, a result, a file, a folder or a golden case.

    `backends` are names or functions, or a mapping from names to those or to finished decompositions.
    With a `timeout` in seconds, functions too run in a process of their own.
    """
    audit = ContinuousAudit if problem_of(problem).omega.continuous else BasisAudit
    return audit.measure(problem, backends, timeout=timeout)
