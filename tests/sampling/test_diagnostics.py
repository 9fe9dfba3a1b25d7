import numpy as np
import pytest
from scipy.signal import lfilter

from refmem.sampling.diagnostics import Diagnostics, standard_errors


def diagnose(draws, length=20):
    blocks = draws.reshape(len(draws), -1, length, draws.shape[2])
    return Diagnostics.of(blocks.mean(axis=2), (blocks**2).mean(axis=2))


@pytest.mark.parametrize("ratio", [0, 0.9, 0.97])
def test_effective_size_of_an_autoregression(ratio):
    noise = np.random.default_rng(1).normal(size=(4, 3000, 60))
    found = diagnose(lfilter([1], [1, -ratio], noise, axis=1)[:, 440:])
    assert found.median_ess == pytest.approx(4 * 2560 * (1 - ratio) / (1 + ratio), rel=0.15)


def test_errors_of_many_quantities():
    draws = np.random.default_rng(2).normal(size=(4, 101, 600)) * np.arange(1, 601)
    assert np.median(standard_errors(draws) * 20 / np.arange(1, 601)) == pytest.approx(1, rel=0.05)


def test_a_stray_chain_or_a_common_drift_shows():
    draws = np.random.default_rng(3).normal(size=(4, 2000, 3))
    assert diagnose(draws).r_hat < 1.003
    for fault in (np.array([0, 0, 0, 1])[:, None, None], np.linspace(0, 1, 2000)[:, None]):
        found = diagnose(draws + fault)
        assert found.r_hat > 1.02
        assert found.ess < 400


def test_frozen_chains_have_not_mixed():
    frozen = np.full((4, 2000, 3), 0.1)
    assert diagnose(frozen).r_hat == np.inf
    assert diagnose(frozen * np.arange(1, 5)[:, None, None]).r_hat > 100
