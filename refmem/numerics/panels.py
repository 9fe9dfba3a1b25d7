"""Exponentials on any grids, in limbs: a few exponentials on a lattice of ω, and Taylor's series in between.

Each ω is the centre Ω of a panel plus a rest δ, so exp(−ωx) = exp(−Ωx) Σ_k δ^k (−x)^k/k!.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls, Operator, Vector
from refmem.arithmetic.ball import ZERO, each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls, from_floats
from refmem.arithmetic.limbs.functions import continued, geometric

_BLOCK_ENTRIES = 10_000  # so many stay in the cache
_MOST_DECAYS = 4  # for each ω
_NEARLY_EVEN = 1e-4  # of a step
_PANEL_DECAYS = (8, 16, 32, 64)
# For each number over a whole solve: to make it, to multiply by it entry by entry, and to have it in a matrix.
_MAKING, _MULTIPLYING, _SUMMING = 9, 32, 1


@dataclass(frozen=True)
class Half:
    """exp(−ω(x − origin)) at some rising ω. With `order` = −1, it is the last of them that lies nearest to zero."""

    omega: Array
    origin: arb
    order: int

    @cached_property
    def distances(self) -> Array:
        """From that first ω."""
        return np.asarray(self.omega - self.omega[0] if self.order > 0 else self.omega[-1] - self.omega)

    @property
    def span(self) -> arb:
        return self.omega[-1] - self.omega[0]

    def lattice(self, x: Array, step: arb, offset: arb) -> tuple[Array, Array, LimbArray, Array]:
        """For centres at the distances offset + n·step: each ω's n and δ, exp(−Ω(x − origin)), and the Ω."""
        places = np.rint(self.distances.astype(float) / float(step) - float(offset / step))
        places = np.clip(places, 0, max(math.ceil(float((self.span - offset) / step) - 0.501), 0)).astype(int)
        first, stride = self.omega[:: self.order][0] + offset * self.order, step * self.order
        centres = first + np.arange(places.max() + 1).astype(object) * stride
        row, ratio = (each("exp")((self.origin - x) * omega) for omega in (first, stride))
        return places, self.omega - centres[places], geometric(row, ratio, len(centres), from_balls), centres


def _rest(term: arb) -> float:
    """log₂ of a bound on the terms from this n-th on, which is twice that term if n ≥ 2ρ."""
    return log_sum(magnitude(term.abs_upper()) + 1)


def _taylor(reach: arb, multiple: int = 1) -> tuple[Array, float]:
    """The terms ρ^k/k! that count, and their `_rest`."""
    terms, least = [arb(1)], arb(2) ** -ctx.prec
    while True:
        term = terms[-1] * reach / len(terms)
        if term < least and len(terms) >= 2 * reach and len(terms) % multiple == 0:
            return np.array(terms), _rest(term)
        terms.append(term)


def _powers(first: Array | float, ratio: Array, count: int) -> Vector:
    return geometric(
        first if isinstance(first, np.ndarray) else np.full(1, arb(first)), ratio, count, from_balls
    )


class Panels(Operator):
    """E_il = factor_l exp(−ω_l (x_i − origin_l)). Its products never form the entries."""

    def __init__(self, x: Array, halves: list[Half], factor: Array | None) -> None:
        self.x, self.halves, self.factor, self.balls = x, halves, factor, Balls(ctx.prec)
        self.longest = upper_bound(np.concatenate([x - half.origin for half in halves]))
        self.span = upper_bound(np.array([half.span for half in halves]))
        self.count = sum(len(half.omega) for half in halves)

    @property
    def suits(self) -> bool:
        """Not if the lattice would be longer than the grid, or past the range of doubles."""
        return bool(1e-100 < self.span < 1e100 and 0 < self.span * self.longest < _MOST_DECAYS * self.count)

    @cached_property
    def _factored(self) -> "_Factored":
        with self.balls:
            return _Factored(self)

    def apply(self, vector: LimbArray) -> Vector:
        return self._factored.apply(vector)

    def adjoint(self, vector: LimbArray) -> Vector:
        return self._factored.adjoint(vector)

    def dense(self) -> Vector:
        with self.balls:
            blocks, start = [], 0
            for half in self.halves:
                end = start + len(half.omega)
                blocks += self._columns(half, None if self.factor is None else self.factor[start:end])
                start = end
            return concatenate(blocks).T

    def _columns(self, half: Half, factor: Array | None) -> list[LimbArray]:
        """On a fine lattice, where the series is short; on a nearly even grid the lattice is that grid."""
        count, span = len(half.omega), half.span if len(half.omega) > 1 else self.span
        steps = max(count // 4, 1, math.ceil(float(span * self.longest)))
        misses = half.distances.astype(float) * ((count - 1) / float(span))
        if abs(misses - np.rint(misses)).max() < _NEARLY_EVEN and count > 1:
            steps = count - 1
        places, rests, lattice, _ = half.lattice(self.x, (span / steps).mid(), ZERO)
        terms, tail = _taylor(upper_bound(rests) * self.longest)
        inverses = np.array([1 / arb.fac_ui(k) for k in range(len(terms))])
        # Starting from 1/4 keeps every power below 1. A 1 would need a further limb in front, for all entries.
        left = _powers(0.25 if factor is None else factor / 4, rests * self.longest, len(terms)).T
        right = _powers(4, (half.origin - self.x) / self.longest, len(terms)) * from_balls(inverses[:, None])
        tail, height = tail + left.bound + 2, _BLOCK_ENTRIES // len(self.x) + 1
        parts = (slice(start, start + height) for start in range(0, count, height))
        return [(left[part] @ right).blurred(tail) * lattice[places[part]] for part in parts]


class _Series(NamedTuple):
    """The factors of the first so many terms, and log₂ of what the others add to an entry."""

    coarse: LimbArray
    factors: LimbArray
    times: LimbArray
    tail: float


class _Factored:
    """With x = c + Tτ and δ = hu, where |τ| and |u| are at most 1,

        E = factor exp(−δ(c − origin)) · exp(−Ω(x − origin)) · Σ_k u^k (hT)^k/k! (−τ)^k.

    So a product goes through the moments Σ u^k v of each panel. As in `Powers`, u^k is a coarse times a fine power.
    """

    def __init__(self, panels: Panels) -> None:
        x, halves = panels.x, panels.halves
        step, size, blocks = _plan(panels)
        rough = x.astype(float)
        centre = ((x[rough.argmin()] + x[rough.argmax()]) / 2).mid()
        reach = upper_bound(np.append(x - centre, panels.longest / 64))
        places, rests, lattices, centres = zip(
            *(half.lattice(x, step, step / 2) for half in halves), strict=True
        )
        widest = upper_bound(np.concatenate([*rests, [step / 2]]))
        starts = np.cumsum([0, *map(len, lattices)])
        owners, slots, self._slot_of = _slots(
            np.concatenate([n + k for n, k in zip(places, starts, strict=False)]), size
        )
        shifts = [rest * (half.origin - centre) for rest, half in zip(rests, halves, strict=True)]
        scales = each("exp")(np.concatenate(shifts)) * (4 if panels.factor is None else panels.factor * 4)
        terms, tail = _taylor(widest * reach, blocks)
        width, nodes = len(terms) // blocks, np.concatenate(rests) / widest

        def by_panel(powers: LimbArray) -> LimbArray:
            return powers[np.arange(len(powers))[:, None], slots[:, None]]

        self._slots, self._is_used = slots, (slots >= 0)[:, None, None].astype(float)
        fine = _powers(0.25, nodes, width + 1)
        self._fine, stride = by_panel(fine[:width]), fine[width] * from_floats(np.array(4.0), 0)
        coarse = by_panel(continued(from_balls(scales)[None], stride, blocks))[:, None]
        self._lattice = concatenate(lattices)[owners][:, None]
        factors, times = from_balls(terms * 4), _powers(0.25, (centre - x) / reach, len(terms))
        scale = self._lattice.bound + coarse.bound - 2
        self._series = [
            _Series(coarse[:, :, : n // width], factors[:n], times[:n], scale + _rest(terms[n]))
            for n in range(width, len(terms), width)
            if n >= 2 * terms[1]
        ] + [_Series(coarse, factors, times, scale + tail)]
        corners = [
            ((half.origin - centre + reach * side) * (own[end] + widest * way)).exp()
            for half, own in zip(halves, centres, strict=True)
            for side, end, way in product((-1, 1), (0, -1), (-1, 1))
        ]
        self._largest = magnitude(upper_bound(np.array(corners)))
        self._largest += 0 if panels.factor is None else magnitude(upper_bound(panels.factor))
        overrated = scale + factors.bound + math.log2(len(terms) / 2)
        self._guard = max(overrated - self._largest, 0) + 1

    def _prepared(self, vector: LimbArray) -> tuple[LimbArray, _Series, float]:
        """Its columns, the shortest series that its radius allows, and log₂ of the radius that both add to a product.

        The factors cancel, which would inflate the vector's radius; so that is carried by the largest entry instead.
        """
        columns = vector.midpoints().blurred(vector.radius - self._guard).reshape(len(vector), -1)
        carried = vector.radius + self._largest
        series = next((own for own in self._series if vector.size + own.tail < carried - 4), self._series[-1])
        return columns, series, log_sum(carried, vector.size + series.tail) + math.log2(len(vector))

    def apply(self, vector: LimbArray) -> LimbArray:
        (columns, series, radius), (panels, size) = self._prepared(vector), self._slots.shape
        several = np.arange(columns.shape[1])
        rows = columns[self._slots[:, None, None], several[:, None, None]].signed(self._is_used)
        moments = (rows * series.coarse).reshape(panels, -1, size) @ self._fine.T
        sums = (moments.reshape(panels * len(several), -1) * series.factors) @ series.times
        image = (sums.reshape(panels, len(several), -1) * self._lattice).sum(axis=0).T
        return image.blurred(radius).reshape(-1, *vector.shape[1:])

    def adjoint(self, vector: LimbArray) -> LimbArray:
        (columns, series, radius), (panels, width, size) = self._prepared(vector), self._fine.shape
        rows = columns.T
        moments = ((rows * self._lattice).reshape(-1, len(vector)) @ series.times.T) * series.factors
        sums = (moments.reshape(panels, -1, width) @ self._fine).reshape(panels, len(rows), -1, size)
        image = (sums * series.coarse).sum(axis=2).T.reshape(-1, len(rows))[self._slot_of]
        return image.blurred(radius).reshape(-1, *vector.shape[1:])


def _plan(panels: Panels) -> tuple[arb, int, int]:
    """The cheapest step of the lattice, number of ω in a panel, and number of coarse powers."""
    choices, rows = [], len(panels.x)
    distances = [(half.distances.astype(float) / float(panels.span)) for half in panels.halves]
    decays = float(panels.span * panels.longest)
    for steps in {math.ceil(decays / most) for most in _PANEL_DECAYS}:
        terms = len(_taylor(arb(decays / steps / 4))[0])
        blocks = max(round(math.sqrt(terms * _MAKING / (_MAKING + _MULTIPLYING))), 1)
        counts = np.concatenate(
            [np.bincount(np.clip(part * steps, 0, steps - 1).astype(int)) for part in distances]
        )
        for size in {-(-int(counts.max()) // parts) for parts in (1, 2, 3, 4, 8, 16, 32, 64)}:
            number = int((-(-counts // size)).sum())
            cost = _MAKING * (panels.count * (terms / blocks + blocks) + rows * (terms + len(counts)))
            cost += number * (
                _MULTIPLYING * (size * blocks + rows + terms) + _SUMMING * terms * (size + rows)
            )
            choices.append((cost * (ctx.prec + decays / steps) ** 2, steps, size, blocks))
    _, steps, size, blocks = min(choices)
    return (panels.span / steps).mid(), size, blocks


def _slots(places: Array, size: int) -> tuple[Array, Array, Array]:
    """Panels of `size` slots: the place of each, the ω in each slot or −1, and the slot of each ω."""
    order, counts = np.argsort(places, kind="stable"), np.bincount(places)
    panels = -(-counts // size)
    slot_of = np.empty_like(order)
    slot_of[order] = np.arange(len(order)) + np.repeat(
        np.cumsum(panels * size - counts) - (panels * size - counts), counts
    )
    slots = np.full(panels.sum() * size, -1)
    slots[slot_of] = np.arange(len(order))
    return np.repeat(np.arange(len(counts)), panels), slots.reshape(-1, size), slot_of
