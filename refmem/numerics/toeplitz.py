"""A symmetric matrix of balls whose entries fall with |j − l|, and depend on nothing else.

Products use only the band of entries that matter. The rest is at most the first entry left out, times Σ|v|.
"""

import math
from bisect import bisect_left

import numpy as np
from flint import arb_poly, ctx

from refmem.arithmetic import Array, Operator, Vector
from refmem.arithmetic.ball import UNIT_BALL, ZERO
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls

_BLOCK = 32  # rows
_DEEPEST_BITS = 1100  # a result this far below the largest is printed as zero


class Toeplitz(Operator):
    def __init__(self, first_row: Array) -> None:
        self.row, self.size = np.append(first_row, ZERO), len(first_row)

    def band(self, bits: float) -> int:
        """How many entries of the first row are above 2^−bits. A neighbour always counts, as v may have a zero."""
        least = min(2, self.size)
        return bisect_left(self.row, bits, least, self.size, key=lambda entry: -magnitude(entry))

    def apply(self, vector: Array) -> Vector:
        """As a product of polynomials. The band is wide enough for the small entries of the result too."""
        if vector.ndim > 1:
            return np.array([self.apply(column) for column in vector.T]).T
        sizes = abs(vector)
        spread = magnitude(float(sizes.astype(float).max())) - magnitude(float(sizes.astype(float).min()))
        band = self.band(
            ctx.prec + (spread if spread < _DEEPEST_BITS else _DEEPEST_BITS) + math.log2(self.size)
        )
        entries = arb_poly([*self.row[band - 1 : 0 : -1], *self.row[:band]])
        product = (entries * arb_poly(vector.tolist())).coeffs()[band - 1 :] + [
            ZERO
        ] * self.size  # FLINT drops zeros
        return np.array(product[: self.size]) + self.row[band] * sizes.sum() * UNIT_BALL

    adjoint = apply

    def dense(self) -> Vector:
        return self.row[distances(self.size)]

    def for_limbs(self) -> Operator:
        return _InLimbs(self)


class _InLimbs(Operator):
    """Each block of rows has the same entries, and meets its own window of the vector."""

    def __init__(self, matrix: Toeplitz) -> None:
        self.matrix, band = matrix, matrix.band(ctx.prec + math.log2(matrix.size))
        self._rest = log_sum(magnitude(matrix.row[band].abs_upper()) + math.log2(matrix.size))
        offsets = np.arange(1 - band, _BLOCK + band - 1)
        row = from_balls(np.append(matrix.row[:band], ZERO))
        self._block = row[np.minimum(abs(offsets[:, None] - np.arange(_BLOCK)), band)]
        windows = np.arange(0, matrix.size, _BLOCK)[:, None] + offsets
        self._windows = np.where((windows >= 0) & (windows < matrix.size), windows, -1).ravel()

    def apply(self, vector: LimbArray) -> Vector:
        rows = vector.reshape(len(vector), -1).T
        padded = concatenate([rows, rows[:, :1].signed(0).midpoints()], axis=1)
        product = padded[:, self._windows].reshape(-1, len(self._block)) @ self._block
        image = product.reshape(len(rows), -1)[:, : len(vector)].T.reshape(*vector.shape)
        return image.blurred(self._rest + vector.bound)

    adjoint = apply

    def dense(self) -> Vector:
        return from_balls(self.matrix.dense())


def distances(size: int) -> Array:
    """|j − l|."""
    return np.asarray(abs(np.arange(size)[:, None] - np.arange(size)))
