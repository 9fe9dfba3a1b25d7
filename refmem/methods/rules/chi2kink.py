"""The α at the kink of χ²(α)."""

import dataclasses

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import NoAnswer
from refmem.numerics.objectives import LogisticFit
from refmem.problem.numbers import evaluate, exact, value_of
from refmem.proof import Unproved
from refmem.proof.minimum import enclose_minimum
from refmem.solvers.minimise import fit_logistic, polish

from ..answer import Answer, at_optimum
from ..certificate import around, digits_for, spelled
from ..scan import along_grid, default_grid
from ..workspace import Workspace
from .base import Rule, curve

_MOST_BITS = 1000  # with which a fit that does not prove is tried again


class Chi2Kink(Rule):
    """log₁₀α = c − offset/d, from the least-squares fit log₁₀χ² = a + b/(1 + exp(−d(log₁₀α − c)))."""

    name = "chi2kink"
    keys = ("offset",)
    least_points = 5

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = (self.problem.alpha and self.problem.alpha.grid) or default_grid(workspace)
        self.settings = self.record(grid=self.grid, offset="2.5")

    def _no_kink(self) -> NoAnswer:
        return NoAnswer(
            "alpha.rule: no kink of χ² was found on alpha.grid to which the logistic curve has a best fit (the model's "
            f"χ² is {float(self.workspace.model_chi2()):.6g}); choose a grid that covers both plateaus, or another rule"
        )

    def _guess(self, bits: int, x: Array, y: Array) -> Array:
        with self.workspace.finder(bits) as own:
            centres = (own.midpoints(own.array(part)) for part in (x, y))
            return polish(LogisticFit(own, *centres), fit_logistic(to_floats(x), to_floats(y)))

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        workspace, digits = self.workspace, digits_for(accuracy, 10)
        found = along_grid(workspace, self.grid, accuracy + 48, certify, lambda optimum: optimum)
        bits = max(optimum.dual.arithmetic.bits for optimum in found)
        assert self.settings.offset is not None
        with Balls(bits) as balls:
            alphas, ln10 = evaluate(self.grid, balls), arb(10).log()
            tables = curve(alphas, found)
            x, y = balls.log(alphas) / ln10, balls.log(tables["chi2_curve"].balls) / ln10
            if not balls.finite(y).all():
                raise self._no_kink()
            try:
                guess = balls.array(self._guess(bits, x, y))
                texts = spelled(guess, digits)
                fit = enclose_minimum(LogisticFit(balls, x, y), around(texts) if certify else guess)
            except (ArithmeticError, ValueError) as failure:
                if isinstance(failure, Unproved) and (certify or accuracy < _MOST_BITS):
                    raise
                raise self._no_kink() from None
            log_alpha = fit[2] - value_of(self.settings.offset, balls) / abs(fit[3])
            if not abs(log_alpha - x.mean()) < 2 * abs(x[-1] - x[0]):
                raise self._no_kink()
            alpha = (log_alpha * ln10).exp()
        if certify:
            centre = exact(Enclosure(np.array([alpha]), "nonzero").decimals(digits)[0], "alpha")
            near = workspace.certified(centre, accuracy)
            optimum = workspace.prove_certificate(near.certificate, near.dual.arithmetic.bits, alpha)
        else:
            optimum = workspace.optimum(alpha, accuracy)
        multipliers = [list(each.certificate) for each in (*found, optimum)]
        return dataclasses.replace(
            at_optimum(workspace, optimum),
            problem=self.problem,
            tables=tables | {"kink_fit": Enclosure(fit, "column")},
            certificate={"multipliers": multipliers, "kink_fit": list(texts)},
        )
