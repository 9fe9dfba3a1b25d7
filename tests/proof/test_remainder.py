import numpy as np
import pytest
import stress
import workloads
from flint import arb, arb_mat

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import from_balls, from_floats
from refmem.methods.bayesian import whiten
from refmem.proof import Unproved
from refmem.proof.remainder import WithRemainder

WEIGHTS = np.arange(1, 10) / 4


@pytest.fixture
def balls():
    with Balls(250) as balls:
        yield balls


def low_rank(noise):
    """Two rows of size 1 and five of size `noise`, so that the first two unit vectors are a basis."""
    return np.random.default_rng(1).normal(size=(7, 9)) * np.array([1, 1, *[noise] * 5])[:, None]


def naive_sums(kernel):
    rows = arb_mat(kernel.tolist())
    matrix = rows * arb_mat(np.diag(WEIGHTS).tolist()) * rows.transpose() + 1
    return [len(kernel) - matrix.inv().trace(), matrix.det().log()]


def sums(balls, kernel, basis, bits):
    blocks = [from_balls(balls.array(part)) for part in np.hsplit(kernel, [4, 6])]
    information = WithRemainder(balls, blocks.copy, from_floats(basis, 0))
    return information.sums(balls.array(WEIGHTS) * arb(1, arb(2) ** -bits), arb(1), whiten)


@pytest.mark.parametrize("strip", [3, 128])
@pytest.mark.parametrize("bits", [20, 50, 80, 150])
@pytest.mark.parametrize("noise", [1e-2, 1e-5, 1e-10])
def test_the_sums_are_those_of_the_whole_kernel(balls, monkeypatch, noise, bits, strip):
    monkeypatch.setattr("refmem.proof.remainder._STRIP", strip)
    kernel = low_rank(noise)
    for found, truth in zip(sums(balls, kernel, np.eye(2, 7), bits), naive_sums(kernel), strict=True):
        assert found.contains(truth) and found.rad() < 2.0 ** (12 - bits)


@pytest.mark.parametrize("stretch", [1 + 1e-6, 1 - 1e-6])
def test_a_basis_that_is_not_orthonormal_widens_the_sums(balls, stretch):
    kernel = low_rank(1e-10)
    for found, truth in zip(
        sums(balls, kernel, np.eye(2, 7) * stretch, 150), naive_sums(kernel), strict=True
    ):
        assert found.contains(truth) and 7.2e-5 < found.rad() < 7.3e-5  # 2 × 9 rows × 2 × 2e-6


def test_the_series_carries_what_it_leaves_out(balls, monkeypatch):
    """R is one column of squared length 2⁻⁴⁰, and its first order is all that 2⁻⁷⁹ asks for."""
    monkeypatch.setattr("refmem.proof.remainder._SPARE_BITS", 150)
    kernel, weights = np.array([[1.0, 0], *[[0, 2.0**-21]] * 4]), from_balls(balls.array([1, 1]))
    information = WithRemainder(balls, [from_balls(balls.array(kernel))].copy, from_floats(np.eye(1, 5), 0))
    assert 2.0**-40 <= information.missed < 1.001 * 2.0**-40
    inverse = information._inverse(weights, arb(2) ** -200, whiten)
    good, volume = information._added(weights, inverse, information.missed, -79)
    assert good.contains(1 / (arb(2) ** 40 + 1)) and volume.contains((arb(2) ** -40).log1p())
    assert 2.0**-79 < volume.rad() < 1.01 * 2.0**-79


def test_a_spectrum_without_weight_has_no_information(balls):
    information = WithRemainder(
        balls, [from_balls(balls.array(low_rank(1e-5)))].copy, from_floats(np.eye(2, 7), 0)
    )
    assert all(abs(found) < 1e-60 for found in information.sums(balls.full(9, 0), arb(1), whiten))


def test_a_poor_basis_is_refused(balls):
    with pytest.raises(Unproved, match="not orthonormal"):
        sums(balls, low_rank(1e-10), np.eye(2, 7) * 1.15, 50)
    with pytest.raises(Unproved, match="remainder is too large"):
        sums(balls, low_rank(0.08), np.eye(2, 7), 50)


@pytest.mark.parametrize(
    "rule", ["classic", refmem.Alpha(rule="bryan", grid=[1, 10, 100])], ids=["classic", "bryan"]
)
def test_a_matrix_of_doubles_is_not_reduced_beyond_its_rounding(monkeypatch, rule):
    ranks, at = [], WithRemainder._at
    monkeypatch.setattr(
        WithRemainder, "_at", lambda own, *rest: ranks.append(len(own.reduced)) or at(own, *rest)
    )
    assert stress.check(refmem.solve(workloads.Arrays(110, 120).problem("matrix", alpha=rule), certify=True))
    assert ranks and max(ranks) < 37
