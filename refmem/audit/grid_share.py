"""What a grid costs: how far its exact answer is from the continuous one, and how many points would do."""

import math
from dataclasses import dataclass

import numpy as np

from refmem import limits
from refmem.arithmetic import Array
from refmem.errors import RefmemError
from refmem.methods.spectrum import solve
from refmem.problem.grid import Grid
from refmem.problem.lists import Range
from refmem.problem.numbers import Exact, compare
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.results.spectrum import SpectrumResult

_DIGITS = 17
_COUNTS = tuple(10 * 2**k + 1 for k in range(10))  # each of these grids holds the one before
_COMPARED = 641  # points at most


@dataclass(frozen=True)
class GridShare:
    """`error` is that of the codes' grid, and `ladder` has those of even trapezoid grids by their number of points.

    Both are over the continuous spectrum's peak. The ladder is at the α of that spectrum.
    """

    error: float
    ladder: dict[int, float]

    @classmethod
    def measure(cls, truth: SpectrumResult, window: tuple[Exact, Exact]) -> "GridShare":
        """Of the problem that `truth` solves on a grid, where that overlaps the window."""
        report("the grid's share")
        problem, (low, high) = truth.problem.replace(digits=_DIGITS, observables=()), window
        points = {
            row: w for row, w in enumerate(problem.omega.values) if compare(w, low) >= 0 >= compare(w, high)
        }
        inner = [w for w in points.values() if compare(w, low) and compare(w, high)]
        there = solve(problem.replace(omega=Grid([low, *inner, high], continuous=True)))
        first = 0 if points and not compare(next(iter(points.values())), low) else 1
        deviation = truth.rho.float64[list(points)] - there.rho.float64[first : first + len(points)]
        fixed = problem.replace(alpha=there.values["alpha"])
        fine = solve(fixed.replace(omega=Grid(Range(low, high, _COMPARED), continuous=True))).rho.float64
        peak = max(abs(fine).max(), abs(there.rho.float64).max())
        counts = [count for count in _COUNTS if count * problem.rows <= limits.KERNEL_ENTRIES // 10]
        ladder = {count: _deviation(fixed, Range(low, high, count), fine) / peak for count in counts}
        return cls(abs(deviation).max() / peak if points else math.nan, ladder)

    def points_for(self, digits: float) -> int | None:
        """From which number of points on all grids have so many digits, by the ladder.

        Between its steps that is an interpolation, and past them the trapezoid rule's law, 1/points².
        """
        steps, wanted = (
            [(count, error) for count, error in self.ladder.items() if not math.isnan(error)],
            10.0**-digits,
        )
        short = [k for k, (_, error) in enumerate(steps) if error > wanted]
        if not short:
            return steps[0][0] if steps else None
        (count, error), *finer = steps[short[-1] :]
        order = math.log(error / max(finer[0][1], 1e-300), (finer[0][0] - 1) / (count - 1)) if finer else 2
        return math.ceil((count - 1) * math.pow(error / wanted, 1 / order)) + 1


def _deviation(problem: Problem, grid: Range, fine: Array) -> float:
    try:
        rho = solve(problem.replace(omega=grid)).rho.float64
    except RefmemError:  # a grid may be too coarse to meet the constraints
        return math.nan
    common = min(len(rho), len(fine)) - 1
    return float(np.max(abs(rho[:: (len(rho) - 1) // common] - fine[:: (len(fine) - 1) // common])))
