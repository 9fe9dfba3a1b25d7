"""A matrix of spectra."""

import numpy as np

import refmem
from refmem import Data, Kernel, Problem, Range


def problems():
    omega, frequencies = np.linspace(-3, 3, 25), (2 * np.arange(6) + 1) * np.pi / 5
    peaks = np.exp(-2 * (omega[:, None] - [-0.8, 1]) ** 2) * np.sqrt(2 / np.pi)
    basis = np.array([[0.8, -0.36 - 0.48j], [0.36 - 0.48j, 0.8]])
    kernel = 0.25 / (1j * frequencies[:, None] - omega)
    values = np.einsum("xw,ik,wk,jk->xij", kernel, basis, peaks, basis.conj())
    plain = Problem(
        Kernel("fermionic-matsubara", 5),
        Range(-3, 3, 25),
        Data(n=range(6)),
        alpha=10,
        digits=34,
        description="A complex 2 × 2 matrix of spectra: catches Im G_01 taken for the data of Im ρ_01, its sign, "
        "and a model other than √(ρ_00 ρ_11)",
    )
    # Whole multiples of 2⁻²⁰ are the same on every machine.
    return {"matrix-complex": refmem.matrix_problem(plain, np.round(values * 2**20) / 2**20, "1e-4")}
