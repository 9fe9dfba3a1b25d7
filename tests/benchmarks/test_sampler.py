"""The cost of a draw and of a default run on the t-J hole; tools/sampler_speed.py gives the mixing rates."""

import numpy as np
import pytest

import refmem
from refmem.sampling.chain import Chain
from refmem.sampling.ensemble import Ensemble

pytestmark = pytest.mark.parametrize("case", ["tj-gk", "tj-renyi", "tj-shannon"])


def test_hundred_draws(benchmark, case):
    chain = Chain(Ensemble(refmem.load(case)), np.random.SeedSequence(0))
    chain.descend()
    means, _ = benchmark(chain.collect, 1, 100)
    assert means.sum() == pytest.approx(1)


def test_default_run(benchmark, case):
    result = benchmark.pedantic(refmem.sample, [refmem.load(case)])
    assert result.noise < 0.01
