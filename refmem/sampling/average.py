"""sample(): the average of all spectra of N delta functions that fit the data."""

import dataclasses
import os
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from operator import methodcaller
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from refmem import progress
from refmem.arithmetic import Array
from refmem.errors import InputError, NoAnswer
from refmem.methods.rounding import proved_table
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem
from refmem.problem.sampling import LEAST_DRAWS, Sampling
from refmem.results.sample import SampleResult
from refmem.results.table import Table

from .diagnostics import Diagnostics, bin_starts, standard_errors
from .ensemble import Ensemble

if TYPE_CHECKING:
    from .chain import Chain

LEAST_ESS, LARGEST_R_HAT = 400, 1.01
_BLOCKS, _BLOCKS_A_ROUND = 128, 16  # of a chain; when it has that many, neighbours are merged
_WARM_UP = 8  # one block in this many, from the start, is dropped
_MOST_POINTS = 400_000  # chains times grid points


@dataclass(frozen=True)
class Run:
    """The block means that are kept (chains × blocks × grid points), after `draws` draws in each chain."""

    means: Array
    draws: int
    diagnostics: Diagnostics

    @property
    def mixed(self) -> bool:
        return self.diagnostics.ess >= LEAST_ESS and self.diagnostics.r_hat <= LARGEST_R_HAT


def sample(problem: Problem) -> SampleResult:
    """The average spectrum, by Monte Carlo in float64, as `problem.sampling` describes it.

    Chains run in threads, and the result does not depend on how many processors there are. Raises NoAnswer if
    the target is out of reach or the chains have not mixed.
    """
    from .chain import Chain  # it needs numba, which is an extra

    settings = problem.sampling
    if settings.chains * len(problem.omega) > _MOST_POINTS:
        raise InputError(f"sampling.chains: times the grid's points may be {_MOST_POINTS} at most; use fewer")
    ensemble = Ensemble(problem)
    ensemble.check_feasible()
    stop = Event()
    chains = [
        Chain(ensemble, seed, stop) for seed in np.random.SeedSequence(settings.seed).spawn(settings.chains)
    ]
    with ThreadPoolExecutor(min(settings.chains, os.cpu_count() or 1)) as executor:
        try:
            progress.report("compiling the moves and descending to the target")
            list(executor.map(methodcaller("descend"), chains))
            run = _run(executor, chains, settings)
        finally:
            stop.set()
    if not run.mixed:
        found = run.diagnostics
        raise NoAnswer(
            f"sampling: the chains have not mixed in {run.draws} draws each: R-hat is {found.r_hat:.3f} (at "
            f"most {LARGEST_R_HAT} is needed) and the effective sample size {found.ess:.0f} (at least "
            f"{LEAST_ESS}); raise sampling.draws, or loosen the problem: a larger sampling.target or "
            "sampling.count, or a finer grid"
        )
    return _result(problem, ensemble, run)


def _run(executor: Executor, chains: list["Chain"], settings: Sampling) -> Run:
    """No decision here reads a clock, so a seed repeats the run."""

    def collect(blocks: int, length: int) -> tuple[Array, Array]:
        means, squares = zip(*executor.map(methodcaller("collect", blocks, length), chains), strict=True)
        return np.array(means), np.array(squares)

    length = 2 * LEAST_DRAWS // _BLOCKS
    means, squares = collect(_BLOCKS // 2, length)
    while True:
        _, blocks, points = means.shape
        draws, kept = blocks * length, slice(blocks // _WARM_UP, None)
        found = Diagnostics.of(np.add.reduceat(means[:, kept], bin_starts(points), axis=2), squares[:, kept])
        run = Run(means[:, kept], draws, found)
        progress.report(
            f"{draws} draws: ESS {found.ess:.0f}, R-hat {found.r_hat:.3f}, noise {found.noise:.2g}"
        )
        if blocks == _BLOCKS:
            means, squares = ((array[:, ::2] + array[:, 1::2]) / 2 for array in (means, squares))
            length *= 2
        more = min(_BLOCKS_A_ROUND, _BLOCKS - means.shape[1], (settings.draws - draws) // length)
        # Less than a quarter of the pace that is needed, an eighth of the way in.
        hopeless = 8 * draws >= settings.draws and 4 * found.ess * settings.draws < LEAST_ESS * draws
        if not more or hopeless or (run.mixed and found.noise <= approximate(settings.noise)):
            return run
        pairs = zip((means, squares), collect(more, length), strict=True)
        means, squares = (np.concatenate(pair, axis=1) for pair in pairs)


def _to_place_of(value: float, error: float) -> str:
    """The value, down to the second digit of its error."""
    place = Decimal(f"{error:.1e}").adjusted() - 1 if error else -300
    return f"{Decimal(round(Decimal(value).scaleb(-place))).scaleb(place):e}".replace("+", "")


def _result(problem: Problem, ensemble: Ensemble, run: Run) -> SampleResult:
    settings, found = problem.sampling, run.diagnostics
    masses, errors = run.means.mean(axis=(0, 1)), standard_errors(run.means)
    if settings.vary != "weights":
        # A point that was hardly ever visited is known no better than to one visit.
        errors = np.maximum(errors, 1 / (settings.count * found.median_ess))
    residual = masses @ ensemble.grid_columns
    # To first order, χ² of the average varies as 2 r · (the residual of a block).
    chi2_error = standard_errors(run.means @ (ensemble.grid_columns @ (2 * residual))[:, None])[0]
    rho, rho_error = (array * ensemble.norm / ensemble.grid_weights for array in (masses, errors))
    rho_error = np.maximum(rho_error, 1e-14 * rho)
    notes = []
    if found.noise > approximate(settings.noise):
        notes.append("The noise is still above sampling.noise; raise sampling.draws.")
    if not problem.constraints:
        notes.append(f"No constraint fixes the norm, so the spectra have the model's, {ensemble.norm:g}.")
    return SampleResult(
        status="sampled",
        problem=problem.replace(sampling=dataclasses.replace(settings, target=ensemble.target)),
        values={
            "chi2": _to_place_of(residual @ residual, chi2_error),
            "chi2_error": _to_place_of(chi2_error, chi2_error),
            "ess": f"{float(f'{found.ess:.2g}'):.0f}",
            "median_ess": f"{float(f'{found.median_ess:.2g}'):.0f}",
            "r_hat": f"{found.r_hat:.3f}",
            "noise": _to_place_of(found.noise, found.noise),
        },
        arrays={
            "omega": proved_table(problem.omega.points, problem.digits, "omega", "column"),
            "rho": Table(list(map(_to_place_of, rho, rho_error))),
            "rho_error": Table(list(map(_to_place_of, rho_error, rho_error))),
        },
        details={"draws": run.draws},
        notes=tuple(notes),
    )
