"""The problem in the form that solvers and proofs share.

With whitened data, A stacks the kernel's rows on the constraints' rows, and t the data on the constraints'
values. For x = μ u(Aᵀz), where μ is the entropy's measure, the optimum is the zero of

    g(z) = A x + α J z − t,

the gradient of a convex function. J keeps the data's rows and drops the constraints'.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from flint import ctx

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar, Vector
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import ThroughLimbs, from_balls, in_limbs
from refmem.arithmetic.memory import limb_bytes, require_room

from .entropy import Formulas

Coarse: TypeAlias = AbstractContextManager[Any] | None

_WHOLE_ENTRIES, _BLOCK_ENTRIES = 250_000, 80_000


@dataclass(frozen=True)
class Point:
    """What follows from the multipliers z: the field a = Aᵀz, the masses x = μ u(a), and the image A x."""

    multipliers: Vector
    field: Vector
    masses: Vector
    image: Vector


class Gradient(ABC):
    """g(z), for any kind of numbers. Limbs may hold several z at once, one in each row."""

    operator: Operator
    target: Vector

    @abstractmethod
    def masses(self, field: Vector) -> Vector: ...

    @abstractmethod
    def damping(self, alpha: Any) -> Vector:
        """The diagonal of αJ."""

    def gain(self, near: Point, change: Vector, coarse: Coarse = None) -> Vector:
        """What x gains when the field changes."""
        return self.masses(near.field + change) - near.masses

    def field(self, multipliers: Vector) -> Vector:
        return self.operator.adjoint(multipliers.T).T

    def evaluate(self, multipliers: Vector) -> Point:
        field = self.field(multipliers)
        masses = self.masses(field)
        return Point(multipliers, field, masses, self.operator.apply(masses.T).T)

    def advance(self, near: Point, step: Vector, coarse: Coarse = None) -> Point:
        """The same after a short step, whose products need only the precision `coarse`."""
        with coarse or nullcontext():
            change = self.operator.adjoint(step.T).T
        gain = self.gain(near, change, coarse)
        with coarse or nullcontext():
            moved = self.operator.apply(gain.T).T
        return Point(near.multipliers + step, near.field + change, near.masses + gain, near.image + moved)

    def gradient(self, image: Vector, multipliers: Vector, alpha: Any) -> Vector:
        return image - self.target + multipliers * self.damping(alpha)


class _Lean(ThroughLimbs):
    def __init__(self, original: Operator, limbs: Operator) -> None:
        super().__init__(limbs)
        self._original = original

    def dense(self) -> Array:
        return np.asarray(self._original.dense())

    def columns(self, part: slice) -> Operator:
        return self._original.columns(part)

    def for_limbs(self) -> Operator:
        return self.operator


@dataclass(eq=False)
class Dual(Gradient):
    """In balls, mpmath or doubles."""

    arithmetic: Arithmetic
    operator: Operator
    target: Array
    data_rows: int
    measure: Array
    entropy: Formulas

    def masses(self, field: Array) -> Array:
        return np.asarray(self.measure * self.entropy.ratio(field))

    def gain(self, near: Point, change: Array, coarse: Coarse = None) -> Vector:
        """As a share of x, it needs no more bits than the change has. But at an edge, x may start from nothing."""
        if self.entropy.compact:
            return super().gain(near, change)
        stiffness = None if self.entropy.shannon else self.entropy.stiffness(near.field)
        with coarse or nullcontext():
            growth = self.entropy.log_ratio(change if stiffness is None else change / stiffness)
            return near.masses * self.arithmetic.expm1(growth)

    def damping(self, alpha: Scalar) -> Array:
        damping = self.arithmetic.full(len(self.target), 0)
        damping[: self.data_rows] = alpha
        return damping

    @cached_property
    def limb_operator(self) -> Operator:
        """For a dual in balls, A in limbs."""
        with self.arithmetic:
            return in_limbs(self.operator)

    @cached_property
    def lean(self) -> "Dual":
        """The same dual in balls, whose products go through limbs, so that they need no ball for each entry."""
        return replace(self, operator=_Lean(self.operator, self.limb_operator))

    @cached_property
    def limb_log_measure(self) -> LimbArray:
        with self.arithmetic as balls:
            return from_balls(balls.log(self.measure))

    def limb_blocks(self) -> Callable[[], Iterable[LimbArray]]:
        """The data's rows of A in limbs, at FLINT's precision.

        To save memory, a large A is made again for each pass over it, a few columns at a time.
        """
        rows, count = self.data_rows, len(self.measure)
        if rows * count > _WHOLE_ENTRIES:
            width = _BLOCK_ENTRIES // rows + 1
            with suppress(NotImplementedError):
                parts = [
                    self.operator.columns(slice(start, start + width)) for start in range(0, count, width)
                ]
                return lambda: (in_limbs(part).dense()[:rows] for part in parts)
        require_room(rows, count, 2 * limb_bytes(self.arithmetic.bits))
        whole = self.limb_operator.dense()[:rows]
        return [whole.blurred(whole.size - ctx.prec)].copy

    @cached_property
    def limb_reach(self) -> float:
        """No a_l moves by more than 2 to this power when no z_i moves by more than 1."""
        return float(self.limb_operator.adjoint(LimbArray(np.zeros((1, len(self.target))), 0, 0)).bound)

    def curvature(self, field: Array, masses: Array) -> Array:
        """h = dx/da, so that the Hessian is A diag(h) Aᵀ + αJ."""
        return self.entropy.slope(field, masses)

    def chi2(self, multipliers: Array, alpha: Scalar) -> Scalar:
        """At the optimum, where the whitened residual is −αz."""
        residual = multipliers[: self.data_rows] * alpha
        return self.arithmetic.dot(residual, residual)

    def entropy_at(self, field: Array, ratio: Array) -> Scalar:
        return self.arithmetic.dot(self.measure, self.entropy.density_at_optimum(field, ratio))

    @cached_property
    def constraint_rows(self) -> Array:
        """The rows of A that follow the data's."""
        rows = len(self.target)
        units = (self.arithmetic.array(np.arange(rows) == row) for row in range(self.data_rows, rows))
        return np.array([self.operator.adjoint(unit) for unit in units])

    @cached_property
    def entries(self) -> Array:
        return np.asarray(self.operator.dense())
