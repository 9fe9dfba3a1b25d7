"""The sums over λ at proved optima, for the classic and Bryan rules."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import from_balls, to_balls
from refmem.arithmetic.limbs.functions import rough_inverse_cholesky
from refmem.arithmetic.linalg import inverse_cholesky
from refmem.numerics.dual import Dual
from refmem.proof import Unproved
from refmem.proof.information import Information
from refmem.proof.optimum import Optimum

from .shortening import levelled, shortened
from .workspace import Workspace

# Past these, the proof's series from a factor in doubles costs more than a better factor.
_CONDITION_BITS = 36
_SERIES_BITS = 700
_LOSS_BITS = 48  # in shortening the kernel
_ROOM_BITS = 24  # for lower α
_MILD_BITS = 70  # of λ/α; beyond, what rounding adds to a kernel is not small beside α


class Bayesian:
    """The optima share one reduced kernel. In the formulas, α stands for `scale` times that of the optimum."""

    def __init__(self, workspace: Workspace, scale: Fraction = Fraction(1)) -> None:
        self._workspace, self._finder, self._scale = workspace, workspace.finder, scale
        kernel = workspace.problem.kernel
        self._is_rounded = kernel is not None and kernel.matrix is not None
        self._information: Information | None = None
        self._scales: Array | None = None

    def evidence(self, optimum: Optimum, bits: int | None = None) -> arb:
        """L = αS − χ²/2 − ½ Σ ln(1 + λ/α), the logarithm of the probability of the data given α."""
        volume: arb = self.sums(optimum, bits)[1]
        return self._alpha(optimum) * optimum.entropy - (optimum.chi2 + volume) / 2

    def _alpha(self, optimum: Optimum) -> arb:
        return optimum.alpha * self._scale.numerator / self._scale.denominator

    def sums(self, optimum: Optimum, bits: int | None = None, will_rise: bool = False) -> Array:
        """Σ λ/(α + λ) and Σ ln(1 + λ/α). They are quicker to find if only so many `bits` of each λ are asked for.

        If those `will_rise` in later calls, the kernel is reduced for that at once.
        """
        dual, balls, alpha = optimum.dual, optimum.dual.arithmetic, self._alpha(optimum)
        curvature, bits = dual.curvature(optimum.field, dual.measure * optimum.ratio), bits or balls.bits
        try:
            information = self._information_for(dual, curvature, alpha, bits, will_rise)
            if self._scales is not None:
                curvature = curvature * self._scales * self._scales
            with information.balls:
                sums = information.sums(
                    curvature * arb(1, arb(2) ** -bits), alpha, partial(whiten, finder=self._finder)
                )
            return np.asarray(balls.give_or_take(sums, optimum.hessian_error / alpha))
        except Unproved:
            raise
        except ArithmeticError as failure:
            raise Unproved(f"the information in the data is not enclosed ({failure})") from None

    def _information_for(
        self, dual: Dual, curvature: Array, alpha: arb, bits: int, will_rise: bool
    ) -> Information:
        """Reducing the kernel again would cost more than all the sums of a search."""
        stiffness = max(magnitude(curvature.sum() / alpha) + 2 * dual.limb_reach, 0)  # no λ/α has more bits
        most, known = dual.arithmetic.bits, self._information
        needed = math.ceil(min(bits + stiffness + _LOSS_BITS, most))
        is_mild = stiffness < _MILD_BITS
        if known is not None and known.balls.bits >= needed and (is_mild or type(known) is Information):
            return known
        room = most if will_rise or known is not None else min(needed + _ROOM_BITS, most)
        known = self._information = None  # to free its memory first
        with Balls(room) as balls:
            blocks, doubles, self._scales = levelled(self._workspace, dual, curvature)
            self._information = shortened(
                balls, self._finder(room), blocks, doubles, self._is_rounded, is_mild
            )
        return self._information


def whiten(matrix: LimbArray, finder: Callable[[int], Arithmetic] = Balls) -> LimbArray:
    """A guess at the inverse Cholesky factor of a matrix that is at least 1."""
    bits = min(matrix.size - matrix.radius, ctx.prec)
    is_mild = matrix.size < _CONDITION_BITS and bits < _SERIES_BITS
    if is_mild and (guess := rough_inverse_cholesky(matrix)) is not None:
        return guess
    # The series makes up for the other half of the bits.
    with Balls(math.ceil((max(bits, 0) + 3 * matrix.size) / 2) + 32) as balls, finder(balls.bits) as own:
        return from_balls(balls.array(inverse_cholesky(own, own.midpoints(own.array(to_balls(matrix))))))
