"""Kernel matrices that are applied without forming their entries, one Python object each."""

import math
from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Double, Matrix, Operator, Scalar


def _geometric(first: Array, ratio: Array, count: int) -> Array:
    """Rows first, first·ratio, first·ratio², …"""
    rows = [first]
    for _ in range(count - 1):
        rows.append(rows[-1] * ratio)
    return np.array(rows)


def _step(points: Array) -> Scalar:
    return (points[-1] - points[0]) / (len(points) - 1)


class Exponentials(Operator):
    """E_il = factor_l exp(−ω_l (x_i − origin_l)).

    With origin = β at negative ω, the thermal kernels never overflow a double.
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        x: Array,
        omega: Array,
        factor: Array,
        origin: Array,
        even_x: bool,
        even_omega: bool,
    ) -> None:
        self.arithmetic = arithmetic
        self.x, self.omega, self.factor, self.origin = x, omega, factor, origin
        # Recurrences would overflow and lose digits in doubles, where exp is cheap anyway.
        recurrences = not isinstance(arithmetic, Double)
        self.even_x, self.even_omega = even_x and recurrences, even_omega and recurrences

    @cached_property
    def _column_factor(self) -> Array:
        """E_il exp(ω_l x_i)."""
        factor = self.factor.copy()
        shifted = self.origin != 0
        factor[shifted] *= self.arithmetic.exp(self.omega[shifted] * self.origin[shifted])
        return factor

    def _along_omega(self, x: Array, start: Scalar, stride: int, count: int) -> Array:
        """exp(−(start + j·stride·Δω) x_i), a row for each j."""
        exp = self.arithmetic.exp
        return _geometric(exp(x * -start), exp(x * (-stride * _step(self.omega))), count)

    def _row(self, x: Scalar) -> Array:
        """exp(−ω_l x)."""
        exp = self.arithmetic.exp
        if not self.even_omega:
            return np.asarray(exp(self.omega * -x))
        ratios = np.full(len(self.omega), exp(-x * _step(self.omega)))
        ratios[0] = exp(-x * self.omega[0])
        return np.multiply.accumulate(ratios)

    def dense(self) -> Array:
        if self.even_x:
            first = self._row(self.x[0]) * self._column_factor
            return _geometric(first, self._row(_step(self.x)), len(self.x))
        if self.even_omega:
            return np.asarray(
                self._along_omega(self.x, self.omega[0], 1, len(self.omega)).T * self._column_factor
            )
        return np.asarray(self.arithmetic.exp((self.origin - self.x[:, None]) * self.omega) * self.factor)

    @cached_property
    def _matrix(self) -> Matrix:
        return self.arithmetic.matrix(self.dense())

    @cached_property
    def _split(self) -> tuple[Array, Matrix]:
        """On an even grid, exp(−ω_l x_i) = coarse_ai fine_bi with l = a·width + b: √Nω rows of each."""
        width = min(len(self.omega), math.ceil(2 * math.sqrt(len(self.omega))))
        coarse = self._along_omega(self.x, self.omega[0], width, -(-len(self.omega) // width))
        fine = self._along_omega(self.x, self.arithmetic.number(0), 1, width)
        return coarse, self.arithmetic.matrix(fine)

    def apply(self, vector: Array) -> Array:
        if not self.even_omega:
            return self._matrix.apply(vector)
        coarse, fine = self._split
        padded = self.arithmetic.full(len(coarse) * len(fine.entries), 0)
        padded[: len(vector)] = vector * self._column_factor
        return np.asarray((fine.adjoint(padded.reshape(len(coarse), -1).T).T * coarse).sum(axis=0))

    def adjoint(self, vector: Array) -> Array:
        if not self.even_omega:
            return self._matrix.adjoint(vector)
        coarse, fine = self._split
        return np.asarray(fine.apply((coarse * vector).T).T.ravel()[: len(self.omega)] * self._column_factor)


class Sum(Operator):
    def __init__(self, first: Operator, second: Operator) -> None:
        self.first, self.second = first, second

    def apply(self, vector: Array) -> Array:
        return np.asarray(self.first.apply(vector) + self.second.apply(vector))

    def adjoint(self, vector: Array) -> Array:
        return np.asarray(self.first.adjoint(vector) + self.second.adjoint(vector))

    def dense(self) -> Array:
        return np.asarray(self.first.dense() + self.second.dense())


class Resolvent(Operator):
    """scale/(ix − ω) = −scale (ω + ix)/(ω² + x²): real parts over imaginary parts, from one real matrix."""

    def __init__(self, arithmetic: Arithmetic, x: Array, omega: Array, scale: Scalar) -> None:
        self.x, self.omega = x * -scale, omega * -scale
        self.lorentzian = arithmetic.matrix(arithmetic.number(1) / ((x * x)[:, None] + omega * omega))

    def apply(self, vector: Array) -> Array:
        re, im = self.lorentzian.apply(np.array([vector * self.omega, vector]).T).T
        return np.concatenate([re, im * self.x])

    def adjoint(self, vector: Array) -> Array:
        re, im = np.split(vector, 2)
        from_re, from_im = self.lorentzian.adjoint(np.array([re, im * self.x]).T).T
        return np.asarray(from_re * self.omega + from_im)

    def dense(self) -> Array:
        entries = self.lorentzian.entries
        return np.concatenate([entries * self.omega, entries * self.x[:, None]])


class Diagonal(Operator):
    def __init__(self, factors: Array) -> None:
        self.factors = factors

    def apply(self, vector: Array) -> Array:
        return np.asarray((vector.T * self.factors).T)

    adjoint = apply

    def dense(self) -> Array:
        return np.diag(self.factors)


class Product(Operator):
    """left · right, where `right` is diagonal or `left` maps 2-D arrays."""

    def __init__(self, left: Operator, right: Operator) -> None:
        self.left, self.right = left, right

    def apply(self, vector: Array) -> Array:
        return self.left.apply(self.right.apply(vector))

    def adjoint(self, vector: Array) -> Array:
        return self.right.adjoint(self.left.adjoint(vector))

    def dense(self) -> Array:
        if isinstance(self.right, Diagonal):
            return np.asarray(self.left.dense() * self.right.factors)
        return self.left.apply(self.right.dense())


class Stack(Operator):
    """The `rows` rows of `top` over those of `bottom`."""

    def __init__(self, top: Operator, bottom: Operator, rows: int) -> None:
        self.top, self.bottom, self.rows = top, bottom, rows

    def apply(self, vector: Array) -> Array:
        return np.concatenate([self.top.apply(vector), self.bottom.apply(vector)])

    def adjoint(self, vector: Array) -> Array:
        return np.asarray(self.top.adjoint(vector[: self.rows]) + self.bottom.adjoint(vector[self.rows :]))

    def dense(self) -> Array:
        return np.concatenate([self.top.dense(), self.bottom.dense()])
