"""Functions that are not convex, of which a local minimum is wanted."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Matrix, Scalar
from refmem.arithmetic.convert import to_floats

from .dual import Dual


class Objective(ABC):
    """The last `constraints` variables, if any, are multipliers, in which the wanted point is a saddle."""

    arithmetic: Arithmetic
    constraints = 0

    def signs(self, size: int) -> Array:
        return self.arithmetic.array(np.where(np.arange(size) < size - self.constraints, 1, -1))

    @abstractmethod
    def gradient(self, point: Array) -> Array: ...

    @abstractmethod
    def hessian(self, point: Array) -> Array: ...


class LogisticFit(Objective):
    """Half the sum of squares of a + b σ(d(x − c)) − y, with σ(t) = 1/(1 + e^−t), over (a, b, c, d)."""

    def __init__(self, arithmetic: Arithmetic, x: Array, y: Array) -> None:
        self.arithmetic, self.x, self.y = arithmetic, x, y

    def _step(self, point: Array) -> Array:
        return np.asarray(1 / (self.arithmetic.exp((self.x - point[2]) * -point[3]) + 1))

    def residuals(self, point: Array) -> Array:
        return np.asarray(self._step(point) * point[1] + point[0] - self.y)

    def jacobian(self, point: Array) -> Array:
        (_, b, c, d), step = point, self._step(point)
        slope = step * (1 - step) * b
        return np.array([self.arithmetic.full(len(step), 1), step, slope * -d, slope * (self.x - c)]).T

    def gradient(self, point: Array) -> Array:
        return np.asarray(self.residuals(point) @ self.jacobian(point))

    def hessian(self, point: Array) -> Array:
        (_, b, c, d), step, first = point, self._step(point), self.jacobian(point)
        offset, slope = self.x - c, step * (1 - step) * self.residuals(point)
        bend, zero = slope * (1 - 2 * step) * b, self.arithmetic.number(0)
        by_c, by_d, mixed = -slope.sum() * d, slope @ offset, -slope.sum() * b - bend @ offset * d
        second = [
            [zero, zero, zero, zero],
            [zero, zero, by_c, by_d],
            [zero, by_c, bend.sum() * d * d, mixed],
            [zero, by_d, mixed, bend @ (offset * offset)],
        ]
        return np.asarray(first.T @ first + np.array(second))


class CircleFit(Objective):
    """Half the sum of squared distances of the points from the circle y = a(x² + y²) + bx + c, over (a, b, c).

    Unlike a centre and a radius, these stay finite as the circle becomes a line. With n² = 1 + b² − 4ac the curvature
    is 2a/n, and a point's signed distance d solves a d² + n d = a(x² + y²) + bx + c − y.
    """

    def __init__(self, arithmetic: Arithmetic, x: Array, y: Array) -> None:
        self.arithmetic, self.y, self.terms = arithmetic, y, np.array([x * x + y * y, x, x * 0 + 1])

    def start(self) -> Array:
        """In doubles, the least squares of the equation's right-hand side."""
        return np.asarray(np.linalg.lstsq(to_floats(self.terms).T, to_floats(self.y), rcond=None)[0])

    def _parts(self, point: Array) -> tuple[Array, Array, Array, Scalar, Array]:
        """d, its gradient, s = 2ad + n, n and its gradient."""
        a, b, c = point
        norm, miss = self.arithmetic.sqrt(1 + b * b - 4 * a * c), point @ self.terms - self.y
        root = self.arithmetic.sqrt(miss * (4 * a) + norm * norm)
        distance, norm_slope = 2 * miss / (root + norm), np.array([-2 * c, b, -2 * a]) / norm
        first = self.terms - np.outer(norm_slope, distance)
        first[0] -= distance * distance
        return distance, first / root, root, norm, norm_slope

    def gradient(self, point: Array) -> Array:
        distance, first, *_ = self._parts(point)
        return np.asarray(first @ distance)

    def hessian(self, point: Array) -> Array:
        """From d's equation, −s d_ij = p_i d_j + p_j d_i + 2a d_i d_j + n_ij d, where p = ∇n + (2d, 0, 0)."""
        distance, first, root, norm, norm_slope = self._parts(point)
        share = distance / root
        mixed = np.outer(norm_slope, first @ share)
        mixed[0] += first @ (2 * share * distance)
        norm_bend = (np.array([[0, 0, -2], [0, 1, 0], [-2, 0, 0]]) - np.outer(norm_slope, norm_slope)) / norm
        squares = (first * (1 - share * (2 * point[0]))) @ first.T
        return np.asarray(squares - mixed - mixed.T - norm_bend * (share @ distance))


@dataclass(frozen=True)
class SpanPoint:
    """The Shannon spectrum of some coefficients: a = Φb, x = μ exp(a), r = Ax − t, and −Q."""

    coefficients: Array
    field: Array
    ratio: Array
    masses: Array
    residuals: Array
    cost: Scalar


class Span(Objective):
    """−Q as a function of the coefficients of ln(ρ/m); `functions` is Φ, a column for each.

    Constraints enter as in an augmented Lagrangian: as data, times `stiffness`, whose residuals are moved by
    `shift`. Where they are met, the shift is their multiplier.
    """

    def __init__(
        self, dual: Dual, functions: Matrix, alpha: Scalar, stiffness: Sequence[Scalar] = ()
    ) -> None:
        self.arithmetic, self.dual, self.functions, self.alpha = dual.arithmetic, dual, functions, alpha
        self.constraints, rows = len(stiffness), dual.data_rows
        self.stiffness = self.arithmetic.array(stiffness)
        self.shift = self.arithmetic.full(self.constraints, 0)
        self.kernel = self.arithmetic.matrix(
            np.vstack([dual.entries[:rows], dual.entries[rows:] * self.stiffness[:, None]])
        )
        self.target = np.concatenate([dual.target[:rows], dual.target[rows:] * self.stiffness])

    def shifted(self, shift: Array) -> "Span":
        other = copy.copy(self)
        other.shift = shift
        return other

    def at(self, variables: Array) -> SpanPoint:
        """The coefficients, followed by the shift unless it is `self.shift`."""
        coefficients, shift = np.split(variables, [self.functions.entries.shape[1]])
        field = self.functions.apply(coefficients)
        ratio = self.dual.entropy.ratio(field)
        masses = self.dual.measure * ratio
        residuals = self.kernel.apply(masses) - self.target
        residuals[self.dual.data_rows :] += shift if len(shift) else self.shift
        cost = self.arithmetic.dot(residuals, residuals) / 2 - self.alpha * self.dual.entropy_at(field, ratio)
        return SpanPoint(coefficients, field, ratio, masses, residuals, cost)

    def force(self, point: SpanPoint) -> Array:
        """d(−Q)/da."""
        return np.asarray(point.masses * (self.kernel.adjoint(point.residuals) + point.field * self.alpha))

    def jacobian(self, point: SpanPoint) -> Array:
        """dr/db."""
        return self.kernel.apply(self.functions.entries * point.masses[:, None])

    def weighted_gram(self, masses: Array) -> Array:
        return self.functions.adjoint(self.functions.entries * masses[:, None])

    def gradient(self, point: Array) -> Array:
        state = self.at(point)
        misses = state.residuals[self.dual.data_rows :] - point[len(state.coefficients) :]
        return np.concatenate([self.functions.adjoint(self.force(state)), misses])

    def hessian(self, point: Array) -> Array:
        state = self.at(point)
        jacobian = self.jacobian(state)
        border, corner = jacobian[self.dual.data_rows :], self.arithmetic.full((self.constraints,) * 2, 0)
        entropic = self.weighted_gram(self.force(state) + state.masses * self.alpha)
        return np.block([[self.arithmetic.matrix(jacobian.T).gram() + entropic, border.T], [border, corner]])
