"""The report of the audit of a continuous basis, with its picture."""

from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from refmem.audit.continuous_basis import ContinuousErrors
from refmem.audit.digits import correct_digits
from refmem.audit.functions import LOST, Comparison
from refmem.problem.numbers import approximate

from .drawing import frequency_scale, new_figure, own_style, plain
from .findings import Findings, Section, listed, spell_digits
from .function_tables import function_record, function_sections


def _given(found: Comparison) -> int:
    return int(np.count_nonzero(~np.isnan(found.errors)))


def _lost(found: Comparison) -> int | None:
    """The first function that the code gives and has wrong."""
    return found.first_lost if (found.first_lost or np.inf) <= _given(found) else None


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
        values, lost = self.truth.singular_values.float64, _lost(found)
        kept = _given(found) if lost is None else lost - 1
        sentences = [f"{name} gives {_given(found)} of the {len(values)} functions."]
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
            extra = {"first_lost": _lost(found), "size": _given(found), "factor": factor and asdict(factor)}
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

    def figure(self) -> Figure:
        """Each code's errors by index, and the first function that it loses, or else its last."""
        with own_style():
            rows = max(len(self.backends), 1)
            figure = new_figure(13, max(1.9 * rows, 4.5))
            grid, omega = figure.add_gridspec(rows, 2, width_ratios=(2, 3)), self.truth.omega.float64
            errors = figure.add_subplot(grid[:, 0])
            errors.axhline(LOST, color="0.6", linestyle=":", label="lost")
            for row, (name, found) in enumerate(self.backends.items()):
                indices, colour = np.arange(len(found.errors)) + 1, f"C{row}"
                errors.semilogy(
                    indices, np.clip(found.errors, 1e-17, 10), color=colour, label=plain(name, 30)
                )
                axes, shown = figure.add_subplot(grid[row, 1]), (_lost(found) or _given(found)) - 1
                height = 1.5 * abs(found.target[:, shown]).max()
                axes.plot(omega, found.target[:, shown], color="0.75", linewidth=3)
                axes.plot(omega, np.clip(found.found[:, shown], -height, height), color=colour, linewidth=1)
                fate = "the first that it loses" if _lost(found) else "its last"
                axes.set_title(
                    f"{plain(name, 30)}: function {shown + 1}, {fate}, over the truth (grey)", size=10
                )
                frequency_scale(axes, self.truth.problem)
                axes.set_xlabel("ω" * (row == rows - 1))
            errors.set(xlabel="function", ylabel="error in L²")
            errors.legend()
            return figure
