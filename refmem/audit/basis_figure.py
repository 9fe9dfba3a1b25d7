"""The picture of an SVD audit: the true functions, a backend's, and everybody's digits, row by row."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refmem.arithmetic import DOUBLE, Array
from refmem.files.plots import new_figure, plain

from .drawing import QUIET, QUIET_GROUND, TRUE, WRONG, WRONG_GROUND, digit_map
from .functions import LOST, Comparison

if TYPE_CHECKING:
    from .basis import BasisAudit

_MOST_ROWS = 48
_HEIGHT = 0.46  # of a function, in rows
_TITLE: dict[str, Any] = {"loc": "left", "size": 11.5}


def oscillations(audit: "BasisAudit") -> Figure:
    losses = [found.first_lost or audit.count for _, found in audit.columns]
    rows = min(audit.count, max(losses, default=0) + 4, _MOST_ROWS)
    figure = new_figure(14, 2.2 + 0.44 * min(max(rows, 6), 20))
    widths = [5, 5, 0.62 * max(len(audit.columns), 6)]  # room for the title of the digits
    exact, rounded, digits = figure.subplots(1, 3, sharey=True, width_ratios=widths)
    _exact(exact, audit, rows)
    if audit.columns:
        _rounded(rounded, audit, *audit.columns[0], rows)
        errors = np.array([found.errors[:rows] for _, found in audit.columns]).T
        names = [plain(name, 16) for name, _ in audit.columns]
        digit_map(digits, errors, names, 16)
        digits.tick_params("x", rotation=45 * (max(map(len, names)) > 7), labelsize=9.5)
        digits.set_title("Correct digits of each function\nlimit: exact SVD of the rounded kernel", **_TITLE)
    exact.set(ylim=(rows + 0.6, 0.4), yticks=range(1, rows + 1), ylabel="basis function")
    return figure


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


def _exact(axes: Axes, audit: "BasisAudit", rows: int) -> None:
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


def _rounded(axes: Axes, audit: "BasisAudit", name: str, found: Comparison, rows: int) -> None:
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
    _frame(axes, "Lost along the index, by rounding", WRONG, line)
    low, high = omega[shown][[0, -1]]
    _label(axes, low + 0.72 * (high - low), min(lost, rows) - 0.5, f"Wrong from function {lost} on", WRONG)


def _label(axes: Axes, x: float, y: float, text: str, color: str, upright: bool = False) -> None:
    box = {"facecolor": "white", "edgecolor": color, "boxstyle": "round,pad=0.4"}
    axes.text(x, y, text, color=color, size=12, ha="center", va="center", bbox=box, rotation=90 * upright)
