"""Each operation is held to exact rational arithmetic, at the corners of its operands' balls."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.convert import to_fraction
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import (
    binary_midpoints,
    from_balls,
    from_floats,
    leading_part,
    levelled,
    to_balls,
)
from refmem.arithmetic.limbs.functions import RoundedExp, gram_of, reciprocal, series
from refmem.arithmetic.limbs.products import CARRIED, LIMB, WHOLE

TWO = Fraction(2)
SEEDS = pytest.mark.parametrize("seed", range(40))


def midpoints(number):
    assert (number.limbs == np.rint(number.limbs)).all()
    assert abs(number.limbs).max() <= number.height <= WHOLE
    whole = number.limbs.astype(np.int64).astype(object)
    return sum(limb * TWO ** (LIMB * (number.top - k)) for k, limb in enumerate(whole))


def power(exponent):
    return 0 if exponent == -math.inf else TWO ** math.floor(exponent) * Fraction(2 ** (exponent % 1))


def radius(number):
    return power(number.radius)


def holds(number, truth):
    """Before and after the limbs are carried and trimmed."""
    raw, largest = np.all(abs(midpoints(number) - truth) <= radius(number)), power(number.size)
    centres = midpoints(number)
    return raw and np.all(abs(centres - truth) <= radius(number)) and np.all(abs(centres) <= largest)


def draw(rng, *shape):
    """A array of limbs, and a point on its boundary. A third have every limb at its limit, of one sign."""
    length, top = rng.integers(1, 9), int(rng.integers(-6, 7))
    extreme, height = rng.random() < 1 / 3, rng.choice([3, CARRIED, CARRIED, WHOLE])
    limbs = np.rint(height * (np.ones((length, *shape)) if extreme else rng.uniform(-1, 1, (length, *shape))))
    blur = -math.inf if rng.random() < 0.25 else float(LIMB * (top - length) + rng.integers(-30, 90))
    number = LimbArray(limbs, top, blur, max(height, CARRIED))
    return number, midpoints(number) + radius(number) * (
        1 if extreme else rng.choice([-1, 1], shape).astype(object)
    )


@SEEDS
def test_arithmetic_encloses_the_exact_result(seed):
    rng = np.random.default_rng(seed)
    for shapes in (((5,), (5,)), ((), (3,)), ((2, 1), (2, 3)), ((2, 3), (3,))):
        for operation in (
            lambda a, b: a + b,
            lambda a, b: a - b,
            lambda a, b: a * b,
            lambda a, b: a * b * a + b,
        ):
            (left, exact_left), (right, exact_right) = (draw(rng, *shape) for shape in shapes)
            assert holds(operation(left, right), operation(exact_left, exact_right))


@SEEDS
def test_rearranging_keeps_the_balls(seed):
    rng = np.random.default_rng(seed)
    (left, exact_left), (right, exact_right) = draw(rng, 3, 4), draw(rng, 3, 4)
    for operation in (
        lambda a, b: np.concatenate([a, b[1:]]),
        lambda a, b: np.concatenate([a.T, b.T], axis=1),
        lambda a, b: a.T.reshape(2, -1)[:, ::-1],
        lambda a, b: b.sum(axis=1),
    ):
        assert holds(operation(left, right), operation(exact_left, exact_right))


@pytest.mark.parametrize(
    ("seed", "inner"), [*((seed, 7) for seed in range(40)), (0, 3000), (1, 9000), (2, 1500)]
)
def test_matrix_products(seed, inner):
    rng = np.random.default_rng(seed)
    (rows, exact_rows), (matrix, exact_matrix) = (
        draw(rng, *[(), (2,), (33,)][seed % 3], inner),
        draw(rng, inner, 2),
    )
    assert holds(rows @ matrix, exact_rows @ exact_matrix)


@SEEDS
def test_short_sums_of_stacks_of_matrices(seed):
    rng = np.random.default_rng(seed)
    (rows, exact_rows), (matrix, exact_matrix) = draw(rng, 2, [4, 9, 41][seed % 3], 3), draw(rng, 2, 3, 4)
    assert holds(rows @ matrix, exact_rows @ exact_matrix)
    assert holds(rows @ matrix[1, :, :3].T, exact_rows @ exact_matrix[1, :, :3].T)


@SEEDS
def test_a_number_that_is_blurred_late_keeps_a_true_size(seed):
    number, exact = draw(np.random.default_rng(seed), 7)
    assert holds(number.blurred(number.size - seed), exact)


@pytest.mark.parametrize("scale", [0, -5000, 5000])
def test_levelled_numbers_fill_their_first_limb(scale):
    with Balls(126) as balls:
        number, unit = levelled(balls.array([3, -7, 0.1]) * arb(2) ** scale, 0.47)
        assert 2**number.size == pytest.approx(0.47, rel=1e-3) and number.top == -1
    with Balls(300):
        assert all(map(arb.contains, to_balls(number) * unit / arb(2) ** scale, [3, -7, 0.1]))


def test_the_longest_sums_are_exact():
    """Odd limbs at their limit lose their last bit as soon as a sum passes 2⁵³."""
    rows, matrix = (
        LimbArray(np.full((4, *shape), CARRIED - 1), 0, -math.inf) for shape in ((20001,), (20001, 1))
    )
    assert (midpoints(rows @ matrix) == midpoints(rows[0]) ** 2 * 20001).all()
    wide = rows * rows
    assert (midpoints(wide[:2]) == midpoints(rows[0]) ** 2).all()


@SEEDS
def test_conversions_enclose(seed):
    rng = np.random.default_rng(seed)
    number, exact = draw(rng, 2, 3)
    scale = int(rng.choice([0, 5000, -5000]))
    with Balls(int(rng.integers(40, 300))):
        balls = to_balls(number) * arb(2) ** scale
        assert holds(from_balls(balls), exact * TWO**scale)
    for ball, value in zip(balls.flat, exact.flat, strict=True):
        assert abs(to_fraction(ball) - value * TWO**scale) <= to_fraction(ball.rad())


@SEEDS
def test_doubles_go_in_and_out_unchanged(seed):
    rng = np.random.default_rng(seed)
    values, exponent = rng.normal(size=6) * 10.0 ** rng.integers(-60, 60, 6), int(rng.integers(-3000, 3000))
    number = from_floats(values, exponent)
    assert holds(number, np.array([Fraction(value) for value in values]) * TWO**exponent)
    leading, power = leading_part(number)
    np.testing.assert_allclose(np.ldexp(leading, power - exponent), values, rtol=1e-15)


def test_balls_that_are_tiny_zero_or_not_finite():
    with Balls(100):
        tiny = arb(-(10**30)).exp()
        for values in ([tiny, arb(1)], [tiny], [arb(0), arb(0, 1)], [arb(0)], [arb(1), arb(0)]):
            found = to_balls(from_balls(np.array(values)))
            assert all(ball.contains(value) for ball, value in zip(found, values, strict=True))
        for bad in (arb.nan(), arb.pos_inf(), arb(1, math.inf), 1 / tiny):
            for values in ([bad, arb(1)], [arb(1), bad]):
                with pytest.raises(OverflowError):
                    from_balls(np.array(values))
    with pytest.raises(OverflowError):
        from_floats(np.array([1, np.nan]), 0)


@SEEDS
def test_reciprocals_enclose_and_are_narrow(seed):
    rng = np.random.default_rng(seed)
    spread = int(rng.integers(1, 80))
    with Balls(300) as balls:
        values = balls.array(rng.normal(size=8) * 2.0 ** rng.integers(0, spread, 8)) / 3
        divisor = from_balls(values).blurred(-200)
    quotient = reciprocal(divisor, rng.choice([100, 1000]))
    for sign in (-1, 1):
        assert holds(quotient, 1 / (midpoints(divisor) + sign * radius(divisor)))
    assert quotient.radius < quotient.size - 90


def test_a_divisor_that_may_be_zero_is_refused():
    for values, blur in (([1.0, 0.0], -100), ([1.0, 1e-9], -29)):
        with pytest.raises(ZeroDivisionError):
            reciprocal(from_floats(np.array(values), 0).blurred(blur), 100)


@pytest.mark.parametrize(("size", "blur"), [(-10, -200), (-13, -60), (-50, -75), (-80, -60)])
def test_a_series_encloses_its_sum(size, blur):
    argument = from_floats(np.array([1, -1, 0.3]), size).blurred(blur)
    found = series(argument, lambda k: from_floats(np.array(8.0**k), 0), 3)
    for sign in (-1, 1):
        term = 8 * (midpoints(argument) + sign * radius(argument))
        assert holds(found, term / (1 - term))
    assert found.radius < blur + 9


@SEEDS
def test_rounded_exponentials_enclose_and_are_narrow(seed):
    rng = np.random.default_rng(seed)
    bits, spread = int(rng.integers(64, 600)), rng.choice([1e-20, 1, 30, 1e3, 1e5])
    wanted = from_floats(rng.normal(size=(2, 9)) * spread + rng.normal() * 50, 0)
    with Balls(bits):
        arguments, found = RoundedExp().near(wanted)
    assert (arguments - wanted).bound < -30
    assert found.radius < found.size - bits + 24
    with Balls(2000) as balls:
        truth = balls.exp(balls.array(midpoints(arguments)))
        assert all(ball.contains(value) for ball, value in zip(to_balls(found).flat, truth.flat, strict=True))


@SEEDS
def test_midpoints_come_out_exactly(seed):
    number = draw(np.random.default_rng(seed), 9)[0].midpoints()
    mantissas, exponent = binary_midpoints(number)
    assert [int(mantissa) * TWO**exponent for mantissa in mantissas] == list(midpoints(number))


def test_a_gram_matrix_of_several_blocks():
    rows, exact = draw(np.random.default_rng(3), 101, 2)
    assert holds(gram_of(rows), exact @ exact.T)


@pytest.mark.parametrize("blur", [math.nan, math.inf])
def test_a_radius_that_is_not_finite_is_refused(blur):
    exact = from_floats(np.ones(2), 0)
    for number in (exact, exact.blurred(-50)):
        with pytest.raises(OverflowError):
            number.blurred(blur)
