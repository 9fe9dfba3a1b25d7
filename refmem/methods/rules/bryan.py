"""Bryan's average over α."""

import dataclasses
from fractions import Fraction
from typing import ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import NoAnswer
from refmem.problem.grid import trapezoid
from refmem.problem.lists import Numbers, Range, evaluate
from refmem.problem.numbers import compare
from refmem.proof import require

from ..answer import EDGE_NOTE, Answer, any_touches_edge
from ..bayesian import Bayesian
from ..scan import along_grid
from ..workspace import Workspace
from .base import Rule, curve, prior_on
from .classic import Classic
from .knee import places_of, stretched
from .root import DECADE

_MOST_DECADES = 20
_END_SHARE = 0.001
_END_NOTE = f"An end of alpha.grid has a share above {_END_SHARE}, so the average depends on that end."


class Bryan(Rule):
    """The average over α with weights prior(α) exp(L) Δα, where L = Q − ½ Σ ln(1 + λ/α)."""

    name = "bryan"
    keys = ("prior", "measure")
    least_points = 2
    is_average = True
    default_prior: ClassVar[str] = "1/alpha"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.bayesian = Bayesian(workspace, self.evidence_scale)
        self.settings = self.record(prior=self.default_prior, measure="trapezoid")
        self.grid = self.given_grid or self.default_grid()

    def default_grid(self) -> Numbers:
        decade = round(Classic(self.workspace).search() / DECADE)
        return Range(Fraction(10) ** (decade - 2), Fraction(10) ** (decade + 2), 41, "log")

    def _widened(self, ends: list[str]) -> Range:
        """The default grid, reaching further at the ends that weigh too much."""
        assert isinstance(self.grid, Range)
        low, high = places_of((self.grid.min, self.grid.max))
        if high - low > _MOST_DECADES:
            raise NoAnswer(
                f"alpha.rule: no average was found, as the probability of α does not fall off at the {ends[0]} end, "
                f"even from 1e{low:.0f} to 1e{high:.0f}; the model may already fit the data (its χ² is "
                f"{float(self.workspace.model_chi2()):.6g}); give alpha.grid, or an alpha.prior that falls off"
            )
        stride = round((high - low) / 3)
        return stretched(self.grid, -stride * ("lower" in ends), stride * ("upper" in ends))

    def _prior_weights(self, balls: Balls) -> Array:
        alphas = evaluate(self.grid, balls)
        prior = prior_on(self.settings, alphas, balls)
        widths = abs(trapezoid(alphas, balls)) if self.settings.measure == "trapezoid" else 1
        return np.asarray(prior * widths)

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        while True:
            answer = self._average(accuracy, certify)
            weights = answer.tables["probability"].balls[:: -compare(self.grid[0], self.grid[-1])]
            ends = [
                end for end, weight in (("lower", weights[0]), ("upper", weights[-1])) if weight > _END_SHARE
            ]
            if not ends or self.given_grid:
                break
            self.grid = self._widened(ends)
        self.record(grid=self.grid)
        return dataclasses.replace(
            answer, problem=self.problem, notes=answer.notes + (_END_NOTE,) * bool(ends)
        )

    def _average(self, accuracy: int, certify: bool) -> Answer:
        with Balls(256) as balls:
            self._prior_weights(balls)
        # Q stands in an exponent, so its absolute error counts.
        found = along_grid(self.workspace, self.grid, accuracy + 24, certify, lambda optimum: optimum)
        is_assumed = any_touches_edge(found, self.problem.digits)
        evidence = []
        for optimum in found:
            with optimum.dual.arithmetic:
                evidence.append(self.bayesian.evidence(optimum, accuracy + 24))
        dual = max((optimum.dual for optimum in found), key=lambda dual: dual.arithmetic.bits)
        with Balls(dual.arithmetic.bits) as balls:
            weights = balls.exp(np.array(evidence) - max(balls.midpoints(evidence))) * self._prior_weights(
                balls
            )
            weights = weights / weights.sum()
            alphas = evaluate(self.grid, balls)
            ratio = self.workspace.arrays(balls).balanced(weights @ np.array([each.ratio for each in found]))
            require(is_assumed or ((ratio > 0) | (ratio == 0)).all(), "the mean spectrum is not resolved")
            multipliers = np.array([optimum.multipliers for optimum in found])
            return Answer(
                self.workspace.arrays(balls),
                self.problem,
                ratio,
                np.where(ratio > 0, balls.log(ratio), arb.neg_inf()),
                weights @ multipliers,
                residuals=-(weights * alphas) @ multipliers[:, : dual.data_rows],
                alpha=weights @ alphas,
                entropy=dual.measure @ dual.entropy.density(ratio),
                status="assumed" if is_assumed else "proved",
                tables=curve(alphas, found) | {"probability": Enclosure(weights)},
                notes=(EDGE_NOTE,) * is_assumed,
                certificate={"multipliers": [list(optimum.certificate) for optimum in found]},
                optima=tuple(zip(weights, found, strict=True)),
            )
