from .base import Arguments, KernelKind, Resolvent


class BosonicMatsubara(KernelKind):
    """K = ω²/(ω² + x²), which is 1 at x = 0"""

    name = "bosonic-matsubara"
    axis = "matsubara"
    is_one_sided = True

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(-at.omega, "real", at_zero=at.ones)
