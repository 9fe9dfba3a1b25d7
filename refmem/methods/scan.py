"""scan(): the optimum at each α of a grid, each starting from the one before."""

import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.errors import InputError
from refmem.problem.lists import Numbers, Range, evaluate
from refmem.problem.numbers import Exact, compare
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.progress import report
from refmem.proof.optimum import Optimum
from refmem.results.scan import ScanResult
from refmem.results.table import Table
from refmem.solvers.optimum import Guess

from .answer import EDGE_NOTE, touches_edge
from .certificate import with_certificate
from .precision import require_digits, until_proved
from .rounding import proved_table
from .workspace import Workspace, as_ball, sharp_bits

Found = TypeVar("Found")

_CHUNK = 8  # values of α for each task of an executor


def default_grid(workspace: Workspace) -> Range:
    """Decades from 1e-3 to 1e9 in the model's own units, and higher if the model is still far from fitting."""
    misfit = magnitude(workspace.rough_model_chi2) * math.log10(2)
    low = workspace.natural_decade - 3
    high = workspace.natural_decade + math.ceil(min(max(9, misfit + 2 - 1e-6), 200))
    return Range(Fraction(10) ** low, Fraction(10) ** high, high - low + 1, "log")


def along_grid(
    workspace: Workspace,
    grid: Numbers,
    accuracy: int,
    certify: bool,
    use: Callable[[Optimum], Found],
    for_chi2: bool = False,
) -> list[Found]:
    """`use` of the optimum at each α; where it raises Unproved, of a closer one.

    They are found from large α downwards, since that is the easy end. If they are `for_chi2`, only χ² need have
    the `accuracy`.
    """
    order = -1 if compare(grid[0], grid[-1]) < 0 else 1
    alphas = list(grid)[::order]
    found: list[Found] = []

    def attempt(alpha: Exact, ball: arb, first: Guess | None, bits: int) -> Found:
        if certify:
            return use(workspace.certified(alpha, bits, first if bits == accuracy else None))
        return use(
            workspace.prove(first, ball) if first and bits == accuracy else workspace.optimum(alpha, bits)
        )

    wanted = sharp_bits(accuracy) if certify else accuracy
    balls = [as_ball(alpha, wanted) for alpha in alphas]
    is_due = [not (certify and workspace.at_hand(alpha, accuracy)) for alpha in alphas]
    guesses = workspace.guesses(list(compress(balls, is_due)), wanted, for_chi2 and not certify)
    for alpha, ball, due in zip(alphas, balls, is_due, strict=True):
        guess = next(guesses) if due else None
        report(f"α {len(found) + 1} of {len(grid)}")
        found.append(until_proved(partial(attempt, alpha, ball, guess), accuracy))
    return found[::order]


@dataclasses.dataclass(frozen=True)
class _Part:
    """The scan over some of the α."""

    arrays: dict[str, Table]
    multipliers: list[list[str]]
    is_assumed: bool


def scan(
    problem: Problem,
    alphas: Any = None,
    *,
    arithmetic: str = "flint",
    executor: Executor | None = None,
    certify: bool = False,
) -> ScanResult:
    """Proved spectra, χ², S and Q over `alphas`: by default `problem.alpha.grid`, or else a grid of decades."""
    if problem.data is None:
        raise InputError("data: without data α changes nothing; use solve")
    if problem.search.is_restricted:
        raise InputError("search.space: a scan is over the full space; remove [search]")
    workspace = Workspace(problem, arithmetic)
    if alphas is None:
        alphas = (problem.alpha and problem.alpha.grid) or default_grid(workspace)
    problem = dataclasses.replace(problem, alpha=Alpha(grid=alphas))
    assert problem.alpha is not None and problem.alpha.grid is not None
    grid = problem.alpha.grid
    if executor is None:
        parts = [_part(workspace, grid, certify)]
    else:
        chunks = [tuple(grid[start : start + _CHUNK]) for start in range(0, len(grid), _CHUNK)]
        parts = list(executor.map(partial(_task, problem, arithmetic, certify), chunks))
    arrays = {name: Table.join([part.arrays[name] for part in parts]) for name in parts[0].arrays}
    arrays["alphas"] = proved_table(partial(evaluate, grid), problem.digits, "alphas", "nonzero")
    arrays["omega"] = proved_table(problem.omega.points, problem.digits, "omega", "column")
    is_assumed = any(part.is_assumed for part in parts)
    status = "estimated" if problem.is_estimated else "assumed" if is_assumed else "proved"
    certificate = {"multipliers": [texts for part in parts for texts in part.multipliers]}
    now = partial(workspace.completed, certificate) if certify else None
    result = ScanResult(status, problem, {}, arrays, notes=(EDGE_NOTE,) * is_assumed)
    return with_certificate(result, scan, now, arithmetic=arithmetic)


def _task(problem: Problem, arithmetic: str, certify: bool, grid: Numbers) -> _Part:
    return _part(Workspace(problem, arithmetic), grid, certify)


def _part(workspace: Workspace, grid: Numbers, certify: bool) -> _Part:
    digits = workspace.problem.digits

    def column(optimum: Optimum) -> tuple[Array, list[str], bool]:
        with optimum.dual.arithmetic as balls:
            rho = workspace.arrays(balls).rho(optimum.ratio)
            numbers = np.concatenate([[optimum.chi2, optimum.entropy, optimum.q], rho])
        require_digits({"the spectrum": Enclosure(numbers)}, digits)
        return numbers, list(optimum.certificate), touches_edge(optimum, digits)

    numbers, multipliers, edges = zip(
        *along_grid(workspace, grid, target_bits(digits) + 4, certify, column), strict=True
    )
    columns = np.array(numbers).T
    parts = {"rho": columns[3:], "chi2_curve": columns[0], "entropy_curve": columns[1], "q_curve": columns[2]}
    tables = {name: Table(Enclosure(balls), digits) for name, balls in parts.items()}
    return _Part(tables, list(multipliers), any(edges))
