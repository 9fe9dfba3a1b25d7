"""The integrals of OmegaMaxEnt, which takes the spectrum to be a cubic spline through its grid.

The grid has a main range, and tails that are even in u = 1/|ω − ω₀|. There the spline is cubic in u. Where the
pieces meet, their slope is that of the chord between the two neighbours. At the far ends they have no slope, and for
bosons those ends are at infinity. A half axis has no left tail.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from refmem.arithmetic import Array

_gauss = cache(np.polynomial.legendre.leggauss)
_MOST_NODES = 400


def _tail(omega: Array) -> tuple[float, int]:
    """ω₀ of the tail with which the points begin, and the place of its last point."""
    a, b, c = omega[:3]
    centre = (2 * a * c - a * b - b * c) / (a - 2 * b + c)
    is_even = abs((a - centre) / (omega - centre) / np.arange(1, len(omega) + 1) - 1) < 1e-8
    if is_even.argmin() < 3:
        raise ValueError("its grid does not end in a tail that is even in 1/ω")
    return float(centre), int(is_even.argmin()) - 1


def kernel_rows(
    omega: Array, frequencies: Array, moments: int, is_bosonic: bool, is_half: bool
) -> tuple[Array, Array]:
    """The matrices that take the values on the grid to G(iω_n), real parts first, and to the moments.

    A bosonic spectrum is A(ω)/ω.
    """
    from scipy.interpolate import CubicSpline

    count, units, pole = len(omega), np.eye(len(omega)), frequencies[frequencies > 0].min()
    powers = np.arange(moments)[:, None] + is_bosonic + is_half

    def integrand(points: Array) -> Array:
        values = points**is_bosonic / (1j * frequencies[:, None] - points)
        return np.vstack([values.real, *[values.imag] * (not is_half), points**powers])

    def slope(at: int) -> Array:
        return np.asarray((units[at + 1] - units[at - 1]) / (omega[at + 1] - omega[at - 1]) * (at > 0))

    def integrals(ends: Array, cubics: Array, variable: Callable[[Array], Array], nearest: float) -> Array:
        """By Gauss's rule, with more nodes on an interval that a pole is near."""
        sums = []
        for start, end in pairwise(ends):
            low, high = sorted((start, end))
            away = min(math.hypot(max(low, -high, 0), pole), nearest)
            nodes, weights = _gauss(min(12 + math.ceil(10 * (high - low) / away), _MOST_NODES))
            points = low + (high - low) * (nodes + 1) / 2
            terms = np.vander(variable(points) - variable(start), 4)
            sums.append(integrand(points) * (weights * (high - low) / 2) @ terms)
        return np.asarray(np.tensordot(np.array(sums), cubics, ((0, 2), (1, 0))))

    def tail(places: Array, centre: float) -> Array:
        u, gap = 1 / abs(omega[places] - centre), omega[places[-1]] - centre
        knots, values = (
            np.append([0] * is_bosonic, u),
            np.vstack([*[0 * units[0]] * is_bosonic, units[places]]),
        )
        ends = (1, 0 * units[0]), (1, -slope(places[-1]) * gap * abs(gap))
        cubics = CubicSpline(knots, values, bc_type=ends).c
        rows = integrals(
            omega[places], cubics[:, is_bosonic:], lambda points: 1 / abs(points - centre), abs(gap)
        )
        if is_bosonic:
            # The weight beyond the grid counts in the moments alone, as if at ω₀, and on the right from one point
            # too early.
            reach = u[int(gap > 0)]
            rows[len(rows) - moments :] += centre**powers * (
                cubics[0, 0] * reach**2 / 2 + cubics[1, 0] * reach
            )
        return rows

    (left_centre, left), (right_centre, steps) = (0, 0) if is_half else _tail(omega), _tail(omega[::-1])
    main = np.arange(left, count - steps)
    spline = CubicSpline(omega[main], units[main], bc_type=[(1, slope(end)) for end in main[[0, -1]]])
    rows = integrals(omega[main], spline.c, np.asarray, np.inf)
    rows += tail(np.arange(main[-1], count)[::-1], right_centre)
    rows = 4 * rows if is_half else rows + tail(np.arange(left + 1), left_centre)
    return rows[: len(rows) - moments] / (2 * np.pi), rows[len(rows) - moments :] / (2 * np.pi)
