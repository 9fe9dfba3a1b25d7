import math
from typing import Any

import numpy as np

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.convert import to_float, to_floats
from refmem.errors import InputError
from refmem.problem.numbers import Exact, approximate, exact, spell, value_of
from refmem.problem.problem import Problem

from ..answer import Answer
from .restricted import Restricted

_GROWTH_TOLERANCE = 1e-3


class Fourier(Restricted):
    """1, then sin and cos of 2πj(ω − ω_min)/period for j = 1, 2, …, `size` functions in all."""

    name = "fourier"
    keys = (*Restricted.keys, "period")
    needs_size = True

    def restrict(self, full: Answer, accuracy: int, certify: bool) -> Answer:
        self.size = self.size or self._grow(full)
        return self.in_span(full, modes(self.problem, self.size, full.arrays.arithmetic), accuracy, certify)

    def conventions(self) -> dict[str, Any]:
        return {"period": period(self.problem)}

    def _grow(self, full: Answer) -> int:
        """The first odd size at which one more sine and cosine raise Q by less than the tolerance."""
        given = self.problem.search.tolerance
        tolerance = _GROWTH_TOLERANCE if given is None else approximate(given)
        size, cost = 1, math.inf
        for larger in range(1, len(self.problem.omega) + 1, 2):
            with DOUBLE:
                lower = to_float(self.search(full, modes(self.problem, larger, DOUBLE))[1])
            if not cost - lower >= tolerance:
                break
            size, cost = larger, lower
        return size

    @staticmethod
    def functions(problem: Problem) -> Array:
        with Balls(128) as balls:
            return to_floats(modes(problem, problem.search.count, balls))


def period(problem: Problem) -> Exact:
    """By default the grid's length plus one (mean) step."""
    if problem.search.period is not None:
        return problem.search.period
    grid, count = problem.omega.values, len(problem.omega)
    if count == 1:
        raise InputError("search.period: a grid of one point has no length; give the period")
    return exact(f"(({spell(grid[-1])}) - ({spell(grid[0])}))*{count}/{count - 1}", "search.period")


def modes(problem: Problem, size: int, arithmetic: Arithmetic) -> Array:
    omega = problem.omega.points(arithmetic)
    phase = (omega - omega[0]) * (2 * arithmetic.pi / value_of(period(problem), arithmetic))
    columns = [arithmetic.function("sin" if k % 2 else "cos")(phase * ((k + 1) // 2)) for k in range(size)]
    return np.array(columns).T
