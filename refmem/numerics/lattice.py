"""Where to put the panels of ω on which `panels.py` expands the exponentials. Any choice is right; this one is fast."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array
from refmem.arithmetic.ball import ZERO

from .taylor import terms_needed

_MOST_DECAYS = 24  # a panel's width times the longest x; each costs 0.7 bits
# Nanoseconds for each number: in a product entry by entry, in a large matrix, in many small ones, and as a ball.
_MULTIPLYING, _SUMMING, _SUMMING_SMALL, _BALL = 75, 7, 14, 2000
_NEARLY_EVEN, _ALL_BUT_EVEN = 1, 1e-6  # how far an ω may be from an even grid, times the longest x
_PARTS = np.array([1, 2, 3, 4, 6, 8, 16, 32, 64])  # into which the fullest panel may be cut
_PRODUCTS = 7  # what a solve's products come to, at the full precision


@dataclass(frozen=True)
class Half:
    """exp(−ω(x − origin)) at some rising ω. With `order` = −1, it is the last of them that lies nearest to zero."""

    omega: Array
    origin: arb
    order: int


@dataclass(frozen=True)
class Lattice:
    """Panel p has its centre at firsts[half] + order·n·stride, where owners[p] = n·(number of halves) + half.

    slots[p, b] is the index of an ω, or −1. If the grid `is_even`, or nearly, that ω lies close to the centre plus
    offsets[b]. Otherwise the one offset is zero.
    """

    firsts: list[arb]
    stride: arb
    owners: Array
    slots: Array
    offsets: Array
    is_even: bool


def best_lattice(halves: list[Half], rows: int, longest: float, for_entries: bool) -> Lattice | None:
    """For products, or for making the entries. None if a ball for each entry is faster, or doubles cannot plan."""
    points = [half.omega.astype(float) for half in halves]
    count, span = sum(map(len, points)), points[-1][-1] - points[0][0]
    if not (1e-100 < span < 1e100 and 1e-100 < longest < 1e100):
        return None

    def cost(panels: Array, slots: Array, offsets: int, reach: float) -> Array:
        # A term's cost goes with the square of its number of limbs.
        terms = sum([min(1 + size / ctx.prec, 1) ** 2 for size in terms_needed(math.log2(reach))[:-1]])
        making = _MULTIPLYING * (terms * (panels * slots + 2 * offsets * rows) + panels * rows)
        if for_entries:
            return np.asarray(making + panels * slots * rows * (_SUMMING * terms + _MULTIPLYING))
        inner = terms * slots * (_MULTIPLYING if offsets > 1 else _SUMMING_SMALL)
        return np.asarray(
            making + _PRODUCTS * panels * (rows * (_MULTIPLYING + _SUMMING * terms * offsets) + inner)
        )

    step, choices = span / (count - 1), list[tuple[float, Callable[[], Lattice]]]()
    miss = max(abs(np.concatenate(points) - points[0][0] - step * np.arange(count)).max(), span * 1e-16)
    if miss * longest < _NEARLY_EVEN:
        width = max(
            int(min(math.sqrt(count) / (2 if for_entries else 1), _MOST_DECAYS / (step * longest))), 1
        )
        if for_entries and miss * longest < _ALL_BUT_EVEN:
            return _even(halves, width)
        panels = np.array(sum([-(-len(part) // width) for part in points]))
        choices.append(
            (float(cost(panels, np.array(width), width, miss * longest / 2)), partial(_even, halves, width))
        )
    for stride, places in _strides(halves, points, longest, count):
        counts = np.bincount(places)
        sizes = -(-counts.max() // _PARTS)
        costs = cost((-(-counts // sizes[:, None])).sum(axis=1), sizes, 1, stride * longest / 4)
        choices.append((costs.min(), partial(_uneven, halves, stride, places, sizes[costs.argmin()])))
    least, best = min(choices, key=lambda choice: choice[0], default=(math.inf, None))
    return best() if best and least < _BALL * (rows * count + 1000) else None


def _strides(
    halves: list[Half], points: list[Array], longest: float, count: int
) -> Iterator[tuple[float, Array]]:
    """Some that are worth a look, with the owner of each ω's panel."""
    distances = [abs(part - part[:: half.order][0]) for half, part in zip(halves, points, strict=True)]
    span = max(*[part.max() for part in distances], 1e-3 / longest) * (1 + 1e-9)
    for steps in {math.ceil(span * longest * parts / _MOST_DECAYS) for parts in (1, 2, 4, 12)}:
        if steps <= count:
            places = [
                (part * (steps / span)).astype(int) * len(halves) + k for k, part in enumerate(distances)
            ]
            yield span / steps, np.concatenate(places)


def _even(halves: list[Half], width: int) -> Lattice:
    count, least = sum([len(half.omega) for half in halves]), halves[0].omega[0]
    step, start = ((halves[-1].omega[-1] - least) / (count - 1)).mid(), 0
    firsts, owners, slots = [], [], []
    for k, half in enumerate(halves):
        end = start + len(half.omega)
        panels = np.arange(-(-len(half.omega) // width))
        first = start if half.order > 0 else end - width
        indices = first + half.order * width * panels[:, None] + np.arange(width)
        firsts.append(least + step * (first + (width - 1) / 2))
        owners.append(panels * len(halves) + k)
        slots.append(np.where((start <= indices) & (indices < end), indices, -1))
        start = end
    offsets = np.array([step * (b - (width - 1) / 2) for b in range(width)])
    return Lattice(firsts, step * width, np.concatenate(owners), np.concatenate(slots), offsets, True)


def _uneven(halves: list[Half], stride: float, places: Array, size: int) -> Lattice:
    """Where the ω are crowded, several panels of `size` slots share a centre."""
    order, counts = np.argsort(places, kind="stable"), np.bincount(places)
    panels = -(-counts // size)
    spare = panels * size - counts
    slots = np.full(panels.sum() * size, -1)
    slots[np.arange(len(order)) + np.repeat(np.cumsum(spare) - spare, counts)] = order
    firsts = [half.omega[:: half.order][0] + half.order * stride / 2 for half in halves]
    owners = np.repeat(np.arange(len(counts)), panels)
    return Lattice(firsts, arb(stride), owners, slots.reshape(-1, size), np.array([ZERO]), False)
