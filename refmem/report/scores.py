"""The scores of a pytest session, gathered from its reports, so that they also come from other processes."""

from pathlib import Path
from typing import Any

from refmem.audit.baseline import Score, update_baseline

from .findings import Section


class Scores:
    def __init__(self, path: Path, baseline: dict[str, Score]) -> None:
        self.path, self.baseline = path, baseline
        self.rows: list[tuple[str, str, str | None, Score]] = []
        self.outcome = ""

    def add(self, test: str, entry: dict[str, Any]) -> None:
        self.rows.append((test, entry["case"], entry["key"], Score(entry["digits"], entry["cause"])))

    def save(self) -> None:
        if scores := {key: score for _, _, key, score in self.rows if key}:
            update_baseline(self.path, scores)
            self.outcome = f"Wrote {len(scores)} of the baselines in {self.path}."

    def _change(self, key: str | None, score: Score) -> tuple[str, str]:
        if key not in self.baseline:
            return "-", "new" if key else ""
        old = self.baseline[key]
        word = "lost" if score.is_worse_than(old) else "gained" if old.is_worse_than(score) else ""
        return f"{old.digits:.1f}", word and f"{word} {abs(score.digits - old.digits):.1f}"

    def text(self) -> str:
        """A table for each test function."""
        tables: dict[str, list[list[str]]] = {}
        for test, case, key, score in sorted(self.rows, key=lambda row: row[0]):
            function, _, parameters = test.partition("[")
            row = [
                parameters[:-1] or case,
                f"{score.digits:.1f}",
                *self._change(key, score),
                score.cause or "-",
            ]
            tables.setdefault(function, []).append(row)
        header = ["case", "digits", "baseline", "change", "cause"]
        parts = [Section(function, header, rows).text() for function, rows in tables.items()]
        gains = sum(row[3].startswith("gained") for rows in tables.values() for row in rows)
        advice = f"{gains} gained digits; pytest --refmem-update keeps the gains." * bool(gains)
        return "\n\n".join(filter(None, [*parts, self.outcome or advice]))
