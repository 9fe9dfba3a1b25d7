"""Gauss–Legendre rules on panels. proof/quadrature.py bounds their errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.problem.numbers import Exact, combine, evaluate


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

    def halved(self, chosen: Iterable[bool]) -> "Panels":
        edges = [self.edges[0]]
        for is_chosen, (left, right) in zip(chosen, pairwise(self.edges), strict=True):
            if is_chosen:
                edges.append(combine(combine(left, "+", right, "omega"), "*", Fraction(1, 2), "omega"))
            edges.append(right)
        return Panels(tuple(edges), self.order)
