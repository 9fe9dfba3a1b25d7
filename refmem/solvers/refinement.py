"""Iterative refinement: exact gradients from the whole problem, corrections from the reduced problem."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from refmem.arithmetic import Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Dual
from refmem.numerics.limb_dual import LimbDual
from refmem.progress import report

from . import Stalled
from .corrector import Corrector
from .reduced import RoughOptimum
from .trackers import LimbTracker, PlainTracker, Scaled, Tracker, scaled

_ROOM_BITS = 8  # the last step often gains more than was asked, which spares a second attempt
_MOST_WASTE_BITS = 256
_CURVATURE_BITS = 128  # beyond the working precision, for what cancels near a pole
_LENIENCE_BITS = 32  # `loss` is a bound, and rounding really costs about so many bits less
_EARLY_BITS = 14  # in limbs, which are cut at their radius
_LARGEST_STEER = 1e-6
_STEP_LOSS_BITS = 20  # a step gains about this much less than the working precision


class Refinement:
    """Starts from optima of one reduced problem, and can go on later at nearly equal α.

    Several at once need `limb_duals`, to work in limbs.
    `loss` is the bits that rounding costs on top of the accuracy, and `slack` those that a proof in limbs adds to it.
    """

    def __init__(
        self,
        starts: list[RoughOptimum],
        limb_duals: Callable[[Dual], LimbDual] | None,
        for_chi2: bool = False,
    ) -> None:
        self.uses_limbs, self.working = limb_duals is not None, starts[0].reduced.arithmetic
        self.correctors = [Corrector(start, self.uses_limbs, for_chi2) for start in starts]
        self.loss = max(corrector.loss for corrector in self.correctors)
        self._tracker = PlainTracker(self.working) if limb_duals is None else LimbTracker(limb_duals)
        self._is_started = self._is_loss_measured = False
        self._early_loss = max(
            self.loss - (_EARLY_BITS if self.uses_limbs else _LENIENCE_BITS), self.loss / 2
        )
        self.for_chi2, self.slack = for_chi2, 0.0
        self._floor = 0.0  # the accuracy from which the rounding of the last gradient may show
        self._reached = 0.0  # the accuracy so far
        self._sharp = False  # whether the last gradient was good enough for a proof

    def converge(
        self, dual: Dual, alphas: list[Scalar], accuracy: int, ceiling: int, chi2: Scalar | None = None
    ) -> list[tuple[Array, Scalar]] | None:
        """Each α with its multipliers, or None if `loss` turns out too large for the dual's bits.

        Given a `chi2`, each step also moves the one α towards it.
        """
        with dual.arithmetic as arithmetic:
            tracker, alphas = self._tracker_on(dual), [arithmetic.number(alpha) for alpha in alphas]
            slack = self.slack = self._slack(dual)
            previous = math.inf
            for corrector in self.correctors:
                corrector.restart()
            while True:
                gradients = self._gradients(tracker, alphas, accuracy + slack, ceiling + slack)
                if gradients is None:
                    return None
                rows = [Scaled(values, gradients.exponent) for values in gradients.values]
                reached = [
                    corrector.accuracy(row) for corrector, row in zip(self.correctors, rows, strict=True)
                ]
                gain, self._reached = min(reached) - previous, min(reached)
                previous = self._reached
                if not self._reached > -self.loss - self.working.bits:
                    raise Stalled("the refinement is far from the optimum")
                if self._reached > accuracy + slack and self._sharp:
                    return list(zip(tracker.multipliers(), alphas, strict=True))
                report(f"refining at {arithmetic.bits} bits: {accuracy - self._reached:.0f} to go")
                for index, corrector in enumerate(self.correctors):
                    if corrector.hessian is None:
                        field = arithmetic.midpoints(tracker.field(index))
                        with arithmetic.at(self.working.bits + _CURVATURE_BITS):
                            curvature = dual.curvature(field, dual.masses(field))
                        corrector.renew(curvature, alphas[index], reached[index])
                steps = [
                    corrector.correction(row) for corrector, row in zip(self.correctors, rows, strict=True)
                ]
                tracker.move(Scaled(np.array([step for step, _ in steps]), gradients.exponent))
                # The proof takes the gradient anyway, so a step that is sure to suffice is not confirmed here.
                expected = self._reached + min(gain, self.working.bits - _STEP_LOSS_BITS) - _ROOM_BITS
                if chi2 is None and self._sharp and expected > accuracy + slack:
                    return list(zip(tracker.multipliers(), alphas, strict=True))
                moved = -math.inf
                if chi2 is not None:
                    alphas, moved = self._steer(tracker, alphas[0], arithmetic.number(chi2))
                for corrector, (_, decrement), own in zip(self.correctors, steps, reached, strict=True):
                    # One that waits for the others has only rounding left to correct.
                    if own <= min(accuracy + slack, self._floor):
                        corrector.judge(max(decrement, moved), accuracy - own)

    def _tracker_on(self, dual: Dual) -> Tracker:
        self._tracker.dual = dual
        if not self._is_started:
            self._tracker.move(Scaled(np.array([corrector.start for corrector in self.correctors]), 0))
            self._is_started = True
        return self._tracker

    def _slack(self, dual: Dual) -> float:
        """The bits by which a proof in limbs overrates the kernel."""
        if not self.uses_limbs:
            return 0
        if not (slack := dual.limb_reach + 1 - self.correctors[0].reach) < _MOST_WASTE_BITS:
            raise Stalled("limbs do not suit this kernel")
        return 0 if self.for_chi2 else max(slack, 0)

    def _gradients(
        self, tracker: Tracker, alphas: list[Scalar], accuracy: float, ceiling: float
    ) -> Scaled | None:
        """With few bits at both ends: early gradients need not be sharp, and late ones follow from the step."""
        reached, gain = max(self._reached, 0), self.working.bits - _STEP_LOSS_BITS
        # The precision doubles from one evaluation to the next. It must serve the last step and the coming one.
        wanted, needed = ceiling, reached + 2.4 * gain
        while wanted / 2 > needed and needed < accuracy:
            wanted /= 2
        self._sharp = wanted == ceiling
        self._floor = math.inf if self._sharp else wanted - _LENIENCE_BITS
        strictest = min(own.tolerance - own.widest_row - own.overshoot for own in self.correctors)
        for repeats in count():
            bits = wanted + (self.loss if self._sharp else self._early_loss)
            gradients, radius = tracker.gradients(alphas, bits, reached)
            # The radius shows the true loss.
            loss = radius + math.log2(gradients.values.shape[1]) / 2 + bits - strictest
            is_enough = loss <= self.loss
            if repeats:  # more bits did not narrow it, so it is the kernel that lacks them
                loss += tracker.dual.arithmetic.bits - bits
            if not self.uses_limbs or (is_enough and self._is_loss_measured):
                break
            if loss > self.loss + _MOST_WASTE_BITS:
                raise Stalled("limbs do not suit this spectrum")
            # Each further step adds as much to the radius again.
            self.loss = max(loss + math.log2(ceiling / gain + 2) + 1, 0)
            self._early_loss, self._is_loss_measured = max(self._early_loss, loss - 2 * _EARLY_BITS), True
            if ceiling + self.loss > tracker.dual.arithmetic.bits:
                return None
            if is_enough or not self._sharp:
                break
        return gradients

    def _steer(self, tracker: Tracker, alpha: Scalar, chi2: Scalar) -> tuple[list[Scalar], float]:
        """A Newton step for α²‖Jz‖² = χ² along the tangent dz/d ln α = −αH⁻¹Jz: α, and the step's length."""
        arithmetic, working = tracker.dual.arithmetic, self.working
        pull = tracker.multipliers()[0] * alpha
        pull[tracker.dual.data_rows :] *= 0
        small = scaled(arithmetic, pull, working)
        tangent, length = self.correctors[0].correction(small)
        present, unit = pull @ pull, arithmetic.number(2) ** small.exponent
        slope = 2 * (present + alpha * (pull @ arithmetic.array(tangent)) * unit)
        change = arithmetic.midpoints((chi2 - present) / slope)
        if not abs(change) < _LARGEST_STEER:
            return [alpha], -math.inf
        factor = scaled(arithmetic, np.array([change]), working)
        with working:
            step = working.midpoints(tangent * factor.values)
        tracker.move(Scaled(step[None], small.exponent + factor.exponent))
        return [arithmetic.midpoints(alpha + alpha * change)], length + magnitude(change)
