"""The audit of spectra: how far each is from the optimum, and why."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from refmem.arithmetic import DOUBLE, Array
from refmem.backends import Crashed, Unusable
from refmem.backends import spectrum as own
from refmem.backends.command import Command
from refmem.backends.running import Codes, check_timeout, is_finished, named, run
from refmem.methods.measures import assess
from refmem.methods.spaces import space_of
from refmem.problem.numbers import Number, positive
from refmem.problem.settings import Search
from refmem.progress import report
from refmem.results.result import Result
from refmem.results.spectrum import SpectrumResult

from .accuracy import Accuracy
from .blame import Blame, NearbySolutions
from .digits import correct_digits, tolerance
from .grid_share import GridShare
from .own_grid import OwnGrid, grid_error
from .shapes import ErrorBars, Peak, checked_spectrum, judge_error_bars, peaks
from .truth import DIGITS, Source, problem_of, true_spectrum


@dataclass(frozen=True)
class Judgement(Accuracy):
    """One spectrum against the truth. `l1` is the summed deviation over the true weight.

    `gap` is the true Q minus its Q: NaN if a negative ρ leaves it without an entropy. Under preblur, χ² and Q
    belong to the hidden spectrum, which the code does not return, so both are NaN.
    """

    rho: Array
    worst_omega: float
    l1: float
    gap: float
    chi2: float
    peaks: list[Peak]
    blame: Blame
    errors: Array | None
    error_bars: ErrorBars | None

    @property
    def digits(self) -> int:
        return correct_digits(self.worst)


def rho_and_errors(answer: Any, omega: Array, may_be_pair: bool = False) -> tuple[Array, Array | None]:
    """Only the user declares error bars: what a function returns beside ρ could be anything."""
    rho, errors = answer, None
    if isinstance(answer, Result):
        rho, errors = answer.arrays.get("rho"), answer.arrays.get("rho_error")
    elif may_be_pair and isinstance(answer, tuple) and len(answer) == 2 and hasattr(answer[0], "__len__"):
        rho, errors = answer
    rho = checked_spectrum(rho, omega)
    return rho, None if errors is None else checked_spectrum(errors, omega, "error bars")


def judge(
    nearby: NearbySolutions,
    rho: Array,
    errors: Array | None = None,
    space: Search | None = None,
    is_own: bool = False,
    doubt: float = 0,
) -> Judgement:
    truth, omega, weights = nearby.truth, nearby.inputs.omega, nearby.inputs.weights
    is_signed = truth.problem.entropy.kind.is_signed
    with DOUBLE:
        if truth.problem.preblur is not None:
            measures = {"q": math.nan, "chi2": math.nan}
        elif rho.min() < 0 and not is_signed:
            measures = {"q": math.nan, "chi2": nearby.target.chi2(rho)}
        else:
            measures = assess(truth.problem, rho, truth.values["alpha"])
        deviation = rho - nearby.rho
        return Judgement(
            **vars(nearby.target.accuracy(rho)),
            rho=rho,
            worst_omega=float(omega[abs(deviation).argmax()]),
            l1=float(weights @ abs(deviation) / (weights @ abs(nearby.rho))),
            gap=float(truth.q - measures["q"]),
            chi2=float(measures["chi2"]),
            peaks=peaks(omega, rho, is_signed),
            errors=errors,
            error_bars=None if errors is None else judge_error_bars(omega, deviation, errors),
            blame=nearby.blame(rho, space, is_own, doubt),
        )


@dataclass(frozen=True)
class SpectrumErrors:
    """`backends` has those that gave a spectrum, and `failures` says what the others did instead.

    Of those, the `crashed` ended their process or ran out of time. `floor` is the error of the exact solution
    for the inputs rounded to float64. If the codes have a grid of their own, `grid_error` is how far that moves
    the exact answer. Of a continuous problem it is the grid's `share`.
    """

    truth: SpectrumResult
    floor: float
    backends: dict[str, Judgement]
    failures: dict[str, str]
    crashed: list[str]
    grid_error: float | None = field(default=None, kw_only=True)
    share: GridShare | None = field(default=None, kw_only=True)

    @classmethod
    def measure(
        cls,
        problem: Source,
        backends: Codes | None = None,
        *,
        space: Search | None = None,
        timeout: float | None = None,
        omega: Iterable[Number] | None = None,
        alpha: Number | None = None,
    ) -> Self:
        """Compare backends with the proved spectrum of a problem, a result, a file, a folder or a golden case.

        `backends` are names or functions, or a mapping from names to those or to finished spectra: ρ, a pair
        (ρ, standard errors) or a result. By default they are all of refmem's own that can solve the problem.
        `space` says where the codes search, if not everywhere. With a `timeout` in seconds, functions too
        run in a process of their own. If the codes chose their own `omega` or `alpha`, the truth is solved there.
        """
        check_timeout(timeout)
        space_of(space or Search())
        codes = None if backends is None else named("spectrum", backends)
        grid = None if omega is None else OwnGrid.of(problem_of(problem), omega)
        changes = {"omega": grid and grid.grid, "alpha": None if alpha is None else positive(alpha, "alpha")}
        truth = true_spectrum(
            problem, DIGITS, **{key: new for key, new in changes.items() if new is not None}
        )
        nearby, doubt = NearbySolutions(truth), grid.doubt(truth) if grid else 0
        if codes is None:
            codes = named("spectrum", own.suitable(nearby.inputs))
        judgements, failures, crashed = {}, {}, []
        for name, code in codes.items():
            report(f"running {name}")
            is_own = getattr(code, "__module__", "") == own.__name__
            searched = None if is_own else space
            if code is own.extended or code is own.fourier:
                usual = own.usual_space(code, nearby.inputs)
                searched = next(
                    s for s in (space, nearby.problem.search, usual) if s and s.space == usual.space
                )
                code = partial(code, search=searched)
            read = partial(rho_and_errors, omega=nearby.inputs.omega, may_be_pair=is_finished(code))
            try:
                code = code.answer(truth, timeout) if isinstance(code, Command) else code
                rho, errors = run(code, nearby.inputs, read, timeout)
                assert rho is not None
                judgements[name] = judge(nearby, rho, errors, searched, is_own, doubt)
            except Unusable as failure:
                failures[name] = str(failure)
                crashed += [name] * isinstance(failure, Crashed)
        stated = problem_of(problem).omega
        if stated.continuous:
            share = GridShare.measure(truth, stated.window)
            return cls(
                truth,
                nearby.rounding_error,
                judgements,
                failures,
                crashed,
                grid_error=share.error,
                share=share,
            )
        apart = grid_error(truth, stated) if grid else None
        return cls(truth, nearby.rounding_error, judgements, failures, crashed, grid_error=apart)

    @property
    def true_peaks(self) -> list[Peak]:
        return peaks(
            self.truth.omega.float64, self.truth.rho.float64, self.truth.problem.entropy.kind.is_signed
        )

    def short_of(self, digits: float) -> list[str]:
        """The backends that do not have that many digits."""
        allowed = tolerance(self.truth, digits)
        return [*self.failures, *(name for name, found in self.backends.items() if found.worst > allowed)]
