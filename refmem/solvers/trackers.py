"""The whole problem's multipliers and gradients at high precision, as the refinement sees them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar, Vector
from refmem.arithmetic.convert import magnitude, whole_words
from refmem.arithmetic.limbs.convert import from_floats, leading_part, to_balls
from refmem.numerics.dual import Dual, Point
from refmem.numerics.limb_dual import LimbDual


class Scaled(NamedTuple):
    """Numbers of the reduced problem's arithmetic times 2^exponent: doubles alone would underflow."""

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


class Tracker(ABC):
    """Holds multipliers with a row for each α. After a step it updates their gradient, which is cheaper than anew.

    `dual` may be replaced by a more precise one; work inside its arithmetic.
    """

    dual: Dual

    def __init__(self) -> None:
        self._total: Vector = None  # the multipliers
        self._step: Vector = None  # what they have gained since `_point`
        self._point: Point | None = None
        self._basis: tuple[Dual, float] | None = (
            None  # the dual and the bits with which `_point` was evaluated
        )

    def _add(self, step: Vector) -> None:
        self._step = step if self._step is None else self._step + step

    def _updated(self, bits: float, known: float) -> Point:
        if (
            self._point is None
            or self._basis is None
            or self._basis[0] is not self.dual
            or self._basis[1] < bits
        ):
            self._point, self._basis = self._evaluate(bits), (self.dual, bits)
        elif self._step is not None:
            self._point = self._advance(self._point, self._basis[1] - known)
        self._step = None
        return self._point

    @abstractmethod
    def _evaluate(self, bits: float) -> Point: ...

    @abstractmethod
    def _advance(self, near: Point, bits: float) -> Point:
        """By a step of which only `bits` bits count."""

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


class PlainTracker(Tracker):
    """One α, in the dual's own arithmetic."""

    def __init__(self, working: Arithmetic) -> None:
        super().__init__()
        self.working = working

    def move(self, steps: Scaled) -> None:
        arithmetic, before = self.dual.arithmetic, 0 if self._total is None else self._total
        step = arithmetic.array(steps.values[0]) * arithmetic.number(2) ** steps.exponent
        self._total = arithmetic.midpoints(step + before)
        self._add(self._total - before)

    def _words(self, bits: float) -> int:
        return min(whole_words(max(bits, 1)), self.dual.arithmetic.bits)

    def _evaluate(self, bits: float) -> Point:
        with self.dual.arithmetic.at(self._words(bits)):
            return self.dual.evaluate(self._total)

    def _advance(self, near: Point, bits: float) -> Point:
        return self.dual.advance(near, self._step, self.dual.arithmetic.at(self._words(bits)))

    def gradients(self, alphas: list[Scalar], bits: float, known: float) -> tuple[Scaled, float]:
        image, arithmetic = self._updated(self._words(bits), known).image, self.dual.arithmetic
        gradient = arithmetic.midpoints(self.dual.gradient(image, self._total, alphas[0]))
        values, exponent = scaled(arithmetic, gradient, self.working)
        return Scaled(values[None], exponent), -math.inf

    def field(self, row: int) -> Array:
        assert self._point is not None
        return np.asarray(self._point.field)

    def multipliers(self) -> list[Array]:
        return [self._total]


class LimbTracker(Tracker):
    """Any number of α at once, in limbs, for a reduced problem in doubles.

    Limbs have no working precision. Multipliers are blurred instead, which shortens all that follows from them.
    """

    def __init__(self, limb_duals: Callable[[Dual], LimbDual]) -> None:
        super().__init__()
        self._limb_duals, self._blur = limb_duals, 0.0

    def move(self, steps: Scaled) -> None:
        step = from_floats(*steps)
        self._total = step if self._total is None else self._total + step
        self._add(step)

    def _evaluate(self, bits: float) -> Point:
        self._blur = max(self._total.size, -self.dual.limb_reach) - bits
        return self._limb_duals(self.dual).evaluate(self._total.blurred(self._blur))

    def _advance(self, near: Point, bits: float) -> Point:
        return self._limb_duals(self.dual).advance(near, self._step.blurred(self._blur))

    def gradients(self, alphas: list[Scalar], bits: float, known: float) -> tuple[Scaled, float]:
        gradients = self._limb_duals(self.dual).gradient(
            self._updated(bits, known).image, self._total, alphas
        )
        return Scaled(*leading_part(gradients)), gradients.radius

    def field(self, row: int) -> Array:
        assert self._point is not None
        return to_balls(self._point.field[row])

    def multipliers(self) -> list[Array]:
        return list(to_balls(self._total))
