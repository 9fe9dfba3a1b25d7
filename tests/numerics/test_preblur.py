"""Preblur is held to its definitions, written out with numpy and SciPy."""

import numpy as np
import pytest
import stress
import workloads
from scipy.integrate import simpson
from scipy.interpolate import CubicSpline

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import from_floats, to_balls
from refmem.backends.spectrum import dual_newton
from refmem.methods.inputs import float_inputs
from refmem.numerics.spline import Spline
from refmem.numerics.toeplitz import Toeplitz

WIDTH = 0.3131  # so that no shifted point falls on an end of the grid, where doubles could not decide
SHIFTS = np.linspace(-5 * WIDTH, 5 * WIDTH, 201)
GAUSSIAN = np.exp(-((SHIFTS / WIDTH) ** 2) / 2) / (WIDTH * np.sqrt(2 * np.pi))


def assert_is_optimal(result, kernel):
    """With `kernel` from the masses of the hidden spectrum to the data."""
    p = float_inputs(result.problem.replace(preblur=None))
    fit = kernel @ (p.weights * result.hidden.float64)
    assert fit == pytest.approx(result.fit.float64, abs=1e-13)
    field = ((p.data - fit) / p.error**2) @ kernel / p.alpha
    assert np.log(result.hidden.float64 / p.model) == pytest.approx(field, abs=1e-7)
    assert stress.check(result)


@pytest.mark.parametrize("is_uneven", [False, True])
def test_the_form_of_triqs(mild, is_uneven):
    problem = workloads.uneven(mild, omega=is_uneven).replace(preblur=WIDTH)
    result, p = refmem.solve(problem, certify=True), float_inputs(problem)
    blur = np.exp(-(((p.omega[:, None] - p.omega) / WIDTH) ** 2) / 2) * p.weights
    blur /= blur.sum(axis=1, keepdims=True)
    assert result.rho.float64 == pytest.approx(blur @ result.hidden.float64, rel=1e-13, abs=0)
    assert p.blur == pytest.approx(blur, abs=1e-15)
    assert_is_optimal(result, p.kernel * p.weights @ blur / p.weights)


@pytest.mark.parametrize("kernel", ["fermionic-matsubara", "bosonic-matsubara"])
def test_the_form_of_ana_cont(kernel):
    problem = workloads.two_peaks(4, 15, kernel, digits=20, preblur=refmem.Preblur(WIDTH, "ana_cont"))
    result, p = refmem.solve(problem, certify=True), float_inputs(problem)
    knots, hidden, points = p.omega, result.hidden.float64, p.omega[:, None] + SHIFTS
    shifted = 1 / (1j * p.x[:, None, None] - points)
    if kernel == "bosonic-matsubara":
        knots, hidden = np.r_[-knots[:0:-1], knots], np.r_[hidden[:0:-1], hidden]
        shifted = (-points * shifted).real
    spline = np.nan_to_num(CubicSpline(knots, hidden, extrapolate=False)(points))
    assert result.rho.float64 == pytest.approx(simpson(spline * GAUSSIAN, x=SHIFTS), abs=1e-13)
    blurred = simpson(shifted * GAUSSIAN, x=SHIFTS)
    assert_is_optimal(result, np.r_[blurred.real, blurred.imag][: problem.rows])


def test_the_form_of_acflow():
    problem = workloads.two_peaks(3, 9, digits=20, preblur=refmem.Preblur(WIDTH, "acflow"))
    result = refmem.solve(problem, certify=True)
    omega, hidden = result.omega.float64, result.hidden.float64
    ends = np.zeros(2)
    for _ in range(40):  # until H″ at each end is −1/2 of its neighbour's
        spline = CubicSpline(omega, hidden, bc_type=[(2, end) for end in ends])
        ends = -spline(omega[[1, -2]], 2) / 2
    expected = simpson(spline(omega[:, None] + SHIFTS) * GAUSSIAN, x=SHIFTS)
    assert result.rho.float64 == pytest.approx(expected, abs=1e-13) and stress.check(result)


def test_points_on_knots_and_ends_are_decided_exactly():
    """With this width, shifted points fall on the knots of a grid that no ball holds exactly."""
    problem = workloads.two_peaks(3, 7, digits=40, preblur=refmem.Preblur("2/3", "ana_cont"))
    assert stress.check(refmem.solve(problem, certify=True))


def test_a_wide_ball_across_a_knot_holds_the_spline_on_both_sides():
    with Balls(64) as balls:
        knots, values = balls.array(np.arange(6)), balls.array([0, 0, 0, 0, 0, 60])
        spline = Spline(balls, knots, values, lambda *steps: (0, 0))
        for centre in (3.99, 4.01):
            (wide,) = spline(balls.give_or_take(balls.array([centre]), 0.9))
            assert all(
                wide.contains(value) for value in spline(balls.array(centre + np.linspace(-0.89, 0.89, 9)))
            )


@pytest.mark.parametrize("form", ["triqs", "ana_cont"])
@pytest.mark.parametrize("entropy", ["shannon", "plus-minus"])
def test_every_route_gives_the_same_digits(form, entropy):
    problem = workloads.two_peaks(4, 11, digits=20, preblur=refmem.Preblur("0.7", form), entropy=entropy)
    result = refmem.solve(problem)
    assert refmem.solve(problem, arithmetic="mpmath").rho == result.rho
    assert (refmem.scan(problem, [1, 3, 10, 30, 100]).rho.text[:, 2] == result.rho.text).all()
    assert dual_newton(float_inputs(problem)) == pytest.approx(result.rho.float64, abs=1e-9)


def test_constraints_hold_for_the_blurred_spectrum(mild, tmp_path):
    problem = mild.replace(preblur="1.5", constraints=[("1", 1), ("omega", "0.4")], entropy="br")
    refmem.save(refmem.solve(problem), tmp_path / "blurred")
    result, p = refmem.load_result(tmp_path / "blurred"), float_inputs(problem)
    assert p.constraints @ (p.weights * result.rho.float64) == pytest.approx([1, 0.4], abs=1e-14)
    assert result.problem == problem and refmem.verify(tmp_path / "blurred")[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"preblur": 0}, "preblur.width: must be positive"),
        ({"preblur": refmem.Preblur(1, "ana_cont"), "constraints": [("1", 1)]}, "takes no constraints"),
        ({"preblur": refmem.Preblur(1, "acflow"), "kernel": np.ones((11, 41))}, "between the grid's points"),
        ({"preblur": refmem.Preblur(1, "acflow"), "omega": [0, 1, 2]}, "four grid points"),
        ({"preblur": 1, "omega": refmem.Range(0, 1, 6000)}, "at most 5000"),
        ({"preblur": 1, "search": "svd"}, "preblur takes the full space"),
    ],
)
def test_bad_combinations(mild, changes, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.solve(mild.replace(**changes))


@pytest.mark.parametrize("width", [0.5, 4, 400])
def test_the_band_and_what_it_leaves_out_enclose_the_product(width):
    vectors = np.random.default_rng(1).normal(size=(70, 2)) * np.logspace(0, -40, 70)[:, None]
    with Balls(1000) as fine:
        row = fine.exp(-fine.array(np.arange(70) ** 2) / width)
        truth = fine.matmul(Toeplitz(row).dense(), fine.array(vectors))
    with Balls(100) as balls:
        product = Toeplitz(row).apply(balls.array(vectors))
        limbs = Toeplitz(row).for_limbs().apply(from_floats(vectors, 0))
        assert limbs.radius < -80 and min(ball.rel_accuracy_bits() for ball in product.flat) > 80
    with fine:
        for found in (product, to_balls(limbs)):
            assert all(ball.contains(value) for ball, value in zip(found.flat, truth.flat, strict=True))


@pytest.mark.parametrize("name", ["bosonic", "bosonic-full", "legendre", "bosonic-matsubara", "cosh-omega2"])
def test_shifted_points_may_fall_on_zero(name):
    """They are balls around zero there, at which these kernels are limits."""
    points = {"n": [0, 1]} if "matsubara" in name else {"x": [0, 1]}
    data, grid = (
        refmem.Data(value=[1, "0.5"], error="0.1", opposite_sign=True, **points),
        refmem.Range("0.1", 1, 4),
    )
    preblur = refmem.Preblur("0.2", "ana_cont")
    problem = refmem.Problem(refmem.Kernel(name, 3), grid, data, alpha=1, digits=20, preblur=preblur)
    assert stress.check(refmem.solve(problem, certify=True))


def test_a_zero_takes_its_digits_from_a_neighbour_far_down_the_tail():
    with Balls(100) as balls:
        row = balls.exp(balls.array(-3000 * np.arange(4) ** 2))
        first = Toeplitz(row).apply(balls.array([0, 1, 1, 1]))[0]
        assert first.overlaps(row[1:].sum()) and first.rel_accuracy_bits() > 80
