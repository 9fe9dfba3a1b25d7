"""The variance of Σ f x in the Gaussian that has the posterior's curvature at the optimum.

With s = h/α, the masses x have the inverse covariance diag(1/s) + AᵀA over the data's rows of A, and move only in
directions that keep the constraints.
"""

import numpy as np

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import each
from refmem.numerics.dual import Dual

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
