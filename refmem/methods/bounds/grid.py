"""The ends of an observable's range over the spectra on the grid."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, each
from refmem.problem.numbers import Exact
from refmem.problem.problem import Problem
from refmem.proof import Unproved, require
from refmem.proof.bounds import fitting, require_ray
from refmem.solvers.extremal import Extremum, Peaks, Search, Unmet

from ..certificate import Certificate
from ..feasibility import check_feasible
from ..workspace import Workspace
from .base import Ends


class OnGrid(Ends):
    most_loss_bits = 6_000

    def __init__(self, problem: Problem, workspace: Workspace, limit: Exact, bits: int) -> None:
        super().__init__(problem, workspace, limit, bits)
        self.operator = self.arrays.dual.operator
        with Balls(64):  # Σ_i |B_il|, roughly; exactly zero for a point that nothing sees
            self.lengths = each("rad")(self.operator.adjoint(np.full(len(self.target), UNIT_BALL)))
        with self.balls:
            self.functions = self.problem.observable_rows(self.balls)
            self.exact = self.region(self.balls, self.operator, self.lengths)
            rough, fine = (
                self.region(dual.arithmetic, dual.operator, self.lengths)
                for dual in map(workspace.dual, (DOUBLE.bits, self.balls.bits))
            )
        self.search = Search(self.exact if fine.operator is self.operator else fine, rough)

    def least(self, row: int, sign: int) -> tuple[arb, Certificate]:
        cost = self.functions[row] * sign
        try:
            found = self.search.minimise(cost)
        except Unmet:
            check_feasible(self.workspace.problem, self.workspace.finder)
            raise
        if found.outcome == "unfit":
            raise self.refusal(self._below(cost * 0, found)[0], "grid")
        masses, proof = self._fitting(found.peaks)
        if found.ray is not None:
            guess, ray = self._spelled_peaks(found.ray)
            require_ray(self.balls, self._unwhitened_columns(ray["points"]), cost[ray["points"]], guess)
            return arb.neg_inf(), proof | {"ray": ray}
        multipliers, texts = self._below(cost, found)
        attained = self.balls.dot(cost[proof["points"]], masses)
        return self.from_below(multipliers).union(attained), proof | {"multipliers": texts}

    def _spelled_peaks(self, peaks: Peaks) -> tuple[Array, Certificate]:
        by_point = dict(zip(peaks.points, self.balls.array(peaks.masses), strict=True))
        points = sorted(point for point, mass in by_point.items() if mass > 0)
        masses, texts = self.spelled(by_point[point] for point in points)
        return masses, {"points": points, "masses": texts}

    def _fitting(self, peaks: Peaks) -> tuple[Array, Certificate]:
        """Masses that are proved to fit."""

        def attempt(peaks: Peaks) -> tuple[Array, Certificate]:
            guess, proof = self._spelled_peaks(peaks)
            columns = self.exact.columns(proof["points"])
            return fitting(self.balls, columns, self.target, self.rows, self.limit, guess), proof

        with suppress(Unproved):
            return attempt(peaks)
        # On fewer points than there are constraints, no correction meets those exactly. A trace of others helps.
        mixed = self.balls.full(len(self.lengths), 0)
        mixed[peaks.points] = self.balls.array(peaks.masses) * (1 - self.margin * len(self._others))
        for other in self._others:
            mixed[other.points] += self.balls.array(other.masses) * self.margin
        return attempt(Peaks(list(range(len(mixed))), mixed))

    @cached_property
    def _others(self) -> list[Peaks]:
        """Spectra that fit, at the two ends of an observable that has nothing to do with the problem."""
        cost = self.lengths * self.balls.array(np.sin(np.arange(len(self.lengths)) ** 2 + 1).round(6))
        return [self.search.minimise(cost * sign).peaks for sign in (1, -1)]

    def _unwhitened_columns(self, points: list[int]) -> Array:
        """Whitening would spoil an exact cancellation, and changes no null vector unless eigenvalues are cut."""
        columns = self.exact.columns(points)
        if self.rows < self.problem.rows:
            return columns
        return np.concatenate([self.arrays.kernel.dense()[:, points], columns[self.rows :]])

    def _below(self, cost: Array, found: Extremum) -> tuple[Array, list[str]]:
        """The multipliers, moved until Bᵀz stays below f by the margin, which is then proved of their decimals."""
        balls, multipliers = self.balls, self.balls.array(found.multipliers)
        slack = each("lower")(cost - self.operator.adjoint(multipliers))
        wanted = balls.midpoints(self.lengths * (abs(multipliers).max() * self.margin) - slack)
        if (is_tight := (wanted > 0) & (self.lengths > 0)).any():
            direction = self._everywhere_inward
            if direction is None:
                direction = self.search.inward(is_tight)
            require(direction is not None, "the multipliers have no room")
            step = 2 * balls.midpoints(wanted[is_tight] / self.lengths[is_tight]).max()
            multipliers = multipliers + balls.array(direction) * step
        multipliers, texts = self.spelled_multipliers(multipliers)
        require((self.operator.adjoint(multipliers) <= cost).all(), "the multipliers do not stay below f")
        return multipliers, texts

    @cached_property
    def _everywhere_inward(self) -> Array | None:
        return self.search.inward(self.lengths > 0)
