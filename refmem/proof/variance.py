"""The variance of Σ f x in the Gaussian that has the posterior's curvature at the optimum.

With s = h/α, the masses x have the inverse covariance diag(1/s) + AᵀA over the data's rows of A, and move only in
directions that keep the constraints.
"""

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, ZERO, each
from refmem.numerics.dual import Dual

from . import require
from .whitening import enclose_inverse_cholesky


def variances(dual: Dual, spreads: Array, functions: Array, guesses: Array) -> Array:
    """For each row f of `functions`, with a row v of `guesses`, and for every s in the balls `spreads`.

    Lemma. The variance is the least value over v of φ = Σ s (f − Aᵀv)² + ‖v_data‖², so it rises with each s_l, and
    any v bounds it from above. Once φ is minimised over the constraints' part of v, its Hessian in the rest is at
    least 2, so its least value is at least φ − ‖A s (f − Aᵀv) − v‖², over the data's rows.
    """
    balls, rows = dual.arithmetic, dual.data_rows
    assert isinstance(balls, Balls)
    least, constraints = each("abs_lower")(spreads), dual.constraint_rows
    if len(constraints):
        whitener = enclose_inverse_cholesky(balls, balls.matmul(constraints * least, constraints.T))
        constraints = balls.matmul(whitener, constraints)
    found = []
    for function, guess in zip(functions, guesses, strict=True):
        rest, data = function - dual.operator.adjoint(guess), guess[:rows]
        upper = balls.dot(spreads, rest * rest) + balls.dot(data, data)
        if len(constraints):
            rest = rest - balls.matmul(constraints.T, balls.matmul(constraints, least * rest))
        slope = dual.operator.apply(least * rest)[:rows] - data
        lower = balls.dot(least, rest * rest) + balls.dot(data, data) - balls.dot(slope, slope)
        found.append(lower.max(0).union(upper))
    return np.array(found)


def widened(dual: Dual, spreads: Array, functions: Array, found: Array, errors: Array) -> Array:
    """The variances if each Gram matrix, of f and the rows of A under the weights s, is off by ε in norm.

    Lemma. φ is then off by at most ε(1 + ‖v‖²). If φ rises by at least m‖v − v*‖² from its minimum, with m ≥ 2ε, its
    least value moves by at most ε(1 + 2‖v*‖²), and ‖v*‖² ≤ φ(0)/m. As in optimum.py, m = min(1/2, θ/‖W‖²) will do,
    where W whitens c diag(s) cᵀ and θ = 1/(1 + 2 Σ s ‖A_l‖²).
    """
    balls, rise, constraints = dual.arithmetic, arb(0.5), dual.constraint_rows
    assert isinstance(balls, Balls)
    if len(constraints):
        is_data = np.arange(len(dual.target)) < dual.data_rows
        lengths = each("rad")(dual.operator.adjoint(np.where(is_data, UNIT_BALL, ZERO)))
        whitener = enclose_inverse_cholesky(balls, balls.matmul(constraints * spreads, constraints.T))
        rise = rise.min(1 / ((1 + 2 * balls.dot(spreads, lengths * lengths)) * (whitener * whitener).sum()))
    require((2 * errors < rise).all(), "the rule's error is too large for an error bar")
    return np.asarray(
        balls.give_or_take(found, errors * (1 + 2 * balls.matmul(functions * functions, spreads) / rise))
    )
