"""The keys of a problem in the making, and the questions that are still open."""

from dataclasses import dataclass, field
from typing import Any

from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.problem.kernels import KERNELS
from refmem.problem.kernels.base import KernelKind


@dataclass
class Draft:
    """`kernel` and `data` begin as what the user stated. Questions are gathered, to be asked all at once."""

    name: str  # of the data file
    kernel: dict[str, Any]
    data: dict[str, Any]
    reasons: dict[str, str] = field(default_factory=dict)  # for each key that the file settled
    questions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    sample_count: int = 0

    @property
    def kind(self) -> KernelKind:
        """Of the kernel. Until that is settled it is a bare matrix, of which nothing is known."""
        return KERNELS[self.kernel.get("type", "matrix")]

    def table(self, key: str) -> dict[str, Any]:
        return self.kernel if key.startswith("kernel") else self.data

    def settle(self, key: str, value: Any, reason: str) -> None:
        """Set a key such as "data.skip", unless the user has."""
        keys, name = self.table(key), key.partition(".")[2]
        if name not in keys:
            keys[name], self.reasons[key] = value, reason

    def ask(self, question: str) -> None:
        self.questions.append(question)

    def stop_if_open(self) -> None:
        if self.questions:
            listed = "".join(f"\n  - {question}" for question in self.questions)
            raise InputError(f"{self.name}: the file does not settle the problem.{listed}")


@dataclass(frozen=True)
class Curve:
    """One function in doubles, by rising x. Errors that are not known are zero."""

    x: Array
    values: Array
    errors: Array
    has_axis: bool  # otherwise x only counts the points


def shortest(value: float, tolerance: float) -> str:
    """The decimal of fewest digits within the relative tolerance, as in 3.75e+01."""
    spellings = (f"{value:.{places}e}" for places in range(17))
    return next((text for text in spellings if abs(float(text) - value) <= tolerance * abs(value)), "0e0")


def digits_of(value: float) -> int:
    """How many digits it takes to give a number that was printed with six or more."""
    return len(shortest(abs(value), 3e-6).partition("e")[0].replace(".", ""))
