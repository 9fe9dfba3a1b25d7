from .base import Arguments, KernelKind, Resolvent


class FermionicMatsubara(KernelKind):
    """K = 1/(ix − ω)"""

    name = "fermionic-matsubara"
    axis = "matsubara"
    is_fermionic = is_complex = True
    imaginary_part = "fermionic-matsubara-im"

    def form(self, at: Arguments) -> Resolvent:
        return Resolvent()

    def pole_at_zero(self, has_zero_x: bool) -> str:
        return "fermionic frequencies are never zero; if data.x holds indices, give them as n" * has_zero_x
