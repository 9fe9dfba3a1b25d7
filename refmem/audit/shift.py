"""The basis as the grid reaches further down: where the oscillations end, and how many survive rounding."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import refmem
from refmem.backends.svd import gesdd
from refmem.errors import InputError
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.numbers import approximate, is_even, numbers
from refmem.problem.problem import Problem
from refmem.reference.result import Result

from .basis import audit_svd
from .findings import Findings, Section
from .functions import Comparison
from .sweep import each
from .truth import Source, describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Shift:
    """`gesdd` and `limit` count the leading functions that they keep, of `functions`."""

    omega_min: float
    last_zero: float
    functions: int
    gesdd: int
    limit: int


def sweep_omega_min(
    problem: Source, values: Iterable[Any] | None = None, *, executor: Executor | None = None
) -> "ShiftSweep":
    """The basis for each ω_min, moved to the nearest multiple of the grid's step, which stays as it is.

    By default ω_min moves by up to a third of the grid's length each way.
    """
    if not isinstance(problem, Problem):
        problem = problem.problem if isinstance(problem, Result) else refmem.load(problem)
    if problem.kernel is None or problem.data is None or problem.kernel.matrix is not None:
        raise InputError("kernel: a sweep of ω_min needs the data's points and a kernel that is not a matrix")
    low, high = problem.omega.values[0], problem.omega.values[-1]
    if not (is_even(problem.omega.values) and isinstance(low, Fraction) and isinstance(high, Fraction)):
        raise InputError("omega: a sweep of ω_min needs an evenly spaced grid between plain numbers")
    step = (high - low) / (len(problem.omega) - 1)
    values = [low + (high - low) * Fraction(k, 12) for k in range(-4, 5)] if values is None else values
    counts = {
        round((high - Fraction(approximate(value))) / step) + 1 for value in numbers(values, "omega_min")
    }
    if not counts or min(counts) < 2:
        raise InputError(f"omega_min: give values at least one step below omega.max = {float(high):g}")
    grids = [
        refmem.Range(high - step * (count - 1), high, count, where="omega") for count in sorted(counts)[::-1]
    ]
    points = Data(problem.x)
    problems = [Problem(problem.kernel, Grid(grid), points, floor=problem.floor) for grid in grids]
    return ShiftSweep(problem, each(_shift, problems, executor))


def _shift(problem: Problem) -> Shift:
    audit = audit_svd(problem, gesdd)

    def kept(found: Comparison | None) -> int:
        return 0 if found is None else (found.first_lost or audit.count + 1) - 1

    omega_min = approximate(problem.omega.values[0])
    return Shift(
        omega_min, audit.last_zero, audit.count, kept(audit.backends.get("gesdd")), kept(audit.limit)
    )


@dataclass(frozen=True)
class ShiftSweep(Findings):
    problem: Problem
    shifts: list[Shift]

    @property
    def title(self) -> str:
        return f"Sweep of ω_min: {describe(self.problem)}"

    def verdict(self) -> list[str]:
        low, high = self.shifts[0], self.shifts[-1]
        lengths = [shift.last_zero - shift.omega_min for shift in self.shifts]
        return [
            f"Along ω, in exact arithmetic: as ω_min falls from {high.omega_min:.4g} to "
            f"{low.omega_min:.4g}, the last zero goes from {high.last_zero:.3g} to {low.last_zero:.3g}. The "
            f"stretch that oscillates is {min(lengths):.3g} to {max(lengths):.3g} long.",
            f"Along the index, by rounding: gesdd goes from {high.gesdd} good functions to {low.gesdd}, "
            f"and the exact SVD of the kernel rounded to float64 from {high.limit} to {low.limit}.",
        ]

    def sections(self) -> list[Section]:
        rows = [
            [f"{s.omega_min:.4g}", f"{s.last_zero:.4g}", *map(str, (s.functions, s.gesdd, s.limit))]
            for s in self.shifts
        ]
        caption = "The last zero of the true functions, and how many of them survive rounding to float64."
        return [Section(caption, ["ω_min", "last zero", "functions", "gesdd keeps", "limit keeps"], rows)]

    def figure(self) -> "Figure":
        from .sweep_figures import shifts

        return shifts(self)

    def _record(self) -> dict[str, Any]:
        return {"shifts": list(map(asdict, self.shifts))}
