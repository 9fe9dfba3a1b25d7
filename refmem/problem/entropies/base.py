"""What an entropy says about itself. Each is S = Σ μ s(ρ/m), with a measure μ and a member of the family

s(u) = (u^η − 1 − η(u − 1))/(η(1 − η))
"""

from typing import ClassVar

import numpy as np

from refmem.arithmetic import Array


class EntropyKind:
    name: ClassVar[str]
    order: ClassVar[int | None] = None  # η, unless the user gives it

    def gain(self, model: Array) -> Array | None:
        """w m/μ, unless that is 1. The optimum has −s′(ρ/m) = gain · Kᵀy."""
        return None

    def measure(self, weights: Array, model: Array) -> Array:
        """μ."""
        return np.asarray(weights * model)
