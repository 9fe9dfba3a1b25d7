"""Reading within limits, and writing whole or not at all."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from refmem import limits
from refmem.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

MANIFEST, PROBLEM, CERTIFICATE = "manifest.json", "problem.toml", "certificate.json"

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_WORD_MASK = bytes(chr(byte) not in " \t\r\n,;|" for byte in range(256))
_BLOCK = 2**20


@contextmanager
def explained(path: PathLike, action: str) -> Iterator[None]:
    """Turn the operating system's refusal into one message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action} it: {error.strerror or error}") from None


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is not a file name")
    with explained(path, "read"):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: is a folder, a pipe or a device; name a plain file")
        check_count(path, status.st_size, most, "bytes")
        return path.read_bytes()


def decode(content: bytes, path: PathLike) -> str:
    if b"\0" in content:
        raise InputError(f"{path}: is not UTF-8 text; save it as plain text in UTF-8")
    return content.decode("utf-8-sig", errors="replace")


def check_count(path: PathLike, count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"{path}: its {count:,} {what} are past the limit of {most:,}")


def check_input_size(content: bytes, path: PathLike) -> None:
    """Refuse a table or problem file that is too large, without parsing it."""
    import numpy as np  # `refmem check` does without it

    check_count(path, len(content), limits.FILE_BYTES, "bytes")
    words = 0
    for start in range(0, len(content), _BLOCK):
        is_word = np.frombuffer(content[start : start + _BLOCK + 1].translate(_WORD_MASK), bool)
        words += int(np.count_nonzero(is_word[1:] > is_word[:-1]))
    check_count(path, words, limits.TABLE_NUMBERS, "numbers and words")


def decode_input(content: bytes, path: PathLike) -> str:
    check_input_size(content, path)
    return decode(content, path)


def check_parent(path: Path) -> None:
    """Refuse a place where nothing could be created, or where it would spoil a result folder."""
    with explained(path, "write"):
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
            raise InputError(f"{path}: cannot write it, because {parent} is not a writable folder")
        if (parent / MANIFEST).exists() and (parent / PROBLEM).exists():
            raise InputError(f"{path}: would be a stray file in a result folder; put it beside the folder")


def check_file_target(path: PathLike) -> None:
    """Refuse, before long work, a file that could not be written."""
    target = Path(os.path.realpath(path))
    with explained(path, "write"):
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: is a folder, a pipe or a device; name a plain file")
    check_parent(target)


def _beside(target: Path) -> Path:
    """A hidden name on the same file system, so that renaming is atomic."""
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")


def _write(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_file(path: PathLike, content: str | bytes) -> None:
    """Readers see the old file or the new one."""
    check_file_target(path)
    target = Path(os.path.realpath(path))
    draft = _beside(target)
    with explained(path, "write"):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _write(draft, content.encode(errors="replace") if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_folder(path: PathLike, files: Mapping[str, bytes], check: Callable[[PathLike], None]) -> None:
    """Readers see the old folder or the new one. `check` raises if the old one must not be replaced."""
    check(path)
    target = Path(os.path.realpath(path))
    draft = _beside(target)
    with explained(path, "write"):
        try:
            draft.mkdir(parents=True)
            for name, content in files.items():
                _write(draft / name, content)
            try:
                draft.rename(target)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
                check(path)
                _exchange(draft, target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _exchange(draft: Path, target: Path) -> None:
    """Swap two folders: in one step where the system can, else with the old one kept aside meanwhile."""
    if _exchange_at_once(os.fsencode(draft), os.fsencode(target)):
        return
    old = _beside(target).with_suffix(".old")
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if old.exists():
            old.rename(draft if target.exists() and not draft.exists() else target)


def _exchange_at_once(first: bytes, second: bytes) -> bool:
    import ctypes

    system = ctypes.CDLL(None) if os.name == "posix" else None
    if swap := getattr(system, "renameat2", None):  # Linux
        return bool(swap(_AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE) == 0)
    if swap := getattr(system, "renamex_np", None):  # macOS
        return bool(swap(first, second, _RENAME_EXCHANGE) == 0)
    return False
