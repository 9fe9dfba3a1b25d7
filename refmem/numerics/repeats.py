"""The rows of a kernel that its form makes equal, or zero, whatever the grid."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

from refmem.arithmetic import Balls
from refmem.problem.kernels.base import Decays, Form, Resolvent
from refmem.problem.problem import Problem

from .kernel import arguments


def _form(problem: Problem) -> Form | None:
    """At one point, unless it is a plain table."""
    kernel = problem.kernel
    assert kernel is not None
    if kernel.kind.is_table:
        return None
    with Balls(64) as balls:
        return kernel.kind.form(arguments(kernel, balls, (problem.x[0],), (problem.omega.values[0],)))


def equal_rows(problem: Problem) -> list[list[int]]:
    """Those of the same x, and under a mirrored kernel those of x and β − x. Each row is in one group."""
    kernel, points, form = problem.kernel, list(problem.x), _form(problem)
    assert kernel is not None
    if kernel.matrix is not None:
        return [[row] for row in range(problem.rows)]
    beta = kernel.beta if isinstance(form, Decays) and form.is_mirrored else None
    groups: dict[Any, list[int]] = defaultdict(list)
    for row in range(problem.rows):
        part, index = divmod(row, len(points))
        x = points[index]
        if isinstance(x, Fraction) and isinstance(beta, Fraction):
            x = min(x, beta - x)
        groups[part, x].append(row)
    return list(groups.values())


def most_rank(problem: Problem) -> int:
    """An upper bound. Equal rows count once, and at x = 0 a resolvent has no imaginary part."""
    form, groups = _form(problem), equal_rows(problem)
    has_zero_row = isinstance(form, Resolvent) and form.part != "real" and Fraction(0) in problem.x
    return min(len(groups) - has_zero_row, len(problem.omega))
