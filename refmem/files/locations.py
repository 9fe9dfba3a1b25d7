"""From the names that users give to problem files, result folders and golden cases."""

import os
from collections.abc import Iterable
from pathlib import Path

from refmem.errors import InputError

from .disk import MANIFEST, PROBLEM, PathLike, explained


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


def subfolders(folder: Path) -> list[Path]:
    with explained(folder, "read"):
        return sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._")


def locate(given: PathLike) -> Path:
    """A path that exists, or else the folder of the golden case of that name."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected a path or the name of a golden case, not {type(given).__name__}")
    if os.path.exists(given):
        return Path(given)
    known = {path.name: path for path in subfolders(location())}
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
            inside = subfolders(path)
            if not inside:
                raise InputError(f"{path}: holds neither a result nor folders of results")
            paths += inside
        else:
            paths.append(path)
    return list(dict.fromkeys(paths))
