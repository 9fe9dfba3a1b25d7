"""Golden cases for the kernels, grids and models that other codes have brought into use."""

from refmem import Data, Gaussian, Grid, Kernel, Model, Problem, Range, mock_data
from refmem.problem.kernels import KERNELS

# They are not symmetric, so that a mirrored spectrum is a wrong one.
WHOLE_AXIS = (Gaussian(-1.5, 0.5, 0.375), Gaussian(0.5, 0.5, 0.625))
HALF_AXIS = (Gaussian(0.5, 0.5, 0.5), Gaussian(2.5, 0.5, 0.5))


def _case(name, description, omega=None, beta=8, **fields):
    kind = KERNELS[name]
    last = 12 if kind.axis == "order" else beta
    points = Data(n=range(8)) if kind.axis == "matsubara" else Data(Range(0, last, 13))
    omega = omega or Range(0 if kind.is_one_sided else -4, 4, 33)
    problem = Problem(
        Kernel(name, beta), omega, points, alpha=8, digits=34, description=description, **fields
    )
    return mock_data(
        problem, HALF_AXIS if kind.is_one_sided else WHOLE_AXIS, absolute=2**-10, doubles=True, seed=1
    )


def _kernels():
    descriptions = {
        "legendre": "Legendre coefficients: catches a lost (−1)^l or √(2l + 1), and 0/0 at ω = 0",
        "legendre-bosonic": "Bosonic Legendre coefficients: catches the fermionic kernel in their place",
        "fermionic-symmetric": "Particle-hole symmetry in τ: catches a factor of 2 from folding the axis",
        "fermionic-matsubara-symmetric": "Particle-hole symmetry in frequency: catches a missing factor of 2",
        "anomalous-matsubara": "An anomalous function: catches the wrong sign of the imaginary part",
        "anomalous-matsubara-symmetric": "A symmetric anomalous function: catches bosonic frequencies",
        "bosonic-full": "Bosons on the whole axis in τ: catches 0/0 at ω = 0",
        "bosonic-matsubara-full": "Bosons on the whole axis in frequency: catches 0/0 at x = ω = 0",
        "bosonic-matsubara-plus": "The kernel ω/(ix + ω): catches a spectrum that is mirrored",
        "laplace-omega2": "A lattice ρ/ω², whose kernel is zero at ω = 0: catches a code that returns ρ",
        "cosh-omega2": "A lattice ρ/ω² on a periodic lattice: catches a missing mirror image",
        "thermal-omega2": "A thermal ρ/ω²: catches 0/0 at ω = 0",
    }
    return {f"kernel-{name}": _case(name, description) for name, description in descriptions.items()}


def _grids():
    two_peaks = {"position": [-1.5, 0.5], "width": [1, 0.75], "weight": [0.25, 0.75]}
    return {
        "kernel-legendre-cold": _case(
            "legendre",
            "β|ω| up to 1e4 on a grid that is logarithmic on both sides: catches Bessel functions that overflow",
            Range(-4, 4, 41, "symmetric-log"),
            beta=2500,
        ),
        "grid-hyperbolic": _case(
            "fermionic",
            "TRIQS's default grid and a Gaussian model: catches one weight for all points",
            Range(-4, 4, 40, "hyperbolic"),
            model=Model(type="gaussian", **two_peaks),
        ),
        "grid-lorentzian-cells": _case(
            "fermionic",
            "ALPS's Lorentzian cells: catches trapezoid weights in place of the cells' widths",
            Range(-4, 4, 40, "lorentzian", cells=True, cut="0.1"),
        ),
        "grid-lorentzian-triqs": _case(
            "fermionic",
            "TRIQS's Lorentzian grid and a Lorentzian model: catches midpoints that do not reach the ends",
            Range(-4, 4, 41, "lorentzian-triqs", cut="0.1"),
            model=Model(type="lorentzian", **two_peaks),
        ),
        "grid-half-lorentzian": _case(
            "bosonic",
            "ACFlow's grid for bosons: catches one that is just half of the Lorentzian grid",
            Range(0, 4, 40, "half-lorentzian", cut="0.1"),
        ),
        "grid-tangent": _case(
            "fermionic-matsubara",
            "The tangent grid, with ω = 0: catches a model that is flat in wρ",
            Range(-4, 4, 61, "tangent"),
        ),
        "grid-quadratic": _case(
            "fermionic",
            "The midpoints of quadratic cells with trapezoid weights: catches widths in their place",
            Grid(Range(-4, 4, 40, "quadratic", cells=True), "trapezoid"),
        ),
    }


def problems():
    return _kernels() | _grids()
