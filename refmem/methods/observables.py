"""The observables of a spectrum, each with its posterior standard deviation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from refmem.arithmetic import DOUBLE, Arithmetic, Array
from refmem.arithmetic.ball import each
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import InputError, NoAnswer
from refmem.problem.expression import Expression
from refmem.problem.lists import evaluate
from refmem.problem.problem import Problem
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.proof.variance import variances, widened
from refmem.solvers import Stalled
from refmem.solvers.reduced import Reduced
from refmem.solvers.regression import regressions

from .answer import Answer
from .workspace import Workspace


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


def with_observables(workspace: Workspace, answer: Answer) -> Answer:
    """On a grid."""
    if not workspace.problem.observables:
        return answer
    with answer.arrays.arithmetic as balls:
        return with_sums(workspace.problem, workspace, answer, workspace.problem.observable_rows(balls))


def with_sums(
    problem: Problem,
    workspace: Workspace,
    answer: Answer,
    rows: Array,
    errors: Callable[[Optimum], tuple[Array, Array]] | None = None,
) -> Answer:
    """The mean and the standard deviation of each observable, whose f are `rows`, over the answer's optima.

    The variance of a mixture is the mean of the variances plus the variance of the means. Where the sums stand for
    integrals, `errors` bounds what they miss of each value, and of the Gram matrix that its variance comes from.
    """
    if answer.status == "assumed":
        raise NoAnswer(
            "observable: a grid point lies on the edge of the spectrum's support, where the posterior's "
            "curvature is not known; change α a little"
        )
    balls, dual, functions = answer.arrays.arithmetic, answer.arrays.dual, answer.arrays.on_masses(rows)

    @cache
    def reduced(arithmetic: Arithmetic) -> Reduced:
        with arithmetic:
            return Reduced(dual if arithmetic is balls else workspace.arrays(arithmetic).dual)

    def guesses(spreads: Array) -> Array:
        if not len(dual.target):
            return functions[:, :0]
        for arithmetic in (DOUBLE, balls):
            with suppress(Stalled):
                return regressions(dual, reduced(arithmetic), spreads, functions)
        raise Unproved("the posterior's curvature is not resolved")

    def moments(optimum: Optimum) -> tuple[Array, Array]:
        masses = dual.measure * optimum.ratio
        spreads = dual.curvature(optimum.field, masses) / optimum.alpha
        require(balls.finite(spreads).all(), "the curvature is not known")
        values = balls.matmul(functions, masses)
        found = variances(dual, spreads, functions, guesses(each("abs_lower")(spreads)))
        if errors is None:
            return values, found
        missed, gram = errors(optimum)
        return balls.give_or_take(values, missed), widened(
            dual, spreads, functions, found, gram / optimum.alpha
        )

    weights, optima = map(np.array, zip(*answer.optima, strict=True))
    values, within = map(np.array, zip(*map(moments, optima), strict=True))
    mean = weights @ values
    between = (values - mean) * (values - mean) if len(optima) > 1 else 0
    table = np.array([mean, balls.sqrt(weights @ (within + between))]).T
    # Balls could show this too, but would need 600 digits for it.
    fixed = {c.formula: c.value for c in problem.constraints if isinstance(c.formula, Expression)}
    for row, observable in enumerate(problem.single_observables):
        if isinstance(observable.formula, Expression) and observable.formula in fixed:
            table[row] = evaluate((fixed[observable.formula], Fraction(0)), balls)
    return replace(answer, tables=answer.tables | {"observables": Enclosure(table)})
