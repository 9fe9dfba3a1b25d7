from .base import Arguments, Decays, KernelKind
from .bosonic import bose_factor


class BosonicFull(KernelKind):
    """K = ω exp(−ωx)/(1 − exp(−βω)), which is 1/β at ω = 0

    At negative ω both exponentials would overflow, so there it is |ω| exp(−ω(x − β))/(1 − exp(βω)).
    """

    name = "bosonic-full"
    axis = "tau"
    is_reflective = True

    def form(self, at: Arguments) -> Decays:
        return Decays(bose_factor(at), is_bounded=True)
