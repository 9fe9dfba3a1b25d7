"""The parts of a model spectrum: Gaussians and delta peaks."""

from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Arithmetic, Array
from refmem.problem.numbers import Exact, Number, assign, exact, positive, value_of


@dataclass(frozen=True, init=False)
class Gaussian:
    """A peak of area `weight` and standard deviation `width`."""

    position: Exact
    width: Exact
    weight: Exact

    def __init__(self, position: Number, width: Number, weight: Number = 1) -> None:
        assign(
            self,
            position=exact(position, "Gaussian position"),
            width=positive(width, "Gaussian width"),
            weight=positive(weight, "Gaussian weight"),
        )

    def evaluate(self, arithmetic: Arithmetic, omega: Array) -> Array:
        position, width, weight = (value_of(v, arithmetic) for v in (self.position, self.width, self.weight))
        offset = (omega - position) / width
        height = weight / (width * arithmetic.sqrt(2 * arithmetic.pi))
        return np.asarray(arithmetic.exp(offset * offset / -2) * height)


@dataclass(frozen=True, init=False)
class Delta:
    """weight · δ(ω − position). It need not sit on a grid point."""

    position: Exact
    weight: Exact

    def __init__(self, position: Number, weight: Number = 1) -> None:
        assign(
            self,
            position=exact(position, "Delta position"),
            weight=positive(weight, "Delta weight"),
        )
