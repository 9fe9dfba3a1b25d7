"""solve_matrix(): a matrix of spectra, element by element. Each is an ordinary problem, and is proved as one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import acb, arb

from refmem import progress
from refmem.arithmetic import Balls
from refmem.errors import GaveUp, InputError, RefmemError
from refmem.problem.matrix import Matrix, Position, describe
from refmem.problem.numbers import value_of
from refmem.problem.problem import Problem
from refmem.proof.semidefinite import INDEFINITE, UNDECIDED, definiteness
from refmem.results.matrix import MatrixResult
from refmem.results.result import STATUSES
from refmem.results.spectrum import SpectrumResult
from refmem.results.table import Table

from .certificate import Certificate, around, with_certificate
from .elements import as_problem, matrix_of
from .spectrum import solve
from .workspace import Workspace

_LISTED_RUNS = 6


def solve_matrix(problem: Problem, *, arithmetic: str = "flint", certify: bool = False) -> MatrixResult:
    """Solve for a Hermitian matrix of spectra, one element at a time. See docs/matrices.md.

    The diagonal comes first. Each off-diagonal part then has a signed entropy and the model √(ρ_ii ρ_jj).
    """
    matrix = matrix_of(problem)
    if problem.search.is_restricted or problem.is_estimated:
        raise InputError("matrix: takes neither a search space nor a Python function; use formulas as text")
    if problem.observables:
        raise InputError(
            "observable: is for one spectrum; take an element with `refmem element`, or remove it"
        )
    solved: dict[Position, SpectrumResult] = {}
    zeros: dict[Position, Workspace] = {}
    elements = []
    for element in matrix.elements:
        progress.report(describe(element.position))
        try:
            own = as_problem(problem, element, lambda i: list(solved[i, i, "re"].rho.text))
            if not element.is_diagonal and _is_zero(workspace := Workspace(own, arithmetic)):
                zeros[element.position] = workspace
            else:
                solved[element.position] = found = solve(own, arithmetic=arithmetic, certify=certify)
                if found.problem.alpha != own.alpha:  # the rule has filled in its conventions
                    element = replace(element, alpha=found.problem.alpha)
        except RefmemError as error:
            kind = InputError if isinstance(error, InputError) else type(error)
            raise kind(f"{describe(element.position)}: {error}") from None
        elements.append(element)
    result = _gathered(problem.replace(matrix=Matrix(matrix.size, elements, matrix.floor)), solved)
    notes = [f"{describe(position)}: {note}" for position, part in solved.items() for note in part.notes]
    if zeros:
        notes.append(f"Zero fits the data of {', '.join(map(describe, zeros))}, and is taken for the answer.")

    def certificate() -> Certificate:
        parts: dict[Position, Any] = {
            at: part.certificate and part.certificate() for at, part in solved.items()
        }
        parts |= {at: workspace.completed({"multipliers": []}) for at, workspace in zeros.items()}
        return {"elements": [parts[element.position] for element in elements]}

    result = replace(result, notes=(*notes, *_definiteness_notes(result)))
    return with_certificate(result, solve_matrix, certificate if certify else None, arithmetic=arithmetic)


def _is_zero(workspace: Workspace) -> bool:
    """Whether ρ = 0, the limit α → ∞, fits so well that a rule has no α to find. At a fixed α it must fit exactly."""
    alpha = workspace.problem.alpha
    with Balls(256) as balls:
        rows = workspace.data_rows
        data, bound = workspace.arrays(balls).dual.target[:rows], arb(0)
        if alpha is not None and alpha.value is None:
            bound = rows + 3 * arb(2 * rows).sqrt() if alpha.target is None else value_of(alpha.target, balls)
        excess = balls.dot(data, data) - bound
    if not (excess <= 0 or excess > 0):
        raise GaveUp(
            "χ² of zero could not be told from the most that counts as a fit; change alpha.target a little"
        )
    return bool(excess <= 0)


def _gathered(problem: Problem, solved: dict[Position, SpectrumResult]) -> MatrixResult:
    parts, size = list(solved.values()), matrix_of(problem).size
    arrays = {"omega": parts[0].omega}
    for name in ("rho", "model", "residuals"):
        arrays[name] = Table(np.column_stack([part.arrays[name].text for part in parts]))
    for name, key in (("alphas", "alpha"), ("chi2_curve", "chi2")):
        arrays[name] = Table([part.values[key] for part in parts])
    verdicts = []
    with Balls(4 * problem.digits + 128):
        for row in around(arrays["rho"].text, units=1):
            entries = [[acb(0)] * size for _ in range(size)]
            for (i, j, part), rho in zip(solved, row, strict=True):
                entries[i][j] += acb(0, rho) if part == "im" else acb(rho)
                entries[j][i] = entries[i][j].conjugate()
            verdicts.append(str(definiteness(entries)))
    arrays["definite"] = Table(verdicts)
    status = max((part.status for part in parts), key=STATUSES.index)
    return MatrixResult(status, problem, {}, arrays, {"parts": [list(position) for position in solved]})


def _definiteness_notes(result: MatrixResult) -> Iterator[str]:
    def where(verdict: int) -> str:
        runs = result.omega.float64[result.runs(verdict)]
        spans = [f"{low:.4g}" + f" to {high:.4g}" * bool(high > low) for low, high in runs[:_LISTED_RUNS]]
        count = np.count_nonzero(result.definite.float64 == verdict)
        return f"at {count} of {len(result.omega)} points: ω = {', '.join(spans)}{', …' * (len(runs) > _LISTED_RUNS)}"

    if len(result.runs(INDEFINITE)):
        depth = -result.least_eigenvalue.min() / abs(result.matrix).max()
        yield (
            f"The matrix is not positive semidefinite {where(INDEFINITE)}. Its most negative eigenvalue is about "
            f"{max(depth, 0):.2g} of its largest entry."
        )
    if len(result.runs(UNDECIDED)):
        yield f"These digits do not decide whether the matrix is positive semidefinite {where(UNDECIDED)}."
