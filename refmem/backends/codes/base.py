"""What the reader of a code is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError, check_choice
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

SAME_KERNEL = 1e-13  # of the largest entry


@dataclass(frozen=True)
class Source:
    """A run's folder or one of its files, or else a Python code's `objects`.

    `select` names one of several runs there. `error` and `model` are for files that do not record them.
    """

    path: Path | None = None
    objects: Sequence[Any] = ()
    select: str | None = None
    error: Any = None
    model: Any = None

    def __str__(self) -> str:
        return str(self.path or ", ".join(type(item).__name__ for item in self.objects))

    @property
    def folder(self) -> Path:
        assert self.path is not None
        return self.path if self.path.is_dir() else self.path.parent

    def files(self, pattern: str) -> list[Path]:
        return sorted(path for path in self.folder.glob(pattern) if path.is_file()) if self.path else []

    def choose(self, names: Iterable[str]) -> str:
        """The only one of these runs, or the one that `select` names."""
        names = list(names)
        if self.select is not None:
            check_choice(self.select, names, "--select")
        elif len(names) > 1:
            raise InputError(f"{self}: holds several runs; choose one with --select: {', '.join(names)}")
        return self.select or names[0]


@dataclass(frozen=True)
class Run:
    """What a `Code` reads: the `problem` that was solved, at the code's α, and the spectrum `rho` from its file
    `output`.

    `rule` is how the code chose α, and `curve` has the α of its scan and its χ² at each. If the code does not
    record the α of `rho`, leave it out of the problem, and the audit seeks it near those of `curve`.

    `chi2` is the χ² that the code printed, against which the rebuilt problem is tested. `printed` has ω and the
    values as they stand in the output, if those are not the grid and `rho`. `others` are further spectra, each with
    the rule that defines it.

    `findings` are sentences for the verdict. Those in `if_borne_out` say how the problem was rebuilt, and are
    reported only if `rho` is close to its answer.
    """

    output: str
    problem: Problem
    rho: Array
    rule: Alpha | None = None
    curve: tuple[Array, Array] | None = None
    chi2: float | None = None
    printed: tuple[Array, Array] | None = None
    others: Mapping[str, tuple[Alpha, Array]] = field(default_factory=dict)
    findings: Sequence[str] = ()
    if_borne_out: Sequence[str] = ()


class Code(ABC):
    """The base class for a reader of another code's runs. docs/other-codes.md has an example.

    A subclass defines `recognises` and `read`, and three strings: `name` is the key in the JSON and for --code,
    `title` is how sentences name the code, and `leaves` says by which files it is known.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    leaves: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ()  # of the source's select, error and model

    def __init__(self, source: Source) -> None:
        self.source = source
        self.findings: list[str] = []
        for key in ("select", "error", "model"):
            if getattr(source, key) is not None and key not in self.takes:
                raise InputError(f"--{key}: a run of {self.title} has no use for it; remove it")

    @staticmethod
    @abstractmethod
    def recognises(source: Source) -> bool: ...

    @abstractmethod
    def read(self) -> Run: ...

    def not_modelled(self, option: str, remedy: str) -> InputError:
        return InputError(
            f"{self.source}: {option} changes the problem in a way that is not modelled; {remedy}"
        )

    def confirm(self, what: str, printed: Any, rebuilt: Any, tolerance: float) -> None:
        """Stop unless what the code printed is what its settings give."""
        if not distance(printed, rebuilt) <= tolerance:
            raise InputError(
                f"{self.source}: {what} is not what the settings give. They were changed after the run or "
                f"overridden, or this is another version of {self.title}; run it again from these files"
            )


def distance(found: Any, true: Any) -> float:
    """The largest deviation over the largest true value."""
    found, true = np.asarray(found), np.asarray(true)
    if found.shape != true.shape:
        return np.inf
    with DOUBLE:
        return float(abs(found - true).max() / abs(true).max()) if (found != true).any() else 0.0
