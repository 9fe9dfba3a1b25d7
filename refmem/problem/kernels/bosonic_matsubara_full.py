from .base import Arguments, KernelKind, Resolvent


class BosonicMatsubaraFull(KernelKind):
    """K = ω/(ix − ω), which is −1 at x = 0"""

    name = "bosonic-matsubara-full"
    axis = "matsubara"
    is_complex = True
    real_part = "bosonic-matsubara"

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(at.omega, at_zero=-at.ones)
