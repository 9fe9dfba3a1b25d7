"""The problem in the form that solvers and proofs share.

With whitened data, A stacks the kernel's rows on the constraints' rows, and t the data on the constraints'
values. For x = μ u(Aᵀz), where μ is the entropy's measure, the optimum is the zero of

    g(z) = A x + α J z − t,

the gradient of a convex function. J keeps the data's rows and drops the constraints'.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Balls, Operator, Scalar
from refmem.arithmetic.ball import UNIT_BALL, ZERO
from refmem.arithmetic.fixed_convert import power_above, to_balls

from .entropy import Formulas
from .fixed_dual import FixedDual, Place
from .numbers import evaluate
from .operators import Diagonal, Product, Stack
from .problem import Problem


@dataclass(frozen=True)
class Point:
    """What follows from the multipliers z: the field Aᵀz, the ratio u = ρ/m, and the image A x."""

    multipliers: Array
    field: Array
    ratio: Array
    image: Array


@dataclass(frozen=True, eq=False)
class Dual:
    arithmetic: Arithmetic
    operator: Operator
    target: Array
    data_rows: int
    measure: Array
    entropy: Formulas
    _latest: list[Point] = dataclasses.field(default_factory=list, init=False, repr=False)
    _published: list[tuple[Array, ...]] = dataclasses.field(default_factory=list, init=False, repr=False)

    def evaluate(self, multipliers: Array) -> Point:
        """A proof asks for the point that the solver has just seen, so the last one is kept."""
        if not (self._latest and self._latest[0].multipliers is multipliers):
            exact = self.arithmetic.array(multipliers)
            field = self.operator.adjoint(exact)
            ratio = self.entropy.ratio(field)
            self._latest[:] = [Point(multipliers, field, ratio, self.operator.apply(self.measure * ratio))]
        return self._latest[0]

    def advance(self, near: Point, multipliers: Array, bits: int) -> Point:
        """The same as `evaluate`, from a point so near that the products need only `bits` bits."""
        step = multipliers - near.multipliers
        with self.arithmetic.at(bits):
            change = self.operator.adjoint(step)
        field = near.field + change
        ratio = self.entropy.ratio(field)
        moved = ratio - near.ratio
        with self.arithmetic.at(bits):
            change = self.operator.apply(self.measure * moved)
        self._latest[:] = [Point(multipliers, field, ratio, near.image + change)]
        return self._latest[0]

    def enclose(self, multipliers: Array) -> tuple[Array, Array, Array]:
        """What a proof needs: the field, the image, and how far each a_l moves when no datum's z_i moves by over 1."""
        for known, field, image in self._published:
            if known is multipliers:
                return field, image, np.array([UNIT_BALL * power_above(self.fixed.reach)])
        point = self.evaluate(multipliers)
        return point.field, point.image, self._reach

    @cached_property
    def _reach(self) -> Array:
        is_data = np.arange(len(self.target)) < self.data_rows
        with Balls(32):
            return np.asarray(self.operator.adjoint(np.where(is_data, UNIT_BALL, ZERO)))

    @cached_property
    def fixed(self) -> FixedDual:
        """For a dual in balls, the same in fixed point."""
        with self.arithmetic:
            return FixedDual(self.operator, self.target, self.data_rows, self.measure, self.entropy)

    def publish(self, place: Place) -> list[Array]:
        """The multipliers of a place that `fixed` has evaluated, as guesses that `enclose` then knows."""
        parts = (to_balls(part) for part in (place.multipliers, place.field, place.image))
        self._published[:] = zip(*parts, strict=True)
        return [guess for guess, _, _ in self._published]

    def gradient(self, image: Array, multipliers: Array, alpha: Scalar) -> Array:
        gradient = image - self.target
        gradient[: self.data_rows] += multipliers[: self.data_rows] * alpha
        return np.asarray(gradient)

    def curvature(self, field: Array, ratio: Array) -> Array:
        """h = dx/da, so that the Hessian is A diag(h) Aᵀ + αJ."""
        return np.asarray(self.measure * self.entropy.slope(field, ratio))

    def chi2(self, multipliers: Array, alpha: Scalar) -> Scalar:
        """At the optimum, where the whitened residual is −αz."""
        residual = multipliers[: self.data_rows] * alpha
        return self.arithmetic.dot(residual, residual)

    def entropy_at(self, field: Array, ratio: Array) -> Scalar:
        return self.arithmetic.dot(self.measure, self.entropy.density_at_optimum(field, ratio))

    @cached_property
    def entries(self) -> Array:
        return np.asarray(self.operator.dense())


class Discretised:
    """A problem's arrays in one arithmetic. `whitener` is a W with WᵀW = C⁻¹."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, whitener: Operator) -> None:
        self.arithmetic = arithmetic
        self.whitener = whitener
        self.omega = problem.omega.points(arithmetic)
        self.weights = problem.omega.quadrature(arithmetic)
        self.model = problem.model_values(arithmetic)
        self.kernel = problem.kernel_operator(arithmetic)
        self.data = evaluate((problem.data and problem.data.value) or (), arithmetic)
        self.constraints = problem.constraint_rows(arithmetic)
        whitened = whitener.apply(self.data)
        operator: Operator = Product(whitener, self.kernel)
        if problem.constraints:
            operator = Stack(operator, arithmetic.matrix(self.constraints), len(whitened))
        if problem.entropy.type == "br":
            operator = Product(operator, Diagonal(self.model))
        values = evaluate(tuple(constraint.value for constraint in problem.constraints), arithmetic)
        self.dual = Dual(
            arithmetic,
            operator,
            np.concatenate([whitened, values]),
            len(whitened),
            problem.entropy.measure(self.weights, self.model),
            problem.entropy.formulas(arithmetic),
        )
