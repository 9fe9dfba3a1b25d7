"""Kernel matrices that are applied without forming their entries, one Python object each."""

import math
from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Matrix, Operator, Scalar
from refmem.arithmetic.ball import Hankel

_FAST_PRODUCT = 52
_LEAST_DENOMINATOR = 1e-6
# Products of polynomials pay from this size on, while their coefficients do not range too widely.
_CHIRP_ROWS = 80
_CHIRP_RANGE = 1500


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
    def _column_factor(self) -> Array | None:
        """E_il exp(ω_l x_i), unless that is exactly 1."""
        shifted = self.origin != self.arithmetic.number(0)
        if not shifted.any() and (self.factor == self.arithmetic.number(1)).all():
            return None
        with self.arithmetic:
            factor = self.factor.copy()
            factor[shifted] *= self.arithmetic.exp(self.omega[shifted] * self.origin[shifted])
        return factor

    def _scaled(self, values: Array) -> Array:
        """Times the column factor, along the last axis."""
        return values if self._column_factor is None else np.asarray(values * self._column_factor)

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
            return _geometric(self._scaled(self._row(self.x[0])), self._row(_step(self.x)), len(self.x))
        if self.even_omega:
            return self._scaled(self._along_omega(self.x, self.omega[0], 1, len(self.omega)).T)
        return np.asarray(self.arithmetic.exp((self.origin - self.x[:, None]) * self.omega) * self.factor)

    def gram(self) -> Array | None:
        return self.overlaps(self)

    def overlaps(self, other: "Exponentials") -> Array | None:
        """E Fᵀ without the entries, if a grid is even. F differs from E at most in having β − x for x."""
        if (
            self.even_omega
            and self._column_factor is None
            and (sums := self._geometric_sums(other)) is not None
        ):
            return sums
        if not self.even_x:
            return None
        # Entry (i, j) depends on i + j alone, or on i − j, so two columns hold them all.
        first, last = (self.apply(self._scaled(self._row(x))) for x in other.x[[0, -1]])
        index = np.arange(len(self.x))
        if other is self:
            return np.asarray(np.concatenate([first, last[1:]])[index[:, None] + index])
        return np.asarray(np.concatenate([last, first[1:]])[index[:, None] + index[::-1]])

    def _geometric_sums(self, other: "Exponentials") -> Array | None:
        """Σ_l exp(−ω_l (x_i + x′_j)), unless some x_i + x′_j is near zero without being zero."""
        step, one = _step(self.omega), self.arithmetic.number(1)
        first, past, ratio = (
            self.arithmetic.exp(self.x * -omega)[:, None] * self.arithmetic.exp(other.x * -omega)
            for omega in (self.omega[0], self.omega[-1] + step, step)
        )
        flat = (self.x == 0)[:, None] & (other.x == 0)
        denominator = np.where(flat, one, -ratio + one)
        if not (abs(denominator) > _LEAST_DENOMINATOR).all():
            return None
        return np.asarray(np.where(flat, one * len(self.omega), (first - past) / denominator))

    # What is kept is formed at the full precision, even if the first product is not.
    @cached_property
    def _matrix(self) -> Matrix:
        with self.arithmetic:
            return self.arithmetic.matrix(self.dense())

    @cached_property
    def _split(self) -> tuple[Array, Matrix]:
        """On an even grid, exp(−ω_l x_i) = coarse_ai fine_bi with l = a·width + b: about √Nω rows of each."""
        count = len(self.omega)
        # Rows of `coarse` cost more, until there are enough of them for FLINT's fast product.
        width = min(count, math.ceil(math.sqrt(count) * (1 if count > _FAST_PRODUCT**2 else 2)))
        with self.arithmetic:
            coarse = self._along_omega(self.x, self.omega[0], width, -(-count // width))
            return coarse, self.arithmetic.matrix(
                self._along_omega(self.x, self.arithmetic.number(0), 1, width)
            )

    @cached_property
    def _chirp(self) -> Operator | None:
        """With both grids even, q^(il) = t_(i+l)/(t_i t_l) for t_n = q^(n(n − 1)/2), which is a convolution."""
        rows, count = len(self.x), len(self.omega)
        if not (self.even_x and self.even_omega and isinstance(self.arithmetic, Balls)):
            return None
        with self.arithmetic as balls:
            rate = -_step(self.x) * _step(self.omega)
            if min(rows, count) < _CHIRP_ROWS or not abs(rate) * rows * count < _CHIRP_RANGE:
                return None
            index = np.arange(rows + count - 1)
            chirp = balls.exp(balls.array(index * (index - 1) // 2) * rate)
            left = balls.exp((self.x - self.x[0]) * -self.omega[0]) / chirp[:rows]
            right = self._scaled(self._row(self.x[0])) / chirp[:count]
            return Product(Diagonal(left), Product(Hankel(chirp, rows), Diagonal(right)))

    def apply(self, vector: Array) -> Array:
        if self._chirp is not None:
            return self._chirp.apply(vector)
        if not self.even_omega:
            return self._matrix.apply(vector)
        coarse, fine = self._split
        padded = self.arithmetic.full(len(coarse) * len(fine.entries), 0)
        padded[: len(vector)] = self._scaled(vector)
        return np.asarray((fine.adjoint(padded.reshape(len(coarse), -1).T).T * coarse).sum(axis=0))

    def adjoint(self, vector: Array) -> Array:
        if vector.ndim == 1 and self._chirp is not None:
            return self._chirp.adjoint(vector)
        if not self.even_omega:
            return self._matrix.adjoint(vector)
        coarse, fine = self._split
        spread = (vector.T[..., None, :] * coarse).reshape(-1, len(self.x))
        product = fine.apply(spread.T).T.reshape(*vector.shape[1:], -1)
        return self._scaled(product[..., : len(self.omega)]).T


class Mirrored(Operator):
    """The sum of the exponentials at x and at β − x."""

    def __init__(self, first: Exponentials, second: Exponentials) -> None:
        self.first, self.second = first, second

    def gram(self) -> Array | None:
        if (cross := self.first.overlaps(self.second)) is None:
            return None
        first, second = self.first.gram(), self.second.gram()
        return None if first is None or second is None else np.asarray(first + second + cross + cross.T)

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
        re, im = np.split(vector.reshape(len(vector), -1), 2)
        both = self.lorentzian.adjoint(np.hstack([re, im * self.x[:, None]]))
        from_re, from_im = np.hsplit(both, 2)
        return np.asarray(from_re * self.omega[:, None] + from_im).reshape(-1, *vector.shape[1:])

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
