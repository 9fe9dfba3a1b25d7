"""The reports of the sweeps."""

import math
from dataclasses import asdict
from typing import Any

from refmem.arithmetic import Array
from refmem.audit.digits import correct_digits, digits_in
from refmem.audit.sweep import BasisPrecisions, BryanPrecisions, ShiftedGrids

from .findings import Findings, Section, cell, describe


class BasisSweep(BasisPrecisions, Findings):
    @property
    def title(self) -> str:
        return f"Precision sweep of the SVD: {describe(self.truth.problem)}"

    def verdict(self) -> list[str]:
        goal = f"{self.functions} good functions, each within {10.0**-self.digits:g} of the truth"
        needs, limit = self.needs(self.errors), self.needs(self.limits)
        if needs is None:
            most = f"{self.bits[-1]} bits for {goal}: they give {self.good(self.errors)[-1]}"
            lines = [f"This problem needs more than {most}. Try higher precisions."]
        else:
            column = self.bits.index(needs)
            lines = [f"Of the precisions tried, this problem needs {needs} bits for {goal}."]
            if worst := self.errors[: self.functions, column].max():
                estimate = math.ceil(needs + math.log2(worst * 10.0**self.digits))
                lines[0] += f" Each bit halves the error, so about {estimate} would do." * bool(column)
        if limit is not None and limit != needs:
            lines.append(
                f"An SVD that loses nothing but the rounding of the kernel would do with {limit} bits."
            )
        return lines

    def sections(self) -> list[Section]:
        def entry(k: int, column: int) -> str:
            most = digits_in(self.bits[column])
            found, limit = (correct_digits(errors[k, column], most) for errors in (self.errors, self.limits))
            return f"{found} | {limit:>2}"

        rows = [[str(k + 1), *(entry(k, c) for c in range(len(self.bits)))] for k in range(len(self.errors))]
        good = [f"{a} | {b:>2}" for a, b in zip(self.good(self.errors), self.good(self.limits), strict=True)]
        caption = "Correct digits of each function: Golub–Kahan SVD | exact SVD of the rounded kernel."
        return [Section(caption, ["k", *(f"{bits} bits" for bits in self.bits)], [*rows, ["good", *good]])]

    def _record(self) -> dict[str, Any]:
        def record(errors: Array) -> dict[str, Any]:
            return {"needs": self.needs(errors), "good": self.good(errors), "errors": errors.T}

        return {"bits": self.bits, **record(self.errors), "limit": record(self.limits)}


class BryanSweep(BryanPrecisions, Findings):
    @property
    def title(self) -> str:
        return f"Precision sweep of Bryan's search: {describe(self.truth.problem)}"

    def verdict(self) -> list[str]:
        goal, last = f"{self.digits} digits of the spectrum", self.runs[-1]
        if self.needs is not None:
            return [
                f"Of the precisions tried, this problem needs {self.needs} bits for {goal} by Bryan's search."
            ]
        ending = "It came to rest, so it needs more bits."
        if not last.converged:
            ending = f"It had not come to rest after {last.steps} steps, so allow more steps, or bits."
        return [f"Bryan's search does not reach {goal} with {last.bits} bits. {ending}"]

    def sections(self) -> list[Section]:
        at_rest = {True: "yes", False: "no"}
        rows = [
            list(map(str, (r.bits, r.digits, cell(r.error), f"{r.chi2:.8g}", r.steps, at_rest[r.converged])))
            for r in self.runs
        ]
        caption = f"The error is over the true peak height. The true χ² is {float(self.truth.chi2):.8g}."
        return [Section(caption, ["bits", "digits", "error", "χ²", "steps", "at rest"], rows)]

    def _record(self) -> dict[str, Any]:
        runs = [{key: value for key, value in asdict(run).items() if key != "rho"} for run in self.runs]
        return {"needs": self.needs, "runs": runs}


class ShiftSweep(ShiftedGrids, Findings):
    @property
    def title(self) -> str:
        return f"Sweep of ω_min: {describe(self.problem)}"

    def verdict(self) -> list[str]:
        low, high = self.shifts[0], self.shifts[-1]
        lengths = [shift.last_zero - shift.omega_min for shift in self.shifts]
        return [
            f"Along ω, in exact arithmetic: as ω_min falls from {high.omega_min:.4g} to "
            f"{low.omega_min:.4g}, the last zero goes from {high.last_zero:.3g} to {low.last_zero:.3g}. The "
            f"stretch that oscillates is {min(lengths):.3g} to {max(lengths):.3g} long.",
            f"Along the index, by rounding: gesdd goes from {high.gesdd} good functions to {low.gesdd}, "
            f"and the exact SVD of the kernel rounded to float64 from {high.limit} to {low.limit}.",
        ]

    def sections(self) -> list[Section]:
        rows = [
            [f"{s.omega_min:.4g}", f"{s.last_zero:.4g}", *map(str, (s.functions, s.gesdd, s.limit))]
            for s in self.shifts
        ]
        caption = "The last zero of the true functions, and how many of them survive rounding to float64."
        return [Section(caption, ["ω_min", "last zero", "functions", "gesdd keeps", "limit keeps"], rows)]

    def _record(self) -> dict[str, Any]:
        return {"shifts": list(map(asdict, self.shifts))}


sweep_svd = BasisSweep.measure
sweep_bryan = BryanSweep.measure
sweep_omega_min = ShiftSweep.measure
