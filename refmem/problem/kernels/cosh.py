from .base import Arguments, Decays, KernelKind


class Cosh(KernelKind):
    """K = exp(−ωx) + exp(−ω(β − x))"""

    name = "cosh"
    axis = "tau"
    is_one_sided = is_lattice = grows = True

    def form(self, at: Arguments) -> Decays:
        return Decays(at.ones, is_mirrored=True)
