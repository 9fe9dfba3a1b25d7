"""compare_models(): which parts of a spectrum the data decide, and which the model."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import fields, is_dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from flint import arb

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import ZERO_EXPONENT, Enclosure, target_bits
from refmem.errors import GaveUp, InputError
from refmem.problem.doubles import Doubles
from refmem.problem.numbers import Exact, approximate, positive, spell
from refmem.problem.problem import Problem
from refmem.proof import require
from refmem.results.models import ModelsResult
from refmem.results.result import CERTIFIED, STATUSES
from refmem.results.table import Table

from .certificate import Certificate, around
from .precision import require_digits, until_proved
from .spectrum import solve

_SPARE_DIGITS = 100
_BACKGROUND = 100  # below the highest peak over this, a spectrum counts as empty


def compare_models(
    problem: Problem,
    models: Sequence[Any] | None = None,
    *,
    tolerance: Any = "0.1",
    arithmetic: str = "flint",
    executor: Executor | None = None,
    certify: bool = False,
) -> ModelsResult:
    """Solve under each of `models`, by default `problem.models`, to see where the spectrum depends on the model.

    The result's `spread` measures that at each ω, and `stable` lists the ranges where it is below `tolerance`.
    """
    problem = problem if models is None else problem.replace(models=tuple(models))
    if len(problem.models) < 2:
        raise InputError("models: give at least two models to compare")
    digits, limit = problem.digits, approximate(positive(tolerance, "tolerance"))

    if digits > limits.DIGITS - _SPARE_DIGITS:
        raise InputError(f"digits: a comparison of models takes at most {limits.DIGITS - _SPARE_DIGITS}")

    def attempt(bits: int) -> ModelsResult:
        if bits * 3 // 10 > limits.DIGITS:
            raise GaveUp("models: the spread could not be proved; the spectra may all vanish")
        # The spread is a difference of spectra, which therefore need more digits than are printed.
        variants = [
            problem.replace(model=model, models=(), observables=(), digits=bits * 3 // 10)
            for model in problem.models
        ]
        results = list(
            (map if executor is None else executor.map)(
                partial(solve, arithmetic=arithmetic, certify=certify), variants
            )
        )
        with Balls(bits + 64) as balls:
            rho, model = (
                np.array([_balls(r.arrays[name].text) for r in results]).T for name in ("rho", "model")
            )
            blurred = rho + np.where(rho == 0, arb(0, 10.0**ZERO_EXPONENT), arb(0))
            high, low = (np.array([reduce(pick, row) for row in blurred]) for pick in (arb.max, arb.min))
            size = np.array(list(map(arb.max, high, -low)))
            spread = (high - low) / (size + reduce(arb.max, size) / _BACKGROUND)
            tables = {
                "omega": Enclosure(problem.omega.points(balls), "column"),
                "rho": Enclosure(rho),
                "model": Enclosure(model),
                "spread": Enclosure(spread, "column"),
                "alphas": Enclosure(_balls([result.values["alpha"] for result in results])),
                "chi2_curve": Enclosure(_balls([result.values["chi2"] for result in results])),
            }
        require_digits(tables, digits)
        arrays = {name: Table(table, digits) for name, table in tables.items()}
        require(((spread < limit) | (spread >= limit)).all(), "the spread lies at the tolerance")
        edges = np.flatnonzero(np.diff(spread < limit, prepend=False, append=False))
        omega = arrays["omega"].float64.tolist()
        stable = [[omega[first], omega[past - 1]] for first, past in edges.reshape(-1, 2)]
        ranges = ", ".join(f"[{first:.4g}, {last:.4g}]" for first, last in stable)
        note = f"The spectrum stays put, within {limit:g} of its size, " + (
            f"for ω in {ranges}." if stable else "nowhere."
        )
        status = max((result.status for result in results), key=STATUSES.index)
        details = {"stable": stable, "tolerance": limit}
        parts = [(result.certificate, result.problem) for result in results]
        certificate = partial(_certificate, parts, limit) if status in CERTIFIED else None
        return ModelsResult(status, problem, {}, arrays, details, (note,), certificate)

    return until_proved(attempt, target_bits(digits) + 40)


def _certificate(parts: list[tuple[Any, Problem]], tolerance: float) -> Certificate:
    """That of each spectrum, with the conventions that were filled in for its model."""
    return {
        "tolerance": tolerance,
        "models": [
            part() | {"alpha": _keys(problem.alpha), "search": _keys(problem.search)}
            for part, problem in parts
        ],
    }


def _keys(value: Any) -> Any:
    if isinstance(value, Exact):
        return spell(value)
    if isinstance(value, tuple | Doubles):
        return list(map(spell, value))
    if value is None or is_dataclass(value):
        # The checker knows the default target, which is the same for every model.
        entries = [(field.name, getattr(value, field.name)) for field in (fields(value) if value else ())]
        return {key: _keys(entry) for key, entry in entries if entry is not None and key != "target"}
    return value


def _balls(texts: Any) -> Array:
    """A vanishing number prints the same again, and `attempt` allows for it in the spread."""
    texts = np.array(texts, dtype=object)
    return np.where(texts == f"0e{ZERO_EXPONENT}", arb(0), around(texts, 1))
