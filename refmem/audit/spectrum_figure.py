"""The picture of a spectrum audit: the spectra, their errors along ω, and the causes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refmem.arithmetic import DOUBLE
from refmem.files.plots import new_figure, plain, spectrum_axes

from .blame import CAUSES

if TYPE_CHECKING:
    from .spectrum import SpectrumAudit

_LEAST, _MOST = 1e-17, 1e3  # of the errors drawn


def spectra(audit: "SpectrumAudit") -> Figure:
    figure = new_figure(12, 7.5)
    panels = figure.subplot_mosaic("rr;eb", width_ratios=(3, 2))
    omega, true = audit.truth.omega.float64, audit.truth.rho.float64
    height = true.max() or 1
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


def _causes(axes: Axes, audit: "SpectrumAudit") -> None:
    width = 0.8 / max(len(audit.backends), 1)
    for index, found in enumerate(audit.backends.values()):
        shares = np.clip(np.nan_to_num(list(found.blame.shares.values())), _LEAST, _MOST)
        places = np.arange(len(CAUSES)) - 0.4 + index * width
        axes.bar(places, shares - _LEAST, width, _LEAST, align="edge", color=f"C{index}")
    axes.set(yscale="log", ylim=(_LEAST, _MOST), ylabel="share of the error, by cause")
    axes.set_xticks(range(len(CAUSES)), CAUSES)
