"""The default model and the exact constraints: functions on the frequency grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.errors import InputError

from .function import Function, FunctionLike, function, tabulate
from .grid import Grid
from .lists import Numbers, evaluate, numbers
from .numbers import Exact, Number, assign, exact, is_list, positive, value_of
from .peaks import peaks_formula

VARIABLES = ("omega", "beta")


@dataclass(frozen=True, init=False)
class Model:
    """The default model m. It is flat, unless you give a `formula` (text or an mpmath function of ω) or `values`.

    `norm` rescales it to Σ w m = norm. A flat model has norm 1 unless told otherwise.

    The `type` "gaussian" or "lorentzian" makes it a sum of peaks with a `position`, a `width` and a `weight`. Each
    of these is one number, or a list with one for each peak. The norm is then by default the sum of the weights.
    """

    formula: Function | None
    values: Numbers | None
    norm: Exact | None

    def __init__(
        self,
        formula: FunctionLike | None = None,
        values: Iterable[Number] | None = None,
        norm: Number | None = None,
        *,
        type: str | None = None,
        position: Number | Iterable[Number] | None = None,
        width: Number | Iterable[Number] | None = None,
        weight: Number | Iterable[Number] | None = None,
    ) -> None:
        if any(given is not None for given in (type, position, width, weight)):
            if formula is not None or values is not None:
                raise InputError("model: type, position, width and weight go without a formula or values")
            formula, total = peaks_formula(type, position, width, weight)
            norm = total if norm is None else norm
        if formula is not None and values is not None:
            raise InputError("model: give a formula or values, not both")
        if formula is None and values is None and norm is None:
            norm = 1
        assign(
            self,
            formula=None if formula is None else function(formula, "model.formula", VARIABLES),
            values=None if values is None else numbers(values, "model.values"),
            norm=None if norm is None else positive(norm, "model.norm"),
        )

    def evaluate(
        self, arithmetic: Arithmetic, grid: Grid, beta: Scalar, weights: Array | None = None
    ) -> Array:
        weights = grid.quadrature(arithmetic) if weights is None else weights
        if self.formula is not None:
            shape = tabulate(self.formula, arithmetic, "model", {"omega": grid.points(arithmetic)}, beta=beta)
        elif self.values is not None:
            shape = evaluate(self.values, arithmetic)
        else:
            return np.full(len(grid), value_of(self.norm or Fraction(1), arithmetic) / weights.sum())
        if self.norm is None:
            return shape
        return np.asarray(shape * (value_of(self.norm, arithmetic) / arithmetic.dot(weights, shape)))


@dataclass(frozen=True, init=False)
class Constraint:
    """The exact constraint Σ w c(ω) ρ = `value`. Give c as a formula, an mpmath function or a list of its values."""

    formula: Function | tuple[Exact, ...]
    value: Exact

    def __init__(self, formula: FunctionLike | Iterable[Number], value: Number) -> None:
        where = "constraint.formula"
        formula = tuple(numbers(formula, where)) if is_list(formula) else function(formula, where, VARIABLES)
        assign(self, formula=formula, value=exact(value, "constraint.value"))

    def evaluate(self, arithmetic: Arithmetic, omega: Array, beta: Scalar) -> Array:
        if isinstance(self.formula, tuple):
            return evaluate(self.formula, arithmetic)
        return tabulate(self.formula, arithmetic, "constraint", {"omega": omega}, beta=beta)
