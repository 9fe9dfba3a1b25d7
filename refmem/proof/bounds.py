"""The least f·x over the masses x ≥ 0 that have χ² ≤ limit and meet the constraints, from both sides.

B has the whitened data's rows over those of the constraints, and t the whitened data over their values.
"""

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls

from . import require
from .whitening import enclose_inverse_cholesky


def from_below(balls: Balls, target: Array, rows: int, limit: arb, multipliers: Array) -> arb:
    """Lemma (weak duality). If Bᵀz ≤ f at every point, then f·x ≥ z·Bx ≥ z·t − ‖z_data‖ √limit.

    The caller proves the hypothesis, on a grid or on an interval.
    """
    return balls.dot(multipliers, target) - balls.norm(multipliers[:rows]) * limit.sqrt()


def meeting(balls: Balls, columns: Array, values: Array, guess: Array) -> Array:
    """Balls around an x > 0 with C x = values exactly.

    Lemma. If C diag(x̃) Cᵀ is invertible, and times μ is values − C x̃, then x = x̃ (1 + Cᵀμ) will do. A row that is
    zero, with its value, holds for every x.
    """
    missed = values - balls.matmul(columns, guess)
    if not (missed == 0).all():
        counted = ~((columns == 0).all(axis=1) & (values == 0))
        columns, missed = columns[counted], missed[counted]
        whitener = enclose_inverse_cholesky(balls, balls.matmul(columns * guess, columns.T))
        guess = guess * (1 + balls.matmul(balls.matmul(whitener, columns).T, balls.matmul(whitener, missed)))
    require((guess > 0).all(), "a mass is not positive")
    return guess


def fitting(balls: Balls, columns: Array, target: Array, rows: int, limit: arb, guess: Array) -> Array:
    """Balls around masses that fit, on the points that have these columns of B. Their f·x is a bound from above."""
    masses = meeting(balls, columns[rows:], target[rows:], guess)
    residuals = balls.matmul(columns[:rows], masses) - target[:rows]
    require(balls.dot(residuals, residuals) <= limit, "a spectrum is not proved to fit")
    return masses


def require_ray(balls: Balls, columns: Array, cost: Array, guess: Array) -> None:
    """Lemma. If d ≥ 0, B d = 0 and f·d < 0, then a spectrum that fits still does with any multiple of d added."""
    ray = meeting(balls, columns, np.full(len(columns), arb(0)), guess)
    require(balls.dot(cost, ray) < 0, "the observable is not proved to fall without end")
