"""The sums over λ for a kernel that is of low rank but for a small remainder, such as its rounding to doubles."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import power_above
from refmem.arithmetic.limbs.functions import gram_of

from . import require
from .information import Information, Inverse, Whiten, identity, overlap

_STRIP = 128  # rows
_SPARE_BITS = 36


class WithRemainder(Information):
    """Lemma. Let ‖QᵀQ − 1‖ ≤ s, B = QᵀA and R = A − QB. Then AᵀA − BᵀB − RᵀR = Bᵀ(1 − QᵀQ)B.

    So B stacked on R has the λ of A but for a fraction s, and no term of the sums differs by 2s. `blocks` gives A by
    columns, and the rows of `basis` are Qᵀ.
    """

    def __init__(self, balls: Balls, blocks: Callable[[], Iterable[LimbArray]], basis: LimbArray) -> None:
        self._columns, self._basis = blocks, basis.midpoints().blurred(-ctx.prec)
        self._skew = power_above((gram_of(self._basis) - identity(len(basis))).bound) * len(basis)
        require(self._skew < 0.5, "a basis is not orthonormal")
        self._parts: list[LimbArray] = []
        bounds = []
        for block in blocks():
            self._parts.append(self._basis @ block)
            self._last = block - self._basis.T @ self._parts[-1]
            rough = self._last.blurred(self._last.size - _SPARE_BITS)
            bounds.append((rough * rough).sum(axis=0).bound)
        super().__init__(balls, concatenate(self._parts, axis=1), power_above(max(bounds)))
        self.rank += len(self._last)

    def _remainders(self) -> Iterator[LimbArray]:
        """Only the last is kept."""
        for part, block in zip(self._parts[:-1], self._columns(), strict=False):
            yield block - self._basis.T @ part
        yield self._last

    def _at(self, weights: LimbArray, missed: arb, goal: arb, whiten: Whiten) -> Array:
        if missed <= goal:
            sums = super()._at(weights, missed, goal, whiten)
        else:
            inverse = self._inverse(weights, goal, whiten)
            sums = inverse.sums + self._added(weights, inverse, missed, max(magnitude(goal), -ctx.prec))
        return np.asarray(self.balls.give_or_take(sums, 2 * self.rank * self._skew))

    def _added(self, weights: LimbArray, inverse: Inverse, missed: arb, goal: float) -> Array:
        """Lemma. With h for the weights, let M = 1 + BhBᵀ, P = RhBᵀ, Y = PM⁻¹, and X = RhRᵀ − YPᵀ.

        1 + X is the Schur complement of M, so R adds tr X(1 + X)⁻¹ − tr Yᵀ(1 + X)⁻¹Y and ln det(1 + X) to the sums.
        Both tr X and ‖Y‖² are at most t = tr RhRᵀ, and X ≥ 0. So each series in X is within 2t^(k+1) of its terms up
        to order k, if Y counts as half an order. Only the first order needs many bits, and that needs no entry of X.
        """
        require(missed < 0.5, "the kernel's remainder is too large")
        small = magnitude(missed.abs_upper())
        order = max(math.floor(goal / small), 1)
        trace, link, squares = self._products(weights, goal - small, goal - 2 * small if order > 1 else None)
        half = link @ inverse.factor.T
        solved = half @ inverse.middle
        trace, solution = trace - overlap(solved, half), solved @ inverse.factor
        sums = np.array([trace - overlap(solution, solution), trace])
        if order > 1:
            rough = half.blurred(goal - 3 * small / 2 - _SPARE_BITS).T
            schur = concatenate([squares.pop(0) - solved[strip] @ rough for strip in _strips(link)])
            sums += _higher_orders(schur, solution, order, goal - 2 * small - math.log2(len(link) * order))
        return np.asarray(self.balls.give_or_take(sums, 2 * missed ** (order + 1)))

    def _products(
        self, weights: LimbArray, fine: float, coarse: float | None
    ) -> tuple[arb, LimbArray, list[LimbArray]]:
        """tr RhRᵀ and P to a fraction 2^fine, and the strips of RhRᵀ to a fraction 2^coarse."""
        trace, start = arb(0), 0
        links: list[LimbArray] = []
        squares: dict[int, LimbArray] = {}
        for part, rest in zip(self._parts, self._remainders(), strict=True):
            own, start = weights[start : start + part.shape[1]], start + part.shape[1]
            weighted = rest * own.blurred(weights.size + fine - _SPARE_BITS)
            trace += overlap(weighted, rest)
            links = [sum(links, weighted @ part.T)]
            if coarse is not None:
                rough = weighted.blurred(weighted.size + coarse)
                for strip in _strips(rest):
                    term = rough[strip] @ rest.T
                    squares[strip.start] = squares[strip.start] + term if strip.start in squares else term
        return trace, links[0], list(squares.values())


def _strips(matrix: LimbArray) -> list[slice]:
    """Whole products would need several more copies of X."""
    return [slice(start, start + _STRIP) for start in range(0, len(matrix), _STRIP)]


def _higher_orders(schur: LimbArray, solution: LimbArray, order: int, blur: float) -> Array:
    """Σ (−1)^k (tr YᵀX^(k−1)Y − tr X^k) and −Σ (−1)^k tr X^k/k, from k = 2 to `order`."""
    sums = np.full(2, arb(0))
    for strip in _strips(schur):
        power = schur[strip]
        for k in range(2, order + 1):
            power = power.blurred(blur) @ schur if k > 2 else power
            term = overlap(power, schur[strip])
            sums += np.array([overlap(power @ solution, solution[strip]) - term, -term / k]) * (-1) ** k
    return sums
