"""Several spectrum audits that belong together: one for each case of a catalogue, or for each α of a scan."""

from collections.abc import Mapping
from dataclasses import dataclass

from .spectrum import SpectrumErrors


@dataclass(frozen=True)
class Series:
    """`audits` are by the case's name, or by α as text. `varied` is "case" or "alpha"."""

    varied: str
    audits: Mapping[str, SpectrumErrors]

    def _named(self, code: str, label: str) -> str:
        return f"{code} on {label}" if self.varied == "case" else f"{code} at α = {label}"

    @property
    def codes(self) -> list[str]:
        return list(
            dict.fromkeys(
                name for audit in self.audits.values() for name in (*audit.backends, *audit.failures)
            )
        )

    @property
    def failures(self) -> dict[str, str]:
        pairs = self.audits.items()
        return {
            self._named(name, label): why for label, audit in pairs for name, why in audit.failures.items()
        }

    @property
    def crashed(self) -> list[str]:
        return [self._named(name, label) for label, audit in self.audits.items() for name in audit.crashed]

    def short_of(self, digits: float) -> list[str]:
        return [
            self._named(name, label)
            for label, audit in self.audits.items()
            for name in audit.short_of(digits)
        ]
