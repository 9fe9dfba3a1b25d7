from .base import Arguments, Decays
from .laplace import Laplace


class LaplaceOmega2(Laplace):
    """K = ω² exp(−ωx), for a lattice spectrum divided by ω²"""

    name = "laplace-omega2"

    def form(self, at: Arguments) -> Decays:
        return Decays(at.omega * at.omega)
