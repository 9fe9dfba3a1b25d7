"""The observables of a spectrum, each with its posterior standard deviation."""

from collections.abc import Sequence

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.ball import each
from refmem.arithmetic.linalg import NotPositive
from refmem.errors import InputError
from refmem.numerics.discretised import Discretised
from refmem.problem.problem import Problem
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.proof.variance import variances
from refmem.solvers.reduced import Reduced


def check_error_bars(problem: Problem) -> None:
    """Refuse observables where no posterior gives them an error bar."""
    if problem.observables and problem.search.is_restricted:
        raise InputError(
            "observable: an error bar is that of the posterior over all spectra, whose peak a restricted search "
            "does not find; remove [search] or the observables"
        )
    if problem.observables and problem.preblur is not None and not problem.preblur.is_on_grid:
        raise InputError(
            f'observable: preblur.form = "{problem.preblur.form}" returns another spectrum than it fits, so '
            'that one has no error bars; use form = "triqs"'
        )


def observables(arrays: Discretised, optima: Sequence[tuple[arb, Optimum]]) -> Array:
    """A row of the mean and the standard deviation for each, over optima that have these probabilities.

    The variance of a mixture is the mean of the variances plus the variance of the means.
    """
    balls, functions, reduced = arrays.arithmetic, arrays.observables(), Reduced(arrays.dual)
    weights = np.array([weight for weight, _ in optima])
    values, within = map(
        np.array, zip(*(_moments(arrays, reduced, functions, o) for _, o in optima), strict=True)
    )
    mean = weights @ values
    between = (values - mean) * (values - mean) if len(optima) > 1 else 0
    return np.array([mean, balls.sqrt(weights @ (within + between))]).T


def _moments(
    arrays: Discretised, reduced: Reduced, functions: Array, optimum: Optimum
) -> tuple[Array, Array]:
    balls, dual = arrays.arithmetic, arrays.dual
    masses = dual.measure * optimum.ratio
    spreads = dual.curvature(optimum.field, masses) / optimum.alpha
    require(balls.finite(spreads).all(), "the curvature is not known")
    guesses = _regressions(reduced, each("abs_lower")(spreads), functions)
    return balls.matmul(functions, masses), variances(dual, spreads, functions, guesses)


def _regressions(reduced: Reduced, spreads: Array, functions: Array) -> Array:
    """For each f, a guess at the v that minimises Σ s (f − Aᵀv)² + ‖v_data‖²."""
    balls = reduced.arithmetic
    if not len(reduced.dual.target):
        return functions[:, :0]
    try:
        hessian = reduced.hessian(spreads, balls.number(1))
    except NotPositive:
        raise Unproved("the posterior's curvature is not resolved") from None
    outside = balls.full(len(reduced.outside), 0)
    return np.array(
        [reduced.join(hessian.solve(reduced.matrix.apply(spreads * f)), outside) for f in functions]
    )
