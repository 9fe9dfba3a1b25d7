"""The results of TRIQS maxent in an HDF5 archive."""

import io
from pathlib import Path
from typing import Any

from refmem import limits
from refmem.errors import InputError
from refmem.files.disk import check_count, read_bytes

from ..base import Source
from ..reading import holds


def archives(source: Source) -> list[Path]:
    paths = [source.path] if source.path and source.path.is_file() else source.files("*.h*5")
    return [path for path in paths if holds(path, b"MaxEntResultData")]


def read_archive(path: Path) -> dict[str, Any]:
    """Its results by group, as nested dicts. Only numbers and text are read, and no link is followed."""
    tree: dict[str, dict[str, Any]] = {}
    groups, size = [], 0

    def visit(name: str, item: Any) -> None:
        nonlocal size
        parent, _, key = name.rpartition("/")
        if (is_group := hasattr(item, "keys")) and "MaxEntResultData" in str(item.attrs.get("Format")):
            groups.append(name)
            tree[name] = {}
        elif parent in tree and is_group:
            tree[name] = tree[parent][key] = {}
        elif parent in tree and not (item.external or item.is_virtual):
            size += item.size
            check_count(path, size, limits.TABLE_NUMBERS, "numbers")
            tree[parent][key] = item.asstr()[()] if item.dtype.kind in "OS" else item[()]

    content = read_bytes(path)
    try:
        import h5py

        with h5py.File(io.BytesIO(content), "r") as file:
            file.visititems(visit)
    except ImportError:
        raise InputError(f"{path}: is an HDF5 file, which needs h5py; install refmem[hdf5]") from None
    except (OSError, RuntimeError, KeyError, TypeError, UnicodeError) as error:
        raise InputError(f"{path}: cannot read it as an archive of TRIQS: {str(error)[:100]}") from None
    return {group: tree[group] for group in groups}
