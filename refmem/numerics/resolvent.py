"""The matrices of the Matsubara kernels."""

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar, Vector
from refmem.arithmetic.limbs.array import concatenate
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls
from refmem.arithmetic.limbs.functions import reciprocal
from refmem.problem.kernels.base import Resolvent

from .operators import Deferred, Diagonal, Permutation, Product, Stack

_BLOCK_ENTRIES = 4000  # a long division of this many stays in the cache


class Lorentzian(Deferred):
    """L_il = 1/(x_i² + ω_l²)."""

    def __init__(self, arithmetic: Arithmetic, x: Array, omega: Array) -> None:
        self.arithmetic, self.x, self.omega = arithmetic, x, omega
        self.rows, self.squares = x * x, omega * omega

    def columns(self, part: slice) -> Operator:
        return Lorentzian(self.arithmetic, self.x, self.omega[part])

    def entries(self) -> Array:
        return np.asarray(self.arithmetic.number(1) / (self.rows[:, None] + self.squares))

    def levelled(self) -> tuple[Array, Operator]:
        """L in limbs, as each row's largest entry and a matrix of ratios, which wastes no bits on small rows."""
        least = min(self.arithmetic.midpoints(self.squares))
        peaks, height = 1 / (self.rows + least), _BLOCK_ENTRIES // len(self.squares) + 1
        rows, columns, one = (
            from_balls(peaks)[:, None],
            from_balls(self.squares - least)[None],
            from_balls(arb(1)),
        )
        blocks = [
            reciprocal(rows[start : start + height] @ columns + one, ctx.prec)
            for start in range(0, len(rows), height)
        ]
        return peaks, LimbMatrix(concatenate(blocks))

    def for_limbs(self) -> Operator:
        peaks, ratios = self.levelled()
        return Product(Diagonal(from_balls(peaks)), ratios)


class BothParts(Operator):
    """diag(factors) times L diag(ω) over L: real parts over imaginary parts, from one real matrix."""

    def __init__(self, lorentzian: Operator, factors: Vector, omega: Vector) -> None:
        self.lorentzian, self.factors, self.omega = lorentzian, factors, omega

    def apply(self, vector: Vector) -> Vector:
        rows = vector.reshape(len(vector), -1).T
        both = self.lorentzian.apply(np.concatenate([rows * self.omega, rows]).T).T
        image = np.concatenate([both[: len(rows)], both[len(rows) :]], axis=1) * self.factors
        return image.T.reshape(-1, *vector.shape[1:])

    def adjoint(self, vector: Vector) -> Vector:
        rows, half = vector.reshape(len(vector), -1).T * self.factors, len(vector) // 2
        both = self.lorentzian.adjoint(np.concatenate([rows[:, :half], rows[:, half:]]).T).T
        return (both[: len(rows)] * self.omega + both[len(rows) :]).T.reshape(-1, *vector.shape[1:])

    def dense(self) -> Vector:
        entries, half = self.lorentzian.dense(), len(self.factors) // 2
        return np.concatenate(
            [entries * self.omega * self.factors[:half, None], entries * self.factors[half:, None]]
        )

    def columns(self, part: slice) -> Operator:
        return BothParts(self.lorentzian.columns(part), self.factors, self.omega[part])

    def for_limbs(self) -> Operator:
        assert isinstance(self.lorentzian, Lorentzian)
        peaks, ratios = self.lorentzian.levelled()
        return BothParts(ratios, from_balls(self.factors * np.tile(peaks, 2)), from_balls(self.omega))


def resolvent_operator(
    arithmetic: Arithmetic, x: Array, omega: Array, form: Resolvent, scale: Scalar
) -> Operator:
    """scale · factor/(ix − ω) = −scale · factor (ω + ix)/(x² + ω²)."""
    is_zero = (x == 0) & (form.at_zero is not None)
    if is_zero.any():
        parts = ("real", "imaginary") if form.part == "both" else (form.part,)
        rows = np.array([form.at_zero * (scale * int(part == "real")) for part in parts])
        static = arithmetic.matrix(np.repeat(rows, np.count_nonzero(is_zero), axis=0))
        if is_zero.all():
            return static
        others = resolvent_operator(arithmetic, x[~is_zero], omega, form, scale)
        is_first = np.tile(is_zero, len(parts))
        stack = Stack(static, others, int(is_first.sum()))
        return Product(Permutation(np.argsort(~is_first, kind="stable")), stack)
    operator: Operator = Lorentzian(arithmetic, x, omega)
    if form.part == "real":
        return Product(operator, Diagonal(omega * -scale * (1 if form.factor is None else form.factor)))
    if form.part == "imaginary":
        operator = Product(Diagonal(x * -scale), operator)
    else:
        operator = BothParts(operator, np.concatenate([np.full(len(x), -scale), x * -scale]), omega)
    return operator if form.factor is None else Product(operator, Diagonal(form.factor))
