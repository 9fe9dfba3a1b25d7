from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import refmem
from refmem import Data, Gaussian, Problem, Range

STEEP = Problem("laplace", Range(-10, 10, 41), Data(Range(1, 6, 6)))
MILD = refmem.mock_data(
    Problem("laplace", Range(0, 6, 25), Data([0.5, 1, 2, 3]), alpha=1), Gaussian(2, 0.5), relative=0.01
)


def test_the_svd_gains_a_digit_for_each_digit_carried():
    sweep = refmem.sweep_svd(STEEP, [200, 24, 53, 120])
    assert sweep.bits == [24, 53, 120, 200]
    assert np.log2(sweep.errors[:, 2] / sweep.errors[:, 3]) == pytest.approx(80, abs=12)
    assert sweep.needs(sweep.errors) == 120 and sweep.needs(sweep.limits) <= 53
    assert "needs 120 bits for 6 good functions" in sweep.verdict()[0]
    # Never better than the bits can hold, and never worse than Wedin's bound.
    values = sweep.truth.singular_values.float64
    assert (sweep.errors[:, 3] > 2.0**-206).all() and (
        sweep.errors[:, 3] < 2.0**-194 * values[0] / values
    ).all()


def test_the_limit_at_53_bits_is_that_of_the_audit():
    limit = refmem.sweep_svd(STEEP, [53]).limits[:, 0]
    assert limit == pytest.approx(refmem.audit_svd(STEEP, []).limit.errors, abs=1e-15)


def test_too_few_bits_are_said_to_be_so():
    assert "more than 24 bits" in refmem.sweep_svd(STEEP, [24]).verdict()[0]


def test_bryans_search_keeps_most_of_its_digits_on_a_mild_problem():
    with ThreadPoolExecutor(2) as executor:
        sweep = refmem.sweep_bryan(MILD, [24, 53, 160], digits=20, executor=executor)
    assert sweep.needs == 160
    for run in sweep.runs:
        assert 2.0 ** (-run.bits - 3) < run.error < 2.0 ** (14 - run.bits)


def test_a_search_that_runs_out_of_steps_is_not_blamed_on_the_bits():
    assert "had not come to rest" in refmem.sweep_bryan(MILD, [53], steps=2).verdict()[0]


def test_the_oscillations_move_with_omega_min():
    low, high = refmem.sweep_omega_min(STEEP, [-10, "-20.1"]).shifts
    assert (low.omega_min, high.omega_min) == (-20, -10)
    assert high.last_zero - low.last_zero == pytest.approx(10, abs=0.2)
    assert low.gesdd < low.limit == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: refmem.sweep_svd(STEEP, [2**40]), "bits"),
        (lambda: refmem.sweep_svd(STEEP, []), "bits"),
        (lambda: refmem.sweep_svd(STEEP, [53], functions=7), "functions"),
        (lambda: refmem.sweep_bryan(MILD.replace(entropy="gk")), "Shannon"),
        (lambda: refmem.sweep_omega_min(STEEP, [10]), "below omega.max"),
        (lambda: refmem.sweep_omega_min(STEEP, [-1e9]), "count"),
        (lambda: refmem.sweep_omega_min(STEEP.replace(omega=[0, 1, 3])), "evenly"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(refmem.InputError, match=message):
        call()
