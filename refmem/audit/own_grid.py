"""A code that chose its own ω is judged against the answer on those ω. The grid's share is measured apart."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError, RefmemError
from refmem.methods.spectrum import solve
from refmem.problem.grid import Grid
from refmem.problem.lists import Range
from refmem.problem.problem import Problem
from refmem.results.spectrum import SpectrumResult

from .shapes import over_peak
from .storage import EPS, storage_of

_DIGITS = 17


@dataclass(frozen=True)
class OwnGrid:
    """`slack` is how far printing may have moved each point, unless they are known to be evenly spaced."""

    grid: Grid
    slack: Array

    @classmethod
    def of(cls, problem: Problem, omega: Any) -> "OwnGrid":
        """Even points keep the problem's rule for the weights. Otherwise it is the trapezoid rule."""
        listed = {
            "kernel.matrix": problem.kernel is not None and problem.kernel.matrix is not None,
            "model.values": problem.model.values is not None,
            "constraint": any(isinstance(constraint.formula, tuple) for constraint in problem.constraints),
        }
        if key := next((key for key, is_listed in listed.items() if is_listed), None):
            raise InputError(
                f"{key}: is a list on the problem's grid, and the spectrum is on another; give a formula, or "
                "state the code's grid in [omega]"
            )
        grid = Grid(omega)
        with DOUBLE:
            points = grid.points(DOUBLE)
            slack = storage_of(points, np.ones(len(points))).slack
        even = np.linspace(points[0], points[-1], len(points))
        reach = min(2 * slack.max(), (even[1] - even[0]) / 20) + 4 * len(points) * EPS * abs(points).max()
        if abs(points - even).max() > reach:
            return cls(grid, slack)
        rule = "rectangle" if problem.omega.weights in ("rectangle", "widths") else "trapezoid"
        return cls(Grid(Range(repr(float(points[0])), repr(float(points[-1])), len(points)), rule), 0 * slack)

    def doubt(self, truth: SpectrumResult) -> float:
        """How far the answer moves, over its peak, when the points move as printing may have moved them."""
        if not self.slack.any():
            return 0
        with DOUBLE:
            points = self.grid.points(DOUBLE)
        shake = np.minimum(self.slack, np.diff(points).min() / 4) * np.random.default_rng(0).choice(
            [-1, 1], len(points)
        )
        shaken = solve(truth.problem.replace(omega=points + shake, digits=_DIGITS))
        return over_peak(shaken.rho.float64 - truth.rho.float64, truth.rho.float64)


def grid_error(truth: SpectrumResult, stated: Grid) -> float:
    """How far the answer on the code's grid is from that on the stated one, over the latter's peak.

    A cubic spline carries the finer of the two to the points of the coarser, where their windows overlap.
    """
    try:
        other = solve(truth.problem.replace(omega=stated, digits=_DIGITS))
    except RefmemError:
        return math.nan
    coarse, fine = sorted((truth, other), key=lambda result: -np.diff(result.omega.float64).mean())
    carried = CubicSpline(fine.omega.float64, fine.rho.float64, extrapolate=False)(coarse.omega.float64)
    deviation = (carried - coarse.rho.float64)[np.isfinite(carried)]
    return over_peak(deviation, other.rho.float64) if len(deviation) else math.nan
