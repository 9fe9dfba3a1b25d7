"""A golden case for each rule that a code defines on a mesh of α."""

import workloads

from refmem import Alpha, Range

TRIQS = Range("0.0017", 340, 20, "log")
ALPS = Range("0.085", 170, 20, "log")

CASES = {
    "linefit": (
        TRIQS,
        "TRIQS's line fit: catches the crossing itself for the mesh point nearest to it",
    ),
    "curvature": (TRIQS, "TRIQS's curvature: catches log α that is not divided by 5"),
    "entropy": (Range(1, 340, 12, "log"), "TRIQS's entropy rule: catches a slope in α for one in log α"),
    "likeliest": (
        TRIQS,
        "TRIQS's classic rule: catches a missing prior of 1/α, or the root for the mesh point",
    ),
    "omegamaxent": (
        Range("0.01", "1e5", 22, "log"),
        "OmegaMaxEnt's circles: catches differences of three points in their place",
    ),
    "alps_average": (ALPS, "ALPS's average: catches a probability in the α of the solve, not in 2α/N"),
    "alps_likeliest": (
        ALPS,
        "ALPS's likeliest point: catches a probability in the α of the solve, not in 2α/N",
    ),
    "alps_chi2": (ALPS, "ALPS's point nearest χ² = N: catches the root for the mesh point, or χ²/2 for χ²"),
}


def problems():
    mild = workloads.two_peaks(17, 41, digits=34)
    alphas = {rule: (Alpha(rule=rule, grid=grid), line) for rule, (grid, line) in CASES.items()}
    alphas["triqs_bryan"] = (
        Alpha(rule="bryan", grid=TRIQS, measure="sum"),
        "TRIQS's Bryan average: catches weights that hold the widths Δα",
    )
    return {
        f"rule-{name.replace('_', '-')}": mild.replace(alpha=alpha, description=line)
        for name, (alpha, line) in alphas.items()
    }
