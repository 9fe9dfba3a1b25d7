"""What a column of points is: a count, times, or Matsubara frequencies."""

from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Array

from ..points import are_multiples, is_evenly_spaced, repeats
from .draft import digits_of

_INDEX_COLUMNS = 5  # at most, before the points: a block, a spin, two orbitals and a Matsubara index


@dataclass(frozen=True)
class Frequencies:
    beta: float
    is_fermionic: bool


def is_whole(x: Array) -> bool:
    return bool((x == np.round(x)).all())


def is_count(x: Array) -> bool:
    """Whether the distinct points are whole numbers that follow each other."""
    return is_whole(x) and bool((np.diff(np.unique(x)) == 1).all())


def frequencies(points: Array) -> Frequencies | None:
    """Odd or even multiples of π/β.

    Evenly spaced times are such multiples too, for some β. What tells them apart is which of the two is a
    round number: that β or 1/β, or the step or the span of the times.
    """
    x = np.unique(abs(points))
    x = x[np.diff(x, prepend=-np.inf) > 1e-9 * x[-1]]
    if len(x) < 3 or is_whole(x):
        return None
    is_fermionic, step = bool(x[0] > 0), (x[-1] - x[0]) / (len(x) - 1)
    for unit in (step / 2, x[0] if is_fermionic else x[1] / 2):
        is_spread = unit > 1e-100 and np.diff(x).min() > unit and x[0] < 2 * unit and x[2] < 20 * unit
        if is_spread and are_multiples(x, unit, is_fermionic).all():
            as_frequencies = min(digits_of(np.pi / unit), digits_of(unit / np.pi))
            as_times = min(map(digits_of, (step, x[-1], x[-1] + (x[0] or step))))
            if is_fermionic and (as_times > 3 or as_frequencies < as_times):
                return Frequencies(np.pi / unit, True)
            if not is_fermionic and as_frequencies < min(as_times, 4):
                return Frequencies(np.pi / unit, False)
    return None


def is_grid(x: Array) -> bool:
    """Whether these can only be points, and not measured values."""
    return bool(np.isfinite(x).all()) and (is_evenly_spaced(x) or frequencies(x) is not None)


def axis_column(table: Array) -> int | None:
    """The column of points. Only indices and words may stand before it."""
    found = None
    for column, x in enumerate(table.T[: min(_INDEX_COLUMNS + 1, table.shape[1] - 1)]):
        if is_grid(x) or (found is None and _rises_in_each_block(x)):
            found = column
        if not (is_whole(x) or np.isnan(x).all()):
            break
    return found


def _rises_in_each_block(x: Array) -> bool:
    firsts = x[[rows[0] for rows in repeats(x.tolist())]]
    return len(firsts) > 2 and bool((np.diff(firsts) > 0).all()) and 0 <= firsts[0] < firsts[-1] / 2
