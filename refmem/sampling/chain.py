"""One Markov chain: its start, its mix of moves, and the averages that it collects."""

import math
from threading import Event

import numpy as np

from refmem.arithmetic import Array
from refmem.errors import NoAnswer
from refmem.problem.numbers import approximate

from . import moves
from .diagnostics import bin_starts
from .ensemble import Ensemble

_BLOCK = 10  # delta functions that trade weight together
_LEAST_MOVES, _DESCENT_MOVES = 32, 512
_PATIENCE = 2000  # steps in which the descent must gain a tenth of what is left


class Chain:
    """It starts from a draw of the prior, so different chains share nothing but the problem."""

    def __init__(self, ensemble: Ensemble, seed: np.random.SeedSequence, stop: Event | None = None) -> None:
        self.ensemble, self.stop = ensemble, stop or Event()
        self.rng = rng = np.random.default_rng(seed)
        self.vary, count = ensemble.settings.vary, ensemble.settings.count
        self.shape = approximate(ensemble.settings.shape)
        self.sites, self.weights = np.arange(count), np.full(count, 1 / count)
        if self.vary != "weights":
            self.sites = rng.choice(len(ensemble.prior), count, p=ensemble.prior)
        if self.vary != "positions":
            self.weights = np.maximum(rng.dirichlet(np.full(count, self.shape)), moves.SMALLEST_WEIGHT)
        self.refresh()

    def refresh(self) -> None:
        """Drop the rounding errors that the moves have gathered."""
        self.weights /= self.weights.sum()
        self.residual = self.weights @ self.ensemble.columns[self.sites]

    @property
    def chi2(self) -> float:
        return float(self.residual @ self.residual)

    def _width(self) -> int:
        """Of a window: any scale from a few delta functions to the whole grid."""
        grid = len(self.ensemble.columns)
        least = min(grid, max(3, 6 * grid / len(self.sites)))
        return min(grid, round(least * math.pow(1.25 * grid / least, self.rng.random())))

    def move(self, limit: float, count: int) -> None:
        """A few times `count` moves. Those that keep moments are not ergodic without the others."""
        rng, columns, prior = self.rng, self.ensemble.columns, self.ensemble.prior
        sites, weights, residual = self.sites, self.weights, self.residual
        if self.vary != "weights":
            moves.shift(rng, columns, prior, sites, weights, residual, limit, 4 * count)
        if self.vary == "positions":
            moves.part(rng, columns, prior, sites, residual, limit, self._width(), 4 * count)
            return
        self._exchange(limit, 0.0, 2 * count)
        if self.shape >= 1:
            self._exchange(limit, 0.0, 2 * count)
            return
        shares = rng.dirichlet([self.shape] * 2, 2 * count)
        moves.resplit(rng, columns, sites, weights, residual, limit, self._width(), shares)
        # Most weights are then next to nothing, and would block every line that they are part of.
        self._exchange(limit, 10 ** rng.uniform(-2, 0.5) / len(sites), 2 * count)

    def _exchange(self, limit: float, light: float, count: int) -> None:
        """Among the delta functions that are picked, each with the probability w/(w + light)."""
        picked: Array | slice = slice(None)
        if light:
            picked = self.rng.random(len(self.sites)) * (self.weights + light) < self.weights
        sites, weights = self.sites[picked], self.weights[picked]
        if len(sites) > 1:
            # Peaks hold most of the noise, but few of the positions where those are fixed.
            appeal = np.cumsum(weights * (self.vary == "weights") + 1 / len(self.sites))
            state = (self.ensemble.columns, sites, weights, self.residual, limit)
            moves.exchange(self.rng, *state, self.shape, light, self._width(), appeal, _BLOCK, count)
            self.weights[picked] = weights

    def descend(self) -> None:
        """Reach χ² ≤ target by moving under a limit that follows χ² down."""
        target, count = self.ensemble.limit, len(self.sites)
        while self.chi2 > target:
            excess = self.chi2 - target
            for _ in range(max(_PATIENCE, count)):
                if self.chi2 <= target or self.stop.is_set():
                    return
                self.move(self.chi2, min(max(count, _LEAST_MOVES), _DESCENT_MOVES))
                self.refresh()
            if self.chi2 - target > 0.9 * excess:
                raise NoAnswer(
                    f"sampling: a chain of {count} delta functions stalled at χ² = {self.chi2:.6g}, above "
                    f"the target {target:g}; raise sampling.count or sampling.target, or refine the grid"
                )

    def collect(self, blocks: int, length: int) -> tuple[Array, Array]:
        """For each block of `length` draws: the mean masses on the grid, and the bins' mean squares."""
        starts = bin_starts(len(self.ensemble.prior))
        means, squares = np.zeros((blocks, len(self.ensemble.prior))), np.zeros((blocks, len(starts)))
        for draw in range(blocks * length):
            if self.stop.is_set():
                break
            self.move(self.ensemble.limit, max(len(self.sites), _LEAST_MOVES))
            self.refresh()
            masses = self.ensemble.masses(self.sites, self.weights)
            means[draw // length] += masses
            squares[draw // length] += np.add.reduceat(masses, starts) ** 2
        return means / length, squares / length
