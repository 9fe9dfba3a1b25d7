"""manifest.json: what a result folder holds. Listing cases needs only this, so it imports no numerics."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from refmem.errors import InputError

from .disk import CERTIFICATE, MANIFEST, PROBLEM, PathLike, check_parent, decode, explained, read_bytes

FORMAT = 2
DECIMAL = r"(?:-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,18})?|-?inf|nan)"

Manifest: TypeAlias = dict[str, Any]

_LARGEST_BYTES = 20_000_000
_LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini")  # what file managers leave in any folder


class NewerFormat(InputError):
    """The folder may be sound, but this version cannot tell."""


def _matches(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value) is not None


def _each(kind: Any, test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda items: isinstance(items, kind) and all(map(test, items.values() if kind is dict else items))


def _record(**tests: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """A field that is left out is tested as None."""
    return lambda fields: (
        isinstance(fields, dict)
        and fields.keys() <= tests.keys()
        and all(test(fields.get(key)) for key, test in tests.items())
    )


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


_is_name, _is_text, _is_hash = _matches(r"[A-Za-z0-9_-]{1,60}"), _matches(r"(?s).*"), _matches("[0-9a-f]{64}")
_FIELDS: dict[str, Callable[[Any], bool]] = {
    "format": lambda value: type(value) is int and 1 <= value <= FORMAT,
    "kind": _is_name,
    "status": _is_name,
    "digits": _is_count,
    "problem": _record(
        **dict.fromkeys(("description", "difficulty", "kernel", "entropy", "alpha", "space"), _is_text),
        **dict.fromkeys(("data", "grid", "constraints"), _is_count),
        covariance=lambda value: isinstance(value, bool),
        preblur=lambda value: value is None or value is True,
        continuous=lambda value: value is None or value is True,
        sha256=_is_hash,
    ),
    "values": _each(dict, _matches(DECIMAL)),
    "details": lambda value: isinstance(value, dict),
    "notes": _each(list, _is_text),
    "arrays": _each(
        dict,
        _record(shape=lambda shape: _each(list, _is_count)(shape) and len(shape) in (1, 2), sha256=_is_hash),
    ),
    "certificate": lambda value: value is None or _is_hash(value),
    "versions": _each(dict, _is_text),
}


def member(folder: Path, name: str) -> Path:
    """A file of a result, which must lie in its folder."""
    path = folder / name
    if os.path.islink(path):
        raise InputError(f"{path}: is a link; a result folder holds only plain files")
    if not os.path.exists(path):
        raise InputError(f"{path}: is missing")
    return path


def read_manifest(folder: Path) -> Manifest:
    path = member(folder, MANIFEST)
    return parse_manifest(read_bytes(path, _LARGEST_BYTES), path)


def parse_manifest(content: bytes, path: PathLike) -> Manifest:
    text = decode(content, path)
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {str(error)[:100]}") from None
    if not isinstance(manifest, dict):
        raise InputError(f"{path}: is not the manifest of a refmem result")
    if type(manifest.get("format")) is int and manifest["format"] > FORMAT:
        raise NewerFormat(
            f"{path}: has format {manifest['format']}, newer than format {FORMAT}, which this version reads; "
            "upgrade refmem"
        )
    for key, test in _FIELDS.items():
        if not test(manifest.get(key)):
            raise InputError(f"{path}: '{key}' is missing or not as refmem writes it")
    for name in manifest["arrays"]:
        if not _is_name(name):
            raise InputError(f"{path}: the array {name[:60]!r} does not name a file inside the folder")
    return manifest


def hashes(manifest: Manifest) -> dict[str, str]:
    """The SHA-256 of every file but the manifest itself."""
    arrays = {f"{name}.txt": entry["sha256"] for name, entry in manifest["arrays"].items()}
    certificate = {CERTIFICATE: manifest["certificate"]} if manifest.get("certificate") else {}
    return {PROBLEM: manifest["problem"]["sha256"], **arrays, **certificate}


def strays(folder: Path, manifest: Manifest) -> list[str]:
    """What is in the folder and is no part of the result."""
    known = {MANIFEST, *hashes(manifest)}
    return sorted(name for name in _names(folder) if name not in known or (folder / name).is_dir())


def _names(folder: Path) -> list[str]:
    with explained(folder, "read"):
        return [name for name in os.listdir(folder) if not _LITTER.fullmatch(name)]


def check_replaceable(path: PathLike) -> None:
    """Refuse to write a result over anything but an empty folder or an earlier result."""
    folder = Path(os.path.realpath(path))
    with explained(path, "write"):
        if folder == Path.cwd() or not folder.name:
            raise InputError(f"{folder}: a result replaces its whole folder, so name one inside this")
        check_parent(folder)
        while folder.exists():
            before = folder.stat().st_ino, folder.stat().st_ctime_ns
            try:
                return _check_contents(folder, path)
            except (InputError, FileNotFoundError):
                # Another writer may have swapped the folder while it was being read.
                if (folder.stat().st_ino, folder.stat().st_ctime_ns) == before:
                    raise


def _check_contents(folder: Path, path: PathLike) -> None:
    remedy = "so it is left as it is; choose another folder"
    if not folder.is_dir():
        raise InputError(f"{path}: is a file, {remedy}")
    if not _names(folder):
        return
    if not os.path.lexists(folder / MANIFEST):
        raise InputError(f"{path}: is not a refmem result, {remedy}")
    try:
        extra = strays(folder, read_manifest(folder))
    except InputError as error:
        raise InputError(f"{path}: is not a result that can be read ({error}), {remedy}") from None
    if extra:
        raise InputError(f"{path}: holds {extra[0]!r}, which is no part of the result, {remedy}")
