"""The figures of "Generalized Maximum Entropy Methods as Limits of the Average Spectrum Method".

python tools/figures/generalized_entropies.py [FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import refmem
from refmem import Data, Grid, Problem, Range, Sampling
from refmem.report.drawing import BLUE, GREY, ORANGE, new_figure, own_style, save_figure

# What varies: the golden case, the order η and the colour.
FORMS = {
    "positions": ("tj-shannon", "1", BLUE),
    "both": ("tj-renyi", "1/2", ORANGE),
    "weights": ("tj-gk", "0", "#009e73"),
}
COUNTS = (64, 128, 256, 512, 1024)
POINTS, BINS = 512, 64


def tj_problem(seed: int = 0) -> Problem:
    """The hole at J/t = 1 on 8 Matsubara frequencies with relative noise 1e-3; a flat model on [−4, 4)."""
    points = Problem(
        kernel="fermionic-matsubara",
        omega=Grid(Range("-4 + 1/128", "4 - 1/128", POINTS), "rectangle"),
        data=Data(Range("pi/8", "15*pi/8", 8)),
        constraints=[("1", 1)],
        alpha="historic",
    )
    return refmem.mock_data(points, refmem.tj_hole(), relative="1e-3", seed=seed, doubles=True)


def problems() -> dict[str, Problem]:
    """The three maximisers of Figure 1. `refmem sample` on each runs the form that tends to it."""
    problem = tj_problem()
    return {
        name: problem.replace(
            sampling=Sampling(vary),
            entropy=Sampling(vary).entropy,
            description=f"One hole in the t-J model from 8 noisy Matsubara points, entropy of order {order}",
        )
        for vary, (name, order, _) in FORMS.items()
    }


def binned(result: refmem.Result) -> np.ndarray:
    """The weight in each of 64 bins."""
    return result.rho.float64.reshape(BINS, -1).sum(axis=1) * 8 / POINTS


def first_peak(result: refmem.Result) -> tuple[float, float]:
    """The position and the full width at half maximum of the highest peak below ω = −1/2."""
    omega, rho = result.omega.float64, result.rho.float64
    top = rho[omega < -0.5].argmax()
    below = np.flatnonzero(rho < rho[top] / 2)
    left, right = below[below < top][-1], below[below > top][0]
    ends = [
        np.interp(rho[top] / 2, rho[pair], omega[pair]) for pair in ([left, left + 1], [right, right - 1])
    ]
    return omega[top], ends[1] - ends[0]


def draw_spectra(proved: dict, sampled: dict, path: Path) -> None:
    figure = new_figure(7, 5.2)
    linear, logarithmic = figure.subplots(2, 1, sharex=True, height_ratios=(2, 1))
    poles = np.array([(pole.position, pole.weight) for pole in refmem.tj_hole(digits=10)], dtype=float)
    linear.vlines(poles[:, 0], 0, 8 * poles[:, 1], color=GREY, linewidth=1, label="true poles, 8 × weight")
    for vary, (_, order, colour) in FORMS.items():
        omega = proved[vary].omega.float64
        # Dots are means over two grid points, the width of one of 256 fixed cells.
        dots = [
            array.float64.reshape(-1, 2).mean(axis=1) for array in (sampled[vary].omega, sampled[vary].rho)
        ]
        for axes in (linear, logarithmic):
            axes.plot(
                omega, proved[vary].rho.float64, color=colour, linewidth=1, label=f"η = {order}, proved"
            )
            axes.plot(*dots, ".", color=colour, markersize=3, label=f"{vary} sampled, N = 256")
    linear.set(ylabel="ρ(ω)", xlim=(-4, 4), ylim=(0, None))
    logarithmic.set(xlabel="ω", ylabel="ρ(ω)", yscale="log", ylim=(1e-4, 10))
    linear.legend(fontsize=8)
    save_figure(figure, path)


def draw_distances(proved: dict, samples: dict, path: Path) -> None:
    figure = new_figure(5.5, 3.8)
    axes = figure.subplots()
    print("L1 distance to the maximiser on 64 bins (and the run's noise) for N =", *COUNTS)
    for vary, (_, order, colour) in FORMS.items():
        runs = [samples[vary, count] for count in COUNTS]
        distances = [abs(binned(run) - binned(proved[vary])).sum() for run in runs]
        noises = [float(run.noise) for run in runs]
        axes.loglog(COUNTS, distances, "o-", color=colour, label=f"{vary}, to η = {order}")
        axes.loglog(COUNTS, noises, ":", color=colour, linewidth=1)
        print(f"  {vary:<9}", *(f"{d:.4f} ({n:.4f})" for d, n in zip(distances, noises, strict=True)))
    axes.loglog(COUNTS, 3 / np.array(COUNTS), "--", color=GREY, linewidth=1, label="∝ 1/N")
    axes.plot([], [], ":", color=GREY, label="noise of the runs")
    axes.set(xlabel="delta functions N", ylabel="L1 distance on 64 bins")
    axes.set_xticks(COUNTS, map(str, COUNTS))
    axes.set_xticks([], minor=True)
    axes.legend(fontsize=8)
    save_figure(figure, path)


@own_style()
def main(folder: str | Path) -> None:
    folder, cases = Path(folder), problems()
    folder.mkdir(parents=True, exist_ok=True)
    proved, samples = {}, {}
    for vary, (name, order, _) in FORMS.items():
        problem = cases[name]
        proved[vary] = refmem.solve(problem)
        position, width = first_peak(proved[vary])
        print(f"η = {order}: first peak at {position:.3f}, FWHM {width:.3f}", flush=True)
        for count in COUNTS:
            # The distance falls like 1/N, and the noise must stay well below it.
            settings = replace(
                problem.sampling, count=count, noise=f"{min(max(1.5 / count, 0.002), 0.01):.4f}"
            )
            samples[vary, count] = refmem.sample(problem.replace(sampling=settings))
    draw_spectra(proved, {vary: samples[vary, 256] for vary in FORMS}, folder / "tj-spectra.png")
    draw_distances(proved, samples, folder / "tj-convergence.png")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "docs/images")
