"""The golden cases: a folder of result folders. Nothing here imports numerics."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from refmem.errors import InputError

from .disk import MANIFEST, PROBLEM, PathLike, explained
from .manifest import read_manifest

if TYPE_CHECKING:
    from refmem.problem.problem import Problem
    from refmem.reference.result import Result


@dataclass(frozen=True)
class Case:
    """What a manifest says. `alpha` is "fixed", a rule's name or empty; `data` counts real data."""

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


def location() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "golden" if (package / "golden").is_dir() else package.parent / "golden"


def name_of(path: Path) -> str:
    """The case that a folder or a problem file stands for."""
    path = Path(os.path.abspath(path))
    if path.name == PROBLEM:
        return path.parent.name
    return path.name if path.is_dir() else path.stem


def _subfolders(folder: Path) -> list[Path]:
    with explained(folder, "read"):
        return sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._")


def cases(folder: PathLike | None = None) -> list[Case]:
    """The cases of a catalogue, by name; by default those that come with refmem."""
    return [Case.read(path) for path in _subfolders(location() if folder is None else Path(folder))]


def locate(given: PathLike) -> Path:
    """A path that exists, or else the folder of the golden case of that name."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected a path or the name of a golden case, not {type(given).__name__}")
    if os.path.exists(given):
        return Path(given)
    known = {path.name: path for path in _subfolders(location())}
    if str(given) in known:
        return known[str(given)]
    from difflib import get_close_matches

    nearest = get_close_matches(str(given)[:80], known, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else "`refmem golden list` shows the cases"
    raise InputError(f"{str(given)[:300]}: there is no such file, folder or golden case; {hint}")


def expand(given: PathLike | Iterable[PathLike] = ()) -> list[Path]:
    """Paths for names and paths. A catalogue stands for its cases, and nothing for all golden cases."""
    names = [given] if isinstance(given, str | os.PathLike) else list(given)
    paths: list[Path] = []
    for path in [locate(name) for name in names] or [location()]:
        if path.is_dir() and not any(os.path.lexists(path / name) for name in (MANIFEST, PROBLEM)):
            inside = _subfolders(path)
            if not inside:
                raise InputError(f"{path}: holds neither a result nor folders of results")
            paths += inside
        else:
            paths.append(path)
    return list(dict.fromkeys(paths))
