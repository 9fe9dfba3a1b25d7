from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import textbook
from scipy.integrate import trapezoid

from refmem import Data, Grid, InputError, Kernel, Problem, Range
from refmem.arithmetic import DOUBLE, Balls, Mpmath
from refmem.files.problem_reader import parse_problem
from refmem.files.problem_writer import problem_text
from refmem.methods.inputs import float_inputs
from refmem.problem.lists import evaluate
from refmem.problem.spacings import SPACINGS, Spacing


def test_trapezoid_weights_integrate_as_numpy_does():
    omega = np.array([-1, 0, 0.25, 2])
    assert Grid(omega).quadrature(DOUBLE) @ np.exp(omega) == pytest.approx(trapezoid(np.exp(omega), omega))


def test_rectangle_weights_are_the_step_even_if_the_grid_was_rounded():
    for values in (Range(0, 1, 4), ["0", "0.333333", "0.666667", "1"]):
        assert Grid(values, "rectangle").quadrature(DOUBLE) == pytest.approx([1 / 3] * 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2, 1],), "entry 3: 1 follows 2"),
        ((Range(1, 0, 3),), "below omega.max"),
        (([],), "not 0"),
        (([1],), "one point has no step"),
        (([0, 1], [1]), "has 1 entries but the grid has 2"),
        (([0, 1], [1, 0]), "entry 2: must be positive"),
        (([0, "1e400", "3e400"], "rectangle"), "needs an even grid"),
        ((Range(1, 9, 200_000, "log"), "rectangle"), "needs an even grid"),
        ((np.broadcast_to(1.0, 10**6),), "past the limit of 200,000"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        Grid(*arguments)


def named(spacing, count, cells=False, low="0.1", high=7):
    parameter = {"cut": "0.1"} if spacing == "half-lorentzian" else {}
    return Range(low, high, count, spacing, cells=cells, **parameter)


@pytest.mark.parametrize("spacing", ["uniform", "log", *SPACINGS])
@pytest.mark.parametrize(("count", "cells"), [(8, False), (9, False), (8, True), (9, True)])
def test_a_grid_is_the_same_in_every_arithmetic_in_its_file_and_in_the_checker(spacing, count, cells):
    problem = Problem(omega=named(spacing, count, cells, high="2*pi"))
    assert parse_problem(problem_text(problem), "saved") == problem
    grid = problem.omega
    with mp.workdps(70):
        omega, weights, _ = map(np.array, textbook.grid(problem))
        assert abs(weights.sum() - (2 * mp.pi - mp.mpf("0.1"))) < 1e-60
        for arithmetic, tolerance in ((DOUBLE, 1e-13), (Balls(200), 1e-55), (Mpmath(200), 1e-55)):
            with arithmetic:
                one_by_one = evaluate(tuple(grid.values), arithmetic)
                found = np.array([grid.points(arithmetic), one_by_one, grid.quadrature(arithmetic)])
            assert abs(Mpmath(250).array(found) - np.array([omega, omega, weights])).max() < tolerance


@pytest.mark.parametrize("arithmetic", [DOUBLE, Balls(100), Mpmath(100)])
@pytest.mark.parametrize("spacing", ["uniform", *SPACINGS])
def test_zero_and_the_ends_are_exact(spacing, arithmetic):
    with arithmetic:
        points = named(spacing, 9, low=0).evaluate(arithmetic)
        assert points[0] == 0 and points[-1] == 7
        for cells in (False, True) if spacing == "uniform" or SPACINGS[spacing].is_centred else ():
            for end in ("0.3", "pi"):
                values = named(spacing, 9, cells, f"-{end}", end)
                assert values[4] == Fraction(0) and values.evaluate(arithmetic)[4] == 0


def test_a_zero_off_the_centre_is_exact():
    """Steps of 4, 4/3, 4/3 and 4 times 0.3, and an innermost point 1/10 of the length from the centre."""
    for values in (
        Range("-1.2", 2, 5, "quadratic"),
        Range("-0.4", "0.6", 5, "symmetric-log", innermost="0.1"),
    ):
        with Balls(100) as balls:
            assert values.evaluate(balls)[1] == 0


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (Range(-1, 1, 5, "hyperbolic"), [(5**0.5 / 2 - 1) / (2**0.5 - 1), 1]),
        (Range(-1, 1, 5, "lorentzian", cut="1/6"), [1 / 3, 1]),  # tan 30°/tan 60°
        (Range(0, 1, 3, "half-tangent", cut="1/6"), [0, 1 / 3, 1]),
        (Range(0, 9, 4, "quadratic"), [0, 4, 5, 9]),
        (Range(-50, 50, 7, "symmetric-log", innermost="0.005"), [0, 0.5, 5, 50]),
        (Range(-50, 50, 6, "symmetric-log", innermost="0.005"), [-0.5, 0.5, 5, 50]),
        (Range(0, 9, 3, "quadratic", cells=True), [2, 4.5, 7]),
        (Range(0, 9, 1, cells=True), [4.5]),
    ],
)
def test_closed_forms(values, expected):
    assert Grid(values).points(DOUBLE)[-len(expected) :] == pytest.approx(expected, rel=1e-14)


def test_a_long_grid_is_not_built_point_by_point(monkeypatch):
    built = []
    point = Spacing.point
    monkeypatch.setattr(Spacing, "point", lambda *arguments: built.append(1) or point(*arguments))
    omega = Range(-5, 5, 2001, "lorentzian", cells=True)
    float_inputs(Problem(Kernel("fermionic", 1), omega, Data([0, 1]), model="exp(-omega^2)"))
    assert 0 < len(built) < 60


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('spacing = "lorentz"', "did you mean 'lorentzian'"),
        ("cut = 0.1", 'omega.cut: goes with spacing = "lorentzian" or'),
        ('spacing = "tangent"\nspread = 2', 'omega.spread: goes with spacing = "quadratic"'),
        ('spacing = "tangent"\ncut = 0.5', "omega.cut: must be below 1/2"),
        ('spacing = "quadratic"\ncells = true\nspread = 0', "omega.spread: must be positive"),
        ('spacing = "half-lorentzian"', "needs more than 1/5, not 0.01; raise it or the count"),
        ('spacing = "symmetric-log"', "omega.count: .* at least 4"),
        ('spacing = "hyperbolic"\ncells = true\nweights = "rectangle"', "needs an even grid"),
        ('weights = "widths"', "cells = true"),
        ("cells = 100", "the number of cells is omega.count"),
    ],
)
def test_bad_combinations(keys, message):
    with pytest.raises(InputError, match=message):
        parse_problem(f"[omega]\nmin = 0\nmax = 1\ncount = 3\n{keys}", "file")


def test_a_range_can_be_sliced():
    assert Range(0, 4, 5)[::-2] == (4, 2, 0)
