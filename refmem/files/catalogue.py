"""The golden cases: a folder of result folders. Nothing here imports numerics."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .disk import PathLike
from .locations import location, name_of, subfolders
from .manifest import read_manifest

if TYPE_CHECKING:
    from refmem.problem.problem import Problem
    from refmem.results.result import Result


@dataclass(frozen=True)
class Case:
    """The summary of a stored result. Its methods `problem()` and `result()` read those from its folder.

    `alpha` is "fixed", a rule's name or empty. `data` counts the real data, and `grid` the frequencies.
    """

    name: str
    folder: Path = field(repr=False)
    kind: str
    status: str
    digits: int
    description: str
    difficulty: str
    kernel: str
    entropy: str
    alpha: str
    space: str
    data: int
    grid: int
    constraints: int
    covariance: bool
    preblur: bool = False
    continuous: bool = False

    @classmethod
    def read(cls, folder: Path) -> "Case":
        manifest = read_manifest(folder)
        summary = {key: value for key, value in manifest["problem"].items() if key != "sha256"}
        return cls(
            name_of(folder), folder, manifest["kind"], manifest["status"], manifest["digits"], **summary
        )

    def problem(self) -> "Problem":
        from .problem_reader import load

        return load(self.folder)

    def result(self) -> "Result":
        from .results import load_result

        return load_result(self.folder)


def cases(folder: PathLike | None = None) -> list[Case]:
    """The cases of a catalogue, by name; by default those that come with refmem."""
    return [Case.read(path) for path in subfolders(location() if folder is None else Path(folder))]
