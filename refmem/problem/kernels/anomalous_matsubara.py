from .base import Arguments, KernelKind, Resolvent


class AnomalousMatsubara(KernelKind):
    """K = −ω/(ix − ω), at fermionic frequencies"""

    name = "anomalous-matsubara"
    axis = "matsubara"
    is_fermionic = is_complex = True
    real_part = "anomalous-matsubara-symmetric"

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(-at.omega, at_zero=at.ones)
