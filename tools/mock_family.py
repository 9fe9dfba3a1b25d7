"""A seeded family of mock problems with known spectra, on which the defaults of the rules for α are judged.

    python tools/mock_family.py SEEDS RULE...

prints, for each rule, how many times further from the truth its default spectrum is than that of the best α.
"""

import random
import sys

import numpy as np

import refmem
from refmem import Gaussian

SHAPES = {
    "metal": lambda rng: [Gaussian(0, rng.uniform(0.3, 0.6), 0.4), *_pair(rng, 2, 3, 0.3)],
    "gapped": lambda rng: _pair(rng, 2.5, 3.5, 0.5),
    "skewed": lambda rng: [
        Gaussian(rng.uniform(-2, -1), 0.5, 0.35),
        Gaussian(rng.uniform(0.5, 2), 0.7, 0.65),
    ],
}


def _pair(rng, near, far, weight):
    position, width = rng.uniform(near, far), rng.uniform(0.35, 0.7)
    return [Gaussian(-position, width, weight), Gaussian(position, width, weight)]


def draw(seed):
    """The problem, without a rule for α, and the spectrum that made its data."""
    rng = random.Random(seed)
    peaks = list(SHAPES.values())[seed % len(SHAPES)](rng)
    beta, rows, noise = rng.choice([5, 10, 20, 40]), rng.choice([21, 41, 81]), f"1e-{2 + seed // 3 % 6}"
    if rng.random() < 0.3:
        kernel, points, errors = "fermionic-matsubara", refmem.Data(n=range(rows // 2)), "absolute"
    else:
        kernel, points = "fermionic", refmem.Data(refmem.Range(0, beta, rows))
        errors = rng.choice(["absolute", "relative"])
    skeleton = refmem.Problem(refmem.Kernel(kernel, beta), refmem.Range(-8, 8, 101), points, digits=6)
    problem = refmem.mock_data(skeleton, peaks, seed=seed, digits=16, **{errors: noise})
    return problem, refmem.model_spectrum(problem, peaks).float64


def distances(spectra, truth):
    """In L1, over the true weight; `spectra` may have a column for each α."""
    return np.abs(np.asarray(spectra).T - truth).sum(axis=-1) / truth.sum()


def least_distance(problem, truth):
    """That of the best α, among half decades."""
    return distances(refmem.scan(problem, refmem.Range("1e-2", "1e6", 17, "log")).rho.float64, truth).min()


def distance(problem, truth, rule):
    """That of the rule's defaults; NaN if they give no answer."""
    try:
        return distances(refmem.solve(problem.replace(alpha=rule)).rho.float64, truth)
    except refmem.NoAnswer:
        return np.nan


if __name__ == "__main__":
    family = [draw(seed) for seed in range(int(sys.argv[1]))]
    least = np.array([least_distance(*member) for member in family])
    print("rule, no answer, median, 95th percentile, worst, its seed")
    for rule in sys.argv[2:]:
        ratios = np.array([distance(*member, rule) for member in family]) / least
        spread = np.nanpercentile(ratios, [50, 95, 100]).round(1)
        print(rule, np.isnan(ratios).sum(), *spread, np.nanargmax(ratios), sep=", ", flush=True)
