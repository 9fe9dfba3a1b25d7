"""What the pictures have in common."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from refmem.arithmetic import Array

from .findings import correct_digits
from .functions import LOST

TRUE, WRONG, QUIET = "#1f4e8c", "#c8281e", "#8a5a00"
WRONG_GROUND, QUIET_GROUND = "#fbe0dd", "#fdf1d6"
_GREENS = ListedColormap(colormaps["Greens"](np.linspace(0.03, 0.6, 64))).with_extremes(bad=WRONG_GROUND)


def digit_map(axes: Axes, errors: Array, labels: Sequence[str], most: int) -> None:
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
