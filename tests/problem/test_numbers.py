import random
from decimal import Decimal
from fractions import Fraction as F

import gmpy2
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpz

from refmem import InputError, Range
from refmem.arithmetic import DOUBLE, Balls
from refmem.problem.lists import is_even, numbers
from refmem.problem.numbers import approximate, combine, compare, exact, spell, whole
from refmem.problem.tables import table


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("0.1", F(1, 10)),
        (Decimal("0.1"), F(1, 10)),
        (0.1, F(3602879701896397, 2**55)),
        (np.float32(0.1), F(13421773, 2**27)),
        (np.int8(-3), -3),
        (mpmath.mpf(-0.75), F(-3, 4)),
        ("0e-99999", 0),
        (gmpy2.mpfr(0), 0),
        (gmpy2.mpfr(-(2**100) - 1, 200), -(2**100) - 1),
        (gmpy2.mpq(-1, 3), F(-1, 3)),
        (gmpy2.mpz(7), 7),
        (fmpq(2, 7), F(2, 7)),
        (fmpz(-5), -5),
        (arb(2**100 + 1), 2**100 + 1),
        (arb(-0.375), F(-3, 8)),
    ],
)
def test_inputs_are_exact(given, value):
    assert exact(given, "key") == value


@pytest.mark.parametrize(
    "given",
    [True, None, 1j, [1], np.nan, "-Inf", mpmath.inf, mpmath.mpf("1e20000"), F(1, 10**10002), "0.01e-9999"],
    ids=lambda given: type(given).__name__,
)
def test_other_things_are_refused(given):
    with pytest.raises(InputError, match=r"^key: "):
        exact(given, "key")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *((value, "not a finite number") for value in (gmpy2.nan(), gmpy2.inf(), gmpy2.inf(-1), mpmath.nan)),
        *((value, "not a finite number") for value in (arb.nan(), arb.pos_inf(), Decimal("NaN"))),
        *((value, "not one number") for value in (arb(2, 1), arb("0.1"), arb.pi())),
        *((value, "has no end") for value in (mpmath.euler, mpmath.phi)),
        *((value, "real number") for value in (mpmath.mpc(1), gmpy2.mpc(1), mpmath.iv.mpf([1, 2]))),
    ],
    ids=lambda given: type(given).__name__,
)
def test_what_would_have_to_be_rounded_is_refused(given, message):
    with pytest.raises(InputError, match=f"^key: .*{message}"):
        exact(given, "key")


def test_mpmaths_pi_and_e_are_not_rounded():
    assert (spell(exact(mpmath.pi, "key")), spell(exact(mpmath.e, "key"))) == ("pi", "e")


def test_formulas_are_equal_only_if_that_is_proved():
    pi = exact("pi", "key")
    assert [compare(exact(f"pi {sign} exp(-5000)", "key"), pi) for sign in "+-"] == [1, -1]
    assert compare(exact("(pi + 1)^2 - pi^2 - pi - 1", "key"), pi) == 0
    for undecided in ("4*atan(1)", "pi + exp(-23000)"):
        with pytest.raises(InputError, match="could not be told apart, nor shown to be equal"):
            compare(exact(undecided, "key"), pi)


def test_spelling_reads_back():
    rng = random.Random(0)
    for _ in range(200):
        size = 10 ** rng.choice([1, 20, 5000])
        bottom = rng.choice([2 ** rng.randrange(9000), 10 ** rng.randrange(400), rng.randrange(1, size)])
        number = F(rng.randrange(-size, size), bottom)
        assert exact(spell(number), "key") == number


def test_irrational_numbers_compare_and_combine():
    assert compare(exact("pi", "key"), F(355, 113)) == -1
    assert compare(exact("sqrt(2)^2", "key"), 2) == 0
    assert approximate(combine(F(3), "-", exact("pi - 1", "key"), "key")) == pytest.approx(4 - np.pi)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (Range(-1, "0.5", 4), np.linspace(-1, 0.5, 4)),
        (Range("pi", 0, 5), np.linspace(np.pi, 0, 5)),
        (Range("0.1", 1000, 5, "log"), np.geomspace(0.1, 1000, 5)),
        (Range("pi", "pi", 1), [np.pi]),
    ],
)
def test_ranges_agree_with_numpy(values, expected):
    assert values.evaluate(DOUBLE) == pytest.approx(expected, rel=1e-14)
    assert [approximate(value) for value in values] == pytest.approx(expected, rel=1e-14)


def test_zero_in_a_range_is_exactly_zero():
    with Balls(64) as balls:
        assert Range("-0.3", "0.7", 11).evaluate(balls)[3].is_zero()


def test_even_spacing_is_exact():
    assert is_even(numbers(["0.1", "0.2", "0.3"], "key"))
    assert not is_even(numbers([0.1, 0.2, 0.3], "key"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: whole("2.5", "key", 1, 9), "from 1 to 9, not 2.5"),
        (lambda: numbers([1, "nan"], "key"), "key, entry 2"),
        (lambda: numbers(np.broadcast_to(1.0, 10**9), "key"), "past the limit"),
        (lambda: table(np.broadcast_to(1.0, (10**5, 10**5)), "key"), "limit"),
        (lambda: table([[1, 2], [3]], "key"), "row 2 has 1 numbers"),
        (lambda: Range(0, 1, 1), "raise the count"),
        (lambda: Range(0, 1, 3, "log"), "must be positive"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(InputError, match=message):
        call()
