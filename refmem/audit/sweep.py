"""Sweeps: the SVD and Bryan's search at several precisions, and the basis as the grid reaches further down."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from refmem.arithmetic import Array, Balls, Mpmath
from refmem.arithmetic.convert import to_float, to_floats
from refmem.arithmetic.mpfr import Mpfr
from refmem.backends.bryan import Bryan
from refmem.backends.svd import gesdd, golub_kahan
from refmem.errors import InputError
from refmem.methods.rules import is_average
from refmem.methods.workspace import Workspace
from refmem.numerics.kernel import checked_kernel
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.lists import Range, is_even, numbers
from refmem.problem.numbers import approximate, whole
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.results.basis import BasisResult
from refmem.results.spectrum import SpectrumResult
from refmem.results.table import to_mpf

from .accuracy import Target
from .basis import BasisErrors
from .digits import correct_digits, digits_in
from .functions import Comparison, function_count, nearest_truth, rounded_basis
from .truth import DIGITS, Source, problem_of, true_basis, true_spectrum

BITS = (24, 53, 64, 106, 113, 256)
STEPS = 300
_LEAST_BITS, _MOST_BITS = 11, 1000  # errors are kept as doubles
_GUARD_BITS = 128

Outcome = TypeVar("Outcome")


def each(task: Callable[[Any], Outcome], values: list[Any], executor: Executor | None) -> list[Outcome]:
    """The task's outcomes in order, with progress."""
    outcomes: list[Outcome] = []
    report(f"sweep: 0 of {len(values)} done")
    for outcome in (executor.map if executor else map)(task, values):
        outcomes.append(outcome)
        report(f"sweep: {len(outcomes)} of {len(values)} done")
    return outcomes


def _levels(bits: Iterable[int]) -> tuple[list[int], int]:
    """The precisions in order, and the digits that a truth needs to judge them all."""
    levels = sorted({whole(level, "bits", _LEAST_BITS, _MOST_BITS) for level in bits})
    if not levels:
        raise InputError("bits: give at least one precision")
    return levels, max(DIGITS, digits_in(levels[-1]) + 3)


def _svd_errors(truth: BasisResult, bits: int) -> list[Array]:
    count = function_count(truth)
    with Balls(bits + _GUARD_BITS) as balls, Mpfr(bits) as working:
        kernel = working.array(checked_kernel(truth.problem, balls).dense())
        found = golub_kahan(working, kernel)[2].T
    limit = rounded_basis(truth, kernel, digits_in(bits) + 3).basis.mpf
    with Mpmath(bits + _GUARD_BITS) as fine:
        true = fine.array(truth.basis.mpf)
        errors = [np.full(count, np.nan), np.full(count, np.nan)]
        for row, basis in zip(
            errors, (fine.array(found[:, :count]), fine.array(limit[:, :count])), strict=True
        ):
            deviation = basis - nearest_truth(fine, true, basis, truth.repeated)
            row[: basis.shape[1]] = [to_float(fine.norm(column)) for column in deviation.T]
    return errors


@dataclass(frozen=True)
class BasisPrecisions:
    """`errors` and `limits` have a row for each function and a column for each precision."""

    truth: BasisResult
    bits: list[int]
    errors: Array
    limits: Array
    digits: int
    functions: int

    @classmethod
    def measure(
        cls,
        problem: Source,
        bits: Iterable[int] = BITS,
        *,
        digits: int = 1,
        functions: int | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Run the Golub–Kahan SVD with each number of `bits`, beside the exact SVD of the kernel rounded to as
        many.

        The verdict says how many bits give `digits` correct digits in the first `functions`, by default in all.
        """
        digits = whole(digits, "digits", 1, digits_in(_MOST_BITS))
        levels, needed = _levels(bits)
        truth = true_basis(problem, needed)
        count = function_count(truth)
        functions = count if functions is None else whole(functions, "functions", 1, count)
        errors, limits = np.transpose(each(partial(_svd_errors, truth), levels, executor), (1, 2, 0))
        return cls(truth, levels, errors, limits, digits, functions)

    def good(self, errors: Array) -> list[int]:
        """How many leading functions have the digits, at each precision."""
        return np.cumprod(errors <= 10.0**-self.digits, axis=0).sum(axis=0).tolist()  # type: ignore[no-any-return]

    def needs(self, errors: Array) -> int | None:
        """The least of the precisions tried that is enough."""
        return next(
            (b for b, good in zip(self.bits, self.good(errors), strict=True) if good >= self.functions), None
        )


@dataclass(frozen=True)
class Run:
    """Where Bryan's search ended at one precision. `error` is over the true peak height.

    `digits` are counted as in an audit, so they hold in the fit too.
    """

    bits: int
    error: float
    digits: int
    chi2: float
    steps: int
    converged: bool
    rho: Array


def _bryan_run(truth: SpectrumResult, steps: int, bits: int) -> Run:
    with Balls(bits + _GUARD_BITS) as balls, Mpfr(bits) as working:
        exact = Workspace(truth.problem).arrays(balls)
        kernel, data, model = map(working.array, (exact.dual.entries, exact.dual.target, exact.dual.measure))
        search = Bryan(working, kernel, data, model, golub_kahan(working, kernel))
        converged = search.search(working.number(to_mpf(truth.values["alpha"])), steps)
        chi2 = to_float(((search.fit - data) ** 2).sum())
        spectrum = exact.rho(balls.array(search.x) / exact.dual.measure)
    with Mpmath(bits + _GUARD_BITS) as fine:
        rho, true = fine.array(spectrum), fine.array(truth.rho.mpf)
        rho, deviation = to_floats(rho), to_floats(rho - true)
    found = Target(truth).accuracy(rho, deviation)
    digits = correct_digits(found.worst, digits_in(bits))
    return Run(bits, found.error, digits, chi2, search.steps, converged, rho)


@dataclass(frozen=True)
class BryanPrecisions:
    truth: SpectrumResult
    runs: list[Run]
    digits: int

    @classmethod
    def measure(
        cls,
        problem: Source,
        bits: Iterable[int] = BITS,
        *,
        digits: int = 6,
        steps: int = STEPS,
        executor: Executor | None = None,
    ) -> Self:
        """Run Bryan's search, its SVD included, with each number of `bits`, to find the least that gives `digits`."""
        digits, steps = whole(digits, "digits", 1, digits_in(_MOST_BITS)), whole(steps, "steps", 1, 10**6)
        levels, needed = _levels(bits)
        truth = true_spectrum(problem, needed)
        stated = truth.problem
        is_plain = stated.entropy.eta == 1 and stated.rows and not stated.constraints
        if not is_plain or is_average(stated) or stated.search.is_restricted:
            raise InputError(
                "Bryan's search needs data, one α, Shannon's or the plus-minus entropy, no constraints and no [search]"
            )
        return cls(truth, each(partial(_bryan_run, truth, steps), levels, executor), digits)

    @property
    def needs(self) -> int | None:
        """The least of the precisions tried that is enough."""
        return next((run.bits for run in self.runs if run.digits >= self.digits), None)


@dataclass(frozen=True)
class Shift:
    """`gesdd` and `limit` count the leading functions that they keep, of `functions`."""

    omega_min: float
    last_zero: float
    functions: int
    gesdd: int
    limit: int


def _shift(problem: Problem) -> Shift:
    audit = BasisErrors.measure(problem, gesdd)

    def kept(found: Comparison | None) -> int:
        return 0 if found is None else (found.first_lost or audit.count + 1) - 1

    omega_min = approximate(problem.omega.values[0])
    return Shift(
        omega_min, audit.last_zero, audit.count, kept(audit.backends.get("gesdd")), kept(audit.limit)
    )


@dataclass(frozen=True)
class ShiftedGrids:
    problem: Problem
    shifts: list[Shift]

    @classmethod
    def measure(
        cls, problem: Source, values: Iterable[Any] | None = None, *, executor: Executor | None = None
    ) -> Self:
        """Compute the basis for each ω_min in `values`, to see how it depends on the lower end of the grid.

        The grid keeps its step, so each ω_min is rounded to fit. By default ω_min moves by up to a third of the
        grid's length each way.
        """
        problem = problem_of(problem)
        if problem.kernel is None or problem.data is None or problem.kernel.matrix is not None:
            raise InputError(
                "kernel: a sweep of ω_min needs the data's points and a kernel that is not a matrix"
            )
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
            Range(high - step * (count - 1), high, count, where="omega") for count in sorted(counts)[::-1]
        ]
        points = Data(problem.x)
        problems = [Problem(problem.kernel, Grid(grid), points, floor=problem.floor) for grid in grids]
        return cls(problem, each(_shift, problems, executor))
