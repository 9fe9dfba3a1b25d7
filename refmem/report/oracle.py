"""A proved result as a test oracle, with or without pytest."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from refmem.arithmetic import Array
from refmem.audit.accuracy import Target
from refmem.audit.baseline import NO_ANSWER, Ledger, Score
from refmem.audit.blame import NearbySolutions
from refmem.audit.digits import correct_digits, tolerance
from refmem.audit.functions import compare, function_count, limit_of
from refmem.audit.shapes import checked_spectrum
from refmem.audit.spectrum import Judgement, judge
from refmem.backends import Unusable
from refmem.backends.command import Command
from refmem.backends.running import check_timeout
from refmem.errors import InputError
from refmem.files.disk import PathLike
from refmem.files.locations import locate, name_of
from refmem.files.results import load_result
from refmem.methods.inputs import Inputs, float_inputs
from refmem.problem.problem import Problem
from refmem.results.basis import BasisResult
from refmem.results.result import Kind, Result
from refmem.results.spectrum import SpectrumResult

from .findings import spell_digits
from .spectrum import diagnosis, hidden_faults, in_brief


class Oracle:
    """A proved result against which to test a code. The pytest fixture `refmem_case` is one.

    `case` is a golden case, a result folder or a result. The attributes `name`, `problem` and `result` describe it.
    `ledger` is for the pytest plugin, which keeps the baselines in it.
    """

    def __init__(self, case: PathLike | Result, ledger: Ledger | None = None) -> None:
        self._ledger = ledger
        self.name = "the result" if isinstance(case, Result) else name_of(locate(case))
        self.result = case if isinstance(case, Result) else load_result(case)

    def __repr__(self) -> str:
        return f"Oracle({self.name!r})"

    @property
    def problem(self) -> Problem:
        return self.result.problem

    @cached_property
    def inputs(self) -> Inputs:
        """The problem as doubles, to pass to your code."""
        return float_inputs(self.problem)

    @cached_property
    def _target(self) -> Target:
        return Target(self._as(SpectrumResult))

    @cached_property
    def _nearby(self) -> NearbySolutions:
        return NearbySolutions(self._as(SpectrumResult))

    @property
    def floor(self) -> float:
        """How far rounding the inputs to float64 moves the exact spectrum, over its peak height."""
        return self._nearby.rounding_error

    def run(self, command: PathLike | Iterable[PathLike], timeout: float | None = None) -> Array:
        """The ρ that a program writes to rho.txt, when it is run in a folder of this case's exported inputs."""
        __tracebackhide__ = True
        check_timeout(timeout)
        try:
            return Command(command).answer(self._as(SpectrumResult), timeout)
        except Unusable as failure:
            raise self._no_answer(failure) from None

    def assert_spectrum(self, rho: Any, digits: float = 6) -> None:
        """ρ must be within 10^−digits of the true peak height, at every ω.

        It must have as many digits in its fit to the data and the constraints, and must not be negative.
        """
        __tracebackhide__ = True
        truth = self._as(SpectrumResult)
        allowed = tolerance(truth, digits)
        try:
            rho = checked_spectrum(rho, truth.omega.float64)
        except Unusable as failure:
            raise self._no_answer(failure) from None
        if (worst := self._target.accuracy(rho).worst) <= allowed:
            return self._note(Score.of(worst))
        found = judge(self._nearby, rho)
        self._note(Score.of(worst, in_brief(found.blame)))
        self._fail(
            f"the spectrum has {spell_digits(found.digits)}, and {digits:g} were asked for",
            *self._explained(found, digits),
        )

    def assert_no_worse(self, answer: Any) -> None:
        """A spectrum or a basis must keep the digits that `pytest --refmem-update` recorded, but for noise.

        A basis scores the mean of the digits of its functions.
        """
        __tracebackhide__ = True
        if self._ledger is None:
            raise InputError("assert_no_worse: needs a baseline, so use it on the pytest fixture refmem_case")
        lines: list[str] = []
        try:
            if isinstance(self.result, BasisResult):
                basis = compare(self.result, answer)
                score = Score(
                    round(
                        float(
                            np.mean([Score.of(e).digits for e in np.fmax(basis.errors, basis.value_errors)])
                        ),
                        1,
                    )
                )
            else:
                tolerance(self._as(SpectrumResult), 1)
                found = judge(self._nearby, checked_spectrum(answer, self.inputs.omega))
                score, lines = Score.of(found.worst, in_brief(found.blame)), self._explained(found, 0)
        except Unusable as failure:
            score, lines = Score(0.0, NO_ANSWER), [f"the code {failure}"]
        if objection := self._ledger.objection(score):
            self._fail(objection, *lines)

    def _explained(self, found: Judgement, digits: float) -> list[str]:
        truth = self._as(SpectrumResult)
        true = truth.rho.float64
        worst = abs(found.rho - true).argmax()
        return [
            f"worst at ω = {found.worst_omega:.6g}: found {found.rho[worst]:.17g}, true {true[worst]:.17g}, "
            f"which is {found.error:.1e} of the peak height",
            *hidden_faults(found, truth),
            _on_rounding(self.floor, digits),
            diagnosis(found),
        ]

    def _note(self, score: Score) -> None:
        if self._ledger is not None:
            self._ledger.note(score, None)

    def _no_answer(self, failure: Unusable) -> AssertionError:
        self._note(Score(0.0, NO_ANSWER))
        return AssertionError(f"{self.name}: the code {failure}")

    def assert_basis(self, basis: Any, digits: float = 6, functions: int | None = None) -> None:
        """The first `functions`, by default all, must be within 10^−digits of the true ones in the 2-norm.

        `basis` has a column for each, or is (singular values, basis), or what `numpy.linalg.svd` returns for
        the kernel. Singular values need the digits too. Signs, and rotations within equal values, are free.
        """
        __tracebackhide__ = True
        truth = self._as(BasisResult)
        allowed = tolerance(truth, digits)
        try:
            found = compare(truth, basis)
        except Unusable as failure:
            raise self._no_answer(failure) from None
        short = found.shortfalls(allowed, functions)
        if not short:
            return
        k, limit = short[0], limit_of(truth, self.inputs.kernel)
        count = f"{len(short)} of {min(functions or np.inf, function_count(truth))} fall short"
        if np.isnan(found.errors[k]):
            self._fail(
                f"function {k + 1} is missing or not finite; give functions={k} to check only those before it"
            )
        worst, of_value = abs(found.found - found.target)[:, k].argmax(), found.errors[k] <= allowed
        true_value = truth.singular_values.float64[k]
        self._fail(
            f"{'singular value' if of_value else 'function'} {k + 1} has "
            f"{spell_digits((found.value_digits if of_value else found.digits)[k])}, and {digits:g} were "
            f"asked for ({count})",
            f"found {found.values[k]:.17g}, true {true_value:.17g}"
            if of_value
            else f"worst at ω = {self.inputs.omega[worst]:.6g}: found {found.found[worst, k]:.17g}, true "
            f"{found.target[worst, k]:.17g}",
            _on_rounding(
                np.nan if limit is None else (limit.value_errors if of_value else limit.errors)[k], digits
            ),
        )

    def _as(self, kind: type[Kind]) -> Kind:
        if not isinstance(self.result, kind):
            raise InputError(
                f'{self.name}: is of the kind "{self.result.kind}"; choose cases with kind="{kind.kind}"'
            )
        return self.result

    def _fail(self, *lines: str) -> None:
        __tracebackhide__ = True
        raise AssertionError(f"{self.name}: " + "\n  ".join(lines))


def _on_rounding(rounding_error: float, digits: float) -> str:
    if np.isnan(rounding_error):
        return "floor: not known, since the inputs rounded to float64 give no exact answer to compare"
    allowed = correct_digits(rounding_error)
    size = f"{rounding_error:.1e} ({allowed} digits)"
    line = f"floor: rounding the inputs to float64 moves the exact answer by {size}"
    if rounding_error > 10.0**-digits:
        line += f"; float64 inputs allow no code to do better, so ask for at most {allowed} digits"
    return line
