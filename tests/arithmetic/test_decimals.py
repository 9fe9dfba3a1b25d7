import random
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.decimals import Enclosure, LimbColumns
from refmem.arithmetic.limbs.convert import from_balls


def enclosure(values, style="significant"):
    with Balls(400) as balls:
        return Enclosure(balls.array([Fraction(value) for value in values]), style)


def test_rounding_agrees_with_the_decimal_module():
    rng = random.Random(0)
    for _ in range(300):
        digits, top, bottom = rng.randint(1, 60), rng.randint(-(10**9), 10**9), 7 * 10 ** rng.randint(0, 250)
        expected = Context(digits, "ROUND_HALF_UP").divide(Decimal(top), Decimal(bottom))
        assert Decimal(enclosure([Fraction(top, bottom)]).decimals(digits)[0]) == expected


def test_ties_and_powers_of_ten_do_not_depend_on_the_ball():
    for offset in (Fraction(-1, 10**40), 0, Fraction(1, 10**40)):
        values = [Fraction(1, 8) + offset, 1 + offset, Fraction(996, 1000) + offset, Fraction(994, 1000)]
        assert list(enclosure(values).decimals(2)) == ["1.3e-1", "1.0e0", "1.0e0", "9.9e-1"]


def test_small_numbers():
    assert list(enclosure(["1e-301", 0, "2e-300"]).decimals(2)) == ["0e-300", "0e-300", "2.0e-300"]
    assert enclosure(["1e-301"], "nonzero").decimals(2)[0] == "1.0e-301"
    assert list(enclosure(["-12.5", "0.031", "-1e-9"], "column").decimals(4)) == ["-1.250e1", "3e-2", "0e-2"]


@pytest.mark.parametrize("style", ["significant", "nonzero", "column"])
@pytest.mark.parametrize("bad", [arb(1, 1e-20), arb.nan(), arb(0, 1e-20), arb.pos_inf(), arb(1, np.inf)])
def test_a_wide_or_broken_ball_is_refused(style, bad):
    assert Enclosure(np.array([arb(2), arb(1, 1e-60)]), style).missing_bits(30) <= 0
    assert Enclosure(np.array([arb(2), bad, arb(1)]), style).missing_bits(30) > 0
    assert Enclosure(np.array([arb(2), bad, *[arb(1)] * 200]), style).missing_bits(30) > 0


@pytest.mark.parametrize("digits", [1, 5, 17, 60])
def test_columns_in_limbs_print_as_balls_do(digits):
    rng = np.random.default_rng(digits)
    ties = [
        Fraction(996, 1000),
        Fraction(-1, 4),
        Fraction(5, 10**6),
        0,
        Fraction(-1, 10**70),
        Fraction(-999995, 10**6),
    ]
    with Balls(400) as balls:
        columns = np.array(
            [balls.array(ties), balls.array(rng.normal(size=6) * 10.0 ** -rng.integers(0, 20, 6)) / 3]
        ).T
        columns[0, 1] = balls.pi / 10
        fixed, plain = LimbColumns(from_balls(columns)), Enclosure(columns, "column")
    assert (fixed.decimals(digits) == plain.decimals(digits)).all()
    assert (fixed.floats() == plain.floats()).all()
    assert (
        fixed.missing_bits(digits)
        < 0
        < LimbColumns(fixed.columns.blurred(-digits * 3.3 - 30)).missing_bits(digits)
    )
