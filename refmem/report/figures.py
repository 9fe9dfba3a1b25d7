"""Pictures of audits and sweeps: `draw` gives the one that suits the measurements."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from refmem.arithmetic import DOUBLE, Array
from refmem.audit.baseline import Score
from refmem.audit.basis import BasisErrors
from refmem.audit.blame import CAUSES
from refmem.audit.continuous_basis import ContinuousErrors, first_wrong, given_count
from refmem.audit.digits import correct_digits, digits_in
from refmem.audit.functions import LOST, Comparison
from refmem.audit.series import Series
from refmem.audit.spectrum import SpectrumErrors
from refmem.audit.sweep import BasisPrecisions, BryanPrecisions, ShiftedGrids
from refmem.problem.numbers import approximate

from .drawing import frequency_scale, new_figure, plain, spectrum_axes

TRUE, WRONG, QUIET = "#1f4e8c", "#c8281e", "#8a5a00"
WRONG_GROUND, QUIET_GROUND = "#fbe0dd", "#fdf1d6"
_GREENS = ListedColormap(colormaps["Greens"](np.linspace(0.03, 0.6, 64))).with_extremes(bad=WRONG_GROUND)
_CAUSE_COLORS = dict(
    zip(CAUSES, ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "0.55"), strict=True)
)
_MOST_ROWS = 48
_HEIGHT = 0.46  # of a function, in rows
_TITLE: dict[str, Any] = {"loc": "left", "size": 11.5}
_LEAST, _MOST = 1e-17, 1e3  # of the errors drawn


@singledispatch
def draw(measurements: object) -> Figure:
    raise NotImplementedError


@draw.register
def _oscillations(audit: BasisErrors) -> Figure:
    """The true functions, the first backend's, and everybody's digits, row by row."""
    losses = [found.first_lost or audit.count for _, found in audit.with_limit]
    rows = min(audit.count, max(losses, default=0) + 4, _MOST_ROWS)
    figure = new_figure(14, 2.2 + 0.44 * min(max(rows, 6), 20))
    widths = [5, 5, 0.62 * max(len(audit.with_limit), 6)]  # room for the title of the digits
    exact, rounded, digits = figure.subplots(1, 3, sharey=True, width_ratios=widths)
    _exact(exact, audit, rows)
    if audit.with_limit:
        _rounded(rounded, audit, *audit.with_limit[0], rows)
        errors = np.array([found.errors[:rows] for _, found in audit.with_limit]).T
        names = [plain(name, 16) for name, _ in audit.with_limit]
        _digit_map(digits, errors, names, 16)
        digits.tick_params("x", rotation=45 * (max(map(len, names)) > 7), labelsize=9.5)
        digits.set_title("Correct digits of each function\nlimit: exact SVD of the rounded kernel", **_TITLE)
    exact.set(ylim=(rows + 0.6, 0.4), yticks=range(1, rows + 1), ylabel="basis function")
    return figure


def _digit_map(axes: Axes, errors: Array, labels: Sequence[str], most: int) -> None:
    """A row for each function, at y = 1, 2, …, and a column for each label."""
    digits = np.vectorize(correct_digits)(errors, most)
    lost = ~(errors <= LOST)
    rows, columns = errors.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) + 0.5
    axes.pcolormesh(*edges, np.ma.array(digits, mask=lost), cmap=_GREENS, vmin=0, vmax=most, ec="white")
    for (row, column), count in np.ndenumerate(digits):
        text, color = ("lost", WRONG) if lost[row, column] else (str(count), "black")
        axes.text(column, row + 1, text, color=color, ha="center", va="center", size=min(10, 300 / rows))
    axes.set_xticks(range(columns), labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _trace(axes: Axes, omega: Array, function: Array, row: int, scale: float, **style: Any) -> None:
    axes.plot(omega, row - np.clip(function / scale, -1.6, 1.6) * _HEIGHT, **style)


def _frame(axes: Axes, heading: str, color: str, line: str) -> None:
    axes.set_title(line, **_TITLE)
    axes.annotate(
        heading, (0, 1), (0, 22), "axes fraction", "offset points", color=color, size=14, weight="bold"
    )
    axes.set_xlabel("ω")
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)


def _exact(axes: Axes, audit: BasisErrors, rows: int) -> None:
    truth = audit.truth
    omega, zeros = truth.omega.float64, truth.last_zero.float64[:rows]
    for k, function in enumerate(truth.basis.float64.T[:rows], 1):
        _trace(axes, omega, function, k, abs(function).max(), color=TRUE, lw=1.3)
    crossing = np.flatnonzero(truth.sign_changes.float64[:rows])
    axes.plot(zeros[crossing], crossing + 1, "o", color=QUIET, ms=4)
    if not audit.quiet_share:
        _frame(axes, "Nothing lost along ω", TRUE, "The true functions; a dot marks the last zero")
        return
    _frame(axes, "Lost along ω, in exact arithmetic", QUIET, "The true functions; a dot marks the last zero")
    axes.axvspan(audit.last_zero, omega[-1], color=QUIET_GROUND, lw=0)
    text = f"No oscillation past ω = {audit.last_zero:.3g},\nat any precision"
    _label(axes, (audit.last_zero + omega[-1]) / 2, rows // 2 + 0.5, text, QUIET, audit.quiet_share < 0.5)


def _rounded(axes: Axes, audit: BasisErrors, name: str, found: Comparison, rows: int) -> None:
    omega, lost = audit.truth.omega.float64, found.first_lost
    # Leave out the stretch in which nothing happens to either.
    with DOUBLE:
        both = np.hstack([found.target[:, :rows], found.found[:, :rows]])
        alive = np.flatnonzero((abs(both) > 0.08 * abs(both).max(axis=0)).any(axis=1))
    shown = slice(alive[0], alive[-1] + 1) if len(alive) > 1 else slice(None)
    for k in range(rows):
        target, function = found.target[shown, k], found.found[shown, k]
        scale = abs(audit.truth.basis.float64[:, k]).max()
        good = found.errors[k] <= LOST
        _trace(axes, omega[shown], target, k + 1, scale, color="0.72", lw=3)
        _trace(axes, omega[shown], function, k + 1, scale, color=TRUE if good else WRONG, lw=1.3)
        if not good:
            axes.axhspan(k + 0.5, k + 1.5, color=WRONG_GROUND, lw=0)
    line = f"{plain(name, 30)} over the truth (grey){', enlarged' * (len(omega[shown]) < 0.9 * len(omega))}"
    if lost is None:
        _frame(axes, "Nothing lost along the index", TRUE, line)
        return
    cause = "by rounding" if audit.rounding_explains(found) else "not by rounding"
    _frame(axes, f"Lost along the index, {cause}", WRONG, line)
    low, high = omega[shown][[0, -1]]
    _label(axes, low + 0.72 * (high - low), min(lost, rows) - 0.5, f"Wrong from function {lost} on", WRONG)


def _label(axes: Axes, x: float, y: float, text: str, color: str, upright: bool = False) -> None:
    box = {"facecolor": "white", "edgecolor": color, "boxstyle": "round,pad=0.4"}
    axes.text(x, y, text, color=color, size=12, ha="center", va="center", bbox=box, rotation=90 * upright)


@draw.register
def _spectra(audit: SpectrumErrors) -> Figure:
    """The spectra, their errors along ω, and the causes."""
    figure = new_figure(12, 7.5)
    panels = figure.subplot_mosaic("rr;eb", width_ratios=(3, 2))
    omega, true = audit.truth.omega.float64, audit.truth.rho.float64
    height = abs(true).max() or 1
    lines = panels["r"].plot(omega, true, color="0.75", lw=5)
    for index, found in enumerate(audit.backends.values()):
        style: dict[str, Any] = {"color": f"C{index}", "lw": 1.2}
        rho = np.clip(found.rho, -_MOST * height, _MOST * height)
        lines += panels["r"].plot(omega, rho, **style)
        if found.errors is not None:
            panels["r"].fill_between(omega, rho - found.errors, rho + found.errors, alpha=0.3, **style)
        with DOUBLE:
            panels["e"].semilogy(omega, np.clip(abs(rho - true) / height, _LEAST, _MOST), **style)
    panels["r"].legend(lines, ["truth", *(plain(name, 40) for name in audit.backends)])
    low, high = panels["r"].get_ylim()
    panels["r"].set_ylim(max(low, -1.1 * height), min(high, 2 * height))
    for key in "re":
        spectrum_axes(panels[key], audit.truth.problem)
    panels["e"].set(ylabel="error over the true peak height", yscale="log", ylim=(_LEAST, _MOST))
    if audit.floor > 0:
        panels["e"].axhline(audit.floor, color="black", ls=":", label="floor of float64 inputs")
        panels["e"].legend(loc="upper right")
    _causes(panels["b"], audit)
    return figure


def _causes(axes: Axes, audit: SpectrumErrors) -> None:
    width = 0.8 / max(len(audit.backends), 1)
    for index, found in enumerate(audit.backends.values()):
        shares = np.clip(np.nan_to_num(list(found.blame.shares.values())), _LEAST, _MOST)
        places = np.arange(len(CAUSES)) - 0.4 + index * width
        axes.bar(places, shares - _LEAST, width, _LEAST, align="edge", color=f"C{index}")
    axes.set(yscale="log", ylim=(_LEAST, _MOST), ylabel="share of the error, by cause")
    axes.set_xticks(range(len(CAUSES)), CAUSES, rotation=25, ha="right", rotation_mode="anchor")


@draw.register
def _series(series: Series) -> Figure:
    """For each code, a bar of digits for each audit, in the colour of the leading cause."""
    count, codes = len(series.audits), series.codes
    figure = new_figure(3 + 5 * min(len(codes), 3), 1.8 + 0.24 * min(count, 80))
    panels = figure.subplots(1, len(codes), sharey=True, squeeze=False)[0]
    floors = [Score.of(audit.floor).digits for audit in series.audits.values()]
    for axes, name in zip(panels, codes, strict=True):
        for row, audit in enumerate(series.audits.values()):
            if found := audit.backends.get(name):
                digits = max(Score.of(found.worst).digits, 0.15)  # so that its colour shows
                axes.barh(row, digits, color=_CAUSE_COLORS[found.blame.cause])
            elif name in audit.failures:
                axes.text(0.1, row, "no answer", color=WRONG, va="center")
        (marks,) = axes.plot(floors, range(count), "|", color="black", ms=11, label="floor of float64 inputs")
        axes.set(xlim=(0, 16.2), xlabel="correct digits", title=plain(name, 40))
    panels[0].set_yticks(range(count), [plain(label, 30) for label in series.audits])
    panels[0].set(ylim=(count - 0.4, -0.6), ylabel="α" if series.varied == "alpha" else "")
    keys = [Patch(color=color, label=cause) for cause, color in _CAUSE_COLORS.items()]
    figure.legend(handles=[*keys, marks], loc="outside upper center", ncols=4, frameon=False)
    return figure


@draw.register
def _precision_map(sweep: BasisPrecisions) -> Figure:
    rows = len(sweep.errors)
    figure = new_figure(11, 1.4 + 0.32 * min(rows, 30))
    panels = figure.subplots(1, 2, sharey=True)
    titles = ("Correct digits: the Golub–Kahan SVD", "The limit: the exact SVD of the rounded kernel")
    for axes, errors, title in zip(panels, (sweep.errors, sweep.limits), titles, strict=True):
        _digit_map(axes, errors, list(map(str, sweep.bits)), digits_in(sweep.bits[-1]))
        axes.set(xlabel="bits", title=title)
    panels[0].set(ylabel="basis function", ylim=(rows + 0.5, 0.5))
    panels[0].yaxis.set_major_locator(MaxNLocator(20, integer=True))
    return figure


@draw.register
def _bryan_runs(sweep: BryanPrecisions) -> Figure:
    figure = new_figure(11, 4.2)
    spectra, kept = figure.subplots(1, 2, width_ratios=(3, 2))
    omega, true = sweep.truth.omega.float64, sweep.truth.rho.float64
    spectra.plot(omega, true, color="0.75", lw=5, label="truth")
    reach = 2 * abs(true).max()
    for run in sweep.runs:
        spectra.plot(omega, np.clip(run.rho, -reach, reach), lw=1.2, label=f"{run.bits} bits")
    spectrum_axes(spectra, sweep.truth.problem)
    spectra.legend()
    bits = [run.bits for run in sweep.runs]
    kept.plot(bits, list(map(digits_in, bits)), ":", color="black", label="digits carried")
    kept.plot(bits, [run.digits for run in sweep.runs], "o-", color=TRUE, label="digits kept")
    kept.set(xlabel="bits", ylabel="correct digits of the spectrum")
    kept.legend()
    return figure


@draw.register
def _shifts(sweep: ShiftedGrids) -> Figure:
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


@draw.register
def _continuous_basis(audit: ContinuousErrors) -> Figure:
    """Each code's errors by index, and the first function that it loses, or else its last."""
    rows = max(len(audit.backends), 1)
    figure = new_figure(13, max(1.9 * rows, 4.5))
    grid, omega = figure.add_gridspec(rows, 2, width_ratios=(2, 3)), audit.truth.omega.float64
    errors = figure.add_subplot(grid[:, 0])
    errors.axhline(LOST, color="0.6", linestyle=":", label="lost")
    for row, (name, found) in enumerate(audit.backends.items()):
        indices, colour = np.arange(len(found.errors)) + 1, f"C{row}"
        errors.semilogy(indices, np.clip(found.errors, 1e-17, 10), color=colour, label=plain(name, 30))
        axes, shown = figure.add_subplot(grid[row, 1]), (first_wrong(found) or given_count(found)) - 1
        height = 1.5 * abs(found.target[:, shown]).max()
        axes.plot(omega, found.target[:, shown], color="0.75", linewidth=3)
        axes.plot(omega, np.clip(found.found[:, shown], -height, height), color=colour, linewidth=1)
        fate = "the first that it loses" if first_wrong(found) else "its last"
        axes.set_title(f"{plain(name, 30)}: function {shown + 1}, {fate}, over the truth (grey)", size=10)
        frequency_scale(axes, audit.truth.problem)
        axes.set_xlabel("ω" * (row == rows - 1))
    errors.set(xlabel="function", ylabel="error in L²")
    errors.legend()
    return figure
