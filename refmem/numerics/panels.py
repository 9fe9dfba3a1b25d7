"""Exponentials on any grids, in limbs: a few exponentials on a lattice of ω, and Taylor's series in between.

Each ω is the centre Ω of its panel plus d, and d is one of a few offsets d_b plus a rest δ. With c amid the x,

    exp(−ω(x − origin)) = exp(−d(c − origin)) · exp(−Ω(x − origin)) · exp(−d_b(x − c)) · Σ_k δ^k (c − x)^k/k!.

The first three are called `scale`, `coarse` and `fine`. On a nearly even grid each slot of a panel has its own
offset, and a few terms suffice.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls, Operator, Vector
from refmem.arithmetic.ball import ONE, each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls, levelled
from refmem.arithmetic.limbs.functions import continued

from .lattice import Half, Lattice, best_lattice
from .taylor import FULL, Series

_BLOCK_ENTRIES = 15_000  # so many stay in the cache


class Panels(Operator):
    """E_il = factor_l exp(−ω_l (x_i − origin_l)). Its products never form the entries."""

    def __init__(self, x: Array, halves: list[Half], factor: Array | None) -> None:
        self.x, self.halves, self.factor, self.balls = x, halves, factor, Balls(ctx.prec)
        rough = x.astype(float)
        self.centre = ((x[rough.argmin()] + x[rough.argmax()]) / 2).mid()
        self.longest = max([abs(rough - float(half.origin)).max() for half in halves])

    def _lattice(self, for_entries: bool) -> Lattice | None:
        with self.balls:
            return best_lattice(self.halves, len(self.x), self.longest, for_entries)

    @cached_property
    def _for_entries(self) -> Lattice | None:
        return self._lattice(True)

    @property
    def suits(self) -> bool:
        return self._for_entries is not None

    @cached_property
    def _factors(self) -> "_Factors":
        lattice = self._lattice(False) or self._for_entries
        assert lattice is not None
        with self.balls:
            return _Factors(self, lattice, False)

    def apply(self, vector: LimbArray) -> Vector:
        return self._factors.apply(vector)

    def adjoint(self, vector: LimbArray) -> Vector:
        return self._factors.adjoint(vector)

    def dense(self) -> Vector:
        assert self._for_entries is not None
        with self.balls:
            return _Factors(self, self._for_entries, True).entries()


@dataclass(frozen=True)
class _Block:
    """Some terms of the series: left[p, k, b] = scale u^k and right[(k, b), i] = fine (ρτ)^k/k!.

    They are `drop` bits below the largest, and all later terms add at most 2^rest to an entry.
    """

    left: LimbArray
    right: LimbArray
    drop: float
    rest: float

    def __post_init__(self) -> None:
        _ = self.right.size  # once, and not for each view of it


class _Factors:
    def __init__(self, panels: Panels, lattice: Lattice, for_entries: bool) -> None:
        self._lattice, slots = lattice, lattice.slots
        exp, x, halves, times = each("exp"), panels.x, panels.halves, panels.centre - panels.x
        used = np.flatnonzero(slots.ravel() >= 0)
        self._slot_of = used[np.argsort(slots.ravel()[used])]
        self._is_used = (slots >= 0)[:, None].astype(float)
        steps, sides = np.divmod(lattice.owners, len(halves))
        strides = np.array([lattice.stride * half.order for half in halves])
        firsts, origins = np.array(lattice.firsts), np.array([half.origin for half in halves])
        centres = firsts[sides] + strides[sides] * steps.astype(object)

        panel, slot = np.divmod(self._slot_of, slots.shape[1])
        rests = np.concatenate([half.omega for half in halves]) - centres[panel]
        scales = exp(rests * (origins - panels.centre)[sides[panel]])
        scale, unit = levelled(scales if panels.factor is None else scales * panels.factor, FULL)
        series = Series(rests - lattice.offsets[slot] if lattice.is_even else rests, times, for_entries)
        (rights, series_unit), top = series.rights(), scale.bound
        if lattice.is_even:
            fine, fine_unit = _fine(times, lattice, series.reach)
            rights = [right[:, None] * fine for right in rights]
            unit, top = unit * fine_unit, top + fine.bound
        first, ratio = (exp(rates[:, None] * (origins[:, None] - x)) for rates in (firsts, strides))
        coarse = continued(from_balls(first[None], unit * series_unit), from_balls(ratio), steps.max() + 1)
        self._coarse = coarse.reshape(-1, len(x))[lattice.owners]
        top = log_sum(top + self._coarse.bound - magnitude(series_unit))
        self._top = top + max(series.sizes) + math.log2(series.count + 1) / 2
        self._largest = math.inf if for_entries else _largest(panels, lattice, centres, sides, series.extents)
        ends = [*range(series.length, series.count, series.length), series.count]
        self._blocks = [
            _Block(left.swapaxes(0, 1), right.reshape(-1, len(x)), drop, top + series.rest(end))
            for left, right, drop, end in zip(
                series.lefts(scale, slots), rights, series.drops, ends, strict=True
            )
        ]

    def entries(self) -> LimbArray:
        (count, size), rows = self._lattice.slots.shape, self._coarse.shape[1]
        parts, height = [], _BLOCK_ENTRIES // (size * rows) + 1
        for start in range(0, count, height):
            terms = []
            for block in self._blocks:
                left = block.left[start : start + height].T.swapaxes(0, 1)
                right = (
                    block.right.reshape(-1, size, rows).swapaxes(0, 1)
                    if self._lattice.is_even
                    else block.right
                )
                terms.append(left @ right)
            parts.append((sum(terms[1:], terms[0]) * self._coarse[start : start + height]).swapaxes(0, 1))
        whole = concatenate(parts).reshape(-1, rows)
        del parts  # before the next copy
        return whole[self._slot_of].blurred(self._blocks[-1].rest).T

    def _prepared(self, vector: LimbArray) -> tuple[LimbArray, list[_Block], float]:
        """Its columns as rows, the blocks that its radius leaves a meaning, and log₂ of what both add to a product.

        The factors cancel, which would inflate the vector's radius; so that is carried by the largest entry instead.
        """
        carried, blocks = vector.radius + self._largest, []
        for block in self._blocks:
            blocks.append(block)
            if vector.size + block.rest < carried - 4:
                break
        guard = max(self._top - self._largest, 0) + 2
        rows = vector.midpoints().blurred(vector.radius - guard).reshape(len(vector), -1).T
        return rows, blocks, log_sum(carried, vector.size + block.rest) + math.log2(len(vector))

    def apply(self, vector: LimbArray) -> Vector:
        (rows, blocks, radius), slots, terms = self._prepared(vector), self._lattice.slots, []
        rows = rows.T[slots].T.signed(self._is_used)
        for block in blocks:
            own = rows.blurred(rows.radius + block.drop) if block.drop else rows
            moments = own[:, :, None] * block.left[:, None] if self._lattice.is_even else own @ block.left.T
            terms.append(moments.reshape(*rows.shape[:2], -1) @ block.right)
        image = (sum(terms[1:], terms[0]) * self._coarse[:, None]).sum(axis=0).T
        return image.blurred(radius).reshape(-1, *vector.shape[1:])

    def adjoint(self, vector: LimbArray) -> Vector:
        (rows, blocks, radius), terms = self._prepared(vector), []
        rows = rows * self._coarse[:, None]
        _ = rows.size  # once for all blocks
        for block in blocks:
            own = rows.blurred(rows.radius + block.drop) if block.drop else rows
            moments = own @ block.right.T
            if self._lattice.is_even:
                moments = moments.reshape(*rows.shape[:2], *block.left.shape[1:])
                terms.append((moments * block.left[:, None]).sum(axis=2))
            else:
                terms.append(moments @ block.left)
        image = sum(terms[1:], terms[0]).T.reshape(-1, rows.shape[1])[self._slot_of]
        return image.blurred(radius).reshape(-1, *vector.shape[1:])


def _fine(times: Array, lattice: Lattice, reach: arb) -> tuple[LimbArray, arb]:
    """exp(t d_b) in some unit, and that unit. It grows from the middle outwards, as its radius does."""
    count, exp = len(lattice.offsets), each("exp")
    middle, unit = count // 2, (reach * lattice.offsets[-1]).exp().mid() / FULL
    first, ratio = (exp(times * rate) for rate in (lattice.offsets[middle], lattice.stride / count))
    first, ratio = (np.array([part, ONE / part]) for part in (first, ratio))
    both = continued(from_balls(first[None], 1 / unit), from_balls(ratio), count - middle)
    rows = np.arange(count) - (count - 1) / 2
    return both.reshape(-1, len(times))[2 * abs(rows).astype(int) + (rows < 0)], unit


def _largest(panels: Panels, lattice: Lattice, centres: Array, sides: Array, extents: list[arb]) -> float:
    """log₂ of a bound on the entries: an exponent that is linear in ω and in x is largest at a corner."""
    width, reach = extents[0] + abs(lattice.offsets[0]), extents[1]
    corners = [
        ((half.origin - panels.centre + reach * side) * (centres[sides == k][end] + width * way)).exp()
        for k, half in enumerate(panels.halves)
        for side, end, way in product((-1, 1), (0, -1), (-1, 1))
    ]
    factor = ONE if panels.factor is None else upper_bound(panels.factor)
    return log_sum(magnitude(upper_bound(np.array(corners) * factor)))
