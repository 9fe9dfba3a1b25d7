"""The matrices of the Matsubara kernels."""

from functools import cached_property

import numpy as np
from flint import ctx

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar, Vector
from refmem.arithmetic.fixed_convert import FixedMatrix, from_balls, in_fixed_point
from refmem.arithmetic.fixed_functions import reciprocal

from .operators import Diagonal, Product, Stack

_BLOCK_ENTRIES = 5000  # a long division of this many stays in the cache


class Lorentzian(Operator):
    """L_il = 1/(x_i² + ω_l²)."""

    def __init__(self, arithmetic: Arithmetic, x: Array, omega: Array) -> None:
        self.arithmetic, self.rows, self.columns = arithmetic, x * x, omega * omega

    @cached_property
    def _matrix(self) -> Operator:
        with self.arithmetic as arithmetic:
            return arithmetic.matrix(arithmetic.number(1) / (self.rows[:, None] + self.columns))

    def apply(self, vector: Array) -> Vector:
        return self._matrix.apply(vector)

    def adjoint(self, vector: Array) -> Vector:
        return self._matrix.adjoint(vector)

    def dense(self) -> Vector:
        return self._matrix.dense()

    def fixed(self) -> Operator | None:
        columns, height, bits = (
            from_balls(self.columns),
            _BLOCK_ENTRIES // len(self.columns) + 1,
            ctx.prec,
        )
        try:
            blocks: list[Vector] = [
                reciprocal(from_balls(self.rows[start : start + height, None]) + columns, bits)
                for start in range(0, len(self.rows), height)
            ]
        except ZeroDivisionError:  # the entries span more bits than there are
            return None
        return FixedMatrix(np.concatenate(blocks))


class Resolvent(Operator):
    """(ω + ix) L: real parts over imaginary parts, from one real matrix."""

    def __init__(self, lorentzian: Operator, x: Vector, omega: Vector) -> None:
        self.lorentzian, self.x, self.omega = lorentzian, x, omega

    def apply(self, vector: Vector) -> Vector:
        rows = vector.reshape(len(vector), -1).T
        both = self.lorentzian.apply(np.concatenate([rows * self.omega, rows]).T).T
        return np.concatenate([both[: len(rows)], both[len(rows) :] * self.x], axis=1).T.reshape(
            -1, *vector.shape[1:]
        )

    def adjoint(self, vector: Vector) -> Vector:
        rows, half = vector.reshape(len(vector), -1).T, len(self.x)
        both = self.lorentzian.adjoint(np.concatenate([rows[:, :half], rows[:, half:] * self.x]).T).T
        return (both[: len(rows)] * self.omega + both[len(rows) :]).T.reshape(-1, *vector.shape[1:])

    def dense(self) -> Vector:
        entries = self.lorentzian.dense()
        return np.concatenate([entries * self.omega, entries * self.x[:, None]])

    def fixed(self) -> Operator:
        return Resolvent(in_fixed_point(self.lorentzian), from_balls(self.x), from_balls(self.omega))


def bosonic_resolvent(arithmetic: Arithmetic, x: Array, omega: Array, scale: Scalar) -> Operator:
    """scale ω²/(x² + ω²), which is `scale` at x = 0."""
    still = np.flatnonzero(x == 0)
    if not len(still):
        return Product(Lorentzian(arithmetic, x, omega), Diagonal(omega * omega * scale))
    if len(still) == len(x):
        return arithmetic.matrix(np.full((len(x), len(omega)), scale))
    cut = int(still[0] or np.flatnonzero(~(x == 0))[0])
    top, bottom = (bosonic_resolvent(arithmetic, part, omega, scale) for part in (x[:cut], x[cut:]))
    return Stack(top, bottom, cut)
