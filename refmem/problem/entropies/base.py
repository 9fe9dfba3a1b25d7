"""What an entropy says about itself. Each is S = Σ μ s(ρ/m), with a measure μ and a member of the family

s(u) = (u^η − 1 − η(u − 1))/(η(1 − η))
"""

from typing import ClassVar

import numpy as np

from refmem.arithmetic import Arithmetic, Array


class EntropyKind:
    name: ClassVar[str]
    order: ClassVar[int | None] = None  # η, unless the user gives it
    is_signed: ClassVar[bool] = False  # ρ = ρ₊ − ρ₋, and S is the sum of the entropies of both

    def gain(self, model: Array) -> Array | None:
        """w m/μ, unless that is 1. The optimum has −s′(ρ/m) = gain · Kᵀy."""
        return None

    def measure(self, weights: Array, model: Array) -> Array:
        """μ."""
        return np.asarray(weights * model)

    def total(self, arithmetic: Arithmetic, ratio: Array) -> Array:
        """(ρ₊ + ρ₋)/m for the split of ρ/m that has the greatest entropy."""
        return ratio
