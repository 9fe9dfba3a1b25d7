"""What the points of a file show: blocks that repeat them, mirrored frequencies, and their β."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.problem.data import RowError
from refmem.problem.kernel import Kernel
from refmem.problem.numbers import Exact, approximate, spell

from .sheet import Sheet

# Of the largest value. Mirrored rows that agree as well as this are copies, and not two measurements.
_COPY_TOLERANCE = 1e-6


def repeats(points: Sequence[Exact | float]) -> list[list[int]]:
    """For each point, the rows that have it."""
    rows: dict[Exact | float, list[int]] = defaultdict(list)
    for row, point in enumerate(points):
        rows[point].append(row)
    return list(rows.values())


def is_in_blocks(groups: list[list[int]]) -> bool:
    return len(groups) > 1 and 2 * sum(len(rows) > 1 for rows in groups) > len(groups)


def blocks(sheet: Sheet, groups: list[list[int]]) -> list[Sheet]:
    """Block k has the k-th row of each point, whether the blocks lie one under another or are interleaved."""
    count = max(map(len, groups))
    for rows in groups:
        if len(rows) < count:
            raise InputError(
                f"{sheet.place(rows[0])}: this point is in {len(rows)} of the {count} blocks; complete them, "
                "or put # before the lines of one that is unfinished"
            )
    return [sheet.select(rows) for rows in zip(*groups, strict=True)]


def is_evenly_spaced(x: Array) -> bool:
    """Of the distinct points, as far as they were printed."""
    steps = np.diff(np.unique(x))
    if len(steps) < 2 or not steps.sum() > abs(x).max() / 10:  # values that hardly vary are not points
        return False
    return bool((abs(steps - steps.mean()) <= 0.02 * steps.mean() + 1e-5 * abs(x).max()).all())


def are_multiples(x: Array, unit: float, is_odd: bool) -> Array:
    """Which of the frequencies are odd, or else even, multiples of the unit, as far as they were printed."""
    multiples = abs(x) / unit - is_odd
    return np.asarray(abs(multiples - 2 * np.round(multiples / 2)) <= 0.02 + 5e-4 * multiples)


def check_frequencies(kernel: Kernel, points: Sequence[Exact]) -> None:
    """Refuse Matsubara frequencies that do not belong to the kernel's β."""
    if kernel.kind.axis != "matsubara" or kernel.beta is None:
        return
    x, is_odd = np.array([approximate(point) for point in points]), kernel.kind.is_fermionic
    with np.errstate(all="ignore"):
        belong = are_multiples(x, np.pi / np.float64(approximate(kernel.beta)), is_odd)
    if not belong.all():
        row = int(belong.argmin())
        raise RowError(
            "x",
            row,
            f"{x[row]:.9g} is not an {'odd' if is_odd else 'even'} multiple of π/β for β = {spell(kernel.beta)[:40]}; "
            "correct kernel.beta or kernel.type, give indices as n and not x, or remove kernel.beta if these "
            "frequencies are meant",
        )


def check_mesh(sheet: Sheet, kernel: Kernel) -> None:
    """Refuse a kernel that contradicts the mesh of a TRIQS Green's function."""
    mesh = sheet.mesh
    if mesh is None or kernel.kind.axis not in ("matsubara", "tau"):
        return
    is_same_kind = (mesh.is_fermionic, mesh.is_frequency) == (
        kernel.kind.is_fermionic,
        kernel.kind.axis == "matsubara",
    )
    if not is_same_kind or kernel.beta is None or abs(approximate(kernel.beta) / mesh.beta - 1) > 1e-9:
        raise InputError(
            f"{sheet.path}: holds a {'fermionic' if mesh.is_fermionic else 'bosonic'} function of "
            f"{'frequency' if mesh.is_frequency else 'time'} at β = {spell(mesh.beta)}; "
            "set kernel.type and kernel.beta to match"
        )


def mirrored_rows(x: Array, values: Array) -> tuple[set[int], bool]:
    """The rows at negative frequencies that have a partner, and whether all are copies: G(−x) = G(x)*."""
    partners = {f"{point:.9g}": row for row, point in enumerate(x) if point > 0}
    pairs = {row: partners[key] for row, point in enumerate(x) if (key := f"{-point:.9g}") in partners}
    gaps = abs(values[list(pairs)] - values[list(pairs.values())].conj())
    return set(pairs), bool((gaps <= _COPY_TOLERANCE * abs(values).max()).all())
