"""Effective samples per second of the sampler's moves and of naive ones, and the cost of a default run.

python tools/sampler_speed.py [--seconds 20]

The case is the t-J hole with 256 delta functions. Rates are for the slowest of 64 bins, per second of CPU,
after compilation and a warm-up. Both sets of moves are compiled alike and run in the same chain.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from figures.generalized_entropies import binned, tj_problem
from numba import njit

import refmem
from refmem.sampling import moves
from refmem.sampling.chain import Chain
from refmem.sampling.diagnostics import Diagnostics, bin_starts
from refmem.sampling.ensemble import Ensemble

CHAINS, BLOCKS = 4, 128


@njit(**moves.OPTIONS)
def pair_moves(rng, columns, sites, weights, residual, limit, count):
    """Pass weight between two random delta functions, uniformly over all that is feasible."""
    members, direction, image = np.empty(2, np.int64), np.array([1.0, -1.0]), np.empty(len(residual))
    for _ in range(count):
        members[0], members[1] = int(rng.random() * len(sites)), int(rng.random() * len(sites))
        if members[0] != members[1]:
            for a in range(len(residual)):
                image[a] = columns[sites[members[0]], a] - columns[sites[members[1]], a]
            moves.along_line(rng, weights, residual, limit, 1.0, 0.0, members, direction, 2, image)


class NaiveChain(Chain):
    """Single shifts and pair moves."""

    def move(self, limit, count):
        columns, state = self.ensemble.columns, (self.sites, self.weights, self.residual, limit)
        if self.vary != "weights":
            moves.shift(self.rng, columns, self.ensemble.prior, *state, 8 * count)
        if self.vary != "positions":
            pair_moves(self.rng, columns, *state, 8 * count)


def rates(problem, kind, seconds):
    """Effective samples per second in the slowest and the median bin, and R-hat."""
    ensemble, chains = Ensemble(problem), []
    for seed in np.random.SeedSequence(0).spawn(CHAINS):
        warm, chain = Chain(ensemble, seed), kind(ensemble, seed.spawn(1)[0])
        warm.descend()
        warm.collect(1, 500)
        chain.sites, chain.weights, chain.residual = warm.sites, warm.weights, warm.residual
        chain.collect(1, 1)
        chains.append(chain)
    start = time.process_time()
    chains[0].collect(1, 200)
    length = max(1, round(seconds / (time.process_time() - start) * 200 / (CHAINS * BLOCKS)))
    start = time.process_time()
    means, squares = map(np.array, zip(*(chain.collect(BLOCKS, length) for chain in chains), strict=True))
    spent = time.process_time() - start
    found = Diagnostics.of(np.add.reduceat(means, bin_starts(means.shape[2]), axis=2), squares)
    return found.ess / spent, found.median_ess / spent, found.r_hat


def default_runs(problem):
    """The command's wall time, compilation included; its stated noise; and that seen between two seeds."""
    with tempfile.TemporaryDirectory() as name:
        folder, results, times = Path(name), [], []
        refmem.save_problem(problem, folder / "tj.toml")
        for seed in "01":
            command = ["-m", "refmem", "sample", folder / "tj.toml", "--seed", seed, "-o", folder / seed]
            start = time.perf_counter()
            subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
            results.append(refmem.load_result(folder / seed))
    return (
        max(times),
        float(results[0].noise),
        abs(binned(results[0]) - binned(results[1])).sum() / np.sqrt(2),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="of CPU for each rate (default: 20)")
    seconds = parser.parse_args().seconds
    print("| varied | ESS/s | naive | ratio | median bin | naive | default run | stated noise | noise seen |")
    print("|---" * 9 + "|")
    for vary in ("weights", "both", "positions"):
        problem = tj_problem().replace(sampling=refmem.Sampling(vary))
        (ours, median, _), (naive, naive_median, r_hat) = (
            rates(problem, k, seconds) for k in (Chain, NaiveChain)
        )
        wall, stated, seen = default_runs(problem)
        # Chains that have not mixed give only a rough rate.
        rough = "about " if r_hat > 1.05 else ""
        print(
            f"| {vary} | {ours:.0f} | {rough}{naive:.3g} | {rough}{ours / naive:.1f} | {median:.0f} "
            f"| {naive_median:.3g} | {wall:.0f} s | {stated:.4f} | {seen:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
