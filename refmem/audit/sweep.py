"""The SVD and Bryan's search on mpmath at several precisions: how many bits a problem needs."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from refmem.arithmetic import Array, Balls, Mpmath
from refmem.arithmetic.convert import to_float, to_floats
from refmem.backends.bryan import Bryan
from refmem.backends.svd import golub_kahan
from refmem.errors import InputError
from refmem.problem.numbers import whole
from refmem.progress import report
from refmem.reference.inputs import checked_kernel
from refmem.reference.result import Result, to_mpf
from refmem.reference.workspace import Workspace

from .findings import Findings, Section, cell, correct_digits
from .functions import function_count, nearest_truth, rounded_basis
from .truth import DIGITS, Source, describe, truth_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BITS = (24, 53, 64, 106, 113, 256)
STEPS = 300
_LEAST_BITS, _MOST_BITS = 11, 1000  # errors are kept as doubles
_GUARD_BITS = 128

Outcome = TypeVar("Outcome")


class _Working(Mpmath):
    """mpmath rounds each entry of a product once. FLINT, with bits to spare, does that much faster."""

    def matmul(self, left: Array, right: Array) -> Array:
        if right.ndim == 1:
            return super().matmul(left, right)
        with Balls(2 * self.bits + _GUARD_BITS) as balls:
            return self.array(balls.matmul(balls.array(left), balls.array(right)))


def each(task: Callable[[Any], Outcome], values: list[Any], executor: Executor | None) -> list[Outcome]:
    """The task's outcomes in order, with progress."""
    outcomes: list[Outcome] = []
    report(f"sweep: 0 of {len(values)} done")
    for outcome in (executor.map if executor else map)(task, values):
        outcomes.append(outcome)
        report(f"sweep: {len(outcomes)} of {len(values)} done")
    return outcomes


def _prepare(problem: Source, kind: str, bits: Iterable[int]) -> tuple[Result, list[int]]:
    """A truth with more digits than the highest precision has."""
    levels = sorted({whole(level, "bits", _LEAST_BITS, _MOST_BITS) for level in bits})
    if not levels:
        raise InputError("bits: give at least one precision")
    return truth_of(problem, kind, max(DIGITS, digits_in(levels[-1]) + 3)), levels


def digits_in(bits: int) -> int:
    return math.ceil(bits * math.log10(2))


def sweep_svd(
    problem: Source,
    bits: Iterable[int] = BITS,
    *,
    digits: int = 1,
    functions: int | None = None,
    executor: Executor | None = None,
) -> "BasisSweep":
    """The Golub–Kahan SVD at each precision, beside the exact SVD of the kernel rounded to it.

    The verdict is on the bits that give the first `functions`, by default all, `digits` correct digits.
    """
    digits = whole(digits, "digits", 1, digits_in(_MOST_BITS))
    truth, levels = _prepare(problem, "basis", bits)
    count = function_count(truth)
    functions = count if functions is None else whole(functions, "functions", 1, count)
    errors, limits = np.transpose(each(partial(_svd_errors, truth), levels, executor), (1, 2, 0))
    return BasisSweep(truth, levels, errors, limits, digits, functions)


def _svd_errors(truth: Result, bits: int) -> list[Array]:
    count = function_count(truth)
    with Balls(bits + _GUARD_BITS) as balls, Mpmath(bits) as working:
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
class BasisSweep(Findings):
    """`errors` and `limits` have a row for each function and a column for each precision."""

    truth: Result
    bits: list[int]
    errors: Array
    limits: Array
    digits: int
    functions: int

    @property
    def title(self) -> str:
        return f"Precision sweep of the SVD: {describe(self.truth.problem)}"

    def good(self, errors: Array) -> list[int]:
        """How many leading functions have the digits, at each precision."""
        return np.cumprod(errors <= 10.0**-self.digits, axis=0).sum(axis=0).tolist()  # type: ignore[no-any-return]

    def needs(self, errors: Array) -> int | None:
        """The least of the precisions tried that is enough."""
        return next(
            (b for b, good in zip(self.bits, self.good(errors), strict=True) if good >= self.functions), None
        )

    def verdict(self) -> list[str]:
        goal = f"{self.functions} good functions, each within {10.0**-self.digits:g} of the truth"
        needs, limit = self.needs(self.errors), self.needs(self.limits)
        if needs is None:
            most = f"{self.bits[-1]} bits for {goal}: they give {self.good(self.errors)[-1]}"
            lines = [f"This problem needs more than {most}. Try higher precisions."]
        else:
            column = self.bits.index(needs)
            lines = [f"Of the precisions tried, this problem needs {needs} bits for {goal}."]
            if worst := self.errors[: self.functions, column].max():
                estimate = math.ceil(needs + math.log2(worst * 10.0**self.digits))
                lines[0] += f" Each bit halves the error, so about {estimate} would do." * bool(column)
        if limit is not None and limit != needs:
            lines.append(
                f"An SVD that loses nothing but the rounding of the kernel would do with {limit} bits."
            )
        return lines

    def sections(self) -> list[Section]:
        def entry(k: int, column: int) -> str:
            most = digits_in(self.bits[column])
            found, limit = (correct_digits(errors[k, column], most) for errors in (self.errors, self.limits))
            return f"{found} | {limit:>2}"

        rows = [[str(k + 1), *(entry(k, c) for c in range(len(self.bits)))] for k in range(len(self.errors))]
        good = [f"{a} | {b:>2}" for a, b in zip(self.good(self.errors), self.good(self.limits), strict=True)]
        caption = "Correct digits of each function: Golub–Kahan SVD | exact SVD of the rounded kernel."
        return [Section(caption, ["k", *(f"{bits} bits" for bits in self.bits)], [*rows, ["good", *good]])]

    def figure(self) -> "Figure":
        from .sweep_figures import precision_map

        return precision_map(self)

    def _record(self) -> dict[str, Any]:
        def record(errors: Array) -> dict[str, Any]:
            return {"needs": self.needs(errors), "good": self.good(errors), "errors": errors.T}

        return {"bits": self.bits, **record(self.errors), "limit": record(self.limits)}


@dataclass(frozen=True)
class Run:
    """Where Bryan's search ended at one precision. `error` is over the true peak height."""

    bits: int
    error: float
    digits: int
    chi2: float
    steps: int
    converged: bool
    rho: Array


def sweep_bryan(
    problem: Source,
    bits: Iterable[int] = BITS,
    *,
    digits: int = 6,
    steps: int = STEPS,
    executor: Executor | None = None,
) -> "BryanSweep":
    """Bryan's search, its SVD included, at each precision. The verdict is on the bits that give `digits`."""
    digits, steps = whole(digits, "digits", 1, digits_in(_MOST_BITS)), whole(steps, "steps", 1, 10**6)
    truth, levels = _prepare(problem, "spectrum", bits)
    stated = truth.problem
    averaged = stated.alpha is not None and stated.alpha.rule == "bryan"
    if (
        stated.entropy.eta != 1
        or stated.constraints
        or not stated.rows
        or averaged
        or stated.search.space != "full"
    ):
        raise InputError(
            "Bryan's search needs data, one α, the Shannon entropy, no constraints and no [search]"
        )
    return BryanSweep(truth, each(partial(_bryan_run, truth, steps), levels, executor), digits)


def _bryan_run(truth: Result, steps: int, bits: int) -> Run:
    with Balls(bits + _GUARD_BITS) as balls, _Working(bits) as working:
        exact = Workspace(truth.problem).arrays(balls)
        kernel, data, model = map(working.array, (exact.dual.entries, exact.dual.target, exact.dual.measure))
        search = Bryan(working, kernel, data, model, golub_kahan(working, kernel))
        converged = search.search(working.number(to_mpf(truth.values["alpha"])), steps)
        chi2 = to_float(((search.fit - data) ** 2).sum())
    with Mpmath(bits + _GUARD_BITS) as fine:
        rho, true = fine.array(search.x) / fine.array(exact.weights), fine.array(truth.rho.mpf)
        error = to_float(abs(rho - true).max() / true.max())
    return Run(
        bits, error, correct_digits(error, digits_in(bits)), chi2, search.steps, converged, to_floats(rho)
    )


@dataclass(frozen=True)
class BryanSweep(Findings):
    truth: Result
    runs: list[Run]
    digits: int

    @property
    def title(self) -> str:
        return f"Precision sweep of Bryan's search: {describe(self.truth.problem)}"

    @property
    def needs(self) -> int | None:
        """The least of the precisions tried that is enough."""
        return next((run.bits for run in self.runs if run.digits >= self.digits), None)

    def verdict(self) -> list[str]:
        goal, last = f"{self.digits} digits of the spectrum", self.runs[-1]
        if self.needs is not None:
            return [
                f"Of the precisions tried, this problem needs {self.needs} bits for {goal} by Bryan's search."
            ]
        ending = "It came to rest, so it needs more bits."
        if not last.converged:
            ending = f"It had not come to rest after {last.steps} steps, so allow more steps, or bits."
        return [f"Bryan's search does not reach {goal} with {last.bits} bits. {ending}"]

    def sections(self) -> list[Section]:
        rows = [
            [
                str(r.bits),
                str(r.digits),
                cell(r.error),
                f"{r.chi2:.8g}",
                str(r.steps),
                "yes" if r.converged else "no",
            ]
            for r in self.runs
        ]
        caption = f"The error is over the true peak height. The true χ² is {float(self.truth.chi2):.8g}."
        return [Section(caption, ["bits", "digits", "error", "χ²", "steps", "at rest"], rows)]

    def figure(self) -> "Figure":
        from .sweep_figures import bryan_runs

        return bryan_runs(self)

    def _record(self) -> dict[str, Any]:
        runs = [{key: value for key, value in asdict(run).items() if key != "rho"} for run in self.runs]
        return {"needs": self.needs, "runs": runs}
