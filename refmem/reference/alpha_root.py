"""An α defined by an equation: found in the reduced model, sharpened by secants, proved by a change of sign."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import magnitude
from refmem.errors import GaveUp
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.solvers.optimum import Guess
from refmem.solvers.reduced import Rough
from refmem.solvers.secant import Secant

from .precision import until_proved
from .workspace import Workspace

_DECADE = math.log(10)
_WALK_STEPS = 120
_SECANT_STEPS = 60
_GAIN_BITS = 64


class AlphaEquation(ABC):
    """f(α) = 0, where f is the logarithm of a ratio and is negative for small α."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._secant: Secant | None = None
        self._margin = 0

    @abstractmethod
    def estimate(self, rough: Rough) -> float: ...

    @abstractmethod
    def enclose(self, optimum: Optimum) -> arb: ...

    @abstractmethod
    def check_reachable(self, rough: Rough, value: float) -> None:
        """Raise NoAnswer if the walk, now at this α, will never find a change of sign."""

    def sharpen(self, secant: Secant, bits: int) -> None:  # noqa: B027
        """A rule may know a quicker way to `bits` bits of α than secants."""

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
            raise GaveUp("alpha.rule: no α was found that satisfies it; give alpha.value")
        root = brentq(estimate, here, there, xtol=1e-11, disp=False)
        slopes = ((estimate(root + width) - estimate(root)) / width for width in (1e-4, 0.1))
        return root, next((slope for slope in slopes if slope > 0), 1.0)

    def optimum(self, accuracy: int) -> Optimum:
        """The optimum for every α of an interval at whose ends f has opposite signs."""
        if self._secant is None:
            self._secant = Secant(*self.rough_root)
        secant = self._secant
        width_bits = accuracy + self._amplification(secant.alpha, accuracy)
        self.sharpen(secant, width_bits + 4)
        for _ in range(_SECANT_STEPS + accuracy // _GAIN_BITS):
            if secant.known_bits < width_bits + 2:
                bits = min(secant.wanted_bits, width_bits + 4)
                secant.step(self._value(secant.alpha, bits, width_bits, secant.slope)[0], bits)
                continue
            with Balls(2 * width_bits + 64):
                width = secant.alpha * arb(2) ** -width_bits
                low, high = (secant.alpha - width).mid(), (secant.alpha + width).mid()
                interval = low.union(high)
            below, _ = self._value(low, width_bits + 4, width_bits, secant.slope)
            above, guess = self._value(high, width_bits + 4, width_bits, secant.slope)
            if below < 0 < above:
                return self.workspace.prove(guess, interval)
            require(below > 0 or above < 0, "the sign of the rule's equation is not known")
            secant.known_bits = min(secant.known_bits, width_bits) - _GAIN_BITS
        raise Unproved("α is not bracketed")

    def _value(self, alpha: arb, bits: float, ceiling: int, slope: arb) -> tuple[arb, Guess]:
        """f(α), closely enough to place the root to `bits` bits; what that takes is learnt on the way."""
        for _ in range(3):
            accuracy = max(math.ceil(bits + self._margin), _GAIN_BITS)
            guess = self.workspace.guess(alpha, accuracy, ceiling + self._margin + 4)
            optimum = self.workspace.prove(guess, alpha)
            with optimum.dual.arithmetic:
                value = self.enclose(optimum)
            excess = magnitude(value.rad()) - magnitude(slope) + bits
            if excess < 0:
                return value, guess
            self._margin += math.ceil(min(excess + 4, accuracy))
        raise Unproved("the rule's equation is not enclosed")

    def _amplification(self, alpha: arb, accuracy: int) -> int:
        """The bits by which the proof's bound on ρ is wider than the relative uncertainty of α."""

        def attempt(probe: int) -> int:
            guess = self.workspace.guess(alpha, probe, accuracy + 32)
            with Balls(guess.bits):
                optimum = self.workspace.prove(guess, arb(alpha, alpha * arb(2) ** -probe))
                radii = each("rad")(optimum.field) / optimum.dual.entropy.scale(optimum.field, relative=True)
                widest = magnitude(radii.max())
            require(widest < math.inf, "the optimum is not enclosed")
            return math.ceil(max(widest + probe, 0)) + 2

        return until_proved(attempt, max(accuracy // 5, 40))
