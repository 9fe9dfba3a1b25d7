"""Error bars, effective sample size and R-hat, from means over blocks of consecutive draws.

Arrays run over chains, blocks and quantities. Each chain is split in halves, so that a drift shows even when
all chains share it (Gelman et al., Bayesian Data Analysis, 3rd edition, sections 11.4 and 11.5).
"""

from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Array

_BINS = 64
_CHUNK = 256  # quantities transformed at a time
_CONSTANT = 1e-12  # a variance below this share of the mean square is rounding


def _halves(blocks: Array) -> Array:
    return blocks[:, blocks.shape[1] % 2 :].reshape(2 * len(blocks), -1, blocks.shape[2])


def standard_errors(means: Array) -> Array:
    """Of the mean over all chains and blocks. Disagreement between chains counts as correlation at every lag,
    and the sum over lags ends as in Geyer's initial monotone sequence."""
    if means.shape[2] > _CHUNK:
        chunks = np.array_split(means, -(-means.shape[2] // _CHUNK), axis=2)
        return np.concatenate([standard_errors(chunk) for chunk in chunks])
    halves = _halves(means)
    chains, length, _ = halves.shape
    centres = halves.mean(axis=1)
    power = abs(np.fft.rfft(halves - centres[:, None], 2 * length, axis=1)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0), axis=0)[:length] / length + centres.var(axis=0, ddof=1)
    pairs = covariance[: length - 1 : 2] + covariance[1::2]
    total = 2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum(axis=0) - covariance[0]
    # These moves do not anticorrelate, so a sum below the first term is chance.
    return np.asarray(np.sqrt(np.maximum(total, covariance[0]) / (chains * length)))


@dataclass(frozen=True)
class Diagnostics:
    """The least effective sample size, the median one and the largest R-hat among the bins, and the expected
    L1 distance of their means from the exact ones."""

    ess: float
    median_ess: float
    r_hat: float
    noise: float

    @classmethod
    def of(cls, means: Array, squares: Array) -> "Diagnostics":
        """From each block's mean and mean square of the bins. Bins that never change say nothing."""
        centres, moments = _halves(means).mean(axis=1), _halves(squares).mean(axis=1)
        within = np.maximum(moments - centres**2, 0).mean(axis=0)
        variance = within + centres.var(axis=0, ddof=1)
        live = variance > _CONSTANT * moments.mean(axis=0)
        errors = standard_errors(means)
        live &= errors > 0
        if not live.any():
            return cls(0, 0, np.inf, 0)
        ess = variance[live] / errors[live] ** 2
        with np.errstate(divide="ignore", over="ignore"):
            r_hat = np.sqrt(variance[live] / within[live])
        noise = np.sqrt(2 / np.pi) * errors.sum()
        return cls(float(ess.min()), float(np.median(ess)), float(r_hat.max()), float(noise))


def bin_starts(points: int) -> Array:
    """The first grid point of each of at most 64 bins, which hold equally many as far as can be."""
    return np.unique(np.arange(_BINS) * points // _BINS)
