"""An α defined by an equation: found in the reduced problem, sharpened by secants, proved by a change of sign."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.arithmetic.decimals import Enclosure
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum
from refmem.solvers.optimum import Guess
from refmem.solvers.reduced import RoughOptimum
from refmem.solvers.secant import Secant

from ..answer import Answer, any_touches_edge, at_optimum
from ..certificate import digits_for
from ..precision import until_proved
from ..workspace import Workspace
from .base import Rule

Found = TypeVar("Found")

DECADE = math.log(10)
_SECANT_STEPS = 60
_GAIN_BITS = 64
_USUAL_MARGIN_BITS = 8
_SUM_BITS = 12
_LAG_BITS = 128  # mostly it is only the certificate that lacks bits, and sharper sums are costly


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
    def enclose(self, optimum: Optimum, bits: int) -> arb:
        """A ball around f, for which only so many `bits` of the optimum need count."""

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
        steps = Context(digits).next_minus, Context(digits).next_plus

        def usual() -> int:
            return bits_for(digits) + 8 + self._margin

        def ends(centre: arb, bits: int) -> tuple[arb, tuple[list[str], list[Optimum]]]:
            rounded = Decimal(Enclosure(np.array([centre]), "nonzero").decimals(digits)[0])
            texts = [f"{step(rounded):e}".replace("+", "") for step in steps]
            optima = [workspace.certified(Fraction(Decimal(text)), bits) for text in texts]
            any_touches_edge(optima, self.problem.digits)  # the checker must place every point at both ends
            values = [self._enclosed(end, max(usual(), bits - _LAG_BITS)) for end in optima]
            return self._product(values, bits_for(digits)), (texts, optima)

        def longer_ends(centre: arb) -> tuple[arb, tuple[list[str], list[Optimum]]]:
            return until_proved(partial(ends, centre), usual())

        texts, (low, high) = until_proved(partial(self._bracket, longer_ends), bits_for(digits) + 12)
        with high.dual.arithmetic as balls:
            optimum = workspace.prove_certificate(high.certificate, balls.bits, low.alpha.union(high.alpha))
        certificate = {"alphas": texts, "multipliers": [list(low.certificate), list(high.certificate)]}
        return dataclasses.replace(
            at_optimum(workspace, optimum), problem=self.problem, certificate=certificate
        )

    def _optimum(self, accuracy: int) -> Optimum:
        """The optimum for every α of an interval at whose ends f has opposite signs."""
        bits = accuracy + self._amplification(self._secant.alpha, accuracy)

        def ends(centre: arb) -> tuple[arb, tuple[Guess, arb]]:
            with Balls(2 * bits + 64):
                low, high = ((centre + centre * arb(2) ** -bits * side).mid() for side in (-1, 1))
                interval = low.union(high)
            (below, _), (above, guess) = (self._value(end, bits + 4, bits) for end in (low, high))
            return self._product([below, above], bits), (guess, interval)

        return self.workspace.prove(*self._bracket(ends, bits))

    def _bracket(self, ends: Callable[[arb], tuple[arb, Found]], bits: int) -> Found:
        """Sharpen α to `bits` bits, and on until the product of f at the two `ends` around it is negative."""
        secant = self._secant
        self.sharpen(secant, bits + 4)
        for _ in range(_SECANT_STEPS + bits // _GAIN_BITS):
            if secant.known_bits < bits + 2:
                wanted = min(secant.wanted_bits, bits + 4)
                secant.step(self._value(secant.alpha, wanted, bits)[0], wanted)
                continue
            product, found = ends(secant.alpha)
            if product < 0:
                return found
            secant.known_bits = min(secant.known_bits, bits) - _GAIN_BITS
        raise Unproved("α is not bracketed")

    def _product(self, values: list[arb], bits: int) -> arb:
        """Of f at two α that agree to so many bits. Its sign is proved."""
        product = values[0] * values[1]
        if product < 0 or product > 0:
            return product
        missing = max(self._excess(value, bits) for value in values)
        raise Unproved("the sign of the rule's equation is not known", max(missing, 0))

    def _excess(self, value: arb, bits: float) -> float:
        """The bits by which f is too wide to place the root to so many."""
        return magnitude(value.rad()) - magnitude(self._secant.slope) + bits

    def _enclosed(self, optimum: Optimum, accuracy: int) -> arb:
        with optimum.dual.arithmetic:
            return self.enclose(optimum, accuracy + _SUM_BITS)

    def _value(self, alpha: arb, bits: float, ceiling: int) -> tuple[arb, Guess]:
        """f(α), closely enough to place the root to `bits` bits; what that takes is learnt on the way."""
        for _ in range(3):
            accuracy = max(math.ceil(bits + self._margin), _GAIN_BITS)
            guess = self.workspace.guess(alpha, accuracy, ceiling + self._margin + 4)
            value = self._enclosed(self.workspace.prove(guess, alpha), accuracy)
            if (excess := self._excess(value, bits)) < 0:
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
