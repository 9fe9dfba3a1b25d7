"""Monte Carlo moves, compiled on first use. Each keeps the distribution

    Π prior[site_i] · Π weight_i^(shape − 1)    on    Σ weight_i = 1,  |Σ weight_i columns[site_i]|² ≤ limit

and updates `sites`, `weights` and `residual`, the vector under that norm, in place.

Close delta functions look alike to a smooth kernel, so moves among them that keep the first few moments can
be long. They draw partners from one *window*, a run of grid points that no such move leaves: choosing
partners by distance would break detailed balance.
"""

import math
from typing import Any, TypeVar, cast

import numpy as np

from refmem.arithmetic import Array
from refmem.errors import InputError

try:
    from numba import njit
except ImportError as error:
    raise InputError(
        f"""sample: needs numba ({error}); install it with pip install ".[sample]" in refmem's source folder"""
    ) from error

# No cache on disk: an installed package may be read-only, and numba's cache files are pickles.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_Function = TypeVar("_Function")


def _compiled(function: _Function) -> _Function:
    return cast(_Function, njit(**OPTIONS)(function))


def _inlined(function: _Function) -> _Function:
    return cast(_Function, njit(inline="always")(function))


_SLICE_STEPS = 30
_UNSEEN = 0.03  # a line is long enough once a typical weight moves the residual by √(this × limit) on it
SMALLEST_WEIGHT = 1e-280


@_inlined
def _below(rng: Any, count: int) -> int:
    return int(rng.random() * count)


@_inlined
def _jump(rng: Any, reach: int) -> int:
    """A symmetric step, evenly spread in the logarithm of its length, so that no step size needs tuning."""
    draw = 2 * rng.random() - 1
    length = int(math.exp(abs(draw) * math.log(reach + 1.0)))
    return length if draw < 0 else -length


@_inlined
def _try(residual: Array, change: Array, limit: float) -> bool:
    """Add `change` to the residual if χ² stays within the limit."""
    total = 0.0
    for a in range(len(residual)):
        total += (residual[a] + change[a]) * (residual[a] + change[a])
    if total <= limit:
        for a in range(len(residual)):
            residual[a] += change[a]
    return total <= limit


@_compiled
def windows(rng: Any, sites: Array, width: int, grid: int) -> tuple[Array, Array, int]:
    """The delta functions in order of their windows, where each window starts in that order, and the offset
    by which site s lies in window (s + offset) // width."""
    offset = _below(rng, width) if width < grid else 0
    starts = np.zeros(grid // width + 4, np.int64)
    for site in sites:
        starts[(site + offset) // width + 2] += 1
    for window in range(1, len(starts)):
        starts[window] += starts[window - 1]
    order = np.empty(len(sites), np.int64)
    for i in range(len(sites)):
        window = (sites[i] + offset) // width + 1
        order[starts[window]] = i
        starts[window] += 1
    return order, starts, offset


@_compiled
def shift(
    rng: Any,
    columns: Array,
    prior: Array,
    sites: Array,
    weights: Array,
    residual: Array,
    limit: float,
    count: int,
) -> None:
    """Move single delta functions, near or far."""
    change = np.empty(len(residual))
    for _ in range(count):
        i = _below(rng, len(sites))
        old = sites[i]
        new = old + _jump(rng, len(prior))
        if 0 <= new < len(prior) and rng.random() * prior[old] < prior[new]:
            for a in range(len(residual)):
                change[a] = weights[i] * (columns[new, a] - columns[old, a])
            if _try(residual, change, limit):
                sites[i] = new


@_compiled
def part(
    rng: Any,
    columns: Array,
    prior: Array,
    sites: Array,
    residual: Array,
    limit: float,
    width: int,
    count: int,
) -> None:
    """Move two delta functions of equal weight in opposite directions, which keeps their first moment."""
    order, starts, offset = windows(rng, sites, width, len(prior))
    change = np.empty(len(residual))
    for _ in range(count):
        i = _below(rng, len(sites))
        window = (sites[i] + offset) // width
        j = order[starts[window] + _below(rng, starts[window + 1] - starts[window])]
        step = _jump(rng, width // 2)
        left, right = sites[i] - step, sites[j] + step
        first = window * width - offset
        if i == j or min(left, right) < max(first, 0) or max(left, right) >= min(first + width, len(prior)):
            continue
        if rng.random() < prior[left] / prior[sites[i]] * (prior[right] / prior[sites[j]]):
            for a in range(len(residual)):
                old = columns[sites[i], a] + columns[sites[j], a]
                change[a] = (columns[left, a] + columns[right, a] - old) / len(sites)
            if _try(residual, change, limit):
                sites[i], sites[j] = left, right


@_compiled
def resplit(
    rng: Any,
    columns: Array,
    sites: Array,
    weights: Array,
    residual: Array,
    limit: float,
    width: int,
    shares: Array,
) -> None:
    """Divide the weight of two delta functions anew, in the `shares` (pairs drawn from the prior).

    For shapes below 1 the weights spread over many decades, which moves along a line cannot cross.
    """
    order, starts, offset = windows(rng, sites, width, len(columns))
    change = np.empty(len(residual))
    for turn in range(len(shares)):
        i = _below(rng, len(sites))
        window = (sites[i] + offset) // width
        j = order[starts[window] + _below(rng, starts[window + 1] - starts[window])]
        total = weights[i] + weights[j]
        first, second = total * shares[turn, 0], total * shares[turn, 1]
        for a in range(len(residual)):
            change[a] = (first - weights[i]) * columns[sites[i], a] + (second - weights[j]) * columns[
                sites[j], a
            ]
        if i != j and _try(residual, change, limit):
            weights[i], weights[j] = max(first, SMALLEST_WEIGHT), max(second, SMALLEST_WEIGHT)


@_inlined
def along_line(
    rng: Any,
    weights: Array,
    residual: Array,
    limit: float,
    shape: float,
    light: float,
    members: Array,
    direction: Array,
    size: int,
    image: Array,
) -> None:
    """Draw weights[members] + t · direction, of which the first `size` count; t · image joins the residual.

    Each weight w has the density w^shape/(w + light). Where that is flat, t is uniform on the chord that is
    feasible. Otherwise the chord is shrunk until t falls in a slice under the density.
    """
    chi2, overlap, square = 0.0, 0.0, 1e-300
    for a in range(len(residual)):
        chi2 += residual[a] * residual[a]
        overlap += residual[a] * image[a]
        square += image[a] * image[a]
    centre = -overlap / square
    half = math.sqrt(centre * centre + max(limit - chi2, 0.0) / square)
    rise, fall = 0.0, 0.0
    for a in range(size):
        rate = direction[a] / weights[members[a]]
        rise, fall = max(rise, rate), min(fall, rate)
    low, high = max(centre - half, -1 / rise), min(centre + half, -1 / fall)
    flat = shape == 1 and light == 0
    level = 0.0 if flat else math.log(1 - rng.random())
    for _ in range(_SLICE_STEPS):
        t = low + (high - low) * rng.random()
        top, bottom = 1.0, 1.0
        for a in range(0 if flat else size):
            top *= 1 + t * direction[a] / weights[members[a]]
            bottom *= 1 + t * direction[a] / (weights[members[a]] + light)
        if flat or shape * math.log(top) - math.log(bottom) > level:
            for a in range(size):
                weights[members[a]] = max(weights[members[a]] + t * direction[a], SMALLEST_WEIGHT)
            for a in range(len(residual)):
                residual[a] += t * image[a]
            return
        low, high = (t, high) if t < 0 else (low, t)


@_compiled
def _eliminate(
    columns: Array, sites: Array, block: Array, images: Array, directions: Array, small: float
) -> int:
    """Gram–Schmidt with pivoting on the differences from the first of a block's columns.

    The block is reordered, pivots first, and their number is returned. One unit of weight on member b, with
    directions[b, p] on each pivot p before it, sums to zero and moves the residual by images[b]. Past the
    pivots, |images[b]|² is below `small`.
    """
    size, rank = len(block), columns.shape[1]
    for b in range(1, size):
        directions[b, 0] = -1.0
        for a in range(rank):
            images[b, a] = columns[sites[block[b]], a] - columns[sites[block[0]], a]
    for pivot in range(1, size - 1):
        best, largest = 0, small
        for b in range(pivot, size):
            square = 0.0
            for a in range(rank):
                square += images[b, a] * images[b, a]
            if square > largest:
                best, largest = b, square
        if best == 0:
            return pivot
        block[pivot], block[best] = block[best], block[pivot]
        for a in range(rank):
            images[pivot, a], images[best, a] = images[best, a], images[pivot, a]
        for p in range(pivot):
            directions[pivot, p], directions[best, p] = directions[best, p], directions[pivot, p]
        for b in range(pivot + 1, size):
            factor = 0.0
            for a in range(rank):
                factor += images[b, a] * images[pivot, a]
            factor /= largest
            for a in range(rank):
                images[b, a] -= factor * images[pivot, a]
            for p in range(pivot):
                directions[b, p] -= factor * directions[pivot, p]
            directions[b, pivot] = -factor
    return size - 1


@_compiled
def exchange(
    rng: Any,
    columns: Array,
    sites: Array,
    weights: Array,
    residual: Array,
    limit: float,
    shape: float,
    light: float,
    width: int,
    appeal: Array,
    most: int,
    count: int,
) -> None:
    """Trade weight within blocks of at most `most` delta functions, along lines that the data hardly see.

    The lines depend on a block's sites and total weight alone, which the trade leaves as they are. If each
    delta function was handed over with the probability w/(w + light), that factor joins its density.
    Windows are picked by the rises of `appeal`, whose sum over a window the trade must not change either.
    """
    order, starts, offset = windows(rng, sites, width, len(columns))
    images, directions = np.empty((most, len(residual))), np.empty((most, most))
    members = np.empty(most, np.int64)
    while count > 0:
        window = (sites[np.searchsorted(appeal, rng.random() * appeal[-1])] + offset) // width
        first, present = starts[window], starts[window + 1] - starts[window]
        size, total = min(most, present), 0.0
        count -= size
        for b in range(size):
            other = first + b + _below(rng, present - b)
            order[first + b], order[other] = order[other], order[first + b]
            total += weights[order[first + b]]
        block = order[first : first + size]
        pivots = _eliminate(columns, sites, block, images, directions, _UNSEEN * limit * (size / total) ** 2)
        for turn in range(1, 2 * size - pivots if size > 1 else 0):
            # The lines past the pivots are the long ones, and are taken twice.
            b = turn if turn < size else turn - size + pivots
            last = min(b, pivots)
            for p in range(last):
                members[p] = block[p]
            members[last], directions[b, last] = block[b], 1.0
            along_line(
                rng, weights, residual, limit, shape, light, members, directions[b], last + 1, images[b]
            )
