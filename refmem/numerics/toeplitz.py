"""A symmetric matrix of balls whose entries depend on |j − l| alone, applied as a product of polynomials."""

import numpy as np
from flint import arb_poly

from refmem.arithmetic import Array, Operator, Vector
from refmem.arithmetic.ball import ZERO
from refmem.arithmetic.limbs.convert import from_balls, to_balls


class Toeplitz(Operator):
    def __init__(self, first_row: Array) -> None:
        self.first_row, self._polynomial = first_row, arb_poly([*first_row[:0:-1], *first_row])

    def apply(self, vector: Array) -> Vector:
        if vector.ndim > 1:
            return np.array([self.apply(column) for column in vector.T]).T
        size = len(vector)
        product = (self._polynomial * arb_poly(vector.tolist())).coeffs()[size - 1 : 2 * size - 1]
        return np.array(product + [ZERO] * (size - len(product)))  # FLINT drops the zeros at the end

    adjoint = apply

    def dense(self) -> Vector:
        return self.first_row[distances(len(self.first_row))]

    def for_limbs(self) -> Operator:
        return _InLimbs(self)


class _InLimbs(Operator):
    def __init__(self, matrix: Toeplitz) -> None:
        self.matrix = matrix

    def apply(self, vector: Vector) -> Vector:
        return from_balls(self.matrix.apply(to_balls(vector)))

    adjoint = apply

    def dense(self) -> Vector:
        return from_balls(self.matrix.dense())


def distances(size: int) -> Array:
    """|j − l|."""
    return np.asarray(abs(np.arange(size)[:, None] - np.arange(size)))
