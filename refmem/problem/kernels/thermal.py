import numpy as np

from .base import Arguments, Decays, KernelKind


class Thermal(KernelKind):
    """K = cosh(ω(x − β/2))/sinh(βω/2)

    That is the sum of exp(−|ω|x) and its mirror image, times sign(ω)/(1 − exp(−β|ω|)).
    """

    name = "thermal"
    axis = "tau"
    is_one_sided = True

    def form(self, at: Arguments) -> Decays:
        factor = np.where(at.is_negative, at.ones, -at.ones) / at.arithmetic.expm1(at.exponent)
        return Decays(factor, is_bounded=True, is_mirrored=True)

    def pole_at_zero(self, has_zero_x: bool) -> str:
        return 'move the grid off zero, or use the "bosonic" kernel, which is finite there'
