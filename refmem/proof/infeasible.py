"""A lower bound on χ² over all non-negative spectra that meet the constraints."""

from flint import arb

from refmem.arithmetic import Array
from refmem.numerics.dual import Dual


def chi2_lower_bound(dual: Dual, guess: Array) -> arb:
    """Lemma (Farkas). If Aᵀz ≤ 0, then z·t ≤ z·(t − Ax) ≤ ‖z_data‖ √χ² for every such x.

    Where the hypothesis is not proved, the bound is zero.
    """
    balls = dual.arithmetic
    multipliers = balls.array(guess)
    margin = balls.dot(multipliers, dual.target)
    if not ((dual.operator.adjoint(multipliers) <= 0).all() and margin > 0):
        return arb(0)
    data = multipliers[: dual.data_rows]
    return (margin * margin / balls.dot(data, data)).abs_lower()
