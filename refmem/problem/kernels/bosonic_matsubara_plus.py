from .base import Arguments, Resolvent
from .bosonic_matsubara_full import BosonicMatsubaraFull


class BosonicMatsubaraPlus(BosonicMatsubaraFull):
    """K = ω/(ix + ω), which is 1 at x = 0"""

    name = "bosonic-matsubara-plus"

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(-at.omega, at_zero=at.ones, is_conjugate=True)
