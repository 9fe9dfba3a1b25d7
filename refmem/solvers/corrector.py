"""The reduced problem's part in refining one optimum: it turns exact gradients into corrections."""

import math

import numpy as np

from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Point

from . import Stalled
from .linear import Hessian, factorise
from .reduced import RoughOptimum
from .trackers import Scaled

_GOOD_GAIN_BITS = 24
_LEAST_GAIN_BITS = 3
_MANY_STEPS = 6
_SUM_BITS = 5  # what long sums add to a radius, beyond the root of their length


def _polished(rough: RoughOptimum) -> Point:
    """A start is no better than doubles, and each correction gains only the bits that its Hessian has."""
    reduced, alpha, point = rough.reduced, rough.alpha, rough.point
    with reduced.arithmetic as arithmetic:
        hessian = reduced.hessian(reduced.dual.curvature(point.field, point.masses), alpha, rough=True)
        step = hessian.solve(reduced.dual.gradient(point.image, point.multipliers, alpha))
        return reduced.dual.evaluate(arithmetic.midpoints(point.multipliers - step))


class Corrector:
    """The proof's bound |δa_l| ≤ ‖A_l‖ ‖g‖/α sets the `tolerance`, log₂ of the gradient at which no bit is known,
    and `loss`, the bits that rounding costs on top of the accuracy.

    In limbs, where a vector has one radius, the largest entry of each stands for all: that is `level`.
    If it is `for_chi2`, accuracy counts the bits of χ² alone, and not those of the field.
    """

    def __init__(self, rough: RoughOptimum, level: bool, for_chi2: bool) -> None:
        self.reduced, self.alpha = reduced, alpha = rough.reduced, rough.alpha
        dual, point = reduced.dual, rough.point if reduced.arithmetic is DOUBLE else _polished(rough)

        def levelled(values: Array) -> Array:
            return np.full(len(values), values.max()) if level else values

        with reduced.arithmetic as arithmetic:
            self.start = reduced.join(point.multipliers, reduced.outside / alpha)
            curvature = dual.curvature(point.field, point.masses)
            # The rows of a cut kernel fall in size, and then the normal equations lose no more than QR does.
            is_graded = arithmetic is DOUBLE and reduced.basis is not None
            self.hessian: Hessian | None = reduced.hessian(curvature, alpha, rough=is_graded)
            # A constraint counts as a datum whose error makes what is new in it as stiff as all the data together.
            constraints = reduced.matrix.entries[dual.data_rows :]
            stiffness = curvature @ levelled(reduced.squares) + alpha
            # A rounded correction can enlarge a gradient before it shrinks it, and so it does the gradient's noise.
            self.overshoot = max(magnitude(curvature @ reduced.squares / alpha) - arithmetic.bits, 0)
            scales = []
            if len(constraints):
                factor = factorise(arithmetic.matrix(constraints), curvature, alpha, 0).inverse_factor()
                scales = list(arithmetic.sqrt((factor * factor).sum(axis=0) * stiffness))
            self._row_scales = np.concatenate([arithmetic.full(reduced.full_rows, 1), scales])
            self.widest_row = magnitude(max([1, *scales]))
            lengths = reduced.lengths
            for row, scale in zip(constraints, scales, strict=True):
                lengths = lengths + abs(row) * scale
            lengths = levelled(lengths)
            self.reach = magnitude(reduced.lengths.max() * len(self.start))
            reach = (lengths / dual.entropy.scale(point.field, relative=True)).max()
            size = arithmetic.norm(self.start[: reduced.full_rows])
            # Small multipliers need their own digits.
            worst = reach * len(self.start) * (not for_chi2) + (1 / size if size > 0 else 1)
            self.tolerance = magnitude(alpha / worst) - (6 if scales else 2)
            rounding = reduced.lengths * size + abs(point.field)
            for row, multiplier in zip(constraints, self.start[reduced.full_rows :], strict=True):
                rounding = rounding + abs(row * multiplier)
            if level:
                rounding = levelled(abs(reduced.matrix.entries).sum(axis=0)) * abs(self.start).max() + 1
            moved = levelled(curvature) * rounding + levelled(point.masses)
            noise = magnitude(alpha * size + moved @ lengths) + self.widest_row * level
        self.loss = (
            max(noise - self.tolerance, 0) + math.log2(len(curvature) * len(self.start)) / 2 + _SUM_BITS
        )
        if not math.isfinite(self.tolerance + self.loss):
            raise Stalled("the problem is outside the range of this arithmetic")
        self.restart()

    def restart(self) -> None:
        self._last, self._setbacks, self._is_settled = math.inf, 0, False

    def accuracy(self, gradient: Scaled) -> float:
        """The bits of the field that this gradient proves."""
        with self.reduced.arithmetic as arithmetic:
            return (
                self.tolerance
                - magnitude(arithmetic.norm(gradient.values * self._row_scales))
                - gradient.exponent
            )

    def renew(self, curvature: Array, alpha: Scalar, accuracy: float) -> None:
        """From a field that is right to `accuracy` bits. Past the working precision, no later one would do better."""
        with self.reduced.arithmetic as working:
            self._is_settled = accuracy > working.bits
            self.alpha = working.midpoints(working.number(alpha))
            self.hessian = self.reduced.hessian(working.array(curvature), self.alpha)

    def correction(self, gradient: Scaled) -> tuple[Array, float]:
        """−H⁻¹g on the gradient's scale, and log₂ of the Newton decrement, which falls steadily where ‖g‖ does not."""
        assert self.hessian is not None
        with self.reduced.arithmetic:
            inside, outside = self.reduced.split(gradient.values)
            step = self.reduced.join(self.hessian.solve(inside), outside / self.alpha)
            return -step, magnitude(gradient.values @ step) / 2 + gradient.exponent

    def judge(self, decrement: float, lacking: float) -> None:
        """Give up if the steps do not shrink, and drop the Hessian if they shrink slowly for the bits `lacking`."""
        gain, self._last = self._last - decrement, decrement
        self._setbacks += not gain > _LEAST_GAIN_BITS
        if self._setbacks > 2 or not gain > -_GOOD_GAIN_BITS:
            raise Stalled("the refinement does not converge")
        is_far = self.reduced.arithmetic is not DOUBLE and lacking > _MANY_STEPS * gain
        if (gain < _GOOD_GAIN_BITS or is_far) and not self._is_settled:
            self.hessian = None
