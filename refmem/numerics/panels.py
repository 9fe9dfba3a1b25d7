"""Exponentials on any grids, in limbs: a few exponentials on a lattice of ω, and Taylor's series in between.

Each ω is the centre Ω of its panel plus d, and d is one of a few offsets d_b plus a rest δ. With c amid the x,

    exp(−ω(x − origin)) = exp(−d(c − origin)) · exp(−Ω(x − origin)) · exp(−d_b(x − c)) · Σ_k δ^k (c − x)^k/k!.

The first three are called `scale`, `coarse` and `fine`. On a nearly even grid each slot of a panel has its own
offset, and a few terms suffice.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls, Operator, Vector
from refmem.arithmetic.ball import ONE, each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls
from refmem.arithmetic.limbs.functions import continued

from .lattice import Half, Lattice, best_lattice, terms_needed

_BLOCK_ENTRIES = 15_000  # so many stay in the cache
_BLOCKS = 5  # of terms; the later ones have fewer limbs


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


class _Factors:
    """With δ(c − x) = ρuτ, where |u| and |τ| are at most about 1."""

    def __init__(self, panels: Panels, lattice: Lattice, for_entries: bool) -> None:
        self._panels, self._lattice, slots = panels, lattice, lattice.slots
        exp, x, centre, halves = each("exp"), panels.x, panels.centre, panels.halves
        used = np.flatnonzero(slots.ravel() >= 0)
        self._slot_of = used[np.argsort(slots.ravel()[used])]
        self._is_used = (slots >= 0)[:, None].astype(float)

        steps, sides = np.divmod(lattice.owners, len(halves))
        strides = np.array([lattice.stride * half.order for half in halves])
        firsts, origins = np.array(lattice.firsts), np.array([half.origin for half in halves])
        self._centres, self._sides = firsts[sides] + strides[sides] * steps.astype(object), sides
        first, ratio = (
            from_balls(exp(rates[:, None] * (origins[:, None] - x))) for rates in (firsts, strides)
        )
        self._coarse = continued(first[None], ratio, steps.max() + 1).reshape(-1, len(x))[lattice.owners]

        panel, slot = np.divmod(self._slot_of, slots.shape[1])
        rests = np.concatenate([half.omega for half in halves]) - self._centres[panel]
        scales, times = exp(rests * (origins - centre)[sides[panel]]), centre - x
        scale = from_balls(scales if panels.factor is None else scales * panels.factor)[slots[None]]
        fine, top = None, scale.bound + self._coarse.bound
        if lattice.is_even:
            rests, rates = (
                rests - lattice.offsets[slot],
                np.array([lattice.offsets[0], lattice.stride / slots.shape[1]]),
            )
            first_and_ratio = from_balls(exp(rates[:, None] * times))
            fine = continued(first_and_ratio[:1], first_and_ratio[1], slots.shape[1])
            top += fine.bound
        (u, width), (tau, reach) = _levelled(rests), _levelled(times)
        self._reaches = width * arb(2) ** max(u.bound, -9), reach * arb(2) ** max(tau.bound, -9)
        largest = log_sum(magnitude((self._reaches[0] * self._reaches[1]).abs_upper()))
        sizes = terms_needed(largest)
        count, self._top = len(sizes) - 1, top + max(sizes) + math.log2(len(sizes)) / 2
        # A tiny δ has few bits. Its radius would spoil the first term too, so it is counted apart.
        vague = top + u.radius - max(u.bound, -9) + largest + 2**largest / math.log(2)

        length = (
            count if for_entries and count <= 2 * _BLOCKS else 2 ** round(math.log2(max(count / _BLOCKS, 1)))
        )
        starts = range(0, count, length)
        drops = [max(sizes) - max(sizes[start:]) for start in starts]
        terms = accumulate(range(1, count), lambda term, k: term * width * reach / k, initial=ONE)
        factors, ones = (
            from_balls(np.array(list(terms))[:, None]),
            LimbArray(np.ones((1, 1, len(x))), 0, -math.inf),
        )
        lefts = _in_blocks(scale, u.midpoints().blurred(-ctx.prec)[slots], count, length, drops)
        self._blocks = []
        for start, drop, left, right in zip(
            starts, drops, lefts, _in_blocks(ones, tau, count, length, drops), strict=True
        ):
            end, right = start + len(right), right * factors[start : start + length]
            right = (right if fine is None else right[:, None] * fine).reshape(-1, len(x))
            # From where the terms halve, the rest is at most twice its first term.
            is_falling = end == count or sizes[end + 1] < sizes[end] - 1
            rest = log_sum(top + sizes[end] + 1, vague) if is_falling else math.inf
            self._blocks.append(_Block(left.swapaxes(0, 1), right.swapaxes(0, 0), drop, rest))

    def entries(self) -> LimbArray:
        (count, size), rows = self._lattice.slots.shape, len(self._panels.x)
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
        return concatenate(parts).reshape(-1, rows)[self._slot_of].blurred(self._blocks[-1].rest).T

    @cached_property
    def _largest(self) -> float:
        """log₂ of a bound on the entries: an exponent that is linear in ω and in x is largest at a corner."""
        panels, (width, reach) = self._panels, self._reaches
        with panels.balls:
            width += abs(self._lattice.offsets[0])
            corners = [
                (
                    (half.origin - panels.centre + reach * side)
                    * (self._centres[self._sides == k][end] + width * way)
                ).exp()
                for k, half in enumerate(panels.halves)
                for side, end, way in product((-1, 1), (0, -1), (-1, 1))
            ]
            factor = ONE if panels.factor is None else upper_bound(panels.factor)
            return log_sum(magnitude(upper_bound(np.array(corners) * factor)))

    def _prepared(self, vector: LimbArray) -> tuple[LimbArray, list[_Block], float]:
        """Its columns as rows, the blocks that its radius leaves a meaning, and log₂ of what both add to a product.

        The factors cancel, which would inflate the vector's radius; so that is carried by the largest entry instead.
        """
        carried, blocks = vector.radius + self._largest, []
        for block in self._blocks:
            blocks.append(block)
            if vector.size + block.rest < carried - 4:
                break
        rows = (
            vector.midpoints().blurred(min(carried - self._top, vector.radius) - 2).reshape(len(vector), -1).T
        )
        return rows, blocks, log_sum(carried, vector.size + block.rest) + math.log2(len(vector))

    def apply(self, vector: LimbArray) -> LimbArray:
        (rows, blocks, radius), slots, terms = self._prepared(vector), self._lattice.slots, []
        rows = rows.T[slots].T.signed(self._is_used)
        for block in blocks:
            own = rows.blurred(rows.radius + block.drop) if block.drop else rows
            moments = own[:, :, None] * block.left[:, None] if self._lattice.is_even else own @ block.left.T
            terms.append(moments.reshape(*rows.shape[:2], -1) @ block.right)
        image = (sum(terms[1:], terms[0]) * self._coarse[:, None]).sum(axis=0).T
        return image.blurred(radius).reshape(-1, *vector.shape[1:])

    def adjoint(self, vector: LimbArray) -> LimbArray:
        (rows, blocks, radius), terms = self._prepared(vector), []
        rows = rows * self._coarse[:, None]
        for block in blocks:
            own = rows.blurred(rows.radius + block.drop) if rows.size > -math.inf and block.drop else rows
            moments = own @ block.right.T
            if self._lattice.is_even:
                moments = moments.reshape(*rows.shape[:2], *block.left.shape[1:])
                terms.append((moments * block.left[:, None]).sum(axis=2))
            else:
                terms.append(moments @ block.left)
        image = sum(terms[1:], terms[0]).T.reshape(-1, rows.shape[1])[self._slot_of]
        return image.blurred(radius).reshape(-1, *vector.shape[1:])


def _in_blocks(
    rows: LimbArray, ratio: LimbArray, count: int, length: int, drops: list[float]
) -> Iterator[LimbArray]:
    """One row times the first `count` powers of `ratio`. If there are several blocks, `length` is a power of two."""
    sharpest = rows.size - ctx.prec
    while len(rows) < length:
        rows = concatenate([rows, rows[: length - len(rows)] * ratio])
        ratio = ratio * ratio if len(rows) < count else ratio
    yield rows
    for block, drop in enumerate(drops[1:], 1):
        yield (rows := rows[: count - block * length].blurred(sharpest + drop) * ratio)


def _levelled(values: Array) -> tuple[LimbArray, arb]:
    """The values over about the largest of them, and that number."""
    largest = arb(max(abs(values.astype(float)).max() * (1 + 1e-3), 1e-250)) + values[0].rad()
    return from_balls(values / largest), largest
