"""Sums over the eigenvalues λ of A diag(h) Aᵀ, which the Bayesian rules for α need."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls, from_floats, power_above, to_balls
from refmem.arithmetic.limbs.functions import gram_of, symmetric

from . import require

Whiten: TypeAlias = Callable[[LimbArray], LimbArray]

_BLOCK = 24  # rows


def by_projection(kernel: LimbArray, basis: LimbArray) -> tuple[LimbArray, arb]:
    """Lemma. If QᵀQ ≤ 1 and B = QᵀA, then AᵀA − BᵀB ≥ 0, and its diagonal is ‖A_l‖² − ‖B_l‖².

    Any rows give a true Qᵀ once they are scaled; if they span A's columns, little is missed.
    """
    rough = basis.midpoints().blurred(-ctx.prec)
    skew = power_above((gram_of(rough) - identity(len(rough))).bound) * len(rough)
    reduced = (rough * from_balls(1 / (1 + skew))) @ kernel
    return reduced, power_above(((kernel * kernel).sum(axis=0) - (reduced * reduced).sum(axis=0)).bound)


def by_factor(gram: LimbArray, factor: LimbArray) -> tuple[LimbArray, arb]:
    """Lemma. For any B, and R = AᵀA − BᵀB of size n, the trace norm of √h R √h is at most √n max|R| Σh."""
    reduced = factor.midpoints().blurred(factor.size - ctx.prec)
    return reduced, power_above((gram - gram_of(reduced.T)).bound) * arb(len(gram)).sqrt()


class Information:
    """A shorter B stands in for A, where √h (AᵀA − BᵀB) √h has a trace norm of at most `missed` Σh.

    That norm bounds how far all the λ move together (Lidskii), and no term moves further than its λ/α.
    """

    def __init__(self, balls: Balls, reduced: LimbArray, missed: arb) -> None:
        self.balls, self.reduced, self.missed = balls, reduced, missed
        self.rank = len(reduced)  # of what stands in for A, at most
        self._blocks = [self.reduced[start : start + _BLOCK] for start in range(0, len(self.reduced), _BLOCK)]

    def sums(self, curvature: Array, alpha: arb, whiten: Whiten) -> Array:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α). `whiten` guesses the inverse Cholesky factor of a matrix.

        If no h_l/α is off its midpoint by more than a fraction ε, neither is any λ, and no term moves by 2ε.
        """
        scaled = curvature / alpha
        missed, live = abs(self.missed * scaled.sum()), scaled > 0
        wobble = upper_bound(each("rad")(scaled[live]) / scaled[live])
        require(wobble < 0.5 and missed.is_finite(), "the curvature is not known")
        scaled[live], error = self.balls.midpoints(scaled[live]), 2 * self.rank * wobble
        return np.asarray(self.balls.give_or_take(self._at(from_balls(scaled), missed, error, whiten), error))

    def _at(self, weights: LimbArray, missed: arb, goal: arb, whiten: Whiten) -> Array:
        """The sums for these h/α. They need be no closer than `goal`."""
        return np.asarray(self.balls.give_or_take(self._inverse(weights, missed + goal, whiten).sums, missed))

    def _inverse(self, weights: LimbArray, goal: arb, whiten: Whiten) -> "Inverse":
        size = len(self.reduced)
        matrix = self._gram(weights, min(magnitude(goal), -32) - 4 * math.log2(size)) + identity(size)
        return invert(matrix, whiten(matrix).midpoints())

    def _gram(self, weights: LimbArray, blur: float) -> LimbArray:
        """B diag(weights) Bᵀ, no sharper than 2^blur. Blocks spare half of it, and the limbs that small rows lack."""
        blocks, blur = self._blocks, blur - math.log2(len(weights))
        sizes = [block.bound for block in blocks]
        weighted = [block * weights.blurred(blur - 2 * max(*sizes, 0)) for block in blocks]
        return symmetric(len(blocks), lambda j, k: weighted[j].blurred(min(0, blur - sizes[k])) @ blocks[k].T)


def identity(size: int) -> LimbArray:
    return from_floats(np.eye(size), 0)


class Inverse(NamedTuple):
    """M⁻¹ = factorᵀ middle factor. The `sums` are tr(1 − M⁻¹) and ln det M."""

    factor: LimbArray
    middle: LimbArray
    sums: Array


def invert(matrix: LimbArray, factor: LimbArray) -> Inverse:
    """Lemma. Let W be triangular, W M Wᵀ = 1 − E and ‖E‖ ≤ 1/2.

    Then M⁻¹ = Wᵀ(Σ_{k≥0} E^k)W and ln det M = −Σ ln W_ii² − Σ_{k≥1} tr E^k/k, and all powers past E^n have
    together a norm of at most 2‖E‖ ‖E^n‖. A norm is at most the size times the largest entry.
    """
    size = len(matrix)
    diagonal, spread = (np.arange(size),) * 2, math.log2(size)
    require(not np.triu(factor.limbs, 1).any(), "the factor is not triangular")
    power = defect = identity(size) - factor @ (factor @ matrix).T
    norm = log_sum(defect.bound + spread)
    require(norm < -spread - 4, "a matrix is not proved positive definite")
    total, traces = identity(size) + power, [power[diagonal].sum(axis=0)[None]]
    while (rest := log_sum(1 + norm + power.bound + spread)) > defect.radius + 2 * spread:
        power = power.blurred(defect.radius - norm) @ defect
        total, traces = total + power, [*traces, power[diagonal].sum(axis=0)[None]]
    square = factor.blurred(defect.radius + factor.size) @ factor.T
    total = total.blurred(rest)
    terms = to_balls(concatenate(traces).blurred(rest + spread))
    series = sum(term / k for k, term in enumerate(terms, 1))
    pivots = to_balls(factor[diagonal])
    sums = size - overlap(total, square), -series - each("log")(pivots * pivots).sum()
    return Inverse(factor, total, np.array(sums))


def overlap(first: LimbArray, second: LimbArray) -> arb:
    """The sum of the products of their entries."""
    return to_balls((first * second).reshape(-1).sum(axis=0))[()]
