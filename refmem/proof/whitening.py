"""The inverse Cholesky factor of a matrix of balls, which proves it positive definite."""

import numpy as np

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky

from . import Unproved, require


def enclose_inverse_cholesky(balls: Balls, matrix: Array) -> Array:
    """Lemma. Let W̃ be lower triangular with a positive diagonal, and ε = ‖W̃CW̃ᵀ − 1‖_F < 1/4.

    Then C is positive definite, and L⁻¹ = F W̃, where F, the inverse Cholesky factor of W̃CW̃ᵀ, has ‖F − 1‖_F ≤ 4ε.
    """
    try:
        guess = inverse_cholesky(balls, balls.midpoints(matrix))
    except NotPositive:
        raise Unproved("a matrix is not positive definite") from None
    return enclose_near(balls, matrix, guess)


def enclose_near(balls: Balls, matrix: Array, guess: Array) -> Array:
    size = len(matrix)
    lower = np.tri(size, dtype=bool)
    require((guess[~lower] == 0).all() and (guess.diagonal() > 0).all(), "the factor is not triangular")
    stored = balls.matrix(guess)
    defect = balls.norm((stored.apply(stored.apply(matrix).T) - balls.identity(size)).ravel())
    require(defect < 0.25, "a matrix is not proved positive definite")
    spread = np.cumsum(abs(guess), axis=0) * (4 * defect)
    return np.where(lower, balls.give_or_take(guess, spread), guess)
