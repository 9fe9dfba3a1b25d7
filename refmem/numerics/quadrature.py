"""Gauss–Legendre rules on panels. proof/quadrature.py bounds their errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.problem.lists import evaluate
from refmem.problem.numbers import Exact, approximate


@lru_cache(maxsize=32)
def gauss_rule(order: int, bits: int) -> tuple[Array, Array]:
    """Balls around the rising nodes on [−1, 1], and their weights. The order is even."""
    with Balls(bits):
        nodes, weights = np.array([arb.legendre_p_root(order, k, weight=True) for k in range(order // 2)]).T
        return np.concatenate([-nodes, nodes[::-1]]), np.concatenate([weights, weights[::-1]])


@dataclass(frozen=True)
class Panels:
    """`order` nodes between each two of the rising `edges`. Arrays of values run through the panels in turn."""

    edges: tuple[Exact, ...]
    order: int

    def __len__(self) -> int:
        return len(self.edges) - 1

    def spans(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The centre of each panel, and half its width."""
        edges = evaluate(self.edges, arithmetic)
        return (edges[1:] + edges[:-1]) / 2, (edges[1:] - edges[:-1]) / 2

    def rule(self, balls: Balls) -> tuple[Array, Array]:
        """All nodes, and their weights."""
        (centres, halves), (nodes, weights) = self.spans(balls), gauss_rule(self.order, balls.bits)
        return (centres[:, None] + halves[:, None] * nodes).ravel(), (halves[:, None] * weights).ravel()

    def halved(self, times: Iterable[int]) -> "Panels":
        """Each panel so many times. True counts as once."""
        edges = [self.edges[0]]
        for count, (left, right) in zip(times, pairwise(self.edges), strict=True):
            start, parts = _rational(left), 2 ** int(count)
            edges += [*(start + (_rational(right) - start) * k / parts for k in range(1, parts)), right]
        return Panels(tuple(edges), self.order)


def _rational(edge: Exact) -> Fraction:
    return edge if isinstance(edge, Fraction) else Fraction(approximate(edge))
