"""Tables from binary arrays: .npy, .npz and HDF5, with TRIQS's Green's functions. Nothing is unpickled."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import Array
from refmem.errors import InputError

from .disk import PathLike, check_count
from .headings import layout_from, meaning
from .sheet import ChoiceError, Mesh, Sheet

_NPY, _ZIP, _HDF5 = np.lib.format.MAGIC_PREFIX, b"PK\x03\x04", b"\x89HDF\r\n\x1a\n"
_FORMATS = {_NPY: "a .npy array", _ZIP: "a .npz archive", _HDF5: "an HDF5 file"}
_LISTED = 12  # arrays in a message
_TRIQS_MESHES = ("MeshImFreq", "MeshImTime", "GfImFreq", "GfImTime")


def is_binary(content: bytes) -> bool:
    return content.startswith(tuple(_FORMATS))


def read_arrays(
    content: bytes, path: PathLike, section: str, prefix: str, dataset: Any, component: Any
) -> Sheet:
    """The arrays that `dataset` names, side by side. Messages name the keys `section`.`prefix`…."""
    keys = f"{section}.{prefix}" if section else ""
    with _opened(content, path) as arrays:
        names = _chosen(arrays, dataset, path, keys)
        mesh = _triqs_mesh(arrays[names[0]]) if len(names) == 1 else None
        loaded = [_loaded(arrays[name], path) for name in names]
    # A component is of the arrays with the most axes: the points have but one.
    most = max(array.ndim for array in loaded)
    parts = [_table(array, component if array.ndim == most else None, path, keys) for array in loaded]
    if len({len(part) for part in parts}) > 1:
        shapes = ", ".join(f"{name} has {len(part)}" for name, part in zip(names, parts, strict=True))
        raise InputError(f"{path}: the arrays differ in their number of rows: {shapes}")
    if mesh is not None and not mesh.is_frequency and not loaded[0].imag.any():
        parts = [parts[0].real]  # TRIQS stores a real G(τ) as complex
    is_complex = [part.dtype.kind == "c" for part in parts]
    tables = [
        np.stack([part.real, part.imag], axis=-1).reshape(len(part), -1) if split else part
        for part, split in zip(parts, is_complex, strict=True)
    ]
    check_count(path, sum(table.size for table in tables), limits.TABLE_NUMBERS, "numbers")
    rows = np.hstack([table.astype(object) for table in tables]).tolist()
    headings = [
        heading for name, split in zip(names, is_complex, strict=True) for heading in _headings(name, split)
    ]
    headings *= len(headings) == len(rows[0]) and len(names) > 1
    sheet = Sheet(path, section, rows, range(1, len(rows) + 1), headings, "row", any(is_complex))
    return sheet if mesh is None else _on_mesh(sheet, mesh)


def _headings(name: str, is_complex: bool) -> list[str]:
    name = name.rpartition("/")[2]
    if not is_complex:
        return [name]
    return ["re_error", "im_error"] if meaning(name) == "error" else ["re", "im"]


@contextmanager
def _opened(content: bytes, path: PathLike) -> Iterator[Mapping[str, Any]]:
    """The arrays by name. Those of an HDF5 file are not read until they are used."""
    try:
        if content.startswith(_HDF5):
            import h5py

            with h5py.File(io.BytesIO(content), "r") as file:
                yield _datasets(file)
        elif content.startswith(_ZIP):
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                size = sum(member.file_size for member in archive.zip.infolist())
                check_count(path, size, limits.FILE_BYTES, "unpacked bytes")
                if not all(name.endswith(".npy") for name in archive.zip.namelist()):
                    raise InputError(f"{path}: is a zip archive or a spreadsheet; save the table as text")
                yield archive
        else:
            yield {"": np.load(io.BytesIO(content), allow_pickle=False)}
    except ImportError:
        raise InputError(f"{path}: is an HDF5 file, which needs h5py; install refmem[hdf5]") from None
    except InputError:
        raise
    except Exception as error:  # a damaged file raises whatever the library's parser does
        kind = next(name for magic, name in _FORMATS.items() if content.startswith(magic))
        raise InputError(f"{path}: cannot read it as {kind} of numbers: {str(error)[:100]}") from None


def _datasets(file: Any) -> dict[str, Any]:
    """A Green's function counts as one array. Links to other files are not followed."""
    found: dict[str, Any] = {}
    functions: list[str] = []

    def visit(name: str, item: Any) -> None:
        if functions and name.startswith(f"{functions[-1]}/"):
            return
        if _triqs_mesh(item) is not None:
            functions.append(name)
            found[name] = item
        elif getattr(item, "shape", None) and item.dtype.kind in "iufc":
            found[name] = item

    file.visititems(visit)
    return found


def _chosen(arrays: Mapping[str, Any], dataset: Any, path: PathLike, keys: str) -> list[str]:
    names = list(arrays)
    if not names:
        raise InputError(f"{path}: there are no arrays of numbers in it")
    if dataset is None:
        if len(names) == 1 or layout_from([name.rpartition("/")[2] for name in names]):
            return names
        fault = "holds several arrays"
    else:
        wanted = [str(name).strip("/") for name in (dataset if isinstance(dataset, list) else [dataset])]
        if 0 < len(wanted) <= len(names) and set(wanted) <= set(names):
            return wanted
        if names == [""]:
            raise InputError(f"{path}: holds one array, with no name; remove {keys}dataset")
        fault = f"has no array {str(dataset)[:60]}"
        names.sort(key=lambda name: not name.startswith(tuple(wanted)))
    listing = ", ".join(f"{name[:80]} {_shape(arrays[name])}" for name in names[:_LISTED])
    remedy = (
        f"name one with {keys}dataset, or several to set side by side, such as the points, the values and "
        f"the errors; {keys}component picks an element of a matrix"
        + ", or all of them with i and j for the indices and their number in matrix.size"
        * (keys == "data.")
    )
    raise ChoiceError(
        f"{path}: {fault}: it has {listing}{', …' * (len(names) > _LISTED)}; "
        + (remedy if keys else "save the one that is meant by itself")
    )


def _stored(item: Any) -> Any:
    return item if hasattr(item, "shape") else item["data"]


def _is_triqs_complex(array: Any) -> bool:
    """TRIQS gives a complex array a last axis of two."""
    return "__complex__" in getattr(array, "attrs", ()) and array.shape[-1] == 2


def _shape(item: Any) -> tuple[int, ...]:
    array = _stored(item)
    return tuple(array.shape[: -1 if _is_triqs_complex(array) else None])


def _loaded(item: Any, path: PathLike) -> Array:
    array = _stored(item)
    if array.dtype.kind not in "iufc" or not array.shape or not array.size:
        raise InputError(f"{path}: holds {array.dtype.name} of shape {array.shape}; save an array of numbers")
    if getattr(array, "external", None) or getattr(array, "is_virtual", False):
        raise InputError(f"{path}: keeps {array.name} in another file; name that one")
    size = max(math.prod(array.shape), math.prod(getattr(array, "chunks", None) or ()))
    check_count(path, size * array.dtype.itemsize, limits.FILE_BYTES, "unpacked bytes")
    values = np.asarray(array)
    return np.asarray(values[..., 0] + 1j * values[..., 1]) if _is_triqs_complex(array) else values


def _table(array: Array, component: Any, path: PathLike, keys: str) -> Array:
    """Two dimensions, of which the first is the rows."""
    shape = array.shape
    if component is not None:
        indices: list[Any] = component if isinstance(component, list) else [component]
        indices = [":"] * (array.ndim - len(indices)) + indices
        if len(indices) > array.ndim or ":" not in indices or not all(map(_is_index, indices, shape)):
            raise InputError(
                f"{path}: {keys}component does not fit the shape {shape}; give an index for each axis, "
                'counted from 0, and ":" for the axis of the points; "i" and "j" need a matrix.size that fits'
            )
        picks: list[Any] = [slice(None) if index == ":" else index for index in indices]
        array = array[tuple(picks)]
    if array.ndim > 2:
        array = array.squeeze()
    if array.ndim > 2:
        example = ", ".join('":"' if axis == np.argmax(shape) else "0" for axis in range(len(shape)))
        remedy = f"pick an element with {keys}component = [{example}]"
        if len(shape) == 3 and keys == "data." and min(shape) == sorted(shape)[1]:
            whole = example.replace("0", '"i"', 1).replace("0", '"j"')
            remedy += (
                f", or take the whole matrix with {keys}component = [{whole}] and matrix.size = {min(shape)}"
            )
        raise ChoiceError(
            f"{path}: holds an array of shape {shape}; "
            + (remedy if keys else "save numbers in one or two dimensions")
        )
    array = np.atleast_1d(array)
    check_count(path, len(array), limits.TABLE_LINES, "rows")
    return array.reshape(len(array), -1)


def _is_index(index: Any, length: int) -> bool:
    return index == ":" or (type(index) is int and 0 <= index < length)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _triqs_mesh(item: Any) -> Mesh | None:
    """Of a group that is a Green's function on evenly spaced times or on Matsubara frequencies."""
    if hasattr(item, "shape") or not hasattr(item, "keys") or not {"data", "mesh"} <= set(item.keys()):
        return None
    mesh = item["mesh"]
    tags = [
        _text(part.attrs.get(key, ""))
        for part in (mesh, item)
        for key in ("Format", "TRIQS_HDF5_data_scheme")
    ]
    tag = next((tag for tag in tags if tag.startswith(_TRIQS_MESHES)), None)
    # Early meshes of times have a `kind`, and need not include both ends.
    if tag is None or "kind" in mesh:
        return None
    domain = mesh.get("domain", mesh)
    is_whole = not any(mesh[key][()] for key in ("positive_freq_only", "start_at_0") if key in mesh)
    return Mesh(
        beta=Fraction(str(float(domain["beta"][()]))),
        is_fermionic=_text(domain["statistic"][()]) == "F",
        is_frequency="ImFreq" in tag,
        first_index=-(len(item["data"]) // 2) if is_whole else 0,
    )


def _on_mesh(sheet: Sheet, mesh: Mesh) -> Sheet:
    """With a first column of Matsubara indices, or of times from 0 to β."""
    if sheet.width != 1 + sheet.is_complex:
        raise InputError(f"{sheet.path}: holds several functions; pick one with {sheet.section}.component")
    step = mesh.beta / max(len(sheet) - 1, 1)
    rows = [
        [mesh.first_index + index if mesh.is_frequency else index * step, *row]
        for index, row in enumerate(sheet.rows)
    ]
    names = ["n" if mesh.is_frequency else "x", *(["re", "im"] if sheet.is_complex else ["value"])]
    return replace(sheet, rows=rows, names=names, mesh=mesh)
