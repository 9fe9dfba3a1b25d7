"""The dual's gradient in fixed-point balls, which spares a Python object for each number.

Only one point needs the entropy's own formula. Near it, with ε = η − 1 and t = δa/(1 + εa),

    u(a + δa) = u(a) (1 + εt)^(1/ε) = u(a) (1 + Σ c_k t^k),    c_k = c_(k−1) (1 − (k − 1)ε)/k,

which is exp(t) for Shannon's entropy. While |εt| < 1, no point crosses a pole or the edge of the support.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic.fixed import Fixed, log_sum
from refmem.arithmetic.fixed_convert import from_balls, to_balls
from refmem.arithmetic.fixed_functions import RoundedExp, reciprocal, series
from refmem.problem.dual import Dual

_NEAR_BITS = 12  # further off, the series costs more than the formula


@dataclass(frozen=True)
class Place:
    """Multipliers z, and balls around a = Aᵀz, x = μ u(a) and A x. Each has a row for each of several z."""

    multipliers: Fixed
    field: Fixed
    weights: Fixed
    image: Fixed


class FixedDual:
    """Call its methods inside `with` of the balls that it was made from."""

    def __init__(self, dual: Dual) -> None:
        self.operator, self.measure, self.entropy = dual.fixed_operator, dual.measure, dual.entropy
        self.target = from_balls(dual.target)
        self._is_data = Fixed(
            (np.arange(len(dual.target)) < dual.data_rows)[None].astype(float), 0, -math.inf
        )
        self._excess = from_balls(dual.entropy.excess)
        self._growth = max(self._excess.bound, 0)
        self._coefficients = [(arb(1), from_balls(arb(1)))]
        self._anchor: tuple[Fixed, Fixed] | None = None

    def evaluate(self, multipliers: Fixed, blur: float) -> Place:
        """As closely as if the multipliers were uncertain by 2^blur."""
        field = self.operator.adjoint(multipliers.blurred(blur).T).T
        weights = self._from_anchor(field)
        if weights is None:
            self._anchor = self._new_anchor(field)
            weights = self._from_anchor(field)
        if weights is None:
            weights = self._by_formula(field)
        return Place(multipliers, field, weights, self.operator.apply(weights.T).T)

    def advance(self, near: Place, step: Fixed, blur: float) -> Place:
        """The same as `evaluate`, from a place so near that the products are short."""
        multipliers, change = near.multipliers + step, self.operator.adjoint(step.blurred(blur).T).T
        gain = self._gain(near.field, near.weights, change)
        if gain is None:
            return self.evaluate(multipliers, blur)
        return Place(
            multipliers, near.field + change, near.weights + gain, near.image + self.operator.apply(gain.T).T
        )

    def damping(self, alphas: list[arb]) -> Fixed:
        """The diagonal of αJ."""
        return self._is_data * from_balls(np.array(alphas)[:, None])

    def gradient(self, place: Place, damping: Fixed) -> Fixed:
        return place.image - self.target + place.multipliers * damping

    @cached_property
    def _tables(self) -> tuple[RoundedExp, Fixed]:
        """These cost about as much as one row by the formula."""
        return RoundedExp(), from_balls(self.entropy.arithmetic.log(self.measure))

    def _new_anchor(self, field: Fixed) -> tuple[Fixed, Fixed]:
        """A field near this one, and its x at the full precision."""
        if not self.entropy.shannon or len(field) == 1:
            return field.midpoints(), self._by_formula(field.midpoints())
        exp, logarithms = self._tables
        arguments, weights = exp.near(field + logarithms)
        return arguments - logarithms, weights

    def _by_formula(self, field: Fixed) -> Fixed:
        return from_balls(np.array([self.measure * self.entropy.ratio(row) for row in to_balls(field)]))

    def _from_anchor(self, field: Fixed) -> Fixed | None:
        if self._anchor is None or self._anchor[0].shape != field.shape:
            return None
        start, weights = self._anchor
        gain = self._gain(start, weights, field - start)
        return None if gain is None else weights + gain

    def _gain(self, field: Fixed, weights: Fixed, change: Fixed) -> Fixed | None:
        """What x gains when the field changes, or None if that is too far for the series."""
        if not self.entropy.shannon:
            bits = log_sum(change.size - change.radius, 0) + 4
            try:
                change = change * reciprocal(field * self._excess + self._coefficient(0), bits)
            except ZeroDivisionError:
                return None
        if not change.bound + self._growth < -_NEAR_BITS:
            return None
        return weights * series(change, self._coefficient, self._growth)

    def _coefficient(self, order: int) -> Fixed:
        while (k := len(self._coefficients)) <= order:
            value = self._coefficients[-1][0] * (1 - (k - 1) * self.entropy.excess) / k
            self._coefficients.append((value, from_balls(value)))
        return self._coefficients[order][1]
