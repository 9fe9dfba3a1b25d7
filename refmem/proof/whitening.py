"""The inverse Cholesky factor of a matrix of balls, which proves it positive definite."""

import math

import numpy as np

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_floats, leading_part, to_balls
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky

from . import Unproved, require

_BLOCK = 64  # rows
_HALF = from_floats(np.array(0.5), 0)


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


def newton_step(matrix: LimbArray, guess: LimbArray) -> tuple[LimbArray, float]:
    """A closer factor, and log₂ of how far L⁻¹ may lie outside its balls. Only the guess's lower triangle counts.

    Lemma. With W̃CW̃ᵀ = 1 + E, let Φ be the part of E below the diagonal plus half its diagonal, so ‖Φ‖_F ≤ ε/√2.
    Then (1 − Φ)(1 + E)(1 − Φ)ᵀ − 1 = ΦΦᵀ − ΦE − EΦᵀ + ΦEΦᵀ has a norm below 2.1ε², and the lemma above applies to
    (1 − Φ)W̃.
    """
    size = len(matrix)
    guess = guess.midpoints().signed(np.tri(size))
    require((to_balls(guess[np.diag_indices(size)]) > 0).all(), "the factor's diagonal is not positive")
    blocks, squares = [], []
    for rows in np.array_split(np.arange(size), math.ceil(size / _BLOCK)):
        # Nothing to the right of a block's last row counts.
        own, known = slice(rows[0], rows[-1] + 1), slice(rows[-1] + 1)
        left, above = guess[own, known], guess[known, known]
        unit, strictly = np.eye(len(rows), own.stop, own.start), np.tri(len(rows), own.stop, own.start - 1)
        defect = left @ matrix[known, known] @ above.T - from_floats(unit, 0)
        below = defect.signed(strictly) + defect.signed(unit) * _HALF
        squares.append(2 * _log_norm(below))
        blocks.append(concatenate([left - below @ above, guess[own, known.stop :]], axis=1))
    # As E = Φ + Φᵀ, ε is at most twice the norm of Φ.
    norm = 1 + log_sum(*squares) / 2
    require(norm < -2, "a matrix is not proved positive definite")
    closer = concatenate(blocks)
    return closer, log_sum(2 * norm + math.log2(4 * 2.1 * math.sqrt(size)) + closer.bound)


def _log_norm(matrix: LimbArray) -> float:
    values, exponent = leading_part(matrix)
    return log_sum(
        magnitude(float(np.linalg.norm(values))) + exponent, matrix.radius + math.log2(values.size) / 2
    )
