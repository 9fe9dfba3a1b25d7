"""Bryan's average over α."""

from fractions import Fraction
from typing import ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure
from refmem.problem.grid import trapezoid
from refmem.problem.numbers import Numbers, Range, evaluate
from refmem.proof import require

from ..answer import EDGE_NOTE, Answer, touches_edge
from ..bayesian import Bayesian
from ..scan import along_grid
from ..workspace import Workspace
from .base import Rule, curve, prior_on
from .classic import Classic
from .root import DECADE

_END_NOTE = "An end of alpha.grid has a share above 0.001, so the average depends on that end."


class Bryan(Rule):
    """The average over α with weights prior(α) exp(L) Δα, where L = Q − ½ Σ ln(1 + λ/α)."""

    name = "bryan"
    keys = ("prior", "measure")
    least_points = 2
    is_average = True
    default_prior: ClassVar[str] = "1/alpha"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.bayesian = Bayesian(workspace.finder, self.evidence_scale)
        self.settings = self.record(prior=self.default_prior, measure="trapezoid")
        self.grid = self.given_grid or self.default_grid()
        self.record(grid=self.grid)

    def default_grid(self) -> Numbers:
        decade = round(Classic(self.workspace).search() / DECADE)
        return Range(Fraction(10) ** (decade - 2), Fraction(10) ** (decade + 2), 41, "log")

    def _prior_weights(self, balls: Balls) -> Array:
        alphas = evaluate(self.grid, balls)
        prior = prior_on(self.settings, alphas, balls)
        widths = abs(trapezoid(alphas, balls)) if self.settings.measure == "trapezoid" else 1
        return np.asarray(prior * widths)

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        with Balls(256) as balls:
            self._prior_weights(balls)
        # Q stands in an exponent, so its absolute error counts.
        found = along_grid(self.workspace, self.grid, accuracy + 24, certify, lambda optimum: optimum)
        is_assumed = any([touches_edge(optimum, self.problem.digits) for optimum in found])  # noqa: C419
        evidence = []
        for optimum in found:
            with optimum.dual.arithmetic:
                evidence.append(self.bayesian.evidence(optimum))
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
            is_cut_off = max(weights[0], weights[-1]) > 1e-3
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
                notes=(EDGE_NOTE,) * is_assumed + (_END_NOTE,) * is_cut_off,
                certificate={"multipliers": [list(optimum.certificate) for optimum in found]},
            )
