"""The whitener of a covariance, against mpmath's square root of a matrix."""

import math

import mpmath as mp
import numpy as np
import pytest
import stress
import workloads

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import LimbMatrix, from_floats, to_balls
from refmem.proof import Unproved
from refmem.proof.covariance import PeakedMatrix, SeriesWhitener, enclose_whitener, newton_schulz


@pytest.fixture(autouse=True)
def balls():
    with Balls(900) as balls, mp.workprec(900):
        yield balls


def case(seed, error, size=5):
    """A covariance, a guess that is off by `error` in every entry, and the W that belongs to that guess."""
    random = np.random.default_rng(seed)
    lower = np.tril(random.integers(-2, 3, (size, size)), -1) + np.eye(size)
    matrix, guess = lower @ lower.T, np.linalg.inv(lower) + random.normal(0, error, (size, size))
    values, vectors = mp.eigsy(mp.matrix(guess) * mp.matrix(matrix) * mp.matrix(guess).T)
    exact = vectors * mp.diag([value**-0.5 for value in values]) * vectors.T * mp.matrix(guess)
    return from_floats(matrix, 0), from_floats(guess, 0), Balls(900).array(exact.tolist())


def holds(found, exact):
    return all(ball.contains(value) for ball, value in zip(to_balls(found).flat, exact.flat, strict=True))


@pytest.mark.parametrize("bits", [5, 30, 100, 400])
@pytest.mark.parametrize("seed", range(6))
def test_the_entries_are_enclosed_whatever_the_guess(seed, bits, monkeypatch):
    monkeypatch.setattr("refmem.proof.covariance._BLOCK", 1 + seed)
    matrix, guess, exact = case(seed, 10.0 ** -(3 + 2 * seed))
    found, _ = enclose_whitener(matrix, guess, bits)
    assert holds(found, exact) and found.radius < -bits
    assert not holds(found.midpoints(), exact)


def test_one_step_leaves_the_square_of_the_defect():
    found = newton_schulz(from_floats(np.eye(4) * 3, 0), from_floats(np.eye(4), -10), -17)
    assert (to_balls(found).astype(float) == np.eye(4) * 3 * (1 - 2**-11)).all()
    assert 2**found.radius == pytest.approx((2 * 2**-10) ** 2 * 3 * 2, rel=0.02)  # and a limb is cut


def test_a_defect_may_hide_in_the_radius():
    unit, zero = from_floats(np.eye(4), 0), from_floats(np.zeros((4, 4)), 0)
    assert newton_schulz(unit, zero.blurred(-4.1), 0).radius < 0
    with pytest.raises(Unproved, match="positive definite"):
        newton_schulz(unit, zero.blurred(-3.9), 0)


@pytest.mark.parametrize("matrix", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[1.26, 0], [0, 1]]])
def test_a_large_defect_proves_nothing(matrix):
    with pytest.raises(Unproved, match="positive definite"):
        enclose_whitener(from_floats(np.array(matrix, float), 0), from_floats(np.eye(2), 0), 50)


@pytest.mark.parametrize("columns", [(), (1,), (20,)])
@pytest.mark.parametrize("radius", [-math.inf, -60])
@pytest.mark.parametrize("seed", range(4))
def test_the_series_encloses_both_products(balls, seed, radius, columns):
    matrix, guess, exact = case(seed, 10.0 ** -(3 + 3 * seed))
    norm = enclose_whitener(matrix, guess, 20)[1]
    values = np.random.default_rng(seed).normal(size=(5, *columns))
    corner = balls.array(values) + balls.array(np.sign(values) * 2.0**radius)
    for product, factor in ((SeriesWhitener.apply, exact), (SeriesWhitener.adjoint, exact.T)):
        found = product(
            series := SeriesWhitener(LimbMatrix(matrix), guess, norm, 200),
            from_floats(values, 0).blurred(radius),
        )
        assert holds(found, factor @ corner) and found.radius < max(radius, -200) + 10
    assert holds(series.dense(), exact)


def test_the_series_carries_the_radius_through_each_term():
    """W = 1/√(13/16) = 1.109, all of which acts on a radius here."""
    matrix, unit = from_floats(np.array([[13 / 16]]), 0), from_floats(np.eye(1), 0)
    found = SeriesWhitener(LimbMatrix(matrix), unit, -2.4, 50)._rooted(from_floats(np.zeros(1), 0).blurred(0))
    assert 1.109 < 2**found.radius < 1.15


def test_the_series_ends_with_twice_its_next_term():
    """With no bits asked for, it ends at once."""
    unit = from_floats(np.eye(4), 0)
    found = SeriesWhitener(LimbMatrix(unit), unit, -10, 0)._rooted(from_floats(np.full(4, 3.0), 0))
    assert 2**found.radius == pytest.approx(2 * 2**-10 * 2 * 3, rel=1e-3)
    with pytest.raises(Unproved, match="converge"):
        SeriesWhitener(LimbMatrix(unit), unit, -1.9, 0)


@pytest.mark.parametrize("link", [0.5, 1 - 1e-9])
def test_a_large_covariance_gives_a_spectrum_that_the_checker_accepts(link):
    arrays, index = workloads.Arrays(100, 30), np.arange(100)
    data = refmem.Data(arrays.tau, arrays.data, covariance=link ** abs(index[:, None] - index))
    assert stress.check(refmem.solve(arrays.problem(digits=20).replace(data=data), certify=True))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("way", ["apply", "adjoint"])
def test_a_radius_is_carried_by_the_largest_sum_of_a_row_or_column(way, turned):
    """In units of 2⁴², one row sums to 6 in size, and each of the 64 entries of any row may be off by 1/32."""
    entries = np.eye(64)
    entries[0, 1:3] = -2, 3
    matrix = PeakedMatrix(from_floats(entries.T if turned else entries, 42).blurred(37))
    image = getattr(matrix, way)(from_floats(np.zeros(64), 0).blurred(-30))
    assert 8 <= 2 ** (image.radius - 12) < 8.6
