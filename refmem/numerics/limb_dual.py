"""The dual's gradient in limbs, which spares a Python object for each number.

Only one point needs the entropy's own formula. Near it, with ε = η − 1 and t = δa/(1 + εa),

    u(a + δa) = u(a) (1 + εt)^(1/ε) = u(a) (1 + Σ c_k t^k),    c_k = c_(k−1) (1 − (k − 1)ε)/k,

which is exp(t) for Shannon's entropy. While |εt| < 1, no point crosses a pole or the edge of the support.
"""

from functools import cached_property, lru_cache

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Balls, Vector
from refmem.arithmetic.convert import magnitude, whole_words
from refmem.arithmetic.limbs.array import LimbArray, log_sum
from refmem.arithmetic.limbs.convert import from_balls, to_balls
from refmem.arithmetic.limbs.functions import RoundedExp, reciprocal, series

from .dual import Coarse, Dual, Gradient, Point

_NEAR_BITS = 12  # further off, the series costs more than the formula


class LimbDual(Gradient):
    """Call its methods inside `with` of the balls that it was made from."""

    def __init__(self, dual: Dual) -> None:
        self._dual, self.operator, self.entropy = dual, dual.limb_operator, dual.entropy
        self._growth = log_sum(max(magnitude(dual.entropy.excess.abs_upper()), 0))
        self._coefficients: list[tuple[arb, LimbArray]] = []
        self._anchor: tuple[LimbArray, LimbArray] | None = None
        self._damping: tuple[list[arb], LimbArray] | None = None

    @cached_property
    def target(self) -> LimbArray:
        return from_balls(self._dual.target)

    @cached_property
    def _excess(self) -> LimbArray:
        return from_balls(self.entropy.excess)

    def masses(self, field: LimbArray) -> LimbArray:
        masses = self._from_anchor(field)
        if masses is None:
            self._anchor = self._new_anchor(field)
            masses = self._from_anchor(field)
        return self._by_formula(field) if masses is None else masses

    def gain(self, near: Point, change: LimbArray, coarse: Coarse = None) -> Vector:
        gain = self._by_series(near.field, near.masses, change)
        return super().gain(near, change) if gain is None else gain

    def damping(self, alpha: list[arb]) -> LimbArray:
        """With a row for each α."""
        if self._damping is None or self._damping[0] is not alpha:
            is_data = np.arange(len(self._dual.target)) < self._dual.data_rows
            self._damping = alpha, from_balls(np.array(alpha)[:, None]).signed(is_data)
        return self._damping[1]

    def _new_anchor(self, field: LimbArray) -> tuple[LimbArray, LimbArray]:
        """A field near this one, and its x at the full precision."""
        if not self.entropy.shannon or len(field) == 1:
            return field.midpoints(), self._by_formula(field.midpoints())
        logarithms = self._dual.limb_log_measure
        arguments, masses = _rounded_exp(whole_words(ctx.prec)).near(field + logarithms)
        return arguments - logarithms, masses

    def _by_formula(self, field: LimbArray) -> LimbArray:
        return from_balls(np.array([self._dual.masses(row) for row in to_balls(field)]))

    def _from_anchor(self, field: LimbArray) -> LimbArray | None:
        if self._anchor is None or self._anchor[0].shape != field.shape:
            return None
        start, masses = self._anchor
        gain = self._by_series(start, masses, field - start)
        return None if gain is None else masses + gain

    def _by_series(self, field: LimbArray, masses: LimbArray, change: LimbArray) -> LimbArray | None:
        """What x gains when the field changes, or None if that is too far for the series."""
        if not self.entropy.shannon:
            bits = log_sum(change.size - change.radius, 0) + 4
            try:
                change = change * reciprocal(field * self._excess + self._coefficient(0), bits)
            except ZeroDivisionError:
                return None
        if not change.bound + self._growth < -_NEAR_BITS:
            return None
        return masses * series(change, self._coefficient, self._growth)

    def _coefficient(self, order: int) -> LimbArray:
        if self.entropy.shannon:
            return _inverse_factorial(order, whole_words(ctx.prec))
        while (k := len(self._coefficients)) <= order:
            value = self._coefficients[-1][0] * (1 - (k - 1) * self.entropy.excess) / k if k else arb(1)
            self._coefficients.append((value, from_balls(value)))
        return self._coefficients[order][1]


# These constants are kept from one problem to the next; asking in whole words keeps them few.
@lru_cache(maxsize=256)
def _inverse_factorial(order: int, bits: int) -> LimbArray:
    with Balls(bits):
        return from_balls(1 / arb.fac_ui(order))


@lru_cache(maxsize=2)
def _rounded_exp(bits: int) -> RoundedExp:
    with Balls(bits):
        return RoundedExp()
