import numpy as np

from refmem.arithmetic import Arithmetic, Array

from .br import BurnierRothkopf


class SignedBurnierRothkopf(BurnierRothkopf):
    """S = Σ w (2 − r + ln(r/2)) with r = 1 + √(1 + ρ²/m²), for ρ of either sign

    That is the Burnier–Rothkopf entropy of ρ₊ and of ρ₋, where ρ = ρ₊ − ρ₋ and ρ₊ + ρ₋ = r m.
    """

    name = "br-plus-minus"
    is_signed = True

    def total(self, arithmetic: Arithmetic, ratio: Array) -> Array:
        return np.asarray(arithmetic.sqrt(ratio * ratio + 1) + 1)
