import numpy as np

from refmem.arithmetic import Array

from .base import Arguments, Decays, KernelKind


class Bosonic(KernelKind):
    """K = ω cosh(ω(x − β/2))/sinh(βω/2), which is 2/β at ω = 0"""

    name = "bosonic"
    axis = "tau"
    is_one_sided = True

    def form(self, at: Arguments) -> Decays:
        return Decays(bose_factor(at), is_bounded=True, is_mirrored=True)


def bose_factor(at: Arguments) -> Array:
    """|ω|/(1 − exp(−β|ω|))"""
    return np.asarray(at.bernoulli / at.beta)
