"""Iterative refinement: the reduced model's Hessian turns exact gradients into corrections."""

import math

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.problem.dual import Dual, Point
from refmem.progress import report

from . import Stalled
from .linear import Hessian
from .reduced import Reduced

WORD = 64  # FLINT pays by the word
_GOOD_GAIN_BITS = 24
_LEAST_GAIN_BITS = 3
_LARGEST_STEER = 1e-6
_STEP_LOSS_BITS = 20  # a step gains about this much less than the working precision


class Refinement:
    """Starts from an optimum of the reduced model, and can go on later at a nearly equal α.

    The proof's bound |δa_l| ≤ ‖A_l‖ ‖g‖/α sets how small the gradient must become, and `loss`, the bits that
    rounding costs on top of the accuracy.
    """

    def __init__(self, model: Reduced, alpha: Scalar, start: Point) -> None:
        self.model, self.alpha = model, alpha
        self._hessian: Hessian | None = None
        self._seen: tuple[Dual, Point] | None = None
        self._seen_bits = 0
        self._ceiling = 0  # the most accuracy that will be asked of the point seen
        self._reached = 0.0  # the accuracy so far
        dual = model.dual
        with model.arithmetic as arithmetic:
            self.multipliers = model.join(start.multipliers, model.outside / alpha)
            curvature = dual.curvature(start.field, start.ratio)
            # A constraint counts as a datum whose error makes it as stiff as all the data together.
            constraints = model.matrix.entries[dual.data_rows :]
            stiffness = curvature @ model.squares + alpha
            self._row_scales = [arithmetic.sqrt(stiffness / (curvature @ (row * row))) for row in constraints]
            lengths = model.lengths
            for row, scale in zip(constraints, self._row_scales, strict=True):
                lengths = lengths + abs(row) * scale
            reach = (lengths / dual.entropy.scale(start.field, relative=True)).max()
            size = arithmetic.norm(self.multipliers[: model.full_rows])
            # Small multipliers need their own digits.
            worst = reach * len(self.multipliers) + (1 / size if size > 0 else 1)
            self._tolerance = magnitude(alpha / worst) - (6 if self._row_scales else 2)
            rounding = model.lengths * size + abs(start.field)
            noise = magnitude(alpha * size + (curvature * rounding + dual.measure * start.ratio) @ lengths)
        self.loss = max(noise - self._tolerance, 0) + math.log2(len(curvature) * len(self.multipliers))
        if not math.isfinite(self._tolerance + self.loss):
            raise Stalled("the problem is outside the range of this arithmetic")

    def converge(
        self, dual: Dual, alpha: Scalar, accuracy: int, ceiling: int, chi2: Scalar | None = None
    ) -> tuple[Array, Scalar]:
        """The multipliers and α. Given a `chi2`, each step also moves α towards it."""
        with dual.arithmetic as arithmetic:
            alpha = arithmetic.number(alpha)
            scales = arithmetic.array([1] * dual.data_rows + self._row_scales)
            last, setbacks = math.inf, 0
            if ceiling > self._ceiling:
                self._ceiling, self._seen = ceiling, None
            while True:
                point = self._evaluate(dual, accuracy)
                gradient = arithmetic.midpoints(dual.gradient(point.image, self.multipliers, alpha))
                size = magnitude(arithmetic.norm(gradient * scales))
                self._reached = self._tolerance - size
                if self._reached > accuracy and self._seen_bits == arithmetic.bits:
                    return self.multipliers, alpha
                if size == math.inf:
                    raise Stalled("the refinement left the entropy's domain")
                report(f"refining at {arithmetic.bits} bits: {accuracy - self._reached:.0f} to go")
                if self._hessian is None:
                    curvature = dual.curvature(point.field, point.ratio)
                    with self.model.arithmetic as working:
                        self.alpha = working.midpoints(working.number(alpha))
                        self._hessian = self.model.hessian(working.array(curvature), self.alpha)
                step, decrement = self._correction(arithmetic, self._hessian, gradient)
                self.multipliers = arithmetic.midpoints(self.multipliers - step)
                if chi2 is not None:
                    alpha, moved = self._steer(dual, self._hessian, alpha, arithmetic.number(chi2))
                    decrement = max(decrement, moved)
                gain, last = last - decrement, decrement
                setbacks += not gain > _LEAST_GAIN_BITS
                if setbacks > 2 or not gain > -_GOOD_GAIN_BITS:
                    raise Stalled("the refinement does not converge")
                if gain < _GOOD_GAIN_BITS:
                    self._hessian = None

    def _steer(self, dual: Dual, hessian: Hessian, alpha: Scalar, chi2: Scalar) -> tuple[Scalar, float]:
        """A Newton step for α²‖Jz‖² = χ² along the tangent dz/d ln α = −αH⁻¹Jz: α, and the step's length."""
        arithmetic, rows = dual.arithmetic, dual.data_rows
        pull = self.multipliers * alpha
        pull[rows:] *= 0
        tangent, length = self._correction(arithmetic, hessian, pull)
        slope = 2 * (pull @ pull - alpha * (pull @ tangent))
        change = arithmetic.midpoints((chi2 - pull @ pull) / slope)
        if not abs(change) < _LARGEST_STEER:
            return alpha, -math.inf
        self.multipliers = arithmetic.midpoints(self.multipliers - tangent * change)
        return arithmetic.midpoints(alpha + alpha * change), length + magnitude(change)

    def _words(self, accuracy: float, dual: Dual) -> int:
        """The bits that give this accuracy."""
        return min(math.ceil(max(accuracy + self.loss, 1) / WORD) * WORD, dual.arithmetic.bits)

    def _evaluate(self, dual: Dual, accuracy: int) -> Point:
        """With few bits at both ends: early points need not be sharp, and late ones differ little from the last."""
        arithmetic, near = dual.arithmetic, None
        if self._seen is not None and self._seen[0] is dual and self._seen_bits == arithmetic.bits:
            near = self._seen[1]
            if near.multipliers is self.multipliers:
                return near
        self.multipliers = arithmetic.array(self.multipliers)
        reached, gain = max(self._reached, 0), self.model.arithmetic.bits - _STEP_LOSS_BITS
        if near is not None:
            point = dual.advance(near, self.multipliers, self._words(self._ceiling - reached, dual))
        else:
            sharp = reached + gain > accuracy / 2 - gain / 2
            self._seen_bits = arithmetic.bits if sharp else self._words(reached + 2 * gain, dual)
            with arithmetic.at(self._seen_bits):
                point = dual.evaluate(self.multipliers)
        self._seen = dual, point
        return point

    def _correction(self, arithmetic: Arithmetic, hessian: Hessian, gradient: Array) -> tuple[Array, float]:
        """H⁻¹g, and log₂ of the Newton decrement, which falls steadily where ‖g‖ does not."""
        # Doubles would underflow long before the gradient is small enough.
        shift = round(max(magnitude(arithmetic.norm(gradient)), -2.0 * arithmetic.bits - 1e5))
        unit = arithmetic.number(2) ** shift
        scaled = gradient / unit
        with self.model.arithmetic as working:
            scaled = working.midpoints(working.array(scaled))
            inside, outside = self.model.split(scaled)
            step = self.model.join(hessian.solve(inside), outside / self.alpha)
            decrement = magnitude(scaled @ step) / 2 + shift
        return np.asarray(arithmetic.array(step) * unit), decrement
