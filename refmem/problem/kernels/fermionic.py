import numpy as np

from refmem.arithmetic import Array

from .base import Arguments, Decays, KernelKind


class Fermionic(KernelKind):
    """K = exp(−ωx)/(1 + exp(−βω))

    At negative ω both exponentials would overflow, so there it is exp(−ω(x − β))/(1 + exp(βω)).
    """

    name = "fermionic"
    axis = "tau"
    is_fermionic = has_sum_rule = is_reflective = True

    def form(self, at: Arguments) -> Decays:
        return Decays(fermi_factor(at), is_bounded=True)


def fermi_factor(at: Arguments) -> Array:
    """1/(1 + exp(−β|ω|))"""
    return np.asarray(at.ones / (at.arithmetic.exp(at.exponent) + at.ones))
