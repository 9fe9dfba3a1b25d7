import math
import os
import random
from contextlib import suppress
from fractions import Fraction as F

import numpy as np
import pytest

from refmem import InputError, Problem, Range, limits
from refmem.arithmetic import DOUBLE, Balls, Mpmath
from refmem.problem.expression import FUNCTIONS, parse, parse_decimal
from refmem.problem.numbers import exact, spell


@pytest.mark.parametrize(
    ("text", "value"),
    [("61/120", F(61, 120)), ("0.1 + 0.2", F(3, 10)), ("-2^2", -4), ("2^3^2", 512), ("−2**-1", F(-1, 2))],
)
def test_rational_formulas_stay_exact(text, value):
    assert parse(text, "key").tree == value


@pytest.mark.parametrize("text", ["1.", "-.5", "+1.25e-3", "007", "0.000", "1E+2", "12e-10000"])
def test_decimals_are_read_as_fraction_reads_them(text):
    assert parse_decimal(text, "key") == parse_decimal(text.replace("e", "D"), "key") == F(text)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("arithmetic", [DOUBLE, Balls(100), Mpmath(100)], ids=["double", "flint", "mpmath"])
def test_functions_agree_with_the_standard_library(name, arithmetic):
    with arithmetic:
        omega = arithmetic.array([F(1, 4), 3])
        values = parse(f"{name}(ω)^2/π + e^omega", "key", ["omega"]).evaluate(arithmetic, omega=omega)
    expected = [getattr(math, name, abs)(w) ** 2 / math.pi + math.exp(w) for w in (0.25, 3)]
    assert np.array(values, dtype=float) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        *("", "1 +", "2pi", "1,5", "1 # 2", "1if 1 else 2", "1j", "0x10", "True", "'\\d'", "[1]", "1 < 2"),
        *("open('f')", "pi.real", "lambda: 1", "exp(1, 2)", "exp", "omega", "1/0", "0^-1", "1/(pi - pi)"),
        *("9^9^9", "1e10001", "1e9999*1e9999", "exp(exp(99))", "exp(-1e9)", "log(-1)", "sin(exp(9999))"),
        *("-" * 300 + "1", "(" * 300 + "1" + ")" * 300, "1+" * limits.EXPRESSION_LENGTH + "1", "1\0"),
    ],
    ids=lambda text: repr(text[:20]),
)
@pytest.mark.filterwarnings("error")
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match=r"^key: "):
        exact(text, "key")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'omega'"):
        parse("omgea", "key", ["omega"])


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["0", "1", "-2", "0.5", "1e300", "1e-9999", "9999", "pi", "e", "omega", "beta"])
    if rng.random() < 0.4:
        return f"{rng.choice(FUNCTIONS)}({random_formula(rng, depth - 1)})"
    return f"({random_formula(rng, depth - 1)}{rng.choice('+-*/^')}{random_formula(rng, depth - 1)})"


@pytest.mark.filterwarnings("error")
def test_fuzz():
    rng = random.Random(0)
    for _ in range(3 * int(os.environ.get("REFMEM_FUZZ_ROUNDS", "200"))):
        text = random_formula(rng, 4)
        if rng.random() < 0.3:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice([*"()., _\\\n@=é²", "if", "or", "\ud800"]) + text[cut + 1 :]
        with suppress(InputError):
            Problem(omega=Range(-1, 1, 3), model=text)
        try:
            number = exact(text, "key")
        except InputError:
            continue
        assert exact(spell(number), "key") == number
