"""The secant method in ln α, for a function whose values cost by the digit."""

from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.convert import magnitude

_ROUGH_BITS = 36
_ROUGH_SLOPE_BITS = 12
_MOST_SLOPE_BITS = 256


class Secant:
    """`alpha` is thought to be right to `known_bits`; the next value is of use up to `wanted_bits`."""

    def __init__(self, log_alpha: float, slope: float) -> None:
        with Balls(64):
            self.alpha, self.slope = arb(log_alpha).exp().mid(), arb(slope)
        self.known_bits: float = _ROUGH_BITS
        self._slope_bits: float = _ROUGH_SLOPE_BITS
        self._last: tuple[arb, arb, float] | None = None

    @property
    def wanted_bits(self) -> float:
        return self.known_bits + min(self.known_bits, _MOST_SLOPE_BITS)

    def step(self, value: arb, bits: float) -> None:
        """Move on from f(alpha), which places the root to `bits` bits."""
        with Balls(int(bits) + 128):
            value = value.mid()
            if self._last is not None:
                last_value, last_step, last_bits = self._last
                distance = -magnitude(last_step)
                slope, slope_bits = (
                    (value - last_value) / last_step,
                    min(distance, min(bits, last_bits) - distance),
                )
                # The first slope is only an estimate, and even its sign may be wrong.
                is_sharper = slope_bits > self._slope_bits and slope != 0
                if is_sharper or (slope * self.slope > 0 and distance < _ROUGH_SLOPE_BITS):
                    self.slope, self._slope_bits = slope.mid(), max(slope_bits - 2, 0)
            step = min(max((-value / self.slope).mid(), arb(-1)), arb(1))
            self.alpha = (self.alpha * step.exp()).mid()
        self.known_bits = max(min(self._slope_bits - magnitude(step), bits), _ROUGH_SLOPE_BITS)
        self._last = value, step, bits
