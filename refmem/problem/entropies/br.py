from refmem.arithmetic import Array

from .base import EntropyKind


class BurnierRothkopf(EntropyKind):
    """S = Σ w (1 − ρ/m + ln(ρ/m))"""

    name = "br"
    order = 0

    def gain(self, model: Array) -> Array:
        return model

    def measure(self, weights: Array, model: Array) -> Array:
        return weights
