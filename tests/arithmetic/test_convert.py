import math
import random
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from flint import arb, ctx

from refmem.arithmetic import DOUBLE, Balls, Mpmath
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.convert import magnitude, to_ball, to_float, to_fraction
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky, pivoted_cholesky

ARITHMETICS = [DOUBLE, Balls(200), Mpmath(200)]


def test_round_trips_keep_sign_and_every_bit():
    rng = random.Random(0)
    for _ in range(200):
        value = Fraction(rng.randint(-(2**150), 2**150)) * Fraction(2) ** rng.randint(-3000, 3000)
        number = Mpmath(200).number(value)
        assert to_fraction(number) == value
        assert to_fraction(to_ball(number)) == value
        assert to_fraction(Mpmath(200).number(to_ball(number))) == value


def test_zero_and_numpy_integers_become_exact_balls():
    assert to_ball(mp.mpf(0)).is_zero()
    assert to_ball(np.int64(-7)) == -7


@pytest.mark.parametrize("arithmetic", ARITHMETICS[1:])
def test_subnormals_are_rounded_once(arithmetic):
    just_over_half = Fraction(2) ** -1075 * (1 + Fraction(2) ** -70)
    with arithmetic:
        assert to_float(arithmetic.number(just_over_half)) == 5e-324
        assert to_float(arithmetic.number(-(Fraction(10) ** 400))) == -math.inf


def test_magnitude_reaches_past_doubles():
    with Balls(200):
        assert magnitude(arb(-5e23).exp()) == pytest.approx(-5e23 / math.log(2))
    assert magnitude(arb(0)) == -math.inf
    assert magnitude(arb.nan()) == math.inf


def test_precision_is_restored_after_an_error():
    before = ctx.prec
    with pytest.raises(KeyError), Balls(999):
        raise KeyError
    assert ctx.prec == before


def test_a_nan_is_not_lost_in_a_maximum():
    assert not upper_bound(np.array([arb(1), arb.nan(), arb(2)])).is_finite()


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_cholesky_factors(arithmetic):
    root = np.random.default_rng(1).integers(-5, 6, (7, 4))
    singular = root @ root.T
    with arithmetic:
        factor, pivots = pivoted_cholesky(arithmetic, arithmetic.array(singular), arithmetic.number(1e-9))
        inverse = DOUBLE.array(inverse_cholesky(arithmetic, arithmetic.array(singular + np.eye(7))))
        with pytest.raises(NotPositive):
            inverse_cholesky(arithmetic, arithmetic.array(singular - np.eye(7)))
    assert len(pivots) == 4
    np.testing.assert_allclose(DOUBLE.array(factor) @ DOUBLE.array(factor).T, singular, atol=1e-12)
    np.testing.assert_allclose(inverse, np.linalg.inv(np.linalg.cholesky(singular + np.eye(7))), atol=1e-13)
