"""The graded spectrum cases of the catalogue, each made to catch one kind of fault.

Grid, weights, model, points, data, errors and α are exact doubles, so a code in any language can be given
exactly the problem that was proved. Only the kernel's entries have to be rounded.
"""

import math

from refmem import Data, Delta, Gaussian, Kernel, Problem, Range, mock_data

TWO_PEAKS = (Gaussian(-1.5, 0.375, 0.375), Gaussian(1, 0.5, 0.625))
LEVELS = (Gaussian(1.5, 0.25, 0.5), Gaussian(4, 0.75, 0.5))

FERMIONIC = {
    "kernel": Kernel("fermionic", beta=8),
    "omega": Range(-4, 4, 129),
    "x": Range(0, 8, 33),
    "peaks": TWO_PEAKS,
    "absolute": 2**-10,
    "alpha": 8,
}
LAPLACE = {
    "kernel": "laplace",
    "omega": Range(0, 8, 129),
    "x": Range(0.25, 4, 16),
    "peaks": LEVELS,
    "relative": 2**-7,
    "alpha": 2,
}


def _scaled(peaks, factor):
    return [Gaussian(peak.position, peak.width, peak.weight * factor) for peak in peaks]


def _case(difficulty, description, base, **changes):
    settings = base | changes
    noise = {key: settings.pop(key) for key in ("absolute", "relative", "correlation") if key in settings}
    peaks, points = settings.pop("peaks"), Data(settings.pop("x"))
    settings.setdefault("model", 0.125)
    problem = Problem(data=points, digits=34, description=description, difficulty=difficulty, **settings)
    return mock_data(problem, peaks, doubles=True, seed=1, **noise)


def _easy():
    def case(description, base=FERMIONIC, **changes):
        return _case("easy", description, base, **changes)

    return {
        "mild-fermionic": case("Nothing is hard: a failure here is a mismatch of convention"),
        "mild-laplace": case("Errors that differ from point to point: catches unweighted residuals", LAPLACE),
        "mild-thermal": case(
            "A kernel that grows as 1/ω: catches a grid taken to start at zero",
            LAPLACE,
            kernel=Kernel("thermal", beta=4),
            omega=Range(0.0625, 8, 128),
            x=Range(0, 2, 17),
        ),
        "mild-matsubara": case(
            "Complex data, real parts over imaginary parts: catches a dropped or conjugated half",
            kernel=Kernel("fermionic-matsubara"),
            x=[(2 * n + 1) * math.pi / 8 for n in range(16)],
        ),
        "negative-kernel": case(
            "G(τ) < 0 with the kernel to match: catches a sign taken for granted",
            kernel=Kernel("fermionic", beta=8, scale=-1),
        ),
        "one-point": case("A single datum: catches arrays that lose a dimension", LAPLACE, x=[1]),
        "few-points": case(
            "Three data: catches a cut that drops the last singular value", LAPLACE, x=[0.5, 1, 2]
        ),
        "coarse-grid": case(
            "More data than frequencies: catches an SVD taken to be wide",
            omega=Range(-4, 4, 17),
            x=Range(0, 8, 65),
        ),
        "uneven-grid": case(
            "Steps that differ a hundredfold: catches missing or doubled weights",
            omega=[k * abs(k) / 1024 for k in range(-64, 65)],
        ),
        "shaped-model": case(
            "A Lorentzian model of weight 2.7: catches a model that is ignored or normalised",
            model=[1 / (1 + (k / 16) * (k / 16)) for k in range(-64, 65)],
        ),
        "large-alpha": case("α = 2²⁰, so ρ is close to the model: catches a stop on χ² alone", alpha=2**20),
        "bosonic-zero": case(
            "ω = 0 on the grid of the bosonic kernel: catches 0/0", LAPLACE, kernel=Kernel("bosonic", beta=8)
        ),
        "bosonic-matsubara-zero": case(
            "ω = 0 and a zero Matsubara frequency at once: catches 0/0",
            LAPLACE,
            kernel=Kernel("bosonic-matsubara"),
            x=[n * math.pi / 4 for n in range(16)],
        ),
        "mirrored-rows": case(
            "Points on both sides of β/2 repeat the kernel's rows: catches division by a zero singular value",
            LAPLACE,
            kernel=Kernel("cosh", beta=4),
            x=Range(0, 4, 17),
        ),
    }


def _medium():
    def case(description, base=FERMIONIC, **changes):
        return _case("medium", description, base, **changes)

    return {
        "low-noise": case("Noise of 1e-6: catches a loose stopping rule and an SVD cut", absolute=2**-20),
        "small-alpha": case(
            "α = 1e-4, so ρ is a few spikes: catches overflow in a Newton step", alpha=2**-13
        ),
        "cold": case(
            "βω up to 8192: catches overflow in the kernel",
            kernel=Kernel("fermionic", beta=2048),
            x=[0, *(2**k for k in range(-2, 10)), *(2048 - 2**k for k in range(10, -3, -1)), 2048],
        ),
        "tiny-units": case(
            "Data, errors and model in units of 1e-12: catches absolute tolerances",
            peaks=_scaled(TWO_PEAKS, 2**-40),
            absolute=2**-50,
            model=2**-43,
            alpha=2**43,
        ),
        "huge-units": case(
            "Data, errors and model in units of 1e12: catches absolute limits on a step",
            peaks=_scaled(TWO_PEAKS, 2**40),
            absolute=2**30,
            model=2**37,
            alpha=2**-37,
        ),
        "tiny-kernel": case(
            "A kernel in units of 1e-12: catches an absolute cut on singular values",
            kernel=Kernel("fermionic", beta=8, scale=2**-40),
            absolute=2**-50,
        ),
        "faint-model": case("A model a million times too small: catches a poor start", model=2**-23),
        "steep-decay": case(
            "Data that fall by 12 decades, all known to 1%: catches an SVD that ignores the errors",
            LAPLACE,
            peaks=(Gaussian(2.5, 0.125, 0.5), Gaussian(5, 0.5, 0.5)),
            x=Range(0.5, 12, 24),
        ),
        "delta-peak": case(
            "One delta peak, so ρ underflows elsewhere: catches 0·ln 0",
            LAPLACE,
            peaks=Delta(2),
            relative=2**-13,
        ),
        "negative-omega": case(
            "ω_min = −2, so the kernel reaches 3000: catches a search that stalls in the SVD space",
            LAPLACE,
            omega=Range(-2, 8, 161),
        ),
        "correlated": case(
            "Neighbours correlated by 7/8: catches a covariance cut to its diagonal", correlation=0.875
        ),
        "unfittable": case(
            "A peak beyond the grid, so χ² stays huge: catches a stop that waits for χ² ≈ N",
            peaks=(*TWO_PEAKS, Delta(6, 0.25)),
        ),
    }


def _hard():
    def case(description, base=FERMIONIC, **changes):
        return _case("hard", description, base, **changes)

    return {
        "very-low-noise": case(
            "Noise of 1e-9: catches normal equations, which square the condition", absolute=2**-30
        ),
        "delta-pair": case(
            "Two close delta peaks under noise of 1e-7: catches Newton steps that crawl",
            LAPLACE,
            peaks=(Delta(2, 0.5), Delta(2.5, 0.5)),
            relative=2**-23,
        ),
        "small-alpha-low-noise": case(
            "α = 1e-4 with noise of 1e-6: catches a search that stalls near a non-negative fit",
            absolute=2**-20,
            alpha=2**-13,
        ),
        "far-negative-omega": case(
            "ω_min = −8, so the kernel reaches 1e14: catches an SVD that has lost the higher functions",
            LAPLACE,
            omega=Range(-8, 8, 257),
        ),
        "strongly-correlated": case(
            "Neighbours correlated by 1 − 1e-9: catches a covariance with its small eigenvalues dropped",
            correlation=1 - 2**-30,
        ),
    }


def problems():
    """The cases by name."""
    return _easy() | _medium() | _hard()
