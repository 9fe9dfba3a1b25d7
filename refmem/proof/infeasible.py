"""Lower bounds on χ². Where a hypothesis is not proved, the bound is zero."""

from collections.abc import Iterable

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import UNIT_BALL
from refmem.numerics.discretised import Discretised
from refmem.numerics.dual import Dual

from . import Unproved
from .whitening import enclose_inverse_cholesky


def chi2_lower_bound(dual: Dual, guess: Array) -> arb:
    """Lemma (Farkas). If Aᵀz ≤ 0, then z·t ≤ z·(t − Ax) ≤ ‖z_data‖ √χ² for every x ≥ 0 that meets the
    constraints."""
    balls = dual.arithmetic
    multipliers = balls.array(guess)
    margin = balls.dot(multipliers, dual.target)
    if not ((dual.operator.adjoint(multipliers) <= 0).all() and margin > 0):
        return arb(0)
    data = multipliers[: dual.data_rows]
    return (margin * margin / balls.dot(data, data)).abs_lower()


def chi2_of_equal_rows(arrays: Discretised, groups: Iterable[list[int]], seeks_zeros: bool = True) -> arb:
    """Lemma. If yᵀK = 0, then χ² ≥ (y·d)²/yᵀCy for spectra of either sign.

    That holds for any y that sums to zero over each group of equal rows, and is free at rows of zeros. For
    independent errors, this one is the best.
    """
    balls, stated, data = arrays.arithmetic, arrays.problem.data, arrays.data
    if stated is None or stated.eigenvalue_cut is not None:
        return arb(0)
    weights, combination = stated.inverse_deviations(balls) ** 2, balls.full(len(data), 0)
    if seeks_zeros:
        image = arrays.kernel.apply(np.full(len(arrays.omega), UNIT_BALL))
        combination = np.where(image == 0, data * weights, combination)
    for group in (group for group in groups if len(group) > 1):
        own = weights[group]
        combination[group] = (data[group] - balls.dot(own, data[group]) / own.sum()) * own
    margin, variance = (
        balls.dot(combination, data),
        balls.dot(combination, arrays.noise.covariance.apply(combination)),
    )
    return (margin * margin / variance).abs_lower() if variance > 0 else arb(0)


def chi2_of_least_squares(balls: Balls, kernel: Array, data: Array) -> arb:
    """Lemma. If W AᵀA Wᵀ = 1, then χ² ≥ ‖d‖² − ‖W Aᵀd‖² for spectra of either sign."""
    try:
        whitener = enclose_inverse_cholesky(balls, balls.matrix(kernel.T).gram())
    except Unproved:
        return arb(0)
    reached = balls.matmul(whitener, balls.matmul(kernel.T, data))
    return (balls.dot(data, data) - balls.dot(reached, reached)).abs_lower()
