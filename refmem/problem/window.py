"""The interval over which a continuous axis is integrated."""

from functools import cmp_to_key

from refmem.errors import InputError

from .lists import Numbers, Range
from .numbers import Exact, compare


def window_of(points: Numbers) -> tuple[Exact, Exact]:
    """From the least point to the greatest; of cells, from the first edge to the last."""
    ordered = sorted(
        (points.min, points.max) if isinstance(points, Range) else points, key=cmp_to_key(compare)
    )
    return ordered[0], ordered[-1]


def is_continuous(given: object, points: Numbers, table: str) -> bool:
    if not isinstance(given, bool):
        raise InputError(f"{table}.continuous: must be true or false")
    if given and not (len(points) and compare(*window_of(points))):
        points_key = "x" if table == "data" else "points"
        raise InputError(
            f"{table}.continuous: needs two different {points_key}, as the ends of the integrals"
        )
    return given
