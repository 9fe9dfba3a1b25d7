"""The pictures of the sweeps."""

from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from refmem.files.plots import new_figure, spectrum_axes
from refmem.problem.numbers import approximate

from .drawing import QUIET, QUIET_GROUND, TRUE, WRONG, digit_map
from .sweep import BasisSweep, BryanSweep, digits_in

if TYPE_CHECKING:
    from .shift import ShiftSweep


def precision_map(sweep: BasisSweep) -> Figure:
    rows = len(sweep.errors)
    figure = new_figure(11, 1.4 + 0.32 * min(rows, 30))
    panels = figure.subplots(1, 2, sharey=True)
    titles = ("Correct digits: the Golub–Kahan SVD", "The limit: the exact SVD of the rounded kernel")
    for axes, errors, title in zip(panels, (sweep.errors, sweep.limits), titles, strict=True):
        digit_map(axes, errors, list(map(str, sweep.bits)), digits_in(sweep.bits[-1]))
        axes.set(xlabel="bits", title=title)
    panels[0].set(ylabel="basis function", ylim=(rows + 0.5, 0.5))
    panels[0].yaxis.set_major_locator(MaxNLocator(20, integer=True))
    return figure


def bryan_runs(sweep: BryanSweep) -> Figure:
    figure = new_figure(11, 4.2)
    spectra, kept = figure.subplots(1, 2, width_ratios=(3, 2))
    omega, true = sweep.truth.omega.float64, sweep.truth.rho.float64
    spectra.plot(omega, true, color="0.75", lw=5, label="truth")
    for run in sweep.runs:
        spectra.plot(omega, np.minimum(run.rho, 2 * true.max()), lw=1.2, label=f"{run.bits} bits")
    spectrum_axes(spectra, sweep.truth.problem)
    spectra.legend()
    bits = [run.bits for run in sweep.runs]
    kept.plot(bits, list(map(digits_in, bits)), ":", color="black", label="digits carried")
    kept.plot(bits, [run.digits for run in sweep.runs], "o-", color=TRUE, label="digits kept")
    kept.set(xlabel="bits", ylabel="correct digits of the spectrum")
    kept.legend()
    return figure


def shifts(sweep: "ShiftSweep") -> Figure:
    figure = new_figure(11, 4.2)
    along_omega, along_index = figure.subplots(1, 2)
    omega_min, last_zero, functions, gesdd, limit = np.transpose(list(map(astuple, sweep.shifts)))
    top = approximate(sweep.problem.omega.values[-1])
    along_omega.fill_between(omega_min, last_zero, top, color=QUIET_GROUND, label="no oscillation")
    along_omega.plot(omega_min, last_zero, "o-", color=QUIET, label="last zero")
    along_omega.fill_between(
        omega_min, omega_min, last_zero, color=TRUE, alpha=0.3, lw=0, label="oscillations"
    )
    along_omega.set(xlabel="ω_min", ylabel="ω", title="Along ω, in exact arithmetic")
    along_index.plot(omega_min, functions, color="0.75", lw=5, label="all")
    along_index.plot(omega_min, limit, "o-", color=TRUE, label="exact SVD of the float64 kernel")
    along_index.plot(omega_min, gesdd, "o-", color=WRONG, label="gesdd")
    along_index.set(
        xlabel="ω_min", ylabel="good functions", ylim=(0, None), title="Along the index, by rounding"
    )
    along_index.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (along_omega, along_index):
        axes.legend(loc="lower right")
    return figure
