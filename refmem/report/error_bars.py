"""The audit of error bars, in words and as a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

from refmem.audit.digits import correct_digits
from refmem.audit.error_bars import MATCH, BarErrors

from .findings import Findings, Section, cell, describe, spell_digits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELLED = 30  # rows of the picture


class BarAudit(BarErrors, Findings):
    @property
    def title(self) -> str:
        return f"Error bars: {describe(self.truth.problem)}"

    def _rows(self) -> list[tuple[str, Any, Any, Any]]:
        parts = self.truth.problem.observable_labels, self.given, self.truth.observables.float64, self.errors
        return list(zip(*parts, strict=True))

    def verdict(self) -> list[str]:
        values, bars = (spell_digits(correct_digits(column.max())) for column in self.errors.T)
        lines = [f"The values have {values}, and the error bars {bars}."]
        if self.cause is not None:
            lines.append(f"The bars follow another convention: {self.cause}.")
        elif not self.errors[:, 1].max() <= MATCH:
            lines.append(
                "The bars are not the posterior standard deviations, and no known convention gives them."
            )
            if not self.errors[:, 0].max() <= MATCH:
                lines.append(
                    "The values differ too, so first see to the spectrum, with `refmem audit spectrum`."
                )
        return lines

    def sections(self) -> list[Section]:
        rows = [
            [
                label,
                *(text for k in (0, 1) for text in (f"{given[k]:.6g}", f"{true[k]:.6g}", cell(errors[k]))),
            ]
            for label, given, true, errors in self._rows()
        ]
        header = ["observable", "value", "proved", "error", "bar", "proved", "error"]
        return [Section("Each error is relative to the proved number beside it.", header, rows)]

    def _record(self) -> dict[str, Any]:
        keys = "label", "given", "proved", "errors"
        return {
            "observables": [dict(zip(keys, row, strict=True)) for row in self._rows()],
            "cause": self.cause,
        }

    def figure(self) -> "Figure":
        from .drawing import BLUE, GREY, new_figure, own_style, plain

        values, bars = self.truth.observables.float64.T
        units, rows = np.where(bars > 0, bars, np.nan), np.arange(len(bars))
        with own_style():
            figure = new_figure(8, 1.5 + 0.3 * min(len(rows), _LABELLED))
            axes = figure.subplots()
            axes.axvspan(-1, 1, color=GREY, alpha=0.2, linewidth=0)
            shifts, lengths = (self.given[:, 0] - values) / units, abs(self.given[:, 1]) / units
            axes.errorbar(shifts, rows, xerr=lengths, fmt="o", color=BLUE, capsize=3)
            shown = slice(None, None, -(-len(rows) // _LABELLED))
            axes.set_yticks(rows[shown], list(map(plain, self.truth.problem.observable_labels[shown])))
            axes.set(
                xlabel="the code's value and bar; the proved ones are 0 ± 1", ylim=(len(rows) - 0.5, -0.5)
            )
        return figure


audit_error_bars = BarAudit.measure
