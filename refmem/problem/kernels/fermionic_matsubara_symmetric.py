from .base import Arguments, Resolvent
from .fermionic_matsubara_im import FermionicMatsubaraIm


class FermionicMatsubaraSymmetric(FermionicMatsubaraIm):
    """K = −2x/(x² + ω²)

    That is Im 1/(ix − ω) plus the same at −ω, for a spectrum with particle-hole symmetry. The real parts cancel.
    """

    name = imaginary_part = "fermionic-matsubara-symmetric"
    is_one_sided = True

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent(at.ones * 2, "imaginary")
