import numpy as np

from refmem.arithmetic import Array

from ..lists import evaluate
from ..tables import Packed
from .base import Arguments, KernelKind


class Tabulated(KernelKind):
    """K is the user's table, with a row for each datum and a column for each ω."""

    name = given_as = "matrix"
    axis = "any"

    def form(self, at: Arguments) -> Array:
        if isinstance(at.given, Packed):
            return at.given.array
        return np.array([evaluate(row, at.arithmetic) for row in at.given])
