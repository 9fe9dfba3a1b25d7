"""The figures of "Improved Maximum Entropy Method with an Extended Search Space"."""

from pathlib import Path

import mpmath as mp
import numpy as np

import refmem
from refmem import Grid, Observable, Range, Search
from refmem.arithmetic import DOUBLE
from refmem.audit.shapes import peaks
from refmem.backends import spectrum as backends
from refmem.methods.inputs import float_inputs
from refmem.methods.workspace import Workspace
from refmem.numerics.objectives import Span
from refmem.report.drawing import BLUE, GREY, ORANGE, new_figure, own_style, save_figure
from refmem.solvers.minimise import descend

SOURCES = Path(__file__).parents[1] / "problems"
GREEN = "#009e73"
SHIFTS = {"svd-laplace-from-minus-20": -20, "svd-laplace": -10, "svd-laplace-from-minus-5": -5}
POSITIONS = range(2, 15, 2)
FOUR_PEAKS = [("-2.6", "0.1", "3e-8"), ("1.5", "0.2", "0.6"), ("3.5", "0.3", "0.25"), (7, "0.5", "0.2")]
WINDOWS = [(-10, -1), ("0.5", "2.5"), ("2.5", 5), (5, 10), ("0.5", 5), ("2.5", 20)]
CONFIDENT_CHI2 = 21  # 12 data exceed it one time in twenty


def problems():
    """The golden cases that hold the figures' proved numbers."""
    figure_1, figure_2 = (refmem.load(SOURCES / f"{name}.toml") for name in ("svd-laplace", "four-peaks"))
    cases = {"svd-laplace": figure_1, "four-peaks": figure_2}
    for name, start in SHIFTS.items():
        if name not in cases:
            cases[name] = figure_1.replace(
                omega=Grid(Range(start, start + 30, 1500), "rectangle"),
                digits=34,
                description=f"Figure 1 with the grid moved to ω_min = {start}",
            )
    cases["svd-laplace-extended"] = figure_1.replace(
        search=Search("svd", 50), digits=34, description="Figure 1, right: the basis extended to 50 functions"
    )
    cases["four-peaks-bryan-space"] = figure_2.replace(
        search=Search("svd"),
        digits=34,
        description="The optimum of Figure 2 in Bryan's space, with its coefficients",
    )
    grid = Grid(Range(-5, 20, 1500), "rectangle")
    skeleton = figure_1.replace(omega=grid, model="1/(omega + 105)", alpha=1, digits=34, difficulty="hard")
    for position in POSITIONS:
        mock = refmem.mock_data(skeleton, [refmem.Delta(position, 1)], relative="1e-4", doubles=True)
        description = f"Figure 3 of the extended-MEM paper: a delta peak at ω = {position}"
        cases[f"delta-at-{position:02}"] = mock.replace(description=description)
    return cases


def draw_bases(cases, path):
    figure = new_figure(10, 6.4)
    panels = figure.subplot_mosaic([["12"] * 3 + ["50"] * 3, [name for name in SHIFTS for _ in range(2)]])
    for key, name in [
        ("12", "svd-laplace"),
        ("50", "svd-laplace-extended"),
        *((name, name) for name in SHIFTS),
    ]:
        basis, axes = refmem.svd(cases[name]), panels[key]
        omega, functions, last = basis.omega.float64, basis.basis.float64, basis.last_zero.float64[11]
        axes.plot(omega, functions[:, 12:], color=ORANGE, linewidth=0.3, alpha=0.6)
        axes.plot(omega, functions[:, :12], color=BLUE, linewidth=0.6)
        axes.axvline(last, color=GREY, linestyle="--")
        axes.set(xlabel="ω", ylim=(-0.16, 0.16), xlim=(-20, 25) if key == name else (-10, 20))
        axes.set_title(
            f"ω_min = {omega[0]:g}: last zero at {last:.2f}" if key == name else f"{key} functions"
        )
        if key == name:
            print(f"ω_min = {omega[0]:g}: function 12 has its last zero at {last:.3f}")
    save_figure(figure, path)


def _search(backend, problem):
    """Where a double-precision search ends, and Q there."""
    rho = backend(float_inputs(problem))
    return rho, refmem.assess(problem.replace(digits=12), rho)["q"]


def on_usual_svd(problem):
    """Levenberg–Marquardt on the functions that LAPACK's default SVD gives for the bare kernel."""
    inputs = float_inputs(problem)
    functions = DOUBLE.matrix(np.linalg.svd(inputs.kernel, full_matrices=False)[2].T)
    with DOUBLE:
        span = Span(Workspace(problem).dual(DOUBLE.bits), functions, inputs.alpha)
        return inputs.model * descend(span, np.zeros(problem.rows), 1000).ratio


def print_precision(spanned):
    """How many digits the optimum's coefficients must keep."""
    for digits in (16, 20, 24, 28, 32):
        rounded = [mp.nstr(value, digits) for value in spanned.coefficients]
        result = refmem.solve(spanned.problem.replace(search=Search("svd", coefficients=rounded), digits=3))
        print(f"  rounded to {digits} digits: gap {result.values['gap']}")


def draw_spectra(cases, path):
    problem = cases["four-peaks"]
    proved, spanned = refmem.solve(problem), refmem.solve(cases["four-peaks-bryan-space"])
    omega = proved.omega.float64
    truth = refmem.model_spectrum(problem, [refmem.Gaussian(*peak) for peak in FOUR_PEAKS])
    searches = {
        "Bryan's algorithm, 12 functions": backends.bryan,
        "Levenberg–Marquardt, 12 functions": lambda inputs: backends.extended(inputs, Search("svd", 12)),
        "Levenberg–Marquardt, extended to 50": backends.extended,
        "Levenberg–Marquardt, 50 Fourier functions": backends.fourier,
    }
    print(f"proved optimum: Q = {float(proved.q):.6f}; its coefficients in Bryan's space:")
    print(" ", *(f"{value:.1e}" for value in spanned.coefficients.float64))
    print_precision(spanned)
    usual = refmem.assess(problem, on_usual_svd(problem))["q"]
    print(f"Levenberg–Marquardt, 12 functions from gesdd: Q = {float(usual):.6g}")
    figure = new_figure(10, 6.4)
    for axes, (label, backend) in zip(figure.subplots(2, 2, sharey=True).flat, searches.items(), strict=True):
        rho, q = _search(backend, problem)
        print(f"{label}: Q = {float(q):.6g}")
        axes.plot(omega, truth.float64, "--", color=GREY, linewidth=1, label="mock spectrum")
        axes.plot(omega, proved.rho.float64, color=BLUE, label=f"proved optimum, Q = {float(proved.q):.5g}")
        axes.plot(omega, rho, color=ORANGE, linewidth=1, label=f"float64 search, Q = {float(q):.5g}")
        axes.set(title=label, xlabel="ω", ylabel="ρ(ω)", xlim=(-4, 12), ylim=(0, 1.4))
        axes.legend(fontsize=8)
    save_figure(figure, path)
    for search in (Search("fourier", 50), Search("fourier", 50, "2*pi")):
        result = refmem.solve(problem.replace(search=search, digits=10))
        period = " with period 2π" if search.period else ""
        print(
            f"refmem, {search.size} {search.space} functions{period}: {result.status}, gap {float(result.gap):.3g}"
        )


def _width(omega, rho, position):
    """The FWHM of the highest peak within 1 of the delta function; NaN if there is none."""
    near = [peak for peak in peaks(omega, rho) if abs(peak.position - position) < 1 and peak.width]
    return max(near, key=lambda peak: peak.height).width if near else np.nan


def draw_widths(cases, path):
    methods = {
        "proved optimum": (BLUE, "o", lambda problem: refmem.solve(problem).rho.float64),
        "Bryan's algorithm, float64": (ORANGE, "s", lambda problem: backends.bryan(float_inputs(problem))),
        "12 functions of the bare kernel from gesdd, float64": (GREY, "x", on_usual_svd),
        "50 Fourier functions, float64": (
            GREEN,
            "^",
            lambda problem: backends.fourier(float_inputs(problem)),
        ),
    }
    figure = new_figure(6, 4)
    axes = figure.subplots()
    print("FWHM in grid steps for a delta peak at", *POSITIONS)
    for label, (colour, marker, method) in methods.items():
        widths = []
        for position in POSITIONS:
            problem = cases[f"delta-at-{position:02}"]
            omega = float_inputs(problem).omega
            widths.append(_width(omega, method(problem), position) / (omega[1] - omega[0]))
        print(f"  {label}:", *(f"{width:.1f}" for width in widths))
        axes.plot(POSITIONS, widths, marker=marker, color=colour, label=label, fillstyle="none")
    axes.set(xlabel="position of the delta peak", ylabel="FWHM in grid steps", ylim=(0, 3))
    axes.legend(fontsize=8)
    save_figure(figure, path)


def draw_bounds(cases, path):
    """What the data of Figure 2 demand, whatever the method."""
    problem = cases["four-peaks"].replace(digits=4, observables=[Observable(range=ends) for ends in WINDOWS])
    inputs = float_inputs(problem)
    truth = refmem.model_spectrum(problem, [refmem.Gaussian(*peak) for peak in FOUR_PEAKS]).float64
    with DOUBLE:
        weights = problem.observable_rows(DOUBLE) @ (inputs.weights * truth)
    columns = (
        weights,
        refmem.solve(problem).observables.text,
        refmem.bounds(problem, CONFIDENT_CHI2).bounds.text,
    )
    for label, true, estimate, ends in zip(problem.observable_labels, *columns, strict=True):
        print(f"{label}: true {true:.4g}, MaxEnt {' ± '.join(estimate)}, bounds {' to '.join(ends)}")
    band = problem.replace(
        observables=[Observable(centre=Range(-1, 10, 56), width="0.5")],
        description="The four peaks: all that their data allow",
    )
    figure = refmem.plot(refmem.bounds(band, CONFIDENT_CHI2))
    figure.axes[0].set(xlim=(-1, 10), ylim=(0, 1.3))
    save_figure(figure, path)


@own_style()
def main(folder):
    folder, cases = Path(folder), problems()
    folder.mkdir(parents=True, exist_ok=True)
    draw_bases(cases, folder / "extended-bases.png")
    draw_spectra(cases, folder / "extended-spectra.png")
    draw_bounds(cases, folder / "extended-bounds.png")
    draw_widths(cases, folder / "extended-widths.png")
