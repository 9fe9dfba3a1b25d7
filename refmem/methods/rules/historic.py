"""The historic rule."""

import math
import sys
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context

from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.convert import magnitude, to_ball
from refmem.errors import GaveUp, NoAnswer
from refmem.problem.numbers import approximate, value_of
from refmem.proof.optimum import Optimum
from refmem.solvers.reduced import RoughOptimum
from refmem.solvers.secant import Secant

from ..feasibility import chi2_bounds
from ..unfittable import chi2_of_repeats, signed_chi2_bounds
from ..workspace import Workspace, as_ball
from .root import DECADE, RootRule

_WALK_STEPS = 120
_CLOSE, _NEAR = 1e-8, 1e-4
_RISING_BITS = (128, 512, 2048)
_SIGNED_BITS = (256, 704)


class Historic(RootRule):
    """χ² = target. χ² rises with α, so there is at most one root."""

    name = "historic"
    keys = ("target",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        target = self.record(target=workspace.data_rows).target
        assert target is not None
        self.target, self._is_reachable = target, False

    def estimate(self, rough: RoughOptimum) -> float:
        chi2 = rough.reduced.chi2(rough.point.multipliers, rough.alpha)
        return max(magnitude(chi2 / value_of(self.target, rough.reduced.arithmetic)) * math.log(2), -1e3)

    def enclose(self, optimum: Optimum, bits: int) -> arb:
        return (optimum.chi2 / value_of(self.target, optimum.dual.arithmetic)).log()

    def sharpen(self, secant: Secant, bits: int) -> None:
        alpha = self.workspace.optimiser.reach(as_ball(self.target, bits).mid(), secant.alpha, bits)
        if alpha is not None:
            secant.alpha, secant.known_bits = to_ball(alpha), bits

    def search(self) -> float:
        """By a walk from the model's own scale, with ever longer strides."""
        here = (1 + self.workspace.natural_decade) * DECADE
        direction = 1 if self.estimate_at(here) < 0 else -1
        for step in range(_WALK_STEPS):
            there = here + direction * DECADE * (1 + step // 4)
            rough, value = self.visit(there)
            if value * direction >= 0:
                return self.root_between(here, there)
            if not self._is_reachable and value < 0:
                self._check_model_misfits()
            elif not self._is_reachable and self._has_levelled_off(rough, value):
                self._check_some_spectrum_fits(value)
            here = there
        raise GaveUp("alpha.rule: no α was found at which χ² has its target; give alpha.value")

    def _has_levelled_off(self, rough: RoughOptimum, value: float) -> bool:
        """χ² can fall by about α Σ x |a| more, once that is small."""
        with rough.reduced.arithmetic as arithmetic:
            point = rough.point
            room = point.masses @ (abs(point.field) + 30) * rough.alpha
            share = room / rough.reduced.chi2(point.multipliers, rough.alpha)
            return bool(share < arithmetic.number(-math.expm1(-value)))

    def _check_model_misfits(self) -> None:
        if self.workspace.rough_model_chi2 > as_ball(self.target, 64) * 2:
            self._is_reachable = True
            return
        for bits in _RISING_BITS:
            chi2, target = self.workspace.model_chi2(bits), as_ball(self.target, bits)
            if chi2 > target:
                self._is_reachable = True
                return
            if chi2 <= target:
                break
        relation, outcome = ("is within", "no α reaches it")
        if not chi2 <= target:
            relation, outcome = "could not be told from", "no α was found that reaches it"
        raise NoAnswer(
            f"the model already fits the data: its χ² = {float(chi2):.6g} {relation} the target "
            f"{approximate(self.target):g}, so {outcome}; take the model as the spectrum, or give alpha.value"
        )

    def _chi2_bounds(self, value: float) -> Iterator[tuple[arb, arb]]:
        workspace = self.workspace
        if self.problem.entropy.kind.is_signed:
            return (signed_chi2_bounds(workspace, bits) for bits in _SIGNED_BITS)
        with Balls(64):
            reached = arb(value).exp() * as_ball(self.target, 64)
        return chi2_bounds(workspace.lean_dual, workspace.finder, reached)

    def _check_some_spectrum_fits(self, value: float) -> None:
        """Only a lower bound above the target ends the walk, where f has this `value`."""
        target, least = as_ball(self.target, 128), chi2_of_repeats(self.workspace)
        for lower, upper in self._chi2_bounds(value):
            least = max(least, lower)
            with Balls(128):
                is_close = least > upper * (1 - _CLOSE)
                # Doubles seldom get closer, and more bits are costly on a large kernel.
                suffices = is_close or (self.workspace.avoids_balls and least > upper * (1 - _NEAR))
            if upper < target or (least > target and suffices):
                break
        if upper < target:
            self._is_reachable = True
            return
        remedy = "raise alpha.target, check the errors or widen the grid"
        if not least > target:
            raise GaveUp(
                f"no spectrum was found whose χ² reaches its target {approximate(self.target):g}: the least that was "
                f"found is {_shown(upper)}; {remedy}"
            )
        rounded_down = float(Context(7, ROUND_FLOOR).create_decimal(min(float(least), sys.float_info.max)))
        certainty = "is" if is_close else f"is proved to exceed {rounded_down:.7g} and is about"
        sign = "" if self.problem.entropy.kind.is_signed else "non-negative "
        raise NoAnswer(
            f"χ² cannot reach its target {approximate(self.target):g}: the least χ² of any {sign}spectrum "
            f"on this grid {certainty} {_shown(upper)}; {remedy}"
        )


def _shown(chi2: arb) -> str:
    return f"{float(chi2):.7g}" if math.isfinite(float(chi2)) else str(chi2.str(7, radius=False))
