"""The whole problem's multipliers and gradients at high precision, as the refinement sees them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.fixed import Fixed
from refmem.arithmetic.fixed_convert import from_floats, leading_part, to_balls
from refmem.problem.dual import Dual, Point

from .fixed_dual import FixedDual, Place

WORD = 64  # FLINT pays by the word


class Scaled(NamedTuple):
    """Numbers of the reduced model's arithmetic times 2^exponent: doubles alone would underflow."""

    values: Array
    exponent: int


def scaled(arithmetic: Arithmetic, vector: Array, working: Arithmetic) -> Scaled:
    size = magnitude(arithmetic.norm(vector))
    if size == math.inf:
        raise OverflowError("the refinement left the entropy's domain")
    exponent = round(max(size, -2.0 * arithmetic.bits - 1e5))
    values = vector / arithmetic.number(2) ** exponent
    with working:
        return Scaled(working.midpoints(working.array(values)), exponent)


class Walk(ABC):
    """Vectors have a row for each α. `dual` may be replaced by a more precise one; work inside its arithmetic."""

    dual: Dual

    @abstractmethod
    def move(self, steps: Scaled) -> None: ...

    @abstractmethod
    def gradients(self, alphas: list[Scalar], bits: float, known: float) -> tuple[Scaled, float]:
        """To `bits` bits, of which the last step left `known` as they were; and log₂ of the radius, if any."""

    @abstractmethod
    def field(self, row: int) -> Array:
        """Where the last gradient was taken."""

    @abstractmethod
    def multipliers(self) -> list[Array]: ...


class PlainWalk(Walk):
    """One α, in the dual's own arithmetic."""

    def __init__(self, working: Arithmetic) -> None:
        self.working = working
        self._multipliers: Array | None = None
        self._seen: tuple[Dual, int, Point] | None = None

    def move(self, steps: Scaled) -> None:
        arithmetic = self.dual.arithmetic
        step = arithmetic.array(steps.values[0]) * arithmetic.number(2) ** steps.exponent
        self._multipliers = arithmetic.midpoints(
            step if self._multipliers is None else self._multipliers + step
        )

    def gradients(self, alphas: list[Scalar], bits: float, known: float) -> tuple[Scaled, float]:
        dual, arithmetic, (multipliers,) = self.dual, self.dual.arithmetic, self.multipliers()

        def words(wanted: float) -> int:
            return min(math.ceil(max(wanted, 1) / WORD) * WORD, arithmetic.bits)

        if self._seen is None or self._seen[0] is not dual or self._seen[1] < words(bits):
            with arithmetic.at(words(bits)):
                self._seen = dual, words(bits), dual.evaluate(multipliers)
        elif self._seen[2].multipliers is not multipliers:
            self._seen = (
                dual,
                self._seen[1],
                dual.advance(self._seen[2], multipliers, words(self._seen[1] - known)),
            )
        gradient = arithmetic.midpoints(dual.gradient(self._seen[2].image, multipliers, alphas[0]))
        values, exponent = scaled(arithmetic, gradient, self.working)
        return Scaled(values[None], exponent), -math.inf

    def field(self, row: int) -> Array:
        assert self._seen is not None
        return self._seen[2].field

    def multipliers(self) -> list[Array]:
        assert self._multipliers is not None
        return [self._multipliers]


class FixedWalk(Walk):
    """Any number of α at once, in fixed-point balls, for a reduced model in doubles."""

    def __init__(self, fixed_duals: Callable[[Dual], FixedDual]) -> None:
        self._fixed_duals = fixed_duals
        self._step: Fixed | None = None  # since the place last seen
        self._seen: tuple[Dual, float, Place] | None = None
        self._blur = 0.0  # of the multipliers there
        self._damping: tuple[list[Scalar], Fixed] | None = None

    def move(self, steps: Scaled) -> None:
        step = from_floats(*steps)
        self._step = step if self._step is None else self._step + step

    def _multipliers(self) -> Fixed:
        if self._seen is None:
            assert self._step is not None
            return self._step
        seen = self._seen[2].multipliers
        return seen if self._step is None else seen + self._step

    def gradients(self, alphas: list[Scalar], bits: float, known: float) -> tuple[Scaled, float]:
        fixed, seen = self._fixed_duals(self.dual), self._seen
        if seen is None or seen[0] is not self.dual or seen[1] < bits:
            multipliers = self._multipliers()
            self._blur = max(multipliers.size, -self.dual.fixed_reach) - bits
            self._seen = self.dual, bits, fixed.evaluate(multipliers, self._blur)
        elif self._step is not None:
            self._seen = self.dual, seen[1], fixed.advance(seen[2], self._step, self._blur)
        assert self._seen is not None
        self._step = None
        if self._damping is None or self._damping[0] is not alphas:
            self._damping = alphas, fixed.damping(alphas)
        gradients = fixed.gradient(self._seen[2], self._damping[1])
        return Scaled(*leading_part(gradients)), gradients.radius

    def field(self, row: int) -> Array:
        assert self._seen is not None
        return to_balls(self._seen[2].field[row])

    def multipliers(self) -> list[Array]:
        return list(to_balls(self._multipliers()))
