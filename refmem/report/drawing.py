"""What the pictures have in common. They use matplotlib's Figure alone: no window and no backend."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refmem.errors import InputError
from refmem.files.disk import PathLike, check_file_target, write_file
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"
# Without dates, so that a picture does not change unless its result does.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def own_style() -> Any:
    """A context, or a decorator, in which a figure is made: the user's matplotlibrc has no say in it."""
    return style.context("default")


class _StyledFigure(Figure):
    """Ticks and their labels are made only when a figure is drawn, which its caller may do much later."""

    draw = own_style()(Figure.draw)
    savefig = own_style()(Figure.savefig)


def new_figure(width: float, height: float) -> Figure:
    """Sizes are in inches. Make and fill it under `own_style`."""
    return _StyledFigure(figsize=(width, height), dpi=130, layout="constrained")


def plain(text: str, most: int = 100) -> str:
    """A user's text as a label: one line, never read as TeX."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return (line if len(line) <= most else f"{line[: most - 1]}…").replace("$", r"\$")


def check_picture_target(path: PathLike) -> None:
    if Path(path).suffix.lower()[1:] not in _METADATA:
        raise InputError(f"{path}: the name of a picture ends in .png, .pdf or .svg")
    check_file_target(path)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write it whole or not at all, in the format of the file's suffix."""
    check_picture_target(path)
    kind, content = Path(path).suffix.lower()[1:], io.BytesIO()
    figure.savefig(content, format=kind, metadata=_METADATA[kind])
    write_file(path, content.getvalue())


def spectrum_axes(axes: Axes, problem: Problem) -> None:
    """Label axes on which spectra are drawn."""
    axes.set(xlabel="ω", ylabel="ρ(ω)")
    if getattr(problem.omega.values, "spacing", "") == "log":
        axes.set_xscale("log")
    axes.margins(x=0.02)


def frequency_scale(axes: Axes, problem: Problem) -> None:
    """For a continuous basis, whose zeros crowd within 1/x_max of ω = 0."""
    assert problem.data is not None
    longest, highest = (
        max(abs(approximate(end)) for end in axis.window) for axis in (problem.data, problem.omega)
    )
    if longest * highest > 50:
        axes.set_xscale("asinh", linear_width=3 / longest)
        axes.minorticks_off()
        decades = 10.0 ** np.arange(round(math.log10(10 / longest)), math.log10(highest) + 1e-9)
        ticks = decades[:: -(len(decades) // 3 + 1)]
        low, high = map(approximate, problem.omega.window)
        shown = [tick for tick in (*-ticks, 0, *ticks) if low <= tick <= high]
        axes.set_xticks(shown, [f"{tick:g}" for tick in shown])
    axes.margins(x=0)
