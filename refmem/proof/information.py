"""Sums over the eigenvalues λ of A diag(h) Aᵀ, which the Bayesian rules for α need."""

from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import each, upper_bound

from . import require
from .whitening import enclose_inverse_cholesky


class Information:
    """Lemma. If QᵀQ ≤ 1 and B = QᵀA, then AᵀA − BᵀB ≥ 0, with diagonal e_l = ‖A_l‖² − ‖B_l‖².

    Both sums grow with the matrix, by at most the added trace over α, so B in place of A is off by at most
    Σ h_l e_l/α. Any `basis` gives a true bound; one that spans A's columns gives a narrow one.
    """

    def __init__(self, balls: Balls, kernel: Array, basis: Array) -> None:
        self.balls = balls
        skew = balls.norm((balls.matrix(basis.T).gram() - balls.identity(basis.shape[1])).ravel())
        reduced = balls.matmul(basis.T / (1 + skew.abs_upper()), kernel)
        self.reduced = balls.matrix(reduced)
        self.missed = (kernel * kernel).sum(axis=0) - (reduced * reduced).sum(axis=0)

    def sums(self, curvature: Array, alpha: arb) -> tuple[arb, arb]:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α).

        If no h_l/α is off its midpoint by more than a fraction ε, neither is any λ, and no term moves by 2ε.
        """
        balls, scaled = self.balls, curvature / alpha
        size, error, live = len(self.reduced.entries), self.missed @ scaled, scaled > 0
        wobble = upper_bound(each("rad")(scaled[live]) / scaled[live])
        require(wobble < 0.5, "the curvature is not known")
        error = abs(error) + 2 * size * wobble
        scaled[live] = balls.midpoints(scaled[live])
        matrix = self.reduced.apply((self.reduced.entries * scaled).T) + balls.identity(size)
        factor = enclose_inverse_cholesky(balls, matrix)
        good = size - (factor * factor).sum()
        log_determinant = -2 * balls.log(factor.diagonal()).sum()
        return balls.give_or_take(good, error), balls.give_or_take(log_determinant, error)
