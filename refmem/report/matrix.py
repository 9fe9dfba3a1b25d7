"""The picture of a matrix of spectra."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from refmem.problem.matrix import describe
from refmem.proof.semidefinite import INDEFINITE, UNDECIDED
from refmem.results.matrix import MatrixResult

from .drawing import BLUE, GREY, ORANGE, new_figure, spectrum_axes

_SHADES = {INDEFINITE: (ORANGE, "not positive semidefinite"), UNDECIDED: (GREY, "undecided")}


def draw_matrix(result: MatrixResult) -> Figure:
    """Real parts on and above the diagonal, imaginary parts below it, and the least eigenvalue underneath."""
    matrix, omega = result.matrix, result.omega.float64
    size = matrix.shape[1]
    figure = new_figure(min(max(3.2 * size, 8), 26), min(2.2 * size, 20) + 2.6)
    grid = figure.add_gridspec(size + 1, size)
    for i, j in np.ndindex(size, size):
        axes = figure.add_subplot(grid[i, j])
        row, column = sorted((i, j))
        element = matrix[:, row, column]
        axes.plot(omega, element.imag if i > j else element.real, color=BLUE)
        if i != j:
            bound = np.sqrt(abs(matrix[:, i, i] * matrix[:, j, j]))
            axes.plot(omega, bound, "--", omega, -bound, "--", color=GREY, linewidth=0.8)
        axes.set_title(describe((row, column, "im" if i > j else "re")), size=9)
        _finish(axes, result)
        axes.set(xlabel="", ylabel="")
    axes = figure.add_subplot(grid[size, :])
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.plot(omega, result.least_eigenvalue, color="black", linewidth=1)
    _finish(axes, result)
    axes.set(ylabel="least eigenvalue")
    shown = [shade for verdict, shade in _SHADES.items() if len(result.runs(verdict))]
    handles: list[Any] = [Patch(color=colour, alpha=0.2, linewidth=0, label=label) for colour, label in shown]
    handles.append(Line2D([], [], linestyle="--", color=GREY, label=r"$\pm\sqrt{\rho_{ii}\,\rho_{jj}}$"))
    figure.legend(handles=handles, loc="outside lower center", ncols=3, fontsize=9, frameon=False)
    return figure


def _finish(axes: Any, result: MatrixResult) -> None:
    """Shade the cells around the grid points at which the matrix is not proved definite."""
    omega = result.omega.float64
    edges = np.concatenate([omega[:1], (omega[1:] + omega[:-1]) / 2, omega[-1:]])
    for verdict, (colour, _) in _SHADES.items():
        for first, last in result.runs(verdict):
            axes.axvspan(edges[first], edges[last + 1], color=colour, alpha=0.2, linewidth=0)
    spectrum_axes(axes, result.problem)
    axes.tick_params(labelsize=8)
