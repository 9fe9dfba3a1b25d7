from .base import Arguments, Decays, KernelKind


class Laplace(KernelKind):
    """K = exp(−ωx)"""

    name = "laplace"
    axis = "time"
    is_one_sided = grows = True

    def form(self, at: Arguments) -> Decays:
        return Decays(at.ones)
