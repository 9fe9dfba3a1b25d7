from refmem.arithmetic import Array

from ..function import tabulate
from .base import Arguments, KernelKind


class Formula(KernelKind):
    """K is the user's formula in x, omega and beta, or an mpmath function of x and ω."""

    name = given_as = "formula"
    axis = "any"

    def form(self, at: Arguments) -> Array:
        points = {"x": at.x[:, None], "omega": at.omega}
        return tabulate(at.given, at.arithmetic, "kernel", points, beta=at.beta)
