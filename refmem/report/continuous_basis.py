"""The report of the audit of a continuous basis."""

from dataclasses import asdict
from typing import Any

import numpy as np

from refmem.audit.continuous_basis import ContinuousErrors, first_wrong, given_count
from refmem.audit.digits import correct_digits
from refmem.audit.functions import Comparison
from refmem.problem.numbers import approximate

from .findings import Findings, Section, listed, spell_digits
from .function_tables import function_record, function_sections


class ContinuousAudit(ContinuousErrors, Findings):
    @property
    def title(self) -> str:
        problem = self.truth.problem
        low, high = map(approximate, problem.omega.window)
        return f"SVD audit: continuous {problem.kernel and problem.kernel.type} kernel, ω from {low:g} to {high:g}"

    def verdict(self) -> list[str]:
        count = len(self.truth.singular_values)
        return [
            f"{count} singular values are above the floor. Function k changes sign k − 1 times, and the last one "
            f"does so up to ω = {self.truth.last_zero.float64[-1]:.4g}.",
            *(self._on(name, found) for name, found in self.backends.items()),
            *(f"{name} {failure}." for name, failure in self.failures.items()),
        ]

    def _on(self, name: str, found: Comparison) -> str:
        values, lost = self.truth.singular_values.float64, first_wrong(found)
        kept = given_count(found) if lost is None else lost - 1
        sentences = [f"{name} gives {given_count(found)} of the {len(values)} functions."]
        if kept:
            sentences.append(
                f"The first has {spell_digits(found.digits[0])}, and the worst of the first {kept} has "
                f"{min(found.digits[:kept])}."
            )
        if lost is None:
            sentences.append("It loses none.")
        else:
            apart = abs(found.found - found.target)[:, lost - 1] / abs(found.target[:, lost - 1]).max()
            sentences.append(
                f"It loses function {lost}, whose singular value is {values[lost - 1] / values[0]:.1e} of the first: "
                f"that is furthest off at ω = {self.truth.omega.float64[apart.argmax()]:.3g}, and changes sign "
                f"{found.sign_changes[lost - 1]:.0f} times."
            )
        miscounted = np.flatnonzero(abs(found.sign_changes - np.arange(len(values))) > 0)
        if len(miscounted) and self._resolves(miscounted[0]):
            sentences.append(
                f"Function {miscounted[0] + 1} is the first with a wrong number of oscillations."
            )
        if factor := self.factor(found):
            formula = f", which is {listed(factor.formulas, 'or')}" if factor.formulas else ""
            sentences.append(
                f"Its singular values are off by one factor, {factor.value:.6g}{formula}; apart from that, the "
                f"leading ones have {spell_digits(correct_digits(factor.error))}."
            )
        return " ".join(sentences)

    def _resolves(self, index: int) -> bool:
        """Whether the points show all sign changes of that true function."""
        return bool(np.count_nonzero(np.diff(self.truth.basis.float64[:, index] > 0)) == index)

    def sections(self) -> list[Section]:
        note = "Errors are distances in L²."
        return function_sections(self.truth, list(self.backends.items()), note)

    def _record(self) -> dict[str, Any]:
        def entry(found: Comparison) -> dict[str, Any]:
            factor = self.factor(found)
            extra = {
                "first_lost": first_wrong(found),
                "size": given_count(found),
                "factor": factor and asdict(factor),
            }
            return function_record(found) | extra

        failed: dict[str, Any] = {
            name: {"failure": why, "first_lost": 1, "size": 0, "factor": None, "functions": []}
            for name, why in self.failures.items()
        }
        truth = {name: self.truth.arrays[name].float64 for name in ("singular_values", "last_zero")}
        return {
            "backends": {name: entry(found) for name, found in self.backends.items()} | failed,
            "limit": None,
            "truth": {
                "status": self.truth.status,
                "sign_changes": list(range(len(truth["last_zero"]))),
                **truth,
            },
        }
