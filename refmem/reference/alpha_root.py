"""An α defined by an equation: found in the reduced model, sharpened by secants, proved by a change of sign."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import magnitude
from refmem.errors import NoAnswer
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.solvers.optimum import Rough

from .workspace import Workspace

_DECADE = math.log(10)
_WALK_STEPS = 120
_SECANT_STEPS = 60
_GAIN_BITS = 75


class AlphaEquation(ABC):
    """f(α) = 0, where f is the logarithm of a ratio and is negative for small α."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @abstractmethod
    def estimate(self, rough: Rough) -> float: ...

    @abstractmethod
    def enclose(self, optimum: Optimum) -> arb: ...

    @abstractmethod
    def check_reachable(self, rough: Rough, value: float) -> None:
        """Raise NoAnswer if the walk, now at this α, will never find a change of sign."""

    def _at(self, log_alpha: float) -> tuple[Rough, float]:
        with Balls(64):
            alpha = arb(log_alpha).exp().mid()
        report(f"choosing α: trying 10^{log_alpha / _DECADE:.2f}")
        rough = self.workspace.optimiser.rough(alpha)
        with rough.model.arithmetic:
            return rough, self.estimate(rough)

    @cached_property
    def rough_root(self) -> tuple[float, float]:
        """ln α at the first change of sign on a walk from the model's own scale, and df/d ln α there."""
        from scipy.optimize import brentq

        values: dict[float, float] = {}

        def estimate(log_alpha: float) -> float:
            if log_alpha not in values:
                values[log_alpha] = self._at(log_alpha)[1]
            return values[log_alpha]

        here = (1 + self.workspace.natural_decade) * _DECADE
        direction = 1 if estimate(here) < 0 else -1
        for step in range(_WALK_STEPS):
            there = here + direction * _DECADE * (1 + step // 4)
            rough, values[there] = self._at(there)
            if values[there] * direction >= 0:
                break
            self.check_reachable(rough, values[there])
            here = there
        else:
            raise NoAnswer("alpha.rule: no α satisfies it; give alpha.value")
        root = brentq(estimate, here, there, xtol=1e-11, disp=False)
        slopes = ((estimate(root + width) - estimate(root)) / width for width in (1e-4, 0.1))
        return root, next((slope for slope in slopes if slope > 0), 1.0)

    def optimum(self, accuracy: int) -> Optimum:
        """The optimum for every α of an interval at whose ends f has opposite signs."""
        workspace = self.workspace
        log_alpha, first_slope = self.rough_root
        flatness = max(math.ceil(-math.log2(first_slope)), 0) + 8
        with Balls(64):
            alpha, slope = arb(log_alpha).exp().mid(), arb(first_slope)
        width_bits = accuracy + self._amplification(alpha, accuracy)
        final = width_bits + flatness
        current, previous = _GAIN_BITS, None
        for _ in range(_SECANT_STEPS):
            optimum = workspace.optimum(alpha, min(current + flatness, final), final)
            with optimum.dual.arithmetic:
                value = self.enclose(optimum).mid()
                if previous is not None and (secant := (value - previous[0]) / previous[1]) > 0:
                    slope = secant.mid()
                step = min(max((-value / slope).mid(), arb(-1)), arb(1))
                alpha = (alpha * step.exp()).mid()
            known = -magnitude(step)
            expected = known + (min(-magnitude(previous[1]), _GAIN_BITS) if previous else 0)
            if current >= width_bits and expected > width_bits + 8:
                break
            previous = (value, step) if known < current - 8 else None
            current = max(current, int(min(known, current) + min(known + 16, 2 * _GAIN_BITS)), _GAIN_BITS)
        with Balls(2 * final):
            width = alpha * arb(2) ** -width_bits
            ends, interval = [(alpha - width).mid(), (alpha + width).mid()], arb(alpha, 2 * width)
        signs = []
        for end in ends:
            optimum = workspace.optimum(end, final)
            with optimum.dual.arithmetic:
                signs.append(self.enclose(optimum))
        if not (signs[0] < 0 < signs[1]):
            raise Unproved("α is not bracketed")
        require(all(map(interval.contains, ends)), "α is not bracketed")
        return workspace.prove(workspace.guess(ends[1], final), interval)

    def _amplification(self, alpha: arb, accuracy: int) -> int:
        """The bits by which the proof's bound on ρ is wider than the relative uncertainty of α."""
        probe = max(accuracy // 3, _GAIN_BITS)
        guess = self.workspace.guess(alpha, probe, accuracy + 48)
        with Balls(guess.bits):
            optimum = self.workspace.prove(guess, arb(alpha, alpha * arb(2) ** -probe))
            radii = each("rad")(optimum.field) / optimum.dual.entropy.scale(optimum.field, relative=True)
            widest = magnitude(radii.max())
        require(widest < math.inf, "the optimum is not enclosed")
        return math.ceil(max(widest + probe, 0)) + 2
