"""The lemmas behind bounds, in the checker and in refmem, on cases that can be done by hand."""

import numpy as np
import pytest
from flint import arb, arb_mat, arb_poly, ctx

from refmem.arithmetic import Balls
from refmem.checker import between
from refmem.checker.answers import bounds
from refmem.checker.balls import Undecided
from refmem.checker.bounds import attained_anywhere, meeting
from refmem.checker.continuum import Continuum, OnNodes
from refmem.checker.problem import Problem
from refmem.proof import Unproved, positive
from refmem.proof import bounds as proof

REFUSED = Undecided, Unproved


@pytest.fixture(autouse=True)
def balls():
    with Balls(128) as balls:
        yield balls


@pytest.fixture(params=["checker", "refmem"])
def corrected(request, balls):
    if request.param == "checker":
        return lambda rows, values, masses: meeting(arb_mat(rows), list(map(arb, values)), masses)
    return lambda *given: proof.meeting(balls, *map(balls.array, map(np.array, given)))


@pytest.mark.parametrize(
    ("rows", "values", "expected"),
    [
        ([[1, 1]], [8], [2, 6]),
        ([[1, 1], [0, 0]], [1, 0], [0.25, 0.75]),
        ([[1, 0], [1, -1]], [1, 0], [1, 1]),
        ([[1, 1], [2, 2]], [4, 8], [1, 3]),
    ],
)
def test_masses_are_corrected_in_proportion(corrected, rows, values, expected):
    assert list(map(float, corrected(rows, values, [1, 3]))) == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "values"), [([[1, 1]], [-1]), ([[1, 1], [0, 0]], [4, 1]), ([[1, 0]], [0])])
def test_masses_that_cannot_be_corrected(corrected, rows, values):
    with pytest.raises(REFUSED):
        corrected(rows, values, [1, 3])


def test_refmems_two_sides(balls):
    columns, target = balls.array(np.array([[1, 2], [1, 1]])), balls.array([5, 2])
    assert float(proof.from_below(balls, target, 1, arb(4), balls.array([-3, 7]))) == pytest.approx(-7)
    masses = proof.fitting(balls, columns, target, 1, arb(4.01), balls.array([3, 3]))
    assert masses.astype(float) == pytest.approx([1, 1])
    with pytest.raises(Unproved, match="not proved to fit"):
        proof.fitting(balls, columns, target, 1, arb(3.99), balls.array([3, 3]))
    cancelling = balls.array(np.array([[1, -1]]))
    proof.require_ray(balls, cancelling, balls.array([1, -1.25]), balls.array([9, 1]))
    for cost in ([1, -1], [-1, 1.25]):
        with pytest.raises(Unproved, match="without end"):
            proof.require_ray(balls, cancelling, balls.array(cost), balls.array([9, 1]))


def on_grid(low, high, rows=((1, 2, 0),), f=(1, 1, 1), **tables):
    """The first datum is 4 ± 1/2, and χ² ≤ 4, so 3 ≤ x₀ + 2x₁ ≤ 5."""
    document = {
        "digits": 3,
        "omega": {"values": [0, 1, 2], "weights": [1, 1, 1]},
        "kernel": {"type": "matrix", "matrix": list(map(list, rows))},
        "data": {"value": [4], "error": "1/2"},
        "alpha": {"target": 4},
        "observable": [{"values": list(f)}],
    }
    least = {"points": [1], "masses": ["1.75"], "multipliers": ["0.25"]}
    greatest = {"points": [0], "masses": ["5"], "ray": {"points": [2], "masses": ["1"]}}
    certificate = {"ends": [[least | low, greatest | high]], "eigenvectors": [[["1", "0"]], [["0", "1"]]]}
    (first,), (second,) = bounds(Problem(document | tables), certificate).arrays["bounds"]
    return float(first.lower()), float(first.upper()), float(second)


def test_an_end_lies_between_its_multipliers_and_its_spectrum():
    assert on_grid({}, {}) == pytest.approx((0.75, 1.75, np.inf))
    assert on_grid({"multipliers": ["0.5"]}, {})[0] == pytest.approx(1.5)
    low, high = {"points": [0, 1], "masses": ["1", "1"]}, {"points": [0], "masses": ["1"]}
    low["multipliers"], constraint = ["0.25", "0.5"], [{"values": [1, 1, 0], "value": 3}]
    assert on_grid(low, high, constraint=constraint) == pytest.approx((2.25, 3, np.inf))


def test_a_ray_need_not_cancel_in_what_is_cut():
    data = {"value": [4, 0], "covariance": [["1/4", 0], [0, "1/100"]], "eigenvalue_cut": "1/2"}
    ray = {"ray": {"points": [0, 2], "masses": ["1", "3"]}}
    assert on_grid({"multipliers": ["0.25", "0"]}, ray, [(1, 2, -1), (0, 0, 1)], data=data)[2] == np.inf


def test_a_ray_is_checked_before_whitening():
    ray, data = {"ray": {"points": [0, 2], "masses": ["1", "1"]}}, {"value": [4, 4], "error": "0.7"}
    rows = [(1, 2, -1), (1, 2, -1)]
    assert on_grid({"multipliers": ["0.25", "0"]}, ray | {"masses": ["4"]}, rows, data=data)[2] == np.inf


@pytest.mark.parametrize(
    ("low", "high", "f", "message"),
    [
        ({"masses": ["1.49"]}, {}, (1, 1, 1), "not proved to fit"),
        ({"masses": ["0"]}, {}, (1, 1, 1), "not positive"),
        ({"multipliers": ["0.51"]}, {}, (1, 1, 1), "exceed"),
        ({"multipliers": ["nan"]}, {}, (1, 1, 1), "exceed"),
        ({}, {}, (1, 1, 0), "does not fall"),
        ({}, {"ray": {"points": [], "masses": []}}, (1, 1, 1), "does not fall"),
        ({}, {"ray": {"points": [0], "masses": ["1"]}}, (1, 1, 1), "not positive"),
    ],
)
def test_each_hypothesis_of_an_end(low, high, f, message):
    with pytest.raises(Undecided, match=message):
        on_grid(low, high, f=f)


def window(**tables):
    """The one datum is the norm, 2 ± 1."""
    document = {
        "digits": 3,
        "omega": {"values": [-1, 1], "continuous": True},
        "kernel": {"type": "formula", "formula": "1"},
        "data": {"x": [0], "value": [2], "error": 1},
        "observable": [{"formula": "2 + omega"}],
    }
    return Problem(document | tables)


def test_ends_on_a_window(monkeypatch):
    floors, decide = [], between.is_at_least
    monkeypatch.setattr(between, "is_at_least", lambda p, floor: floors.append(floor) or decide(p, floor))
    low = {"omega": ["-0.5"], "masses": ["1"], "multipliers": ["0.5"], "ray": {}}
    high = {"omega": ["1"], "masses": ["2"], "multipliers": ["-4"]}
    certificate = {"edges": ["0"], "order": 8, "ends": [[low, high]]}
    found = bounds(window(), certificate).arrays["bounds"]
    ends = [float(end()) for (ball,) in found for end in (ball.lower, ball.upper)]
    assert ends == pytest.approx([0.5, 1.5, 6, 12])
    sizes = [abs(2 + centre + 1.3 + 1.2j) + z for z in (0.5, 4) for centre in (-0.5, 0.5)]
    assert list(map(float, floors)) == pytest.approx(np.array(sizes) * 65 * 2.5 / 5**8, rel=1e-6)
    low["multipliers"] = ["1.0001"]  # which holds at every node
    with pytest.raises(Undecided, match="may exceed"):
        bounds(window(), certificate)


def peaks(places, limit=1):
    panels = {"edges": [], "order": 2}
    dual, given = (
        Continuum(OnNodes(window(), panels), panels),
        {"omega": places, "masses": ["1"] * len(places)},
    )
    return attained_anywhere(dual, {"formula": "omega"}, arb(limit), given)


def test_a_peak_is_where_the_kernel_sees_it():
    """As a double, 0.1 is another number than as a decimal."""
    assert peaks([0.1, "0.5"]).overlaps(arb("0.6")) and peaks([], limit=4) == 0
    for place in ("-1.001", "1.001"):
        with pytest.raises(Undecided, match="outside the window"):
            peaks([place])


def test_the_values_radii_count_between_the_nodes():
    panels = {"edges": [], "order": 2}
    dual = Continuum(OnNodes(window(), panels), panels)
    between.require_non_negative(dual, [arb(1, 0.36)] * 2, [arb(0)])
    with pytest.raises(Undecided):  # the radii of the two coefficients add up to 1 + √3 times that
        between.require_non_negative(dual, [arb(1, 0.37)] * 2, [arb(0)])
    polynomial, error = positive.from_legendre([arb(1, 0.25), arb(0), arb(2, 0.5)])
    assert polynomial.coeffs() == [0, 0, 3] and float(error) == pytest.approx(0.75)


def is_above(polynomial, floor):
    return not list(positive.dips(polynomial, floor))


@pytest.mark.parametrize("decide", [between.is_at_least, is_above])
def test_polynomials_against_the_roots_of_their_slopes(decide):
    random = np.random.default_rng(0)
    for degree in [0, 1, 2, 3, 4, 6] * 25:
        p = np.polynomial.Polynomial(random.normal(size=degree + 1) * random.choice([0.1, 1, 1], degree + 1))
        least = p(np.clip([-1, 1, *p.deriv().roots().real], -1, 1)).min()
        touching = arb_poly(p.coef.tolist()) - least
        assert decide(touching, arb(-1e-9)), p
        assert not any(decide(touching + level, arb(level + 1e-9)) for level in (-100, 0, 100)), p


@pytest.mark.parametrize("decide", [between.is_at_least, is_above])
@pytest.mark.parametrize("t", [-1, -0.5])
def test_a_poor_point_still_bounds_a_convex_polynomial(decide, t, monkeypatch):
    """Newton's method is made to end at t. The second derivative is at least 3.4."""
    for module in (between, positive):
        monkeypatch.setattr(module, "max", lambda *given: arb(t), raising=False)
    p = arb_poly([0, 3.5, 2, 0.1])
    bound = p(t) - p.derivative()(t) ** 2 / 6.8
    assert [decide(p, bound + step) for step in (-1e-9, 1e-9)] == [True, False]


@pytest.mark.parametrize("decide", [between.is_at_least, is_above])
def test_what_no_halving_decides_is_not_proved(decide):
    with ctx.workprec(60):
        assert not decide(arb_poly.from_roots([arb(1) / 3] * 4), arb(0))
        assert not decide(arb_poly([1, arb.nan()]), arb(0))


def test_dips_are_near_the_minima():
    places = positive.dips(arb_poly.from_roots([-0.7, -0.7, 0.3, 0.3]), arb(1e-6))
    assert list(map(float, places)) == pytest.approx([-0.7, 0.3])
