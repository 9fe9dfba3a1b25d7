from .base import Arguments, Decays
from .cosh import Cosh


class CoshOmega2(Cosh):
    """K = ω² (exp(−ωx) + exp(−ω(β − x))), for a lattice spectrum divided by ω²"""

    name = "cosh-omega2"

    def form(self, at: Arguments) -> Decays:
        return Decays(at.omega * at.omega, is_mirrored=True)
