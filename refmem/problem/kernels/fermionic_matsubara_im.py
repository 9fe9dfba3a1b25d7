from .base import Arguments, Resolvent
from .fermionic_matsubara import FermionicMatsubara


class FermionicMatsubaraIm(FermionicMatsubara):
    """K = Im 1/(ix − ω) = −x/(x² + ω²)"""

    name = "fermionic-matsubara-im"
    is_complex, is_imaginary = False, True

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(part="imaginary")
