"""The report of a code on a catalogue, or along a scan over α."""

from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import median_low
from typing import Any

from refmem.audit.series import Series

from .findings import Findings, Section, cell, listed, spell_digits
from .spectrum import SpectrumAudit, diagnosis, in_brief


class SeriesAudit(Series, Findings):
    audits: Mapping[str, SpectrumAudit]

    @property
    def title(self) -> str:
        return f"Spectrum audit of {self._count}"

    @property
    def _count(self) -> str:
        many = "s" * (len(self.audits) != 1)
        return f"{len(self.audits)} " + (f"case{many}" if self.varied == "case" else f"value{many} of α")

    def verdict(self) -> list[str]:
        lines = []
        for name in self.codes:
            judged = {
                label: audit.backends[name] for label, audit in self.audits.items() if name in audit.backends
            }
            if not judged:
                continue
            digits, causes = (
                [j.digits for j in judged.values()],
                Counter(j.blame.cause for j in judged.values()),
            )
            span = (
                f"from {min(digits)} to {max(digits)} correct digits, with a median of {median_low(digits)}"
            )
            span = span if min(digits) < max(digits) else f"{spell_digits(digits[0])} throughout"
            label, worst = max(judged.items(), key=lambda pair: pair[1].worst)
            lines += [
                f"{name} has {span}. The leading causes: {listed(f'{c} ({n})' for c, n in causes.most_common())}.",
                f"The worst is {self._named(name, label)}, off by {worst.error:.1e} of the peak. {diagnosis(worst)}",
            ]
        if shares := [audit.grid_error for audit in self.audits.values() if audit.grid_error is not None]:
            lines.append(
                "The truth was solved on the code's own grid. Apart from these errors, that grid moves the exact "
                f"answer by up to {cell(max(shares))} of the peak."
            )
        return lines + [f"{name} {failure}." for name, failure in self.failures.items()]

    def sections(self) -> list[Section]:
        def rows(name: str) -> Iterator[list[str]]:
            for label, audit in self.audits.items():
                if found := audit.backends.get(name):
                    yield [
                        label,
                        str(found.digits),
                        cell(found.error),
                        cell(audit.floor),
                        in_brief(found.blame),
                    ]
                elif name in audit.failures:
                    yield [label, "0", "-", cell(audit.floor), "no answer"]

        header = ["case" if self.varied == "case" else "α", "digits", "error", "floor", "cause"]
        caption = "the error and the floor of float64 inputs are over the true peak height."
        return [Section(f"{name}: {caption}", header, list(rows(name))) for name in self.codes]

    def _record(self) -> dict[str, Any]:
        records = {label: audit.as_json() for label, audit in self.audits.items()}
        return {"cases": records} if self.varied == "case" else {"scan": list(records.values())}
