"""Pictures of results."""

import math
from contextlib import suppress
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from refmem.audit.continuous_basis import crowded_grid
from refmem.errors import RefmemError
from refmem.files.disk import PathLike
from refmem.methods.basis import svd
from refmem.methods.rules import is_average
from refmem.methods.scan import scan
from refmem.methods.spectrum import solve
from refmem.problem.grid import Grid
from refmem.problem.lists import Range
from refmem.problem.model import Model
from refmem.problem.numbers import approximate
from refmem.problem.settings import Search
from refmem.results.basis import BasisResult
from refmem.results.bounds import BoundsResult
from refmem.results.models import ModelsResult
from refmem.results.result import Result
from refmem.results.sample import SampleResult
from refmem.results.scan import ScanResult
from refmem.results.spectrum import SpectrumResult
from refmem.results.table import Table

from .drawing import (
    BLUE,
    GREY,
    ORANGE,
    frequency_scale,
    new_figure,
    own_style,
    plain,
    save_figure,
    spectrum_axes,
)
from .matrix import draw_matrix
from .windows import bounds_figure, draw_windows

_PANELS = 12  # basis functions drawn
_CURVE_POINTS = 1001  # of the grid that stands for a window
_DRAWABLE_DECADES = 150


def plot(result: Result, path: PathLike | None = None) -> Figure:
    """The picture of a result, which is also saved if there is a `path`."""
    with own_style():
        figure = _draw(result)
        figure.suptitle(plain(result.problem.description) or f"{result.kind}, {result.status}", size=11)
    if path is not None:
        save_figure(figure, path)
    return figure


@singledispatch
def _draw(result: Result) -> Figure:
    raise NotImplementedError


_draw.register(draw_matrix)


def _decades(table: Table) -> Any:
    """log₁₀ of the sizes, which may lie past the range of doubles; NaN for zero."""

    def decade(text: str) -> float:
        mantissa, _, exponent = text.partition("e")
        return float(np.log10(abs(float(mantissa))) + int(exponent or 0)) if float(mantissa) else np.nan

    return np.array([decade(text) for text in table.text.flat]).reshape(table.shape)


def _label_decades(axis: Any) -> None:
    """For an axis along which `decades` are drawn."""

    def label(power: float, _: Any) -> str:
        factor = f"{10 ** (power % 1):.3g}×" if power % 1 else ""
        return f"{10**power:.3g}" if -2 < power < 3 else f"{factor}$10^{{{math.floor(power)}}}$"

    axis.set_major_locator(MaxNLocator(6, integer=True))
    axis.set_major_formatter(FuncFormatter(label))


def _drawable(values: Any) -> Any:
    """matplotlib overflows near the ends of the doubles."""
    values = np.asarray(values, dtype=float)
    return np.where(np.abs(values) < 10.0**_DRAWABLE_DECADES, values, np.nan)


def _draw_residuals(axes: Any, result: SpectrumResult) -> None:
    problem, residuals = result.problem, _drawable(result.residuals)
    axes.axhspan(-1, 1, color=GREY, alpha=0.15, linewidth=0)
    size = 4 if len(residuals) < 200 else 1.5
    x = _drawable([approximate(point) for point in problem.x])
    for part, name, colour in zip(residuals.reshape(-1, len(x)), ("Re", "Im"), (BLUE, ORANGE), strict=False):
        axes.plot(x, part, "o", color=colour, markersize=size, label=name)
    axes.set(xlabel="x", ylabel="(fit − data) / error")
    if len(residuals) > len(x):
        axes.legend(fontsize=8, ncols=2)


def _alpha_curve(result: SpectrumResult | ScanResult) -> SpectrumResult | ScanResult | None:
    """The result's own χ²(α) if its rule needed one, or else a short scan around its α."""
    if "chi2_curve" in result.arrays:
        return result
    if "alpha" in result.values:
        with suppress(RefmemError):  # the picture can do without it
            middle = round(float(_decades(Table([result.values["alpha"]]))[0]))
            problem = result.problem
            if problem.omega.continuous:
                problem = problem.replace(omega=Grid(Range(*problem.omega.window, _CURVE_POINTS)))
            alphas = [f"1e{power}" for power in range(middle - 2, middle + 5)]
            return scan(problem.replace(search=Search(), digits=4), alphas)
    return None


def _draw_alpha_curve(axes: Any, result: SpectrumResult | ScanResult) -> None:
    if (curve := _alpha_curve(result)) is not None:
        label = "full space" if result.problem.search.is_restricted else None
        axes.plot(
            _decades(curve.alphas), _decades(curve.chi2_curve), ".-", color=BLUE, markersize=4, label=label
        )
    if result.values.keys() >= {"alpha", "chi2"}:
        chosen = _decades(Table([result.values["alpha"], result.values["chi2"]]))
        rule = result.problem.alpha and result.problem.alpha.rule
        axes.plot(*chosen, "o", color=ORANGE, label=f"{rule or 'fixed'} α")
    if result.problem.rows:
        axes.axhline(np.log10(result.problem.rows), color=GREY, linestyle=":", label="number of data")
    axes.set(xlabel="α", ylabel="χ²")
    _label_decades(axes.xaxis)
    _label_decades(axes.yaxis)
    if "probability" in result.arrays:
        right = axes.twinx()
        probability = _drawable(result.arrays["probability"])
        right.fill_between(_decades(result.alphas), probability, color=ORANGE, alpha=0.2, linewidth=0)
        right.set(ylabel="probability", ylim=(0, None))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8)


def _whole_curve(result: SpectrumResult) -> SpectrumResult:
    """A continuous spectrum with too few points to be drawn is tabulated again."""
    problem = result.problem
    if not problem.omega.continuous or len(problem.omega) > _CURVE_POINTS // 5:
        return result
    grid = Grid(Range(*problem.omega.window, _CURVE_POINTS), continuous=True)
    alpha = problem.alpha if is_average(problem) else result.values["alpha"]
    return solve(problem.replace(omega=grid, alpha=alpha, digits=3, observables=()))


@_draw.register
def _spectrum(result: SpectrumResult) -> Figure:
    has_residuals = len(result.arrays.get("residuals", ())) > 0
    lower = ["residuals", "alpha"] if has_residuals else []
    figure = new_figure(9, 6.5 if lower else 4.5)
    layout: Any = [["rho"] * 2, ["rho"] * 2, lower] if lower else [["rho"]]
    panels = figure.subplot_mosaic(layout)
    omega = _drawable(result.omega)
    curve = _whole_curve(result)
    panels["rho"].plot(_drawable(curve.omega), _drawable(curve.rho), color=BLUE, label="spectrum")
    if curve is not result:
        panels["rho"].plot(omega, _drawable(result.rho), ".", color=BLUE, label="tabulated")
    if "hidden" in result.arrays:
        panels["rho"].plot(
            omega, _drawable(result.hidden), color=ORANGE, linewidth=0.8, label="before the blur"
        )
    if result.problem.entropy.kind.is_signed:
        panels["rho"].axhline(0, color=GREY, linewidth=0.5)
    panels["rho"].plot(_drawable(curve.omega), _drawable(curve.model), "--", color=GREY, label="model")
    if "observables" in result.arrays:
        draw_windows(panels["rho"], result.problem, _drawable(result.observables) @ [[1, 1], [-1, 1]], "± 1σ")
    shown = {"α": "alpha", "χ²": "chi2"}
    title = [
        f"{name} ≈ {float(result.values[key]):.5g}" for name, key in shown.items() if key in result.values
    ]
    panels["rho"].legend(title="\n".join(title), alignment="left")
    spectrum_axes(panels["rho"], result.problem)
    if has_residuals:
        _draw_residuals(panels["residuals"], result)
        _draw_alpha_curve(panels["alpha"], result)
    return figure


_draw.register(BoundsResult, bounds_figure)


def _densely(result: BasisResult) -> BasisResult:
    """A continuous basis with too few points to be drawn is tabulated again."""
    problem, count = result.problem, 8 * len(result.singular_values) + 100
    if not problem.omega.continuous or len(problem.omega) >= count:
        return result
    return svd(problem.replace(omega=crowded_grid(problem, count)[0], digits=3))


@_draw.register
def _basis(result: BasisResult) -> Figure:
    dense = _densely(result)
    omega, basis = _drawable(dense.omega), dense.basis.float64
    count = basis.shape[1]
    shown = np.unique(np.linspace(0, count - 1, min(count, _PANELS)).round().astype(int))
    rows = max(1, -(-len(shown) // 3))
    figure = new_figure(12, max(3.5, 1.8 * rows))
    grid = figure.add_gridspec(rows, 4)
    values = figure.add_subplot(grid[:, 0])
    values.plot(np.arange(len(result.singular_values)) + 1, _decades(result.singular_values), "o", color=BLUE)
    values.set(xlabel="function", ylabel="singular value")
    values.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _label_decades(values.yaxis)
    for place, index in enumerate(shown):
        axes = figure.add_subplot(grid[place // 3, 1 + place % 3])
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.plot(omega, basis[:, index], color=BLUE, linewidth=1)
        title = f"function {index + 1}"
        if index < len(result.sign_changes) and (changes := int(result.sign_changes.float64[index])):
            axes.axvline(result.last_zero.float64[index], color=ORANGE, linestyle=":")
            title += f": {changes} zero{'s' * (changes > 1)}, last at {result.last_zero.float64[index]:.3g}"
        axes.set_title(title, size=9)
        spectrum_axes(axes, result.problem)
        if result.problem.omega.continuous:
            frequency_scale(axes, result.problem)
        axes.set(ylabel="", xlabel="ω" if place + 3 >= len(shown) else "")
        axes.tick_params(labelsize=8)
    return figure


@_draw.register
def _scan(result: ScanResult) -> Figure:
    figure = new_figure(11, 4.5)
    spectra, curve = figure.subplots(1, 2, width_ratios=(2, 1))
    alphas = np.clip(result.alphas.float64, 10.0**-_DRAWABLE_DECADES, 10.0**_DRAWABLE_DECADES)
    colours = ScalarMappable(LogNorm(alphas.min(), alphas.max()), colormaps["viridis"])
    for colour, rho in zip(colours.to_rgba(alphas), _drawable(result.rho).T, strict=True):
        spectra.plot(_drawable(result.omega), rho, color=colour, linewidth=1)
    figure.colorbar(colours, ax=spectra, label="α")
    spectrum_axes(spectra, result.problem)
    _draw_alpha_curve(curve, result)
    return figure


def _model_name(index: int, model: Model) -> str:
    is_flat = model.formula is None and model.values is None
    shape = getattr(model.formula, "text", "flat" if is_flat else "tabulated")
    norm = "" if model.norm is None else f", norm {approximate(model.norm):g}"
    return f"{index}: {plain(shape, 40)}{norm}"


@_draw.register
def _models(result: ModelsResult) -> Figure:
    figure = new_figure(9, 6.5)
    spectra, spread = figure.subplots(2, 1, height_ratios=(3, 1), sharex=True)
    omega = _drawable(result.omega)
    for index, model in enumerate(result.problem.models):
        colour = f"C{index}"
        spectra.plot(
            omega, _drawable(result.rho)[:, index], color=colour, label=_model_name(index + 1, model)
        )
        spectra.plot(omega, _drawable(result.model)[:, index], "--", color=colour, linewidth=0.7)
    for index, (low, high) in enumerate(result.details["stable"]):
        for axes in (spectra, spread):
            label = None if index else "stays put"
            axes.axvspan(float(low), float(high), color=GREY, alpha=0.15, linewidth=0, label=label)
    spread.plot(omega, _drawable(result.spread), color="black", linewidth=1)
    spectrum_axes(spread, result.problem)
    spread.set(ylabel="spread", ylim=(0, None))
    spectra.set(ylabel="ρ(ω); its model dashed")
    spectra.legend(fontsize=8)
    return figure


@_draw.register
def _sample(result: SampleResult) -> Figure:
    figure = new_figure(9, 4.5)
    axes = figure.subplots()
    omega, rho, error = (_drawable(result.arrays[name]) for name in ("omega", "rho", "rho_error"))
    axes.plot(omega, rho, color=BLUE, label="average spectrum")
    axes.fill_between(
        omega, rho - error, rho + error, color=BLUE, alpha=0.3, linewidth=0, label="standard error"
    )
    spectrum_axes(axes, result.problem)
    axes.legend()
    return figure
