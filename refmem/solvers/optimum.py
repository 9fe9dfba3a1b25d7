"""The optimum at a fixed α, to any accuracy.

A reduced model at the least working precision that copes, usually float64, finds it roughly. Its Hessian then
turns exact gradients into corrections, each worth about a dozen digits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from refmem import limits
from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude
from refmem.errors import NoAnswer
from refmem.problem.dual import Dual, Point
from refmem.progress import report

from . import Stalled
from .interior import Iterate, OutOfPrecision, candidates, cold_start
from .linear import Hessian
from .newton import newton
from .reduced import Reduced

Answer = TypeVar("Answer")

_FIRST_MULTIPLE_BITS = 256
_WARM_STEPS = 16
_HANDOVER_STEPS = 8
_HANDOVERS = 40
_GOOD_GAIN_BITS = 24
_LEAST_GAIN_BITS = 3


@dataclass(frozen=True)
class Rough:
    """An optimum of the reduced model."""

    model: Reduced
    alpha: Scalar
    point: Point


@dataclass(frozen=True)
class Guess:
    """Multipliers of the whole problem, and the bits that a proof will need."""

    multipliers: Array
    bits: int


@dataclass
class _Refinement:
    """Where the last refinement ended; one at a nearly equal α goes on from here."""

    alpha: Scalar
    multipliers: Array
    tolerance: float  # log₂ of the gradient that gives an error of order one
    loss: float  # the bits that rounding and the proof cost
    hessian: Hessian | None = None
    point: Point | None = None


class Optimiser:
    """`duals(bits)` gives the problem at that precision, in float64 for 53. Each α starts from the last."""

    def __init__(self, duals: Callable[[int], Dual], on_trouble: Callable[[], None] = lambda: None) -> None:
        self._duals = duals
        self._on_trouble = on_trouble
        self._working_bits = DOUBLE.bits
        self._spare_bits = 16
        self._bits = 0
        self._model: Reduced | None = None
        self._rough: Rough | None = None
        self._handover: tuple[Scalar, Iterate] | None = None
        self._refinement: _Refinement | None = None

    def rough(self, alpha: Scalar) -> Rough:
        return self._persist(lambda: self._find(alpha))

    def solve(self, alpha: Scalar, accuracy: int, ceiling: int = 0) -> Guess:
        """Multipliers whose field is right to about 2^−accuracy. Later calls may ask for `ceiling` cheaply."""
        return self._persist(lambda: self._refine(alpha, accuracy, max(accuracy, ceiling)))

    def _persist(self, attempt: Callable[[], Answer]) -> Answer:
        while True:
            try:
                with DOUBLE:
                    return attempt()
            except ArithmeticError as failure:
                self._on_trouble()
                self._working_bits = max(2 * self._working_bits, _FIRST_MULTIPLE_BITS)
                if self._working_bits > limits.WORKING_BITS:
                    raise NoAnswer(
                        f"no optimum was found with {limits.WORKING_BITS} bits: {failure}"
                    ) from None
                if self._refinement is not None:
                    self._spare_bits *= 2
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

    def _cold(self, model: Reduced, alpha: Scalar) -> Point:
        arithmetic = model.arithmetic
        handover, self._handover = self._handover, None
        if handover is not None:
            x, s, z = (arithmetic.array(part) for part in vars(handover[1]).values())
            start = Iterate(x, s, model.split(z)[0])
        else:
            start = cold_start(model, alpha)
        try:
            for multipliers in islice(candidates(model, alpha, start), _HANDOVERS):
                try:
                    return newton(model, multipliers, alpha, _HANDOVER_STEPS)
                except ArithmeticError:
                    continue
        except OutOfPrecision as failure:
            last = failure.iterate
            lifted = model.join(last.multipliers, model.outside / alpha)
            self._handover = alpha, Iterate(last.weights, last.slack, lifted)
            raise
        raise Stalled("Newton's method never took over")

    def _begin(self, alpha: Scalar) -> _Refinement:
        """Estimate how errors grow in the proof, where |δa_l| ≤ ‖A_l‖ ‖g‖/α."""
        rough = self._find(alpha)
        model, dual, point, alpha = rough.model, rough.model.dual, rough.point, rough.alpha
        with model.arithmetic as arithmetic:
            multipliers = model.join(point.multipliers, model.outside / alpha)
            size = arithmetic.norm(multipliers[: model.full_rows])
            curvature = dual.curvature(point.field, point.ratio)
            condition = curvature @ (model.lengths * model.lengths) / alpha + 1
            reach = (model.lengths / dual.entropy.scale(point.field, relative=True)).max()
            tolerance = magnitude(alpha) - magnitude(
                reach * (model.full_rows + 1) + 1 / (size + arithmetic.eps)
            )
            if model.full_rows < len(multipliers):
                tolerance -= magnitude(condition) / 2 + 8
            noise = (
                alpha * size * condition
                + (curvature + dual.measure * point.ratio) @ model.lengths
                + alpha * size
            )
            loss = max(magnitude(noise) - tolerance, 0) + math.log2(len(curvature) * (model.full_rows + 1))
        if not math.isfinite(tolerance + loss):
            raise Stalled("the problem is outside the range of this arithmetic")
        return _Refinement(alpha, multipliers, tolerance, loss)

    def _refine(self, alpha: Scalar, accuracy: int, ceiling: int) -> Guess:
        state = self._refinement
        if state is None or not abs(magnitude(alpha) - magnitude(state.alpha)) < 1e-3:
            self._refinement = None
            state = self._refinement = self._begin(alpha)
        needed = math.ceil(ceiling + state.loss + self._spare_bits)
        if needed > self._bits:
            # FLINT pays by the word.
            self._bits, state.point = -(-needed // 64) * 64, None
        dual = self._duals(self._bits)
        assert self._model is not None
        with dual.arithmetic as arithmetic:
            _converge(dual, self._model, state, arithmetic.number(alpha), state.tolerance - accuracy)
        return Guess(state.multipliers, self._bits)


def _converge(dual: Dual, model: Reduced, state: _Refinement, alpha: Scalar, tolerance: float) -> None:
    """Iterative refinement, until log₂‖g‖ < tolerance. The Hessian is renewed when the gain falls off."""
    arithmetic, working = dual.arithmetic, model.arithmetic
    if state.point is None:
        state.multipliers = arithmetic.array(state.multipliers)
        state.point = dual.evaluate(state.multipliers)
    last, setbacks = math.inf, 0
    while True:
        gradient = arithmetic.midpoints(dual.gradient(state.point.image, state.multipliers, alpha))
        size = magnitude(arithmetic.norm(gradient))
        if size == math.inf:
            raise Stalled("the refinement left the entropy's domain")
        data_size = magnitude(arithmetic.norm(gradient[: dual.data_rows]))
        if size == -math.inf or (dual.data_rows == len(gradient) and size < tolerance):
            return
        report(f"refining at {arithmetic.bits} bits: {max(size - tolerance, 0):.0f} to go")
        curvature = None if state.hessian else dual.curvature(state.point.field, state.point.ratio)
        # Doubles would underflow long before the gradient is small enough.
        unit = arithmetic.number(2) ** round(size)
        scaled = gradient / unit
        with working:
            ridge = working.midpoints(working.number(alpha))
            if curvature is not None:
                state.hessian = model.hessian(working.array(curvature), ridge)
            assert state.hessian is not None
            inside, outside = model.split(working.array(scaled))
            step = model.join(state.hessian.solve(inside), outside / ridge)
            decrement = magnitude(working.array(scaled) @ step) / 2 + round(size)
        if max(data_size, decrement + magnitude(alpha) / 2) < tolerance:
            return
        gain, last = last - decrement, decrement
        setbacks += not gain > _LEAST_GAIN_BITS
        if setbacks > 2 or decrement == math.inf:
            raise Stalled("the refinement does not converge")
        if gain < _GOOD_GAIN_BITS:
            state.hessian = None
        state.multipliers = arithmetic.midpoints(state.multipliers - arithmetic.array(step) * unit)
        state.point = dual.evaluate(state.multipliers)
