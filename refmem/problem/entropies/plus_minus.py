import numpy as np

from refmem.arithmetic import Arithmetic, Array

from .shannon import Shannon


class PlusMinus(Shannon):
    """S = Σ w (√(ρ² + 4m²) − 2m − ρ asinh(ρ/2m)), for ρ of either sign

    That is Shannon's entropy of ρ₊ and of ρ₋, where ρ = ρ₊ − ρ₋ and ρ₊ρ₋ = m².
    """

    name = "plus-minus"
    is_signed = True

    def total(self, arithmetic: Arithmetic, ratio: Array) -> Array:
        return np.asarray(arithmetic.sqrt(ratio * ratio + 4))
