"""Measures of one spectrum against another that need nothing but the grid."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends import Unusable
from refmem.backends.running import real_array

_PROMINENCE = 0.02  # of the highest peak
_FALSE_ALARMS = 1e-3


def checked_spectrum(answer: Any, omega: Array, what: str = "a spectrum") -> Array:
    rho = real_array(answer, what)
    if rho.shape != omega.shape:
        raise Unusable(f"gave {what} of shape {rho.shape}; expected one value for each of the {len(omega)} ω")
    broken = ~np.isfinite(rho)
    if broken.any():
        first = broken.argmax()
        raise Unusable(
            f"gave {rho[first]} at ω = {omega[first]:g}; {broken.sum()} of {len(rho)} values are not finite"
        )
    return rho


def over_peak(deviation: Array, true: Array) -> float:
    """The largest deviation over the true peak's height, which is the largest |ρ|."""
    with DOUBLE:
        return float(abs(deviation).max() / abs(true).max()) if deviation.any() else 0.0


@dataclass(frozen=True)
class Peak:
    """`width` is the full width halfway up from the peak's foot: the FWHM, for a peak that stands alone."""

    position: float
    width: float
    height: float


def peaks(omega: Array, rho: Array, is_signed: bool = False) -> list[Peak]:
    """Those that rise by 2% of the highest above their surroundings, from left to right.

    A signed spectrum also has peaks that point down, with a negative height.
    """
    heights = rho / (abs(rho).max() or 1)
    found = [peak for sign in (1, -1)[: 1 + is_signed] for peak in _peaks(omega, rho, sign * heights)]
    return sorted(found, key=lambda peak: peak.position)


def _peaks(omega: Array, rho: Array, heights: Array) -> list[Peak]:
    from scipy.signal import find_peaks

    padded = np.pad(np.maximum(heights, 0), 1)
    tops, shape = find_peaks(padded, prominence=_PROMINENCE, width=0)
    left, top, right = padded[tops - 1], padded[tops], padded[tops + 1]
    # The vertex of a parabola through three points; a plateau has none.
    shift = (right - left) / np.maximum(2 * (2 * top - left - right), np.finfo(float).tiny)
    position, start, end = (
        np.interp(index - 1, np.arange(len(omega)), omega)
        for index in (tops + shift, shape["left_ips"], shape["right_ips"])
    )
    return [Peak(*map(float, peak)) for peak in zip(position, end - start, rho[tops - 1], strict=True)]


def matched(true: list[Peak], found: list[Peak]) -> list[Peak | None]:
    """For each true peak, the highest found one of those that are nearer to it than to any other."""
    borders = [-np.inf, *((left.position + right.position) / 2 for left, right in pairwise(true)), np.inf]
    return [
        max(
            (peak for peak in found if low <= peak.position < high and (peak.height > 0) == (own.height > 0)),
            key=lambda peak: abs(peak.height),
            default=None,
        )
        for own, (low, high) in zip(true, pairwise(borders), strict=False)
    ]


@dataclass(frozen=True)
class ErrorBars:
    """Deviations in standard errors. Gaussian noise passes `limit` at some point in under one run of 1000,
    however the points are correlated."""

    rms: float
    largest: float
    worst_omega: float
    within_two: float
    limit: float
    consistent: bool


def judge_error_bars(omega: Array, deviation: Array, errors: Array) -> ErrorBars:
    if (errors < 0).any() or not errors.any():
        raise Unusable("gave error bars that are negative, or zero everywhere")
    # A bin that a sampler never visited has no bar, but is known no better than the rarest one visited.
    with DOUBLE:
        scores = abs(deviation) / np.maximum(errors, errors[errors > 0].min())
        rms = float(np.sqrt(np.mean(scores**2)))
    limit, largest = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * len(omega))), float(scores.max())
    within_two = float(np.mean(scores <= 2))
    return ErrorBars(rms, largest, float(omega[scores.argmax()]), within_two, limit, largest <= limit)
