from .base import Arguments, Decays, KernelKind
from .fermionic import fermi_factor


class FermionicSymmetric(KernelKind):
    """K = cosh(ω(x − β/2))/cosh(βω/2)

    That is the `fermionic` kernel at ω plus the same at −ω, for a spectrum with particle-hole symmetry.
    """

    name = "fermionic-symmetric"
    axis = "tau"
    is_fermionic = is_one_sided = True

    def form(self, at: Arguments) -> Decays:
        return Decays(fermi_factor(at), is_bounded=True, is_mirrored=True)
