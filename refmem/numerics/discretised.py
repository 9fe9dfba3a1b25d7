"""A problem's arrays in one arithmetic."""

from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator
from refmem.problem.numbers import evaluate
from refmem.problem.problem import Problem

from .dual import Dual
from .entropy import Formulas
from .kernel import kernel_operator
from .operators import Diagonal, Product, Stack


class Discretised:
    """`whitener` is a W with WᵀW = C⁻¹."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, whitener: Operator) -> None:
        self.arithmetic = arithmetic
        self.problem, self.whitener = problem, whitener
        self.omega = problem.omega.points(arithmetic)
        self.weights = problem.omega.quadrature(arithmetic)
        self.model = problem.model_values(arithmetic)
        self.kernel = kernel_operator(problem, arithmetic)
        self.data = evaluate((problem.data and problem.data.value) or (), arithmetic)
        self.constraints = problem.constraint_rows(arithmetic)
        whitened = whitener.apply(self.data)
        operator: Operator = Product(whitener, self.kernel)
        if problem.constraints:
            operator = Stack(operator, arithmetic.matrix(self.constraints), len(whitened))
        if (gain := problem.entropy.kind.gain(self.model)) is not None:
            operator = Product(operator, Diagonal(gain))
        values = evaluate(tuple(constraint.value for constraint in problem.constraints), arithmetic)
        self.dual = Dual(
            arithmetic,
            operator,
            np.concatenate([whitened, values]),
            len(whitened),
            problem.entropy.kind.measure(self.weights, self.model),
            Formulas(problem.entropy.eta, arithmetic),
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
