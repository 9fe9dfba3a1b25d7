"""Matrices of exponentials from geometric sequences, whose entries take one multiplication each."""

import math
from collections.abc import Callable

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Operator, Vector
from refmem.arithmetic.ball import each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls
from refmem.arithmetic.limbs.functions import geometric

_BLOCK_ENTRIES = 10_000  # so many stay in the cache
_MOST_DECAYS = 4  # for each rate

Convert = Callable[[Array], Vector]
Store = Callable[[Vector], Operator]


class Powers(Operator):
    """G_ni = first_i ratio_i^n = coarse_ai fine_bi with n = a·width + b: about √count rows of each.

    With `order` = −1, n runs backwards.
    """

    def __init__(self, first: Array, ratio: Array, count: int, order: int, convert: Convert, store: Store):
        self.count, self.order = count, order
        # Rows of `coarse` cost more than rows of `fine`.
        blocks = math.ceil(math.sqrt(count) / 2.5)
        self._width = -(-count // blocks)
        # Starting from 1/4 keeps every power below 1. A 1 would need a further limb in front, for all entries.
        zero = type(first[0])(0)
        self.fine = store(geometric(np.full(len(first), (zero + 1) / 4), ratio, self._width, convert))
        self.coarse = geometric(first * 4, ratio**self._width, blocks, convert)
        self._padding, self._zeros = blocks * self._width - count, convert(np.full(1, zero))

    def apply(self, vector: Vector) -> Vector:
        spread = (vector.T[..., None, :] * self.coarse).reshape(-1, len(vector))
        product = self.fine.apply(spread.T).T.reshape(*vector.shape[1:], -1)
        return product[..., : self.count][..., :: self.order].T

    def adjoint(self, vector: Vector) -> Vector:
        several, (blocks, points) = vector.shape[1:], self.coarse.shape
        zeros = self._zeros[np.zeros((self._padding, *several), dtype=int)]
        rows = np.concatenate([vector[:: self.order], zeros]).T.reshape(-1, self._width)
        product = self.fine.adjoint(rows.T).T.reshape(*several, blocks, points)
        return (product * self.coarse).sum(axis=len(several)).T

    def dense(self) -> Vector:
        entries = (self.coarse[:, None] * self.fine.dense()).reshape(-1, self.coarse.shape[1])
        return entries[: self.count][:: self.order]


def decaying(rates: Array, times: Array) -> LimbArray | None:
    """exp(−r_l t_i) for rising rates, a row for each; None if they span too many decays.

    Each rate is a point of an even grid plus a rest δ, and exp(−δt) is the matrix product Σ_k δ^k (−t)^k/k!.
    With |δt| ≤ ρ ≤ 1, the terms from the n-th on are together at most 2ρ^n/n!.
    """
    span, longest = rates[-1] - rates[0], upper_bound(times)
    if not 0 < span * longest < _MOST_DECAYS * len(rates):
        return None
    steps = max(len(rates) // 4, 1, math.ceil(float(span * longest)))
    step = (span / steps).mid()
    places = np.rint(((rates - rates[0]) / step).astype(float)).astype(int)
    rests = rates - rates[0] - places.astype(object) * step
    widest = upper_bound(np.append(rests, step / 2))
    reach, coefficients = widest * longest, [arb(1)]
    assert reach < 1
    while magnitude(tail := coefficients[-1] * reach / len(coefficients)) > -ctx.prec:
        coefficients.append(tail)
    exp, size = each("exp"), len(coefficients)
    grid = geometric(exp(times * -rates[0]), exp(times * -step), steps + 1, from_balls)
    # 1/4 and 4, as in `Powers`.
    left = geometric(np.full(len(rates), arb(0.25)), rests / widest, size, from_balls).T
    right = geometric(np.full(len(times), arb(4)), times / -longest, size, from_balls)
    right = right * from_balls(np.array(coefficients)[:, None])
    rest, height = log_sum(magnitude(tail.abs_upper()) + 1), _BLOCK_ENTRIES // len(times) + 1
    parts = (slice(start, start + height) for start in range(0, len(rates), height))
    return concatenate([(left[part] @ right).blurred(rest) * grid[places[part]] for part in parts])
