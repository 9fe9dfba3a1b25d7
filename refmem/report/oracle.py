"""A proved result as a test oracle, with or without pytest."""

from functools import cached_property
from typing import Any

import numpy as np

from refmem.audit.accuracy import Target
from refmem.audit.blame import NearbySolutions
from refmem.audit.digits import correct_digits, tolerance
from refmem.audit.functions import compare, function_count, limit_of
from refmem.audit.shapes import checked_spectrum
from refmem.audit.spectrum import judge
from refmem.backends import Unusable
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
from .spectrum import diagnosis, hidden_faults


class Oracle:
    """A golden case, a result folder or a result: its `inputs` as doubles, and assertions on answers."""

    def __init__(self, case: PathLike | Result) -> None:
        self.name = "the result" if isinstance(case, Result) else name_of(locate(case))
        self.result = case if isinstance(case, Result) else load_result(case)

    def __repr__(self) -> str:
        return f"Oracle({self.name!r})"

    @property
    def problem(self) -> Problem:
        return self.result.problem

    @cached_property
    def inputs(self) -> Inputs:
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

    def assert_spectrum(self, rho: Any, digits: float = 6) -> None:
        """ρ must be within 10^−digits of the true peak height, at every ω.

        It must have as many digits in its fit to the data and the constraints, and must not be negative.
        """
        __tracebackhide__ = True
        truth = self._as(SpectrumResult)
        allowed = tolerance(truth, digits)
        omega, true = truth.omega.float64, truth.rho.float64
        try:
            rho = checked_spectrum(rho, omega)
        except Unusable as failure:
            raise AssertionError(f"{self.name}: the code {failure}") from None
        if self._target.accuracy(rho).worst <= allowed:
            return
        found, worst = judge(self._nearby, rho), abs(rho - true).argmax()
        self._fail(
            f"the spectrum has {spell_digits(found.digits)}, and {digits:g} were asked for",
            f"worst at ω = {omega[worst]:.6g}: found {rho[worst]:.17g}, true {true[worst]:.17g}, which is "
            f"{found.error:.1e} of the peak height",
            *hidden_faults(found, truth),
            _on_rounding(self.floor, digits),
            diagnosis(found),
        )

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
            raise AssertionError(f"{self.name}: the code {failure}") from None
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
