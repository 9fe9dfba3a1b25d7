"""Functions that are not convex, of which a local minimum is wanted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Matrix, Scalar

from .dual import Dual


class Objective(ABC):
    arithmetic: Arithmetic

    @abstractmethod
    def gradient(self, point: Array) -> Array: ...

    @abstractmethod
    def hessian(self, point: Array) -> Array: ...


class LogisticFit(Objective):
    """Half the sum of squares of a + b σ(d(x − c)) − y, with σ(t) = 1/(1 + e^−t), over (a, b, c, d)."""

    def __init__(self, arithmetic: Arithmetic, x: Array, y: Array) -> None:
        self.arithmetic, self.x, self.y = arithmetic, x, y

    def residuals(self, point: Array) -> Array:
        return self._parts(point)[0]

    def _parts(self, point: Array) -> tuple[Array, Array, Array]:
        """The residuals, and their first and second derivatives."""
        a, b, c, d = point
        offset = self.x - c
        step = 1 / (self.arithmetic.exp(offset * -d) + 1)
        slope = step * (1 - step)
        bend = slope * (1 - 2 * step) * b
        zero = offset * 0
        first = np.array([zero + 1, step, slope * -(b * d), slope * offset * b])
        mixed = -slope * b - bend * offset * d
        second = np.array(
            [
                [zero, zero, zero, zero],
                [zero, zero, slope * -d, slope * offset],
                [zero, slope * -d, bend * d * d, mixed],
                [zero, slope * offset, mixed, bend * offset * offset],
            ]
        )
        return step * b + a - self.y, first, second

    def gradient(self, point: Array) -> Array:
        residuals, first, _ = self._parts(point)
        return np.asarray(first @ residuals)

    def hessian(self, point: Array) -> Array:
        residuals, first, second = self._parts(point)
        return np.asarray(first @ first.T + second @ residuals)


@dataclass(frozen=True)
class SpanPoint:
    """The Shannon spectrum of some coefficients: a = Φb, x = μ exp(a), r = Ax − t, and −Q."""

    coefficients: Array
    field: Array
    ratio: Array
    weights: Array
    residuals: Array
    cost: Scalar


class Span(Objective):
    """−Q as a function of the coefficients of ln(ρ/m); `functions` is Φ, a column for each."""

    def __init__(self, dual: Dual, functions: Matrix, alpha: Scalar) -> None:
        self.arithmetic, self.dual, self.functions, self.alpha = dual.arithmetic, dual, functions, alpha
        self.kernel = dual.arithmetic.matrix(dual.entries)

    def at(self, coefficients: Array) -> SpanPoint:
        field = self.functions.apply(coefficients)
        ratio = self.dual.entropy.ratio(field)
        weights = self.dual.measure * ratio
        residuals = self.kernel.apply(weights) - self.dual.target
        cost = self.arithmetic.dot(residuals, residuals) / 2 - self.alpha * self.dual.entropy_at(field, ratio)
        return SpanPoint(coefficients, field, ratio, weights, residuals, cost)

    def force(self, point: SpanPoint) -> Array:
        """d(−Q)/da."""
        return np.asarray(point.weights * (self.kernel.adjoint(point.residuals) + point.field * self.alpha))

    def jacobian(self, point: SpanPoint) -> Array:
        """dr/db."""
        return self.kernel.apply(self.functions.entries * point.weights[:, None])

    def weighted_gram(self, weights: Array) -> Array:
        return self.functions.adjoint(self.functions.entries * weights[:, None])

    def gradient(self, point: Array) -> Array:
        return self.functions.adjoint(self.force(self.at(point)))

    def hessian(self, point: Array) -> Array:
        state = self.at(point)
        fit = self.arithmetic.matrix(self.jacobian(state).T).gram()
        return np.asarray(fit + self.weighted_gram(self.force(state) + state.weights * self.alpha))
