"""Many zeros at once, each from an interval on which its function changes sign."""

from collections.abc import Callable

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.ball import each

_MOST_STEPS = 60


def sharpen_zeros(
    function: Callable[[Array, Array], Array], ends: Array, values: Array, tolerance: arb
) -> Array:
    """Secant steps, or a bisection where one would leave the interval.

    `ends` and `values` have a row for each interval, and `function` takes points and their rows.
    """
    centre = each("mid")
    interval, points, values = centre(ends), centre(ends), centre(values)
    rises, zeros, rows = values[:, 1] > values[:, 0], ends[:, 0].copy(), np.arange(len(ends))
    for _ in range(_MOST_STEPS):
        (before, last), (earlier, latest), (low, high) = points[rows].T, values[rows].T, interval[rows].T
        secant = centre(last - latest * (last - before) / (latest - earlier))
        is_inside = (low <= secant) & (secant <= high)
        zeros[rows] = np.where(is_inside, secant, centre((low + high) / 2))
        # The error of a secant step is about the product of the two before it.
        error = abs((secant - last) * (secant - before) / (ends[rows, 1] - ends[rows, 0]))
        rows = rows[~(is_inside & (error * 64 < tolerance))]
        if not len(rows):
            break
        found = centre(function(zeros[rows], rows))
        points[rows] = np.array([points[rows, 1], zeros[rows]]).T
        values[rows] = np.array([values[rows, 1], found]).T
        interval[rows, ((found > 0) == rises[rows]).astype(int)] = zeros[rows]
    return zeros
