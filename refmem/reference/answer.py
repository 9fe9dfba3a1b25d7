"""From the balls around a spectrum to a Result."""

from dataclasses import dataclass, field

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.decimals import Enclosure
from refmem.problem.dual import Discretised, Dual
from refmem.problem.problem import Problem
from refmem.proof.optimum import Optimum

from .fit_notes import fit_notes
from .precision import require_digits
from .result import Result, Table
from .workspace import Workspace


@dataclass(frozen=True)
class Answer:
    """Balls around a spectrum, with whatever its rule or search space adds to the result."""

    arrays: Discretised
    problem: Problem
    ratio: Array
    log_ratio: Array
    multipliers: Array  # whitened
    residuals: Array  # whitened
    alpha: arb
    entropy: arb
    status: str = "proved"
    values: dict[str, arb] = field(default_factory=dict)
    tables: dict[str, Enclosure] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def chi2(self) -> arb:
        with self.arrays.arithmetic as balls:
            return balls.dot(self.residuals, self.residuals)


def log_of_ratio(dual: Dual, ratio: Array, logarithms: Array) -> Array:
    """−∞ outside a compact support, and at its very edge, where ρ is then proved to be below 1e-300."""
    return np.where(ratio > 0, logarithms, arb.neg_inf()) if dual.entropy.compact else logarithms


def at_optimum(workspace: Workspace, optimum: Optimum) -> Answer:
    with optimum.dual.arithmetic as balls:
        return Answer(
            workspace.arrays(balls),
            workspace.problem,
            optimum.ratio,
            log_of_ratio(optimum.dual, optimum.ratio, optimum.dual.entropy.log_ratio(optimum.field)),
            optimum.multipliers,
            optimum.multipliers[: optimum.dual.data_rows] * -optimum.alpha,
            optimum.alpha,
            optimum.entropy,
        )


def finish(answer: Answer) -> Result:
    """Raise Unproved unless every number can be printed."""
    arrays, problem, digits = answer.arrays, answer.problem, answer.problem.digits
    rows = arrays.dual.data_rows
    with arrays.arithmetic as balls:
        rho = arrays.model * answer.ratio
        multipliers = [arrays.whitener.adjoint(answer.multipliers[:rows]), answer.multipliers[rows:]]
        tables = {
            "omega": Enclosure(arrays.omega, "column"),
            "rho": Enclosure(rho),
            "log_ratio": Enclosure(answer.log_ratio, "column"),
            "multipliers": Enclosure(np.concatenate(multipliers), "column"),
            "model": Enclosure(arrays.model),
        }
        if problem.data is not None:
            scales, residuals = problem.data.inverse_deviations(balls), answer.residuals
            if problem.data.covariance is None:
                fit = arrays.data + residuals / scales
            else:
                fit = arrays.kernel.apply(arrays.weights * rho)
                residuals = (fit - arrays.data) * scales
            tables["fit"] = Enclosure(fit, "column")
            tables["residuals"] = Enclosure(residuals, "column")
        tables |= answer.tables
        chi2 = answer.chi2
        q = answer.alpha * answer.entropy - chi2 / 2
        values = {
            "alpha": answer.alpha,
            "chi2": chi2,
            "entropy": answer.entropy,
            "q": q,
        } | answer.values
    scalars = Enclosure(np.array(list(values.values())))
    require_digits(tables | {"χ², S or Q": scalars}, digits)
    texts = dict(zip(values, scalars.decimals(digits), strict=True))
    notes = list(answer.notes)
    if rows < problem.rows:
        notes.append(f"data.eigenvalue_cut keeps {rows} of the covariance's {problem.rows} eigenvalues.")
    if rows:
        spectrum, model, fitted = (tables[name].floats() for name in ("rho", "model", "fit"))
        notes += fit_notes(problem, spectrum, model, fitted, float(texts["chi2"]), rows)
    return Result(
        kind="spectrum",
        status="estimated" if problem.is_estimated else answer.status,
        problem=problem,
        values=texts,
        arrays={name: Table(table, digits) for name, table in tables.items()},
        notes=tuple(notes),
    )
