"""Iterative refinement: the reduced model's Hessian turns exact gradients into corrections."""

import math

import numpy as np

from refmem.arithmetic import Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.problem.dual import Dual, Point
from refmem.progress import report

from . import Stalled
from .linear import Hessian
from .reduced import Reduced

_GOOD_GAIN_BITS = 24
_LEAST_GAIN_BITS = 3


class Refinement:
    """Starts from an optimum of the reduced model, and can go on later at a nearly equal α.

    The proof's bound |δa_l| ≤ ‖A_l‖ ‖g‖/α sets how small the gradient must become, and `loss`, the bits that
    rounding costs on top of the accuracy.
    """

    def __init__(self, model: Reduced, alpha: Scalar, start: Point) -> None:
        self.model, self.alpha = model, alpha
        self._hessian: Hessian | None = None
        self._seen: tuple[Dual, Point] | None = None
        dual = model.dual
        with model.arithmetic as arithmetic:
            self.multipliers = model.join(start.multipliers, model.outside / alpha)
            curvature = dual.curvature(start.field, start.ratio)
            # A constraint counts as a datum whose error makes it as stiff as all the data together.
            constraints = model.matrix.entries[dual.data_rows :]
            stiffness = curvature @ (model.lengths * model.lengths) + alpha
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

    def converge(self, dual: Dual, alpha: Scalar, accuracy: int) -> Array:
        with dual.arithmetic as arithmetic:
            alpha = arithmetic.number(alpha)
            scales = arithmetic.array([1] * dual.data_rows + self._row_scales)
            last, setbacks = math.inf, 0
            while True:
                point = self._evaluate(dual)
                gradient = arithmetic.midpoints(dual.gradient(point.image, self.multipliers, alpha))
                size = magnitude(arithmetic.norm(gradient * scales))
                if size < self._tolerance - accuracy:
                    return self.multipliers
                if size == math.inf:
                    raise Stalled("the refinement left the entropy's domain")
                report(f"refining at {arithmetic.bits} bits: {size - self._tolerance + accuracy:.0f} to go")
                if self._hessian is None:
                    curvature = dual.curvature(point.field, point.ratio)
                    with self.model.arithmetic as working:
                        self.alpha = working.midpoints(working.number(alpha))
                        self._hessian = self.model.hessian(working.array(curvature), self.alpha)
                # Doubles would underflow long before the gradient is small enough.
                unit = arithmetic.number(2) ** round(size)
                step, decrement = self._correction(self._hessian, gradient / unit)
                gain, last = last - decrement - round(size), decrement + round(size)
                setbacks += not gain > _LEAST_GAIN_BITS
                if setbacks > 2 or not gain > -_GOOD_GAIN_BITS:
                    raise Stalled("the refinement does not converge")
                if gain < _GOOD_GAIN_BITS:
                    self._hessian = None
                self.multipliers = arithmetic.midpoints(self.multipliers - arithmetic.array(step) * unit)

    def _evaluate(self, dual: Dual) -> Point:
        if self._seen is None or self._seen[0] is not dual:
            self.multipliers = dual.arithmetic.array(self.multipliers)
        elif self._seen[1].multipliers is self.multipliers:
            return self._seen[1]
        self._seen = dual, dual.evaluate(self.multipliers)
        return self._seen[1]

    def _correction(self, hessian: Hessian, gradient: Array) -> tuple[Array, float]:
        """H⁻¹g, and log₂ of the Newton decrement, which falls steadily where ‖g‖ does not."""
        with self.model.arithmetic as working:
            gradient = working.array(gradient)
            inside, outside = self.model.split(gradient)
            step = self.model.join(hessian.solve(inside), outside / self.alpha)
            return np.asarray(step), magnitude(gradient @ step) / 2
