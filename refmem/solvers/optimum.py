"""The optimum at a fixed α, to any accuracy.

A reduced problem at the least working precision that copes, usually float64, finds it roughly. Its Hessian then
turns exact gradients into corrections, each worth about a dozen digits.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from refmem import limits
from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude, whole_words
from refmem.errors import GaveUp
from refmem.numerics.dual import Dual
from refmem.numerics.limb_dual import LimbDual

from . import Stalled
from .reduced import RoughOptimum
from .refinement import Refinement
from .start import Starter

Answer = TypeVar("Answer")

_FIRST_MULTIPLE_BITS = 256
_LIMB_SPARE_BITS = 38  # they cost less than making the kernel twice
_MOST_EXPECTED_BITS = 100
_MOST_PAUSED = 48  # values of α
_PRECISIONS = 3
_SAME_ALPHA = 1e-3  # in log₂


@dataclass(frozen=True)
class Guess:
    """Multipliers of the whole problem, and the bits that a proof will need, in limbs or in FLINT's balls."""

    multipliers: Array
    alpha: Scalar
    bits: int
    uses_limbs: bool = False


def _places(alphas: list[Scalar]) -> tuple[float, ...]:
    return tuple(round(magnitude(alpha), 9) for alpha in alphas)


class Optimiser:
    """`duals(bits)` gives the problem at that precision, in float64 for 53.

    From `limbs_from` values of α at once, limbs are the faster way to refine them.
    """

    def __init__(
        self,
        duals: Callable[[int], Dual],
        on_trouble: Callable[[], None] = lambda: None,
        limbs_from: float = math.inf,
    ) -> None:
        self._limbs_from = limbs_from
        self._duals, self._limb_duals = duals, lru_cache(maxsize=1)(LimbDual)
        self._on_trouble = on_trouble
        self._working_bits = DOUBLE.bits
        self._spare_bits = 0
        self._bits = 0
        self._starter = Starter(on_trouble)
        # Refinements by their α, which go on if more bits are asked for.
        self._paused: dict[tuple[float, ...], Refinement] = {}
        self._refinement: Refinement | None = None

    def rough(self, alpha: Scalar) -> RoughOptimum:
        return self._persist(lambda: self._find(alpha))

    def solve(self, alpha: Scalar, accuracy: int, ceiling: int = 0) -> Guess:
        """Multipliers whose field is right to about 2^−accuracy. Later calls may ask for `ceiling` cheaply."""
        return self._persist(lambda: self._refine(alpha, accuracy, max(accuracy, ceiling), None))

    def expect(self, alphas: list[Scalar], accuracy: int, for_chi2: bool) -> None:
        """Choose the precision for the least of these falling α at once, so that the kernel is made only once."""
        if self._suits_limbs(len(alphas)):
            with suppress(ArithmeticError), DOUBLE:
                state = Refinement([self._find(alpha) for alpha in alphas][-1:], self._limb_duals, for_chi2)
                if state.loss < accuracy + _MOST_EXPECTED_BITS:
                    self._make_room(state, accuracy)
            self._starter.handover = None

    def solve_together(self, alphas: list[Scalar], accuracy: int, for_chi2: bool) -> list[Guess] | None:
        """The same for several α at once, or None if they are better taken one by one."""
        if not self._suits_limbs(len(alphas)):
            return None
        try:
            with DOUBLE:
                state = self._begun(alphas, for_chi2)
                guesses = self._converge(state, alphas, accuracy, accuracy, None)
        except ArithmeticError:
            self._starter.handover = None
            return None
        self.prefer_limbs()
        return guesses

    @property
    def refines_in_balls(self) -> bool:
        """Because doubles could not start, and not because limbs have failed."""
        return self._working_bits > DOUBLE.bits and self._limbs_from < math.inf

    def prefer_limbs(self) -> None:
        """Their kernel is made anyway, so they are the faster way even for one α."""
        if self._limbs_from < math.inf:
            self._limbs_from = 1

    def give_up_limbs(self) -> None:
        """A radius for each number copes with more than one for a whole vector."""
        self._limbs_from = math.inf
        if self._refinement is not None and self._refinement.uses_limbs:
            self._refinement = None

    def _suits_limbs(self, count: int) -> bool:
        return self._working_bits == DOUBLE.bits and count >= self._limbs_from

    def reach(self, chi2: Scalar, alpha: Scalar, accuracy: int) -> Scalar | None:
        """The α of that χ², from one that is nearly right, in one refinement; None if that does not converge."""
        try:
            with DOUBLE:
                return self._refine(alpha, accuracy, accuracy, chi2).alpha
        except ArithmeticError:
            self._refinement = None
            return None

    def _persist(self, attempt: Callable[[], Answer]) -> Answer:
        while True:
            try:
                with DOUBLE:
                    return attempt()
            except ArithmeticError as failure:
                if self._refinement is not None and self._refinement.uses_limbs:
                    self.give_up_limbs()
                    continue
                self._on_trouble()
                self._working_bits = max(2 * self._working_bits, _FIRST_MULTIPLE_BITS)
                if self._working_bits > limits.WORKING_BITS:
                    raise GaveUp(f"no optimum was found with {limits.WORKING_BITS} bits: {failure}") from None
                if self._refinement is not None:
                    self._spare_bits = 4 * self._spare_bits or 32
                self._starter, self._refinement = Starter(self._on_trouble, self._starter.handover), None

    def _find(self, alpha: Scalar) -> RoughOptimum:
        return self._starter.find(self._duals(self._working_bits), alpha)

    def _begun(self, alphas: list[Scalar], for_chi2: bool) -> Refinement:
        uses_limbs, state = self._suits_limbs(len(alphas)), self._paused.get(_places(alphas))
        if state is not None and state.uses_limbs <= uses_limbs and state.for_chi2 <= for_chi2:
            return state
        return Refinement(
            [self._find(alpha) for alpha in alphas], self._limb_duals if uses_limbs else None, for_chi2
        )

    def _pause(self, state: Refinement, alphas: list[Scalar]) -> None:
        self._paused[_places(alphas)] = state
        while sum(map(len, self._paused)) > _MOST_PAUSED:
            del self._paused[next(iter(self._paused))]

    def _refine(self, alpha: Scalar, accuracy: int, ceiling: int, chi2: Scalar | None) -> Guess:
        state = self._refinement
        if state is None or not abs(magnitude(alpha) - magnitude(state.correctors[0].alpha)) < _SAME_ALPHA:
            self._refinement = None
            state = self._refinement = self._begun([alpha], False)
        return self._converge(state, [alpha], accuracy, ceiling, chi2)[0]

    def _make_room(self, state: Refinement, ceiling: int) -> None:
        if (needed := ceiling + state.slack + state.loss + self._spare_bits) > self._bits:
            self._bits = math.ceil(needed + _LIMB_SPARE_BITS) if state.uses_limbs else whole_words(needed)

    def _converge(
        self, state: Refinement, alphas: list[Scalar], accuracy: int, ceiling: int, chi2: Scalar | None
    ) -> list[Guess]:
        self._paused = {key: other for key, other in self._paused.items() if other is not state}
        for _ in range(_PRECISIONS):
            if state.loss > limits.WORKING_BITS:
                break
            self._make_room(state, ceiling)
            if found := state.converge(self._duals(self._bits), alphas, accuracy, ceiling, chi2):
                self._pause(state, alphas)
                return [Guess(*pair, self._bits, state.uses_limbs) for pair in found]
        raise Stalled("rounding costs ever more bits")
