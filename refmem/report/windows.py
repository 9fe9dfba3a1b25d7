"""Observables in pictures: windows with their bars, and the band of a sliding window."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import RefmemError
from refmem.methods.spectrum import solve
from refmem.problem.lists import evaluate
from refmem.problem.numbers import approximate
from refmem.problem.observable import Observable
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.results.bounds import BoundsResult
from refmem.results.spectrum import SpectrumResult

from .drawing import BLUE, GREY, ORANGE, new_figure, plain, spectrum_axes

_PICTURE_DIGITS = 4
_LISTED = 12  # observables that get a bar of their own


def _each(problem: Problem, table: Array) -> Iterator[tuple[Observable, Array]]:
    """Each observable with its rows."""
    cuts = np.cumsum([len(observable) for observable in problem.observables])[:-1]
    return zip(problem.observables, np.split(table, cuts), strict=True)


def draw_windows(axes: Axes, problem: Problem, ranges: Array, meaning: str) -> None:
    """`ranges` has a lower and an upper end for each observable. A window's weight is drawn as a mean height."""
    label: str | None = f"mean over a window, {meaning}"
    first, last = (approximate(problem.omega.values[end]) for end in (0, -1))
    for observable, rows in _each(problem, np.where(np.isfinite(ranges), ranges, np.nan)):
        if observable.range is not None:
            ends = np.clip(list(map(approximate, observable.range)), first, last)
            axes.fill_between(
                ends, *rows[0] / observable.size(problem.omega), color=ORANGE, alpha=0.3, label=label
            )
            label = None
        elif observable.centre is not None and observable.width is not None:
            with DOUBLE:
                centres = evaluate(observable.centre, DOUBLE)
            order, name = centres.argsort(), f"smeared by {approximate(observable.width):g}, {meaning}"
            if len(centres) > 1:
                axes.fill_between(centres[order], *rows[order].T, alpha=0.25, linewidth=0, label=name)
            else:
                axes.plot([centres[0]] * 2, rows[0], "_-", color=ORANGE, label=name)


def _maxent(problem: Problem) -> SpectrumResult | None:
    """Under the problem's own α, or else where χ² is at the target."""
    with suppress(RefmemError):  # the picture can do without it
        alpha = problem.alpha
        if alpha is None or (alpha.value is None and alpha.rule is None):
            problem = problem.replace(alpha=Alpha(rule="historic", target=alpha.target if alpha else None))
        return solve(problem.replace(digits=_PICTURE_DIGITS, search="full"))
    return None


def bounds_figure(result: BoundsResult) -> Figure:
    problem, ranges, maxent = result.problem, result.bounds.float64, _maxent(result.problem)
    is_alone = np.concatenate([np.full(len(each), len(each) == 1) for each in problem.observables])
    listed = np.flatnonzero(is_alone)[:_LISTED]
    figure = new_figure(9, 4.5 + 0.6 * len(listed))
    panels = figure.subplots(1 + len(listed), squeeze=False, height_ratios=[24, *[1] * len(listed)])
    axes, *bars = panels.ravel()
    draw_windows(axes, problem, ranges, "all that fits")
    if maxent is not None:
        axes.plot(maxent.omega.float64, maxent.rho.float64, color=BLUE, label="MaxEnt spectrum")
        for observable, rows in _each(problem, maxent.observables.float64):
            if observable.centre is not None and len(rows) > 1:
                centres = [approximate(centre) for centre in observable.centre]
                axes.plot(centres, rows[:, 0], ".", color="black", markersize=3, label="the same, smeared")
    spectrum_axes(axes, problem)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(title=f"χ² ≤ {float(result.target):.5g}", alignment="left", fontsize=8)
    for bar, row in zip(bars, listed, strict=True):
        _draw_bar(bar, ranges[row], None if maxent is None else maxent.observables.float64[row])
        bar.set_ylabel(plain(problem.observable_labels[row], 30), rotation=0, ha="right", va="center", size=9)
    return figure


def _draw_bar(axes: Axes, ends: Array, estimate: Array | None) -> None:
    """The range, with an arrow where it has no end, and the MaxEnt value with its error bar."""
    known = [
        *ends[np.isfinite(ends)],
        *([] if estimate is None else estimate[0] + estimate[1] * np.array([-1, 1])),
    ]
    low, high = min(known, default=-1), max(known, default=1)
    room = (high - low) or abs(high) or 1
    shown = np.clip(ends, low - room / 2, high + room / 2)
    axes.plot(shown, [0, 0], color=ORANGE, alpha=0.4, linewidth=8, solid_capstyle="butt")
    for end, place, arrow in zip(ends, shown, "<>", strict=True):
        axes.plot(place, 0, "|" if np.isfinite(end) else arrow, color=ORANGE, markersize=9)
    if estimate is not None:
        axes.errorbar(estimate[0], 0, xerr=estimate[1], fmt="o", color=BLUE, markersize=4, capsize=2)
    axes.set(yticks=[])
    axes.tick_params(labelsize=8, color=GREY)
    axes.spines[["left", "right", "top"]].set_visible(False)
