"""An α defined by an equation: found in the reduced problem, sharpened by secants, proved by a change of sign."""

import dataclasses
import math
from abc import abstractmethod
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.solvers.optimum import Guess
from refmem.solvers.reduced import RoughOptimum
from refmem.solvers.secant import Secant

from ..answer import Answer, at_optimum, touches_edge
from ..certificate import digits_for
from ..precision import require_digits, until_proved
from ..workspace import Workspace
from .base import Rule

DECADE = math.log(10)
_SECANT_STEPS = 60
_GAIN_BITS = 64
_USUAL_MARGIN_BITS = 8


class RootRule(Rule):
    """f(α) = 0, where f is the logarithm of a ratio."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._estimates: dict[float, float] = {}
        self._margin = _USUAL_MARGIN_BITS

    @abstractmethod
    def estimate(self, rough: RoughOptimum) -> float:
        """f in the reduced problem."""

    @abstractmethod
    def enclose(self, optimum: Optimum) -> arb:
        """A ball around f."""

    @abstractmethod
    def search(self) -> float:
        """ln α at the root, roughly."""

    def sharpen(self, secant: Secant, bits: int) -> None:
        """A rule may know a quicker way to `bits` bits of α than secants."""

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        if certify:
            return self._certified(accuracy)
        return dataclasses.replace(at_optimum(self.workspace, self._optimum(accuracy)), problem=self.problem)

    def visit(self, log_alpha: float) -> tuple[RoughOptimum, float]:
        with Balls(64):
            alpha = arb(log_alpha).exp().mid()
        report(f"choosing α: trying 10^{log_alpha / DECADE:.2f}")
        rough = self.workspace.optimiser.rough(alpha)
        with rough.reduced.arithmetic:
            return rough, self._estimates.setdefault(log_alpha, self.estimate(rough))

    def estimate_at(self, log_alpha: float) -> float:
        return self._estimates[log_alpha] if log_alpha in self._estimates else self.visit(log_alpha)[1]

    def root_between(self, first: float, second: float) -> float:
        from scipy.optimize import brentq

        return float(brentq(self.estimate_at, first, second, xtol=1e-11, disp=False))

    @cached_property
    def _secant(self) -> Secant:
        root = self.search()
        near, far = (
            (self.estimate_at(root + width) - self.estimate_at(root)) / width for width in (1e-4, 0.1)
        )
        # Rounding can give the short difference the wrong sign, and the secants would then run away.
        return Secant(root, near if near * far > 0 else far or near or 1.0)

    def _certified(self, accuracy: int) -> Answer:
        """The certificate has α rounded, less and plus a unit of its last digit, and the multipliers at both."""
        workspace, digits = self.workspace, digits_for(accuracy, 10)

        def rounded(bits: int) -> Decimal:
            alpha = Enclosure(np.array([self._optimum(bits).alpha]), "nonzero")
            require_digits({"α": alpha}, digits)
            return Decimal(alpha.decimals(digits)[0])

        centre, context = until_proved(rounded, target_bits(digits)), Context(digits)
        texts = [f"{step(centre):e}".replace("+", "") for step in (context.next_minus, context.next_plus)]

        def bracket(bits: int) -> list[Optimum]:
            ends = [workspace.certified(Fraction(Decimal(text)), bits) for text in texts]
            signs = []
            for end in ends:
                touches_edge(end, self.problem.digits)  # the checker must place every point at both ends
                with end.dual.arithmetic:
                    signs.append(self.enclose(end))
            require(signs[0] * signs[1] < 0, "the rule's equation is not proved to change sign")
            return ends

        low, high = until_proved(bracket, bits_for(digits) + 16)
        with high.dual.arithmetic as balls:
            optimum = workspace.prove_certificate(high.certificate, balls.bits, low.alpha.union(high.alpha))
        certificate = {"alphas": texts, "multipliers": [list(low.certificate), list(high.certificate)]}
        return dataclasses.replace(
            at_optimum(workspace, optimum), problem=self.problem, certificate=certificate
        )

    def _optimum(self, accuracy: int) -> Optimum:
        """The optimum for every α of an interval at whose ends f has opposite signs."""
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
            if below * above < 0:
                return self.workspace.prove(guess, interval)
            require(below * above > 0, "the sign of the rule's equation is not known")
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
