"""The digits that a code has reached in each test, kept in one TOML file."""

import json
import math
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from refmem.errors import InputError
from refmem.files.disk import decode, read_bytes, write_file

from .digits import DOUBLE_DIGITS

NO_ANSWER = "no answer"
_HEADING = "# The correct digits that each test has reached. `pytest --refmem-update` writes this file.\n\n"
_SURE_DIGITS = 12  # beyond these, how a library orders its sums decides
_REPEATABLE = ("convention", "cut", "space")  # causes whose size does not depend on rounding


@dataclass(frozen=True)
class Score:
    """`digits` is −log₁₀ of the error, to one decimal. `cause` begins with the leading cause, if that is known."""

    digits: float
    cause: str = ""

    @classmethod
    def of(cls, error: float, cause: str = "") -> "Score":
        digits = -math.log10(max(error, 10.0**-DOUBLE_DIGITS)) if error < 1 else 0.0
        return cls(math.floor(digits * 10) / 10, cause)

    @property
    def least(self) -> float:
        """The fewest digits that are no worse: another BLAS rounds otherwise, and a search may end a step apart."""
        noise = 0.5 if self.cause.startswith(_REPEATABLE) else 1.0
        return round(min(self.digits - min(noise, self.digits / 2), _SURE_DIGITS), 1)

    def is_worse_than(self, other: "Score") -> bool:
        return self.digits < other.least or (self.cause == NO_ANSWER != other.cause)


def read_baseline(path: Path) -> dict[str, Score]:
    if not path.exists():
        return {}
    remedy = "mend it, or delete it and run pytest --refmem-update"
    try:
        entries = tomllib.loads(decode(read_bytes(path), path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not TOML ({error}); {remedy}") from None
    for test, entry in entries.items():
        is_entry = isinstance(entry, dict) and entry.keys() <= {"digits", "cause"}
        if not (
            is_entry
            and type(entry.get("digits")) in (int, float)
            and 0 <= entry["digits"] <= DOUBLE_DIGITS
            and isinstance(entry.get("cause", ""), str)
        ):
            raise InputError(
                f'{path}: {test[:100]!r} is not of the form {{ digits = 6.5, cause = "cut" }}; {remedy}'
            )
    return {test: Score(**entry) for test, entry in entries.items()}


def update_baseline(path: Path, scores: dict[str, Score]) -> None:
    """The entries of other tests stay as they are."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = (
        f"{quoted(test)} = {{ digits = {score.digits}, cause = {quoted(score.cause)} }}\n"
        for test, score in sorted((read_baseline(path) | scores).items())
    )
    write_file(path, _HEADING + "".join(lines))


@dataclass
class Ledger:
    """One test's link to the baseline. `note` is told each score, and its key if it belongs in the baseline."""

    test: str
    path: Path
    baseline: dict[str, Score]
    is_updating: bool
    note: Callable[[Score, str | None], None]
    _calls: int = field(default=0, init=False)

    def objection(self, score: Score) -> str | None:
        """Why the test must fail, if it must."""
        self._calls += 1
        key = self.test if self._calls == 1 else f"{self.test} #{self._calls}"
        self.note(score, key)
        if self.is_updating:
            return None
        if (old := self.baseline.get(key)) is None:
            return (
                f"{self.path} has no baseline for this test; run pytest --refmem-update, and commit the file"
            )
        if not score.is_worse_than(old):
            return None
        return f"it has {score.digits:g} digits, and had {old.digits:g}; down to {old.least:g} would count as noise"
