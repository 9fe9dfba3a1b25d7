"""The set of spectra that is averaged, in the form that the moves need.

Delta functions sit on *sites*. When positions vary, these are the grid's points, taken with probability
w m / Σ w m. When only weights vary, site i is the i-th of N cells of equal model weight, and its weight is
shared among the grid's points as the model's is. Either way χ² is that of the spectrum on the grid, so the
limit of large N is the maximiser of the same discrete problem.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.errors import InputError, NoAnswer
from refmem.methods.workspace import Workspace
from refmem.problem.numbers import CHECK_BITS, Exact, approximate, exact, value_of
from refmem.problem.problem import Problem

_LARGEST = 1e100  # squares and sums of squares stay within doubles
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Cells:
    """The overlaps of cells and grid points: each gives `share` of the weight of `cell` to `point`."""

    cell: Array
    point: Array
    share: Array

    @classmethod
    def of(cls, prior: Array, count: int) -> "Cells":
        edges = np.concatenate([[0], np.cumsum(prior[:-1]), np.arange(1, count) / count])
        order = np.argsort(edges, kind="stable")
        opens_point = order < len(prior)
        point = np.cumsum(opens_point) - 1
        # Lengths only divide a point's weight among its cells: a point too light to have one keeps its own.
        length = np.maximum(np.diff(edges[order], append=1), 1e-200)
        share = length / np.bincount(point, length)[point] * prior[point] * count
        return cls(np.cumsum(~opens_point), point, share)


class Ensemble:
    """Weights sum to 1 here, and χ² = |Σ weight_i columns[site_i]|²."""

    def __init__(self, problem: Problem) -> None:
        if problem.search.is_restricted:
            raise InputError("search.space: sampling has no restricted spaces; remove [search]")
        if problem.preblur is not None or problem.entropy.kind.is_signed:
            raise InputError(
                "sampling: averages positive spectra as they are; remove [preblur] or the signed entropy"
            )
        if len(problem.omega) < 2:
            raise InputError("omega: there is nothing to sample on one grid point; give more")
        arrays = Workspace(problem).arrays(DOUBLE)
        self.settings = problem.sampling
        self.grid_weights = arrays.weights
        with DOUBLE:
            mass = arrays.weights * arrays.model
            self.norm = constrained_norm(problem) or float(mass.sum())
            self.prior = mass / mass.sum()
            misfits = arrays.kernel.dense() * self.norm - arrays.data[:, None]
            whitened = arrays.whitener.apply(misfits).T
        self.rows = whitened.shape[1]
        self.target = target_of(problem, self.rows)
        self.limit = approximate(self.target)
        sizes = np.concatenate([[self.norm, self.limit], self.grid_weights])
        if not (
            (abs(whitened) < _LARGEST).all() and (sizes < _LARGEST).all() and (sizes > 1 / _LARGEST).all()
        ):
            raise InputError(
                f"sampling: works in doubles, but the norm, the target, a grid step or the kernel over the "
                f"errors is past 1e±{np.log10(_LARGEST):g}; change the units or narrow the grid"
            )
        self.grid_columns = _compress(whitened)
        self.columns, self.cells = self.grid_columns, None
        if self.settings.vary == "weights":
            self.cells = cells = Cells.of(self.prior, self.settings.count)
            self.columns = np.zeros((self.settings.count, self.grid_columns.shape[1]))
            np.add.at(self.columns, cells.cell, self.grid_columns[cells.point] * cells.share[:, None])

    def masses(self, sites: Array, weights: Array) -> Array:
        """w ρ / norm on the grid."""
        if self.cells is not None:
            sites, weights = self.cells.point, weights[self.cells.cell] * self.cells.share
        return np.bincount(sites, weights, len(self.prior))

    def check_feasible(self) -> None:
        least = _least_chi2(self.grid_columns)
        spectra = f"no spectrum of norm {self.norm:g} on this grid"
        remedy = "widen or refine the grid, check the errors and the norm (a constraint's, or the model's)"
        if least <= self.limit and self.cells is not None:
            least = _least_chi2(self.columns)
            spectra = f"no spectrum on {self.settings.count} fixed positions"
            remedy = 'raise sampling.count, set vary = "both"'
        if least > self.limit:
            raise NoAnswer(
                f"χ² ≤ {self.limit:g} is infeasible: {spectra} has χ² below {least:.6g}; {remedy}, or set "
                "sampling.target above that"
            )


def target_of(problem: Problem, rows: int) -> Exact:
    """The sampling's target, or else the historic rule's, or else the number of data."""
    given = problem.sampling.target or (problem.alpha and problem.alpha.target)
    return given or exact(max(rows, 1), "sampling.target")


def constrained_norm(problem: Problem) -> float | None:
    """Σ w ρ, if a constraint fixes it; any other constraint is refused."""
    norm = None
    with Balls(CHECK_BITS) as balls:
        for index, row in enumerate(problem.constraint_rows(balls)):
            if (row != row[0]).any() or not row[0] != 0:
                raise InputError(
                    f"constraint {index + 1}: sampling keeps only the norm exactly; remove this one, or "
                    "give it as a datum with an error"
                )
            norm = float(value_of(problem.constraints[index].value, balls) / row[0])
            if not norm > 0:
                raise NoAnswer(f"constraint {index + 1}: no spectrum has the norm {norm:g}; make it positive")
    return norm


def _compress(columns: Array) -> Array:
    """The same lengths and angles in fewer coordinates: those that hold only rounding errors go."""
    lengths = np.linalg.norm(columns, axis=1, keepdims=True)
    if not lengths.any():
        return np.zeros((len(columns), 1))
    unit = columns / np.where(lengths > 0, lengths, 1)
    axes = np.linalg.svd(unit, full_matrices=False)[2].T
    return np.ascontiguousarray(columns @ axes[:, abs(unit @ axes).max(axis=0) > _ROUNDING])


def _least_chi2(columns: Array) -> float:
    """A lower bound on |Σ f_i columns_i|² for f ≥ 0 that sum to 1, sharp up to rounding.

    For any unit vector v, the norm is at least min_i v·columns_i. The best v points along the best fit, and
    u ≥ 0 that minimise |Σ u_i columns_i|² + (Σ u_i − 1)² are a multiple of that fit.
    """
    system = np.vstack([columns.T, np.ones(len(columns))])
    lengths = np.linalg.norm(system, axis=0)
    fit = nnls(system / lengths, np.eye(len(system))[-1], maxiter=100 * len(columns))[0] / lengths
    residual = fit @ columns
    return float(max((columns @ residual).min(), 0) ** 2 / (residual @ residual)) if residual.any() else 0.0
