from .base import Arguments, Decays
from .bosonic import Bosonic, bose_factor


class ThermalOmega2(Bosonic):
    """K = ω² cosh(ω(x − β/2))/sinh(βω/2), which is 0 at ω = 0, for a lattice spectrum divided by ω²"""

    name = "thermal-omega2"

    def form(self, at: Arguments) -> Decays:
        return Decays(bose_factor(at) * at.omega, is_bounded=True, is_mirrored=True)
