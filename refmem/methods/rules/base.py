"""What every rule for α has."""

import dataclasses
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import InputError, NoAnswer
from refmem.problem.settings import Alpha
from refmem.proof.optimum import Optimum

from ..answer import Answer
from ..workspace import Workspace
from .knee import RoughCurve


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

    @cached_property
    def rough_curve(self) -> RoughCurve:
        return RoughCurve(self.workspace)

    def knee(self) -> float:
        """log₁₀α at the knee of χ², for a default that needs one."""
        if self.rough_curve.knee is None:
            raise NoAnswer(
                "alpha.rule: no knee of χ² was found, as no spectrum fits much better than the model, whose χ² is "
                f"{float(self.workspace.model_chi2()):.6g}; if that is small the model already fits, so take it as the "
                "spectrum; if not, check the data's sign and the grid of ω; or give alpha.value"
            )
        return self.rough_curve.knee

    @property
    def evidence_scale(self) -> Fraction:
        """The α in a Bayesian rule's probability, over the α at which the spectrum is found."""
        return Fraction(1)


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
