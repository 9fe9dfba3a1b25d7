"""The problem in the form that solvers and proofs share.

With whitened data, A stacks the kernel's rows on the constraints' rows, and t the data on the constraints'
values. For x = μ u(Aᵀz), where μ is the entropy's measure, the optimum is the zero of

    g(z) = A x + α J z − t,

the gradient of a convex function. J keeps the data's rows and drops the constraints'.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar
from refmem.arithmetic.fixed import Fixed
from refmem.arithmetic.fixed_convert import FixedMatrix, in_fixed_point

from .entropy import Formulas
from .numbers import evaluate
from .operators import Diagonal, Product, Stack
from .problem import Problem

_STORED_ENTRIES = 20_000  # below this, the time of a product in limbs is in its number of steps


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

    def evaluate(self, multipliers: Array) -> Point:
        field = self.operator.adjoint(self.arithmetic.array(multipliers))
        ratio = self.entropy.ratio(field)
        return Point(multipliers, field, ratio, self.operator.apply(self.measure * ratio))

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
        return Point(multipliers, field, ratio, near.image + change)

    @cached_property
    def fixed_operator(self) -> Operator:
        """For a dual in balls, A in fixed point."""
        with self.arithmetic:
            operator = in_fixed_point(self.operator)
        is_small = len(self.target) * len(self.measure) < _STORED_ENTRIES
        return FixedMatrix(operator.dense()) if is_small else operator

    @cached_property
    def fixed_reach(self) -> float:
        """No a_l moves by more than 2 to this power when no z_i moves by more than 1."""
        return float(self.fixed_operator.adjoint(Fixed(np.zeros((1, len(self.target))), 0, 0)).bound)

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
        self.problem, self.whitener = problem, whitener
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
        for array in (self.omega, self.weights, self.model, self.data, self.dual.target, self.dual.measure):
            array.flags.writeable = False  # solvers and proofs both read them

    def unwhitened(self, multipliers: Array) -> Array:
        """y = Wᵀz for the data's rows, followed by the constraints' multipliers."""
        rows = self.dual.data_rows
        return np.concatenate([self.whitener.adjoint(multipliers[:rows]), multipliers[rows:]])

    def whitened(self, multipliers: Array) -> Array:
        """The way back: z = W C y."""
        rows = len(self.data)
        if isinstance(self.whitener, Diagonal):
            return np.concatenate([multipliers[:rows] / self.whitener.factors, multipliers[rows:]])
        return np.concatenate(
            [self.whitener.apply(self._covariance.apply(multipliers[:rows])), multipliers[rows:]]
        )

    @cached_property
    def _covariance(self) -> Operator:
        assert self.problem.data is not None
        return self.arithmetic.matrix(self.problem.data.covariance_matrix(self.arithmetic))
