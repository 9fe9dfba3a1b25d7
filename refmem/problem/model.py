"""The default model and the exact constraints: functions on the frequency grid."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.errors import InputError

from .function import Function, function, tabulate
from .grid import Grid
from .numbers import Exact, Numbers, assign, evaluate, exact, is_list, numbers, positive, value_of

VARIABLES = ("omega", "beta")


@dataclass(frozen=True)
class Model:
    """Flat, a formula or function of omega, or listed values.

    `norm` rescales it to Σ w m = norm. A flat model has norm 1 unless told otherwise.
    """

    formula: Function | None = None
    values: Numbers | None = None
    norm: Exact | None = None

    def __post_init__(self) -> None:
        if self.formula is not None and self.values is not None:
            raise InputError("model: give a formula or values, not both")
        if self.formula is not None:
            assign(self, formula=function(self.formula, "model.formula", VARIABLES))
        if self.values is not None:
            assign(self, values=numbers(self.values, "model.values"))
        if self.norm is not None:
            assign(self, norm=positive(self.norm, "model.norm"))
        elif self.formula is None and self.values is None:
            assign(self, norm=Fraction(1))

    def evaluate(self, arithmetic: Arithmetic, grid: Grid, beta: Scalar) -> Array:
        weights = grid.quadrature(arithmetic)
        if self.formula is not None:
            shape = tabulate(self.formula, arithmetic, "model", {"omega": grid.points(arithmetic)}, beta=beta)
        elif self.values is not None:
            shape = evaluate(self.values, arithmetic)
        else:
            return np.full(len(grid), value_of(self.norm or Fraction(1), arithmetic) / weights.sum())
        if self.norm is None:
            return shape
        return np.asarray(shape * (value_of(self.norm, arithmetic) / arithmetic.dot(weights, shape)))


@dataclass(frozen=True)
class Constraint:
    """Σ w c(ω) ρ = value, where c is a formula, an mpmath function or a list of its values."""

    formula: Function | Numbers
    value: Exact

    def __post_init__(self) -> None:
        where = "constraint.formula"
        listed = is_list(self.formula)
        formula = tuple(numbers(self.formula, where)) if listed else function(self.formula, where, VARIABLES)
        assign(self, formula=formula, value=exact(self.value, "constraint.value"))

    def evaluate(self, arithmetic: Arithmetic, omega: Array, beta: Scalar) -> Array:
        if isinstance(self.formula, tuple):
            return evaluate(self.formula, arithmetic)
        return tabulate(self.formula, arithmetic, "constraint", {"omega": omega}, beta=beta)  # type: ignore[arg-type]
