"""A reduced problem of many bits, with doubles for every vector that runs over ω.

An ill-conditioned problem needs its bits in the products with the kernel, where large terms cancel. Rounding the
masses that go in, or the field that comes out, only changes the model by as little.
"""

from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import DOUBLE, Array, Matrix, Operator, Scalar
from refmem.arithmetic.convert import magnitude, to_floats
from refmem.numerics.dual import Dual
from refmem.numerics.entropy import Formulas

from .linear import Hessian
from .reduced import Reduced

_RANGE_BITS = 400
_MOST_BITS = 1024  # a Hessian that needs more has weights past the range of doubles
_LEAST_EXCESS = 0.05


class _Rounding(Operator):
    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    def apply(self, vector: Array) -> Array:
        return self.matrix.apply_to_doubles(vector)

    def adjoint(self, vector: Array) -> Array:
        return to_floats(self.matrix.adjoint(vector))

    def dense(self) -> Array:
        return to_floats(self.matrix.entries)


class _FromPole(Formulas):
    """For a field that counts from the pole or the edge, a = −1/(η − 1), where doubles would otherwise lose it."""

    def field(self, log_ratio: Array) -> Array:
        return np.asarray(self.stiffness_at(log_ratio) / self.excess)

    def log_ratio(self, field: Array) -> Array:
        return np.asarray(np.log(self.stiffness(field)) / self.excess)

    def stiffness(self, field: Array) -> Array:
        return np.asarray(field * self.excess)


@dataclass(eq=False)
class _RoundedDual(Dual):
    whole: Dual

    def field(self, multipliers: Array) -> Array:
        field = self.whole.field(multipliers)
        return to_floats(field + 1 / self.whole.entropy.excess if type(self.entropy) is _FromPole else field)


class Rounded(Reduced):
    """Multipliers and gradients are in `arithmetic`, and all else in that of `dual`."""

    def __init__(self, whole: Reduced) -> None:
        vars(self).update(vars(whole))
        self.whole, dual = whole, whole.dual
        self.lengths, self.squares = to_floats(whole.lengths), to_floats(whole.squares)
        kind = Formulas if abs(dual.entropy.excess) < _LEAST_EXCESS else _FromPole
        entropy, measure = kind(dual.entropy.order, DOUBLE), to_floats(dual.measure)
        self.dual = _RoundedDual(
            DOUBLE, _Rounding(whole.matrix), dual.target, dual.data_rows, measure, entropy, dual
        )

    def suits(self, alpha: Scalar) -> bool:
        measure = self.dual.measure
        sizes = (alpha, float(measure.min()), float(measure.max()), float(self.lengths.max()) + 1)
        return self.arithmetic.bits <= _MOST_BITS and all(
            abs(magnitude(size)) < _RANGE_BITS for size in sizes
        )

    def hessian(self, curvature: Array, alpha: Scalar, rough: bool = False) -> Hessian:
        if not np.isfinite(curvature @ self.squares):
            raise OverflowError("the curvature is past the range of doubles")
        return self.whole.hessian(curvature, alpha, rough)
