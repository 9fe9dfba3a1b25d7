"""What every rule for α has."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.decimals import Enclosure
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


def curve(alphas: Array, optima: list[Optimum]) -> dict[str, Enclosure]:
    return {
        "alphas": Enclosure(alphas, "nonzero"),
        "chi2_curve": Enclosure(np.array([optimum.chi2 for optimum in optima])),
    }
