"""From the balls around a spectrum to a SpectrumResult."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.decimals import Enclosure
from refmem.numerics.discretised import Discretised
from refmem.problem.problem import Problem
from refmem.proof import require
from refmem.proof.optimum import Optimum
from refmem.results.spectrum import SpectrumResult
from refmem.results.table import Table

from .certificate import Certificate
from .fit_notes import fit_notes
from .precision import require_digits
from .workspace import Workspace

EDGE_NOTE = (
    "A grid point could not be told from the edge of the spectrum's support, and is assumed to lie on it."
)
_EDGE_DEPTH = 300  # further digits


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
    details: dict[str, Any] = field(default_factory=dict)
    certificate: Certificate = field(default_factory=dict)
    optima: tuple[tuple[arb, Optimum], ...] = ()  # those that it is the mean of, after their probabilities
    fit: Array | None = None  # K w h, where the grid's own sum does not give it

    @property
    def chi2(self) -> arb:
        with self.arrays.arithmetic as balls:
            return balls.dot(self.residuals, self.residuals)


def touches_edge(optimum: Optimum, digits: int) -> bool:
    """Whether a point is assumed to lie on the very edge of a compact support, as no precision shows a side."""
    if not optimum.dual.entropy.compact:
        return False
    with optimum.dual.arithmetic:
        sides = optimum.dual.entropy.stiffness(optimum.field)
        doubtful = sides[~((sides > 0) | (sides <= 0))]
        require(
            (abs(doubtful) < arb(10) ** -(digits + _EDGE_DEPTH)).all(),
            "a point may lie on the support's edge",
        )
    return len(doubtful) > 0


def any_touches_edge(optima: Iterable[Optimum], digits: int) -> bool:
    # No stop at the first, as each optimum may call for more precision.
    touches = [touches_edge(optimum, digits) for optimum in optima]
    return any(touches)


def at_optimum(workspace: Workspace, optimum: Optimum) -> Answer:
    is_assumed, entropy = touches_edge(optimum, workspace.problem.digits), optimum.dual.entropy
    with optimum.dual.arithmetic as balls:
        log_ratio = entropy.log_ratio(optimum.field)
        if entropy.compact:
            log_ratio = np.where(entropy.stiffness(optimum.field) > 0, log_ratio, arb.neg_inf())
        return Answer(
            workspace.arrays(balls),
            workspace.problem,
            optimum.ratio,
            log_ratio,
            optimum.multipliers,
            optimum.multipliers[: optimum.dual.data_rows] * -optimum.alpha,
            optimum.alpha,
            optimum.entropy,
            status="assumed" if is_assumed else "proved",
            notes=(EDGE_NOTE,) * is_assumed,
            certificate={"multipliers": [list(optimum.certificate)]},
            optima=((arb(1), optimum),),
        )


def finish(answer: Answer, certify: bool = False) -> SpectrumResult:
    """Raise Unproved unless every number can be printed; to `certify` it, by the checker's way of computing them."""
    arrays, problem, digits = answer.arrays, answer.problem, answer.problem.digits
    rows = arrays.dual.data_rows
    with arrays.arithmetic as balls:
        hidden, log_ratio = arrays.hidden(answer.ratio), answer.log_ratio
        if problem.entropy.kind.is_signed:
            log_ratio = log_ratio.reshape(2, -1).T
        tables = {
            "omega": Enclosure(arrays.omega, "column"),
            "rho": Enclosure(arrays.blur.spectrum(hidden)),
            "log_ratio": Enclosure(log_ratio, "column"),
            "multipliers": Enclosure(arrays.unwhitened(answer.multipliers), "column"),
            "model": Enclosure(arrays.model),
        }
        if problem.preblur is not None:
            tables["hidden"] = Enclosure(hidden)
        if problem.data is not None:
            scales, residuals = problem.data.inverse_deviations(balls), answer.residuals
            if problem.data.covariance is None:
                fit = arrays.data + residuals / scales
            elif problem.data.eigenvalue_cut is None and not certify:
                misfit = arrays.misfit(residuals)
                fit, residuals = arrays.data + misfit, misfit * scales
            else:
                fit = arrays.fit(hidden) if answer.fit is None else answer.fit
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
        # The blur would hide a spectrum that is pressed against an end of the grid.
        spectrum, model, fitted = (
            tables.get(name, tables["rho"]).floats() for name in ("hidden", "model", "fit")
        )
        notes += fit_notes(problem, abs(spectrum), model, fitted, float(texts["chi2"]), rows)
    return SpectrumResult(
        status="estimated" if problem.is_estimated else answer.status,
        problem=problem,
        values=texts,
        arrays={name: Table(table, digits) for name, table in tables.items()},
        details=answer.details,
        notes=tuple(notes),
    )
