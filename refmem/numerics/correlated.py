"""The whitener of a full covariance, kept in limbs."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import matmul

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Operator
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, leading_part, to_balls

from .operators import Deferred, Diagonal, Product

_FEW_ROWS = 24


@dataclass
class Correlated(Deferred):
    """W = F D. The powers of two D = 2^`exponents` level the diagonal of `matrix` = D C D, and the `factor` F whitens
    that."""

    arithmetic: Arithmetic
    matrix: LimbArray
    factor: LimbArray
    exponents: Array

    @cached_property
    def _scales(self) -> Array:
        return powers_of_two(self.exponents)

    def entries(self) -> Array:
        if self.arithmetic is DOUBLE:
            values, exponent = leading_part(self.factor)
            return np.asarray(np.ldexp(values, exponent + self.exponents))
        entries, lower = self.arithmetic.full(self.factor.shape, 0), np.tril_indices(len(self.factor))
        with Balls(self.arithmetic.bits):
            balls = to_balls(self.factor[lower]) * self._scales[lower[1]]
        entries[lower] = self.arithmetic.array(balls)
        return entries

    def for_limbs(self) -> Operator:
        return Product(LimbMatrix(self.factor), Diagonal(from_balls(self._scales)))

    @property
    def suits_limbs(self) -> bool:
        """Whether the next three, which spare the ball for each entry, are worth their one radius for all."""
        return type(self.arithmetic) is Balls and len(self.factor) > _FEW_ROWS

    def of_data(self, data: Array) -> Array:
        """W d."""
        return _times(data * self._scales, self.factor.T)

    def of_multipliers(self, multipliers: Array) -> Array:
        """Wᵀz."""
        return np.asarray(_times(multipliers, self.factor) * self._scales)

    def undone(self, residuals: Array) -> Array:
        """W⁻¹r = C Wᵀr."""
        return np.asarray(_times(residuals, self.factor, self.matrix) / self._scales)


def _times(row: Array, *matrices: LimbArray) -> Array:
    try:
        return to_balls(reduce(matmul, matrices, from_balls(row)))
    except OverflowError:
        return np.full(len(row), arb.nan())


def powers_of_two(exponents: Array) -> Array:
    return np.array([arb((1, int(exponent))) for exponent in exponents])
