import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.convert import to_floats

from ..bessel import bessel_ratios
from .base import Arguments, KernelKind


class LegendreBosonic(KernelKind):
    """K = √(2l + 1) ∫₀^β P_l(2τ/β − 1) B(τ, ω) dτ, where x is the order l and B the `bosonic-full` kernel

    That is (−1)^l √(2l + 1) i_l(βω/2)/i_0(βω/2), with the modified spherical Bessel function i_l.
    """

    name = "legendre-bosonic"
    axis = "order"

    def form(self, at: Arguments) -> Array:
        return legendre_coefficients(at, at.ones)


def legendre_coefficients(at: Arguments, integral: Array) -> Array:
    """Those of the multiple of exp(−ωτ) that has this integral over [0, β]."""
    orders = np.rint(to_floats(at.x)).astype(int)
    rows = bessel_ratios(at.arithmetic, at.omega * (at.beta / -2), int(orders.max()), integral)
    return np.asarray(rows[orders] * at.arithmetic.sqrt(at.arithmetic.array(2 * orders + 1))[:, None])
