"""What every rule for α has."""

import dataclasses
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import InputError, NoAnswer
from refmem.problem.settings import Alpha
from refmem.proof.optimum import Optimum

from ..answer import Answer
from ..workspace import Workspace


class Rule(ABC):
    """It gives the answer at any accuracy, and keeps what it can between attempts."""

    name: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()  # of [alpha], beside `grid`
    least_points: ClassVar[int] = 1  # of `grid`
    is_average: ClassVar[bool] = False  # the answer is not the optimum at any one α

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.problem = workspace, workspace.problem
        self.given_grid = self.problem.alpha.grid if self.problem.alpha else None

    @abstractmethod
    def __call__(self, accuracy: int, certify: bool) -> Answer:
        """With `certify`, the answer is enclosed from the numbers of a certificate, which it then holds."""

    def record(self, **defaults: Any) -> Alpha:
        """Fill the conventions that the problem left open into it, so that the result states them."""
        settings = self.problem.alpha
        assert settings is not None
        missing = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
        settings = dataclasses.replace(settings, **missing)
        self.problem = self.problem.replace(alpha=settings)
        return settings

    @property
    def evidence_scale(self) -> Fraction:
        """The α in a Bayesian rule's probability, over the α at which the spectrum is found."""
        return Fraction(1)

    def at_end(self, end: str, alpha: arb) -> tuple[str, ...]:
        """A note that the best α is at the "upper" or "lower" end of a given grid. On a default grid, a refusal."""
        where = f"α = {alpha.str(4, radius=False)}, at the {end} end"
        if self.given_grid is None:
            raise NoAnswer(
                f"alpha.rule: none was found, as the rule's best point is {where} of its default grid; give an "
                f'alpha.grid that reaches {"higher" if end == "upper" else "lower"}, or take rule = "chi2kink"'
            )
        return (f"The rule's best point is {where} of alpha.grid, so the grid and not the data chose it.",)


def prior_on(settings: Alpha, alphas: Array, balls: Balls) -> Array:
    assert settings.prior is not None
    prior: Array = alphas * 0 + settings.prior.evaluate(balls, alpha=alphas)
    if not (balls.finite(prior) & (prior > 0)).all():
        raise InputError("alpha.prior: must be positive and finite on the whole of alpha.grid")
    return prior


def curve(alphas: Array, optima: list[Optimum]) -> dict[str, Enclosure]:
    return {
        "alphas": Enclosure(alphas, "nonzero"),
        "chi2_curve": Enclosure(np.array([optimum.chi2 for optimum in optima])),
    }
