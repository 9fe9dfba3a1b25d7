"""The optimum at a fixed α, to any accuracy.

A reduced model at the least working precision that copes, usually float64, finds it roughly. Its Hessian then
turns exact gradients into corrections, each worth about a dozen digits.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from refmem import limits
from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.errors import GaveUp
from refmem.problem.dual import Dual, Point

from . import Stalled
from .fixed_dual import FixedDual
from .interior import Iterate, OutOfPrecision, candidates, cold_start
from .newton import newton
from .reduced import Reduced, Rough
from .refinement import Refinement
from .walks import WORD

Answer = TypeVar("Answer")

_FIRST_MULTIPLE_BITS = 256
_FIXED_SPARE_BITS = 32  # they cost less than making the kernel twice
_PRECISIONS = 3
_WARM_STEPS = 16
_HANDOVER_STEPS = 8
_HANDOVERS = 20
_SAME_ALPHA = 1e-3  # in log₂


@dataclass(frozen=True)
class Guess:
    """Multipliers of the whole problem, and the bits that a proof will need, in fixed point or in FLINT's balls."""

    multipliers: Array
    alpha: Scalar
    bits: int
    fixed_point: bool = False


class Optimiser:
    """`duals(bits)` gives the problem at that precision, in float64 for 53. Each α starts from the last.

    From `fixed_from` values of α at once, fixed point is the faster way to refine them.
    """

    def __init__(
        self,
        duals: Callable[[int], Dual],
        on_trouble: Callable[[], None] = lambda: None,
        fixed_from: float = math.inf,
    ) -> None:
        self._fixed_from = fixed_from
        self._duals, self._fixed_duals = duals, lru_cache(maxsize=1)(FixedDual)
        self._on_trouble = on_trouble
        self._working_bits = DOUBLE.bits
        self._spare_bits = 8
        self._bits = 0
        self._model: Reduced | None = None
        self._rough: Rough | None = None
        self._handover: Iterate | None = None
        self._refinement: Refinement | None = None

    def rough(self, alpha: Scalar) -> Rough:
        return self._persist(lambda: self._find(alpha))

    def solve(self, alpha: Scalar, accuracy: int, ceiling: int = 0) -> Guess:
        """Multipliers whose field is right to about 2^−accuracy. Later calls may ask for `ceiling` cheaply."""
        return self._persist(lambda: self._refine(alpha, accuracy, max(accuracy, ceiling), None))

    def solve_together(self, alphas: list[Scalar], accuracy: int) -> list[Guess] | None:
        """The same for several α at once, or None if they are better taken one by one."""
        if not self._takes_fixed_point(len(alphas)):
            return None
        start = self._rough
        try:
            with DOUBLE:
                state = Refinement([self._find(alpha) for alpha in alphas], self._fixed_duals)
                return self._converge(state, alphas, accuracy, accuracy, None)
        except ArithmeticError:
            self._rough, self._handover = start, None
            return None

    def leave_fixed_point(self) -> None:
        """A radius for each number copes with more than one for a whole vector."""
        self._fixed_from = math.inf
        if self._refinement is not None and self._refinement.fixed_point:
            self._refinement = None

    def _takes_fixed_point(self, count: int) -> bool:
        return self._working_bits == DOUBLE.bits and count >= self._fixed_from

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
                if self._refinement is not None and self._refinement.fixed_point:
                    self.leave_fixed_point()
                    continue
                self._on_trouble()
                self._working_bits = max(2 * self._working_bits, _FIRST_MULTIPLE_BITS)
                if self._working_bits > limits.WORKING_BITS:
                    raise GaveUp(f"no optimum was found with {limits.WORKING_BITS} bits: {failure}") from None
                if self._refinement is not None:
                    self._spare_bits *= 4
                self._model = self._rough = self._refinement = None

    def _find(self, alpha: Scalar) -> Rough:
        full = self._duals(self._working_bits)
        with full.arithmetic as arithmetic:
            model = self._model = self._model or Reduced(full)
            alpha = arithmetic.midpoints(arithmetic.number(alpha))
            self._rough = Rough(model, alpha, self._warm(model, alpha) or self._cold(model, alpha))
            return self._rough

    def _warm(self, model: Reduced, alpha: Scalar) -> Point | None:
        if self._rough is None:
            return None
        try:
            return newton(model, self._rough.point.multipliers, alpha, _WARM_STEPS)
        except ArithmeticError:
            return None

    def _starts(self, model: Reduced, alpha: Scalar) -> Iterator[Iterate]:
        handover, self._handover = self._handover, None
        if handover is not None:
            x, s, z = (model.arithmetic.array(part) for part in vars(handover).values())
            yield Iterate(x, s, model.split(z)[0])
        for boost in (0, model.arithmetic.bits // 3):
            yield cold_start(model, alpha, boost)

    def _cold(self, model: Reduced, alpha: Scalar) -> Point:
        for start in self._starts(model, alpha):
            try:
                for multipliers in islice(candidates(model, alpha, start), _HANDOVERS):
                    with suppress(ArithmeticError):
                        return newton(model, multipliers, alpha, _HANDOVER_STEPS)
            except OutOfPrecision as failure:
                last = failure.iterate
                self._handover = replace(
                    last, multipliers=model.join(last.multipliers, model.outside / alpha)
                )
                raise
            except Stalled:
                self._on_trouble()
        raise Stalled("the interior-point method never reached Newton's basin")

    def _refine(self, alpha: Scalar, accuracy: int, ceiling: int, chi2: Scalar | None) -> Guess:
        state = self._refinement
        if state is None or not abs(magnitude(alpha) - magnitude(state.correctors[0].alpha)) < _SAME_ALPHA:
            self._refinement = None
            start = self._find(alpha)
            state = self._refinement = Refinement(
                [start], self._fixed_duals if self._takes_fixed_point(1) else None
            )
        return self._converge(state, [alpha], accuracy, ceiling, chi2)[0]

    def _converge(
        self, state: Refinement, alphas: list[Scalar], accuracy: int, ceiling: int, chi2: Scalar | None
    ) -> list[Guess]:
        for _ in range(_PRECISIONS):
            if (needed := ceiling + state.loss + self._spare_bits) > self._bits:
                self._bits = math.ceil((needed + _FIXED_SPARE_BITS * state.fixed_point) / WORD) * WORD
            if found := state.converge(self._duals(self._bits), alphas, accuracy, ceiling, chi2):
                return [Guess(*pair, self._bits, state.fixed_point) for pair in found]
        raise Stalled("rounding costs ever more bits")
