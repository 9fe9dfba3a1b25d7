"""The audit of another code's run: its spectrum at its own α, that α under its own rule, and what else it did."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends.codes import code_of
from refmem.backends.codes.base import Code, Run, Source, distance
from refmem.errors import InputError, RefmemError
from refmem.methods.scan import scan
from refmem.methods.spectrum import solve
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.progress import report
from refmem.results.spectrum import SpectrumResult

from .accuracy import Target
from .spectrum import SpectrumErrors
from .truth import true_spectrum

_DOUBLE_DIGITS = 17
_SAME_CHI2 = 0.01
_BORNE_OUT = 0.02  # of the peak
_FIT_STEPS, _FIT_WIDTH = 12, 1e-6


@dataclass(frozen=True)
class RuleError:
    """`exact` is the answer under the code's rule. `effect` is how far the code's α moves ρ from it."""

    exact: SpectrumResult
    error: float
    effect: float


@dataclass(frozen=True, kw_only=True)
class RunErrors(SpectrumErrors):
    """`truth` is the answer to the problem that the code solved. `others` has the errors of its further spectra."""

    code: Code
    run: Run
    rule: RuleError | None
    others: dict[str, float]
    findings: list[str]

    @classmethod
    def of_run(
        cls,
        *source: Any,
        code: str | None = None,
        select: str | None = None,
        error: Any = None,
        model: Any = None,
    ) -> Self:
        """Judge a run from its folder or file, or from the objects of a Python code.

        `code` and `select` choose where there are several codes or runs. `error` and `model` supply what
        the files of TRIQS maxent do not record.
        """
        reader = code_of(Source(*_place(source), select, error, model), code)
        report(f"reading the run of {reader.title}")
        run = _read(reader)
        findings = list(run.findings)
        problem = run.problem.replace(description=f"The problem that {reader.title} solved for {run.output}")
        if problem.alpha is None and run.curve:
            problem = problem.replace(alpha=_nearest_alpha(problem, run.rho, run.curve[0]))
            findings.append(
                "Not recorded: its α. The audit takes the α whose exact spectrum is nearest to its own."
            )
        truth = true_spectrum(problem)
        if run.chi2 is not None and problem.preblur is None and np.isfinite(run.rho).all():
            findings += _check_chi2(reader, run.chi2, Target(truth).chi2(run.rho), float(truth.chi2))
        spectrum = SpectrumErrors.measure(truth, {reader.name: run.rho})
        found = spectrum.backends.get(reader.name)
        if found and found.error < _BORNE_OUT:
            findings += run.if_borne_out
        rule, exact = None, _under(problem, run.rule, findings) if run.rule else None
        if exact:
            alpha_error = float(abs(truth.alpha / exact.alpha - 1))
            rule = RuleError(exact, alpha_error, distance(truth.rho.float64, exact.rho.float64))
        if run.curve is not None:
            findings += _check_curve(*run.curve, exact or truth)
        others = {
            name: distance(rho, answer.rho.float64)
            for name, (other, rho) in run.others.items()
            if (answer := _under(problem, other, findings))
        }
        return cls(**vars(spectrum), code=reader, run=run, rule=rule, others=others, findings=findings)

    @property
    def problem(self) -> Problem:
        """The rebuilt problem, at the code's own α."""
        return self.truth.problem


def _place(source: tuple[Any, ...]) -> tuple[Path | None, tuple[Any, ...]]:
    if len(source) != 1 or not isinstance(source[0], str | os.PathLike):
        return None, source
    if not os.path.exists(source[0]):
        raise InputError(f"{source[0]}: there is no such folder or file")
    return Path(source[0]), ()


def _read(reader: Code) -> Run:
    try:
        with DOUBLE:
            return reader.read()
    except RefmemError:
        raise
    except (ArithmeticError, LookupError, ValueError, TypeError, AttributeError) as error:
        # Tables of the wrong shape, or an archive with other contents, fail wherever they are first used.
        raise InputError(
            f"{reader.source}: is not as {reader.title} leaves a run ({str(error)[:100]}); a file may be damaged, "
            "or from another run"
        ) from error


def _under(problem: Problem, rule: Alpha, findings: list[str]) -> SpectrumResult | None:
    report(f"applying the {rule.rule} rule")
    try:
        return solve(problem.replace(alpha=rule, digits=_DOUBLE_DIGITS))
    except RefmemError as failure:
        findings.append(
            f"Not judged: the {rule.rule} rule, for which refmem has no exact answer ({failure})."
        )
        return None


def _nearest_alpha(problem: Problem, rho: Array, tried: Array) -> float:
    """By Gauss–Newton steps in ln α, from the best of those that the code tried."""
    problem = problem.replace(digits=_DOUBLE_DIGITS)
    alpha = float(tried[abs(scan(problem, tried).rho.float64.T - rho).max(axis=1).argmin()])
    for _ in range(_FIT_STEPS):
        here, above = scan(problem, [alpha, alpha * (1 + _FIT_WIDTH)]).rho.float64.T
        with DOUBLE:
            slope = (above - here) / _FIT_WIDTH
            step = float(np.clip(np.nan_to_num(slope @ (rho - here) / (slope @ slope)), -2, 2))
        alpha *= float(np.exp(step))
        if abs(step) < _FIT_WIDTH / 10:
            break
    return alpha


def _check_chi2(reader: Code, recorded: float, own: float, exact: float) -> list[str]:
    """The problem is the code's if the χ² that it recorded is that of its spectrum, or else that of the optimum."""
    if distance(own, recorded) <= _SAME_CHI2:
        return []
    reader.confirm(f"its χ² of {recorded:.6g}", recorded, exact, _SAME_CHI2)
    return [
        f"Inconsistent: it recorded χ² = {recorded:.6g}, as the exact spectrum has, but the spectrum in its output "
        f"has {own:.6g}. That is not the spectrum that it found."
    ]


def _check_curve(alphas: Array, curve: Array, known: SpectrumResult) -> list[str]:
    """`known` has the exact curve if its rule compares the same α."""
    if "alphas" in known.arrays and distance(np.log(known.alphas.float64), np.log(alphas)) < 1e-9:
        true = known.chi2_curve.float64
    else:
        true = scan(known.problem.replace(digits=_DOUBLE_DIGITS), alphas).chi2_curve.float64
    with DOUBLE:
        misses = np.nan_to_num(abs(np.log(curve / true)), nan=np.inf)
    if not (count := np.count_nonzero(misses > _SAME_CHI2)):
        return []
    worst = misses.argmax()
    return [
        f"Off the optimum: at {count} of the {len(true)} α of its scan, its χ² is more than 1% from the exact one. "
        f"At α = {alphas[worst]:.6g} it has {curve[worst]:.6g} for {true[worst]:.6g}."
    ]
