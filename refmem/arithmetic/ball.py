"""FLINT's balls: the proofs, and on their midpoints the fast path of the solvers."""

from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from flint import arb, arb_mat, ctx

from .base import PRECISION_LOCK, Arithmetic, Array, Matrix, Scalar
from .convert import to_ball

ZERO, ONE = arb(0), arb(1)
UNIT_BALL = arb(0, 1)
_WIDE = 6  # columns
_QUICK_BITS = 128  # FLINT has special code for numbers of up to two words


def _sqrt(value: arb) -> arb:
    # A sum of squares that is exactly zero is enclosed by a ball that reaches below zero.
    if value > ZERO or not value.is_finite() or value < ZERO:
        return value.sqrt()
    return ZERO.union(value.upper().sqrt())


@cache
def each(method: str) -> Callable[[Any], Any]:
    """A method of `arb`, applied entry by entry."""
    return np.frompyfunc(_sqrt if method == "sqrt" else getattr(arb, method), 1, 1)  # type: ignore[no-any-return]


_from_machine_numbers = np.frompyfunc(arb, 1, 1)
_from_anything = np.frompyfunc(to_ball, 1, 1)


def _native(entries: Array) -> arb_mat:
    if entries.ndim == 2 and entries.size:
        return arb_mat(entries.tolist())
    return arb_mat(len(entries), entries.shape[1] if entries.ndim == 2 else 1, entries.ravel().tolist())


def _entries(matrix: arb_mat, shape: tuple[int, ...]) -> Array:
    entries = matrix.entries()
    return np.fromiter(entries, dtype=object, count=len(entries)).reshape(shape)


class BallMatrix(Matrix):
    def __init__(self, entries: Array, arithmetic: Arithmetic) -> None:
        super().__init__(entries, arithmetic)
        self._whole = self._rounded = _native(entries)
        self._bits = self._rounded_bits = ctx.prec

    def _operand(self, other: Array) -> arb_mat:
        """At a lower precision, rounding the matrix first costs less than it saves in a wide product, or in several
        that it makes three times as fast."""
        if ctx.prec <= self._rounded_bits == _QUICK_BITS:
            return self._rounded
        is_wide = other.ndim == 2 and other.shape[1] >= _WIDE
        if ctx.prec >= self._bits or not (is_wide or ctx.prec == _QUICK_BITS):
            return self._whole
        if ctx.prec != self._rounded_bits:
            self._rounded, self._rounded_bits = self._whole * 1, ctx.prec
        return self._rounded

    def apply(self, vector: Array) -> Array:
        return _entries(self._operand(vector) * _native(vector), (len(self.entries), *vector.shape[1:]))

    apply_to_doubles = apply  # FLINT's matrices take doubles as they are

    def adjoint(self, vector: Array) -> Array:
        product = _native(vector.T if vector.ndim == 2 else vector[None]) * self._operand(vector)
        return _entries(product, (*vector.shape[1:], self.entries.shape[1])).T

    def gram(self) -> Array:
        return _entries(self._whole * self._whole.transpose(), (len(self.entries),) * 2)


class Balls(Arithmetic):
    """Every result contains the exact one. A comparison is True only if it holds for the whole ball."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._saved: list[int] = []

    def __enter__(self) -> Self:
        PRECISION_LOCK.acquire()
        self._saved.append(ctx.prec)
        ctx.prec = self.bits
        return self

    def __exit__(self, *details: object) -> None:
        ctx.prec = self._saved.pop()
        PRECISION_LOCK.release()

    def at(self, bits: int) -> Arithmetic:
        return Balls(bits)

    def number(self, value: Any) -> Scalar:
        return to_ball(value)

    def array(self, values: Any) -> Array:
        if isinstance(values, np.ndarray) and values.dtype.kind in "fi":
            return np.asarray(_from_machine_numbers(values), dtype=object)
        return np.asarray(_from_anything(np.asarray(values, dtype=object)), dtype=object)

    def function(self, name: str) -> Callable[[Any], Any]:
        return each(name)

    def matmul(self, left: Array, right: Array) -> Array:
        return self.matrix(left).apply(right)

    def matrix(self, entries: Array) -> Matrix:
        return BallMatrix(entries, self)

    def finite(self, values: Any) -> Array:
        return np.asarray(each("is_finite")(values), dtype=bool)

    def midpoints(self, values: Any) -> Any:
        return each("mid")(values)

    def give_or_take(self, values: Any, error: Any) -> Any:
        return values + error * UNIT_BALL

    @property
    def pi(self) -> Scalar:
        return arb.pi()


def upper_bound(values: Array) -> arb:
    """An exact number that no |value| exceeds; NaN if any value is not finite."""
    bounds = [value.abs_upper() for value in values.flat]
    return max(bounds, default=ZERO) if all(map(arb.is_finite, bounds)) else arb.nan()
