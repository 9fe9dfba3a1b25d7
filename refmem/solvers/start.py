"""The optimum of the reduced problem, by the cheapest method that reaches it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Dual, Point

from . import Stalled
from .interior import Iterate, OutOfPrecision, candidates, cold_start, warm_start
from .newton import newton
from .quick_start import quick_start
from .reduced import Reduced, RoughOptimum
from .rounded import Rounded

_WARM_STEPS = 16
_HANDOVER_STEPS = 8
_HANDOVERS = 12
_LATE_HANDOVERS = (600, 8)  # after those, of so many offers, one in this many


class Starter:
    """For one working precision. Each α starts from the nearest so far.

    `handover` is where the interior-point method ran out of precision, for a Starter with more bits to go on from.
    """

    def __init__(self, on_trouble: Callable[[], None], handover: Iterate | None = None) -> None:
        self._on_trouble, self.handover = on_trouble, handover
        self._reduced: Reduced | None = None
        self._rounded: Rounded | None = None
        self._found: dict[float, Array] = {}  # the reduced multipliers at each log₂α so far

    def find(self, full: Dual, alpha: Scalar) -> RoughOptimum:
        with full.arithmetic as arithmetic:
            if self._reduced is None:
                self._reduced = Reduced(full)
                self._rounded = None if arithmetic is DOUBLE else Rounded(self._reduced)
            reduced, alpha = self._reduced, arithmetic.midpoints(arithmetic.number(alpha))
            point = self._warm(reduced, alpha) or self._cold(reduced, alpha)
            if reduced.is_too_short(point, alpha):
                raise Stalled("what was cut from the kernel counts at this α")
            self._found[magnitude(alpha)] = point.multipliers
            return RoughOptimum(reduced, alpha, point)

    def _nearest(self, alpha: Scalar) -> Array:
        place = magnitude(alpha)
        return self._found[min(self._found, key=lambda other: abs(other - place))]

    def _fastest(self, reduced: Reduced, alpha: Scalar) -> Reduced:
        return self._rounded if self._rounded and self._rounded.suits(alpha) else reduced

    def _warm(self, reduced: Reduced, alpha: Scalar) -> Point | None:
        if (known := self._found.get(magnitude(alpha))) is not None:
            return reduced.dual.evaluate(known)
        is_warm = bool(self._found)
        start = self._nearest(alpha) if is_warm else np.zeros(len(reduced.dual.target))
        if (
            reduced.arithmetic is DOUBLE
            and reduced.dual.entropy.shannon
            and (found := quick_start(reduced, start, alpha))
        ):
            (start, is_final), is_warm = found, True
            if is_final:
                return reduced.dual.evaluate(start)
        try:
            return self._newton(reduced, start, alpha, _WARM_STEPS) if is_warm else None
        except ArithmeticError:
            return None

    def _newton(self, reduced: Reduced, start: Array, alpha: Scalar, steps: int) -> Point:
        point = newton(fastest := self._fastest(reduced, alpha), start, alpha, steps)
        return point if fastest is reduced else reduced.dual.evaluate(point.multipliers)

    def _starts(self, reduced: Reduced, alpha: Scalar) -> Iterator[Iterate]:
        handover, self.handover = self.handover, None
        # Where columns cancel, a cold start is on the central path, which beats one that is merely near the end.
        if handover is not None and not reduced.columns_cancel:
            yield replace(
                handover, multipliers=reduced.split(reduced.arithmetic.array(handover.multipliers))[0]
            )
        if self._found and not reduced.columns_cancel:
            yield warm_start(reduced, self._nearest(alpha))
        for boost in (0, reduced.arithmetic.bits // 3):
            yield cold_start(reduced, alpha, boost)

    def _cold(self, reduced: Reduced, alpha: Scalar) -> Point:
        fastest = self._fastest(reduced, alpha)
        for start in self._starts(reduced, alpha):
            masses, slack = map(fastest.dual.arithmetic.array, (start.masses, start.slack))
            try:
                # The two parts of a signed spectrum can shrink together for a long time while z stands still.
                offers = candidates(fastest, alpha, Iterate(masses, slack, start.multipliers))
                for multipliers in chain(islice(offers, _HANDOVERS), islice(offers, 0, *_LATE_HANDOVERS)):
                    with suppress(ArithmeticError):
                        return self._newton(reduced, multipliers, alpha, _HANDOVER_STEPS)
            except OutOfPrecision as failure:
                last = failure.iterate
                self.handover = replace(
                    last, multipliers=reduced.join(last.multipliers, reduced.outside / alpha)
                )
                raise
            except Stalled:
                self._on_trouble()
        if fastest is reduced:
            raise Stalled("the interior-point method never reached Newton's basin")
        self._rounded = None  # the path may have left the range of doubles
        return self._cold(reduced, alpha)
