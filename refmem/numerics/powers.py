"""Matrices of exponentials from geometric sequences, whose entries take one multiplication each."""

import math
from collections.abc import Callable

import numpy as np

from refmem.arithmetic import Array, Operator, Vector
from refmem.arithmetic.limbs.functions import geometric

Convert = Callable[[Array], Vector]
Store = Callable[[Vector], Operator]


class Powers(Operator):
    """G_ni = first_i ratio_i^n = coarse_ai fine_bi with n = a·width + b: about √count rows of each.

    With `order` = −1, n runs backwards.
    """

    def __init__(self, first: Array, ratio: Array, count: int, order: int, convert: Convert, store: Store):
        self.count, self.order = count, order
        # Rows of `coarse` cost more than rows of `fine`.
        blocks = math.ceil(math.sqrt(count) / 2.5)
        self._width = -(-count // blocks)
        # Starting from 1/4 keeps every power below 1. A 1 would need a further limb in front, for all entries.
        zero = type(first[0])(0)
        self.fine = store(geometric(np.full(1, (zero + 1) / 4), ratio, self._width, convert))
        self.coarse = geometric(first * 4, ratio**self._width, blocks, convert)
        self._padding, self._zeros = blocks * self._width - count, convert(np.full(1, zero))

    def apply(self, vector: Vector) -> Vector:
        spread = (vector.T[..., None, :] * self.coarse).reshape(-1, len(vector))
        product = self.fine.apply(spread.T).T.reshape(*vector.shape[1:], -1)
        return product[..., : self.count][..., :: self.order].T

    def adjoint(self, vector: Vector) -> Vector:
        several, (blocks, points) = vector.shape[1:], self.coarse.shape
        zeros = self._zeros[np.zeros((self._padding, *several), dtype=int)]
        rows = np.concatenate([vector[:: self.order], zeros]).T.reshape(-1, self._width)
        product = self.fine.adjoint(rows.T).T.reshape(*several, blocks, points)
        return (product * self.coarse).sum(axis=len(several)).T

    def dense(self) -> Vector:
        entries = (self.coarse[:, None] * self.fine.dense()).reshape(-1, self.coarse.shape[1])
        return entries[: self.count][:: self.order]
