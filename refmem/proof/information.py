"""Sums over the eigenvalues λ of A diag(h) Aᵀ, which the Bayesian rules for α need."""

import math
from collections.abc import Callable

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls, from_floats, power_above, to_balls
from refmem.arithmetic.limbs.functions import gram_of, symmetric

from . import require

_BLOCK = 24  # rows


def by_projection(kernel: LimbArray, basis: LimbArray) -> tuple[LimbArray, arb]:
    """Lemma. If QᵀQ ≤ 1 and B = QᵀA, then AᵀA − BᵀB ≥ 0, and its diagonal is ‖A_l‖² − ‖B_l‖².

    Any rows give a true Qᵀ once they are scaled; if they span A's columns, little is missed.
    """
    rough = basis.midpoints().blurred(-ctx.prec)
    skew = power_above((gram_of(rough) - _identity(len(rough))).bound) * len(rough)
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
        self._blocks = [self.reduced[start : start + _BLOCK] for start in range(0, len(self.reduced), _BLOCK)]

    def sums(self, curvature: Array, alpha: arb, whiten: Callable[[LimbArray], LimbArray]) -> tuple[arb, arb]:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α). `whiten` guesses the inverse Cholesky factor of a matrix.

        If no h_l/α is off its midpoint by more than a fraction ε, neither is any λ, and no term moves by 2ε.
        """
        balls, scaled = self.balls, curvature / alpha
        size, error, live = len(self.reduced), self.missed * scaled.sum(), scaled > 0
        wobble = upper_bound(each("rad")(scaled[live]) / scaled[live])
        require(wobble < 0.5 and error.is_finite(), "the curvature is not known")
        error = abs(error) + 2 * size * wobble
        scaled[live] = balls.midpoints(scaled[live])
        blur = min(magnitude(error), -32) - 4 * math.log2(size)
        matrix = self._gram(from_balls(scaled), blur) + _identity(size)
        trace, log_determinant = inverse_trace_and_log_determinant(matrix, whiten(matrix).midpoints())
        return balls.give_or_take(size - trace, error), balls.give_or_take(log_determinant, error)

    def _gram(self, weights: LimbArray, blur: float) -> LimbArray:
        """B diag(weights) Bᵀ, no sharper than 2^blur. Blocks spare half of it, and the limbs that small rows lack."""
        blocks, blur = self._blocks, blur - math.log2(len(weights))
        sizes = [block.bound for block in blocks]
        weighted = [block * weights.blurred(blur - 2 * max(*sizes, 0)) for block in blocks]
        return symmetric(len(blocks), lambda j, k: weighted[j].blurred(min(0, blur - sizes[k])) @ blocks[k].T)


def _identity(size: int) -> LimbArray:
    return from_floats(np.eye(size), 0)


def inverse_trace_and_log_determinant(matrix: LimbArray, factor: LimbArray) -> tuple[arb, arb]:
    """Lemma. Let W be triangular, W M Wᵀ = 1 − E and ‖E‖ ≤ 1/2.

    Then M⁻¹ = Wᵀ(Σ_{k≥0} E^k)W and ln det M = −Σ ln W_ii² − Σ_{k≥1} tr E^k/k, and all powers past E^n have
    together a norm of at most 2‖E‖ ‖E^n‖. A norm is at most the size times the largest entry.
    """
    size = len(matrix)
    diagonal, spread = (np.arange(size),) * 2, math.log2(size)
    require(not np.triu(factor.limbs, 1).any(), "the factor is not triangular")
    power = defect = _identity(size) - factor @ (factor @ matrix).T
    norm = log_sum(defect.bound + spread)
    require(norm < -spread - 4, "a matrix is not proved positive definite")
    total, traces = _identity(size) + power, [power[diagonal].sum(axis=0)[None]]
    while (rest := log_sum(1 + norm + power.bound + spread)) > defect.radius + 2 * spread:
        power = power.blurred(defect.radius - norm) @ defect
        total, traces = total + power, [*traces, power[diagonal].sum(axis=0)[None]]
    square = factor.blurred(defect.radius + factor.size) @ factor.T
    trace = (total.blurred(rest) * square).reshape(-1).sum(axis=0)
    terms = to_balls(concatenate(traces).blurred(rest + spread))
    series = sum(term / k for k, term in enumerate(terms, 1))
    pivots = to_balls(factor[diagonal])
    return to_balls(trace)[()], -series - each("log")(pivots * pivots).sum()
