"""Taylor's series of exp(δt) for many δ and many t, as a table for each in limbs."""

import math
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array
from refmem.arithmetic.ball import ONE
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_floats, levelled

_BLOCKS = 3  # of terms; the later ones have fewer limbs
_FEW_TERMS = 10
FULL, _NODE = 0.46875, 0.955  # the one fills a first limb, and so do high powers of the other


def terms_needed(reach: float) -> list[float]:
    """log₂ ρ^k/k! for log₂ρ = `reach`, up to the first that does not count. From there on they halve at each step."""
    sizes, reach, least = [0.0], max(reach, -2.0 * ctx.prec), -ctx.prec
    while sizes[-1] > least or reach + 1 > math.log2(len(sizes)):
        sizes.append(sizes[-1] + reach - math.log2(len(sizes)))
    return sizes


class Series:
    """exp(δt) = Σ_k u^k (ρτ)^k/k! for δ = width·u and t = reach·τ, in blocks of `length` terms."""

    def __init__(self, rests: Array, times: Array, for_entries: bool) -> None:
        (self.u, self.width), (self.tau, self.reach) = levelled(rests, _NODE), levelled(times, _NODE)
        self._bounds = [max(nodes.bound, -1) for nodes in (self.u, self.tau)]
        self._largest = log_sum(magnitude((self.width * self.reach).abs_upper()) + sum(self._bounds))
        self.sizes = terms_needed(self._largest)
        self.count = count = len(self.sizes) - 1
        is_whole = for_entries and count <= _FEW_TERMS
        self.length = count if is_whole else 2 ** round(math.log2(max(count / _BLOCKS, 1)))
        self.drops = [max(self.sizes) - max(self.sizes[k:]) for k in range(0, count, self.length)]

    @property
    def extents(self) -> list[arb]:
        """Bounds on |δ| and |t|."""
        return [
            unit * arb(2) ** bound for unit, bound in zip((self.width, self.reach), self._bounds, strict=True)
        ]

    def rest(self, start: int) -> float:
        """log₂ of a bound on the terms from `start` on, and on what the tables ignore of the radii of δ and t."""
        sizes = self.sizes
        if start < self.count and not sizes[start + 1] < sizes[start] - 1:
            return math.inf
        slope = self._largest + 2**self._largest / math.log(2)
        shares = log_sum(self.u.radius - self._bounds[0], self.tau.radius - self._bounds[1])
        return log_sum(sizes[start] + 1, shares + slope)

    def lefts(self, scale: LimbArray, slots: Array) -> Iterator[LimbArray]:
        """scale u^k."""
        return self._in_blocks(scale[slots[None]], self.u[slots])

    def rights(self) -> tuple[list[LimbArray], arb]:
        """(ρτ)^k/k! in some unit, and that unit."""
        terms = accumulate(
            range(1, self.count), lambda term, k: term * self.width * self.reach / k, initial=ONE
        )
        factors, unit = levelled(np.array(list(terms))[:, None], FULL)
        blocks = self._in_blocks(from_floats(np.full((1, len(self.tau)), FULL), 0), self.tau)
        return [
            block * factors[k * self.length :][: self.length] for k, block in enumerate(blocks)
        ], unit / FULL

    def _in_blocks(self, rows: LimbArray, ratio: LimbArray) -> Iterator[LimbArray]:
        # A tiny δ or t has few bits, whose lack would spoil the first term too; so `rest` counts that.
        ratio = ratio.midpoints().blurred(-ctx.prec)
        while len(rows) < self.length:
            rows = concatenate([rows, rows[: self.length - len(rows)] * ratio])
            ratio = ratio * ratio if len(rows) < self.count else ratio
        yield rows
        for k, drop in enumerate(self.drops[1:], 1):
            yield (rows := rows[: self.count - k * self.length].blurred(rows.size - ctx.prec + drop) * ratio)
