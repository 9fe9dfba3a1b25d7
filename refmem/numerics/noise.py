"""The data's errors as operators."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Operator, Vector
from refmem.arithmetic.limbs.convert import ThroughLimbs, leading_part, to_balls

from .operators import Deferred, Diagonal, Product

_FEW_ROWS = 24


class Noise(NamedTuple):
    """A W with WᵀW = C⁻¹, and C. If C is cut, W has a row for each eigenvalue that is kept.

    `for_kernel` is W again, in the form that suits many products.
    """

    whitener: Operator
    covariance: Operator
    for_kernel: Operator


def independent(inverse_deviations: Array) -> Noise:
    whitener = Diagonal(inverse_deviations)
    return Noise(whitener, Diagonal(1 / (inverse_deviations * inverse_deviations)), whitener)


def cut(arithmetic: Arithmetic, factor: Array, covariance: Array) -> Noise:
    whitener = arithmetic.matrix(arithmetic.array(factor))
    return Noise(whitener, arithmetic.matrix(arithmetic.array(covariance)), whitener)


def correlated(
    arithmetic: Arithmetic, factor: Operator, matrix: Operator, scales: tuple[Array, Array]
) -> Noise:
    """`factor` whitens `matrix` = D C D, whose diagonal is level. The `scales` are D and its inverse, in balls."""
    down, up = (Diagonal(arithmetic.array(diagonal)) for diagonal in scales)
    whitener, covariance = _FromLimbs(arithmetic, factor), _FromLimbs(arithmetic, matrix)
    for_kernel = Product(whitener, down)
    if type(arithmetic) is Balls and len(down.factors) > _FEW_ROWS:
        whitener, covariance = _Single(arithmetic, factor), _Single(arithmetic, matrix)
    return Noise(Product(whitener, down), Product(up, Product(covariance, up)), for_kernel)


@dataclass
class _FromLimbs(Deferred):
    arithmetic: Arithmetic
    limbs: Operator

    def entries(self) -> Array:
        if self.arithmetic is DOUBLE:
            return np.asarray(np.ldexp(*leading_part(self.limbs.dense())))
        with Balls(self.arithmetic.bits):
            balls = to_balls(self.limbs.dense())
        return self.arithmetic.array(balls)

    def for_limbs(self) -> Operator:
        return self.limbs


class _Single(_FromLimbs):
    """For a single vector of balls, one radius for all costs less than a ball for each entry."""

    def _for(self, vector: Array) -> Operator:
        suits = vector.ndim == 1 and self.arithmetic.finite(vector).all()
        return ThroughLimbs(self.limbs) if suits else self._matrix

    def apply(self, vector: Array) -> Vector:
        return self._for(vector).apply(vector)

    def adjoint(self, vector: Array) -> Vector:
        return self._for(vector).adjoint(vector)
