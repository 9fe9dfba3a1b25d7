import numpy as np

from refmem.arithmetic import Array

from .base import Arguments, KernelKind
from .bosonic import bose_factor
from .fermionic import fermi_factor
from .legendre_bosonic import legendre_coefficients


class Legendre(KernelKind):
    """K = √(2l + 1) ∫₀^β P_l(2τ/β − 1) F(τ, ω) dτ, where x is the order l and F the `fermionic` kernel

    That is (−1)^l √(2l + 1) β i_l(βω/2)/(2 cosh(βω/2)), with the modified spherical Bessel function i_l.
    """

    name = "legendre"
    axis = "order"
    is_fermionic = True

    def form(self, at: Arguments) -> Array:
        integral = np.asarray(fermi_factor(at) / bose_factor(at))  # of F, which is tanh(βω/2)/ω
        return legendre_coefficients(at, integral)
