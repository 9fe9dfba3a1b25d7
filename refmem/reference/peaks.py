"""The parts of a model spectrum: Gaussians and delta peaks."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from refmem.arithmetic import Arithmetic, Array
from refmem.problem.numbers import Exact, assign, exact, positive, value_of


@dataclass(frozen=True)
class Gaussian:
    """A peak of area `weight` and standard deviation `width`."""

    position: Exact
    width: Exact
    weight: Exact = Fraction(1)

    def __post_init__(self) -> None:
        assign(
            self,
            position=exact(self.position, "Gaussian position"),
            width=positive(self.width, "Gaussian width"),
            weight=positive(self.weight, "Gaussian weight"),
        )

    def evaluate(self, arithmetic: Arithmetic, omega: Array) -> Array:
        position, width, weight = (value_of(v, arithmetic) for v in (self.position, self.width, self.weight))
        offset = (omega - position) / width
        height = weight / (width * arithmetic.sqrt(2 * arithmetic.pi))
        return np.asarray(arithmetic.exp(offset * offset / -2) * height)


@dataclass(frozen=True)
class Delta:
    """weight · δ(ω − position). It need not sit on a grid point."""

    position: Exact
    weight: Exact = Fraction(1)

    def __post_init__(self) -> None:
        assign(
            self,
            position=exact(self.position, "Delta position"),
            weight=positive(self.weight, "Delta weight"),
        )
