"""Observables and bounds on a continuous window are held to closed forms and to mpmath's quadrature."""

import json

import mpmath as mp
import numpy as np
import pytest
import stress
from flint import arb, arb_poly, ctx
from folders import COVARIANCE, SMALL, VALUES, changed, objection

import refmem
from refmem import Data, Grid, InputError, Kernel, NoAnswer, Observable, Problem, Range
from refmem.checker.between import is_at_least
from refmem.files.results import render
from refmem.proof.positive import dips

WINDOW = Grid(Range(-2, 2, 3), continuous=True)
BASE = SMALL.replace(omega=WINDOW, observables=[Observable(range=["-0.7", 1])], digits=12)


def checked(method, problem):
    result = method(problem, certify=True)
    assert stress.check(result)
    return result


def moments(observable, *values, error="0.1", **fields):
    """The data are the first moments on [−2, 2]."""
    kernel, data = Kernel("formula", formula="1 + x*(omega - 1)"), Data(range(len(values)), values, error)
    return Problem(kernel, WINDOW, data, observables=[observable], digits=12, **fields)


@pytest.mark.parametrize("constraints", [[], [("1", 1)]])
def test_error_bars_against_quadrature(constraints):
    result = checked(refmem.solve, BASE.replace(constraints=constraints, model="1/4"))
    with mp.workdps(20):
        rows = [lambda w, x=x: mp.exp(-w * x) / (1 + mp.exp(-4 * w)) for x in (0, 2, 4)]
        rows += [lambda w: 1] * len(constraints)

        def integral(first, second, ends=(-2, -1, 0, 1, 2)):
            def spread(w):
                return mp.exp(mp.fdot(result.multipliers, [row(w) for row in rows])) / 4 / result.alpha

            return mp.quad(lambda w: first(w) * second(w) * spread(w), ends, method="gauss-legendre")

        noise = mp.diag([mp.mpf("1e-4")] * 3 + [0] * len(constraints))
        gram, ends = mp.matrix([[integral(a, b) for a in rows] for b in rows]) + noise, (mp.mpf("-0.7"), 0, 1)
        overlaps, whole = (
            [integral(row, lambda w: 1, ends) for row in rows],
            integral(*[lambda w: 1] * 2, ends),
        )
        expected = [whole * result.alpha, mp.sqrt(whole - mp.fdot(overlaps, mp.lu_solve(gram, overlaps)))]
        assert abs(result.observables.mpf[0] / expected - 1).max() < 1e-9


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        # Jensen's inequality, and all weight at the two ends.
        (moments("omega^2", 1, "0.7", constraints=[("1", 1)]), [(0.7 - 0.02**0.5) ** 2, 4]),
        # Markov's inequality for ω + 2. The data have no say.
        (moments(Observable(range=[1, 9]), 1, constraints=[("1", 1), ("omega", "0.3")]), [0, 2.3 / 3]),
        # One peak between the points, at the top or the bottom of f.
        (moments("2 + cos(3*omega - 1)", 1), [0.9, 3.3]),
        # With two constraints, f = x⁴ − 2x² touches its hull at x = ±1.
        (moments("omega^4 - 2*omega^2", 1, constraints=[("1", 1), ("omega", "0.3")]), [-1, 8]),
    ],
)
def test_bounds_against_closed_forms(problem, expected):
    assert checked(refmem.bounds, problem).bounds.float64[0] == pytest.approx(expected, rel=1e-11, abs=0)


def test_grids_approach_the_bounds_from_within():
    data = Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE, eigenvalue_cut="0.4")
    problem = BASE.replace(observables=[Observable(centre="0.3", width="0.5")], data=data)
    exact = checked(refmem.bounds, problem).bounds.float64[0]
    coarse, fine = (
        refmem.bounds(problem.replace(omega=Range(-2, 2, n))).bounds.float64[0] for n in (11, 641)
    )
    gaps = (np.array([coarse, fine]) - exact) * [1, -1]
    assert (gaps[1] > -1e-12).all() and gaps[1].sum() < gaps[0].sum() / 100


def test_multipliers_that_fail_only_between_the_points_are_rejected(monkeypatch):
    monkeypatch.setattr("refmem.checker.folder._DOUBLINGS", 0)
    problem = moments("2 + cos(3*omega - 1)", 1).replace(digits=3)
    files = render(refmem.bounds(problem))
    certificate = json.loads(files["certificate.json"])
    (multiplier,) = certificate["ends"][0][0]["multipliers"]
    certificate["ends"][0][0]["multipliers"] = [repr(float(multiplier) + 1e-12)]
    assert "may exceed" in objection(changed(files, "certificate.json", certificate))
    certificate = json.loads(files["certificate.json"])
    certificate["ends"][0][0]["omega"][0] = "2.5"
    assert "outside the window" in objection(changed(files, "certificate.json", certificate))


@pytest.mark.parametrize("roots", [[0.3, 0.3], [-0.5, -0.5, 0.25, 0.25], [0, 0, 0, 0], [-1], [-1, -1, 2, 3]])
def test_a_polynomial_is_positive_only_above_its_least_value(roots):
    with ctx.workprec(200):
        polynomial = arb_poly.from_roots(roots)
        for shift, is_positive in ((1e-20, True), (-1e-20, False)):
            places = list(dips(polynomial + shift, arb(0)))
            assert is_at_least(polynomial + shift, arb(0)) == (not places) == is_positive
            assert all(min(abs(float(place) - root) for root in roots) < 1e-4 for place in places)


def test_data_that_no_measure_fits():
    with pytest.raises(NoAnswer, match=r"on this window has χ² ≤ 2, .* about (19\.9|20\.0)"):
        refmem.bounds(moments("omega", 1, 3))


@pytest.mark.parametrize("method", [refmem.solve, refmem.bounds])
@pytest.mark.parametrize(
    ("observable", "message"),
    [
        ("abs(omega - 1/3)", "observable: cannot be bounded off the real axis near ω = 0.333"),
        ([1, 2, 3], "observable: omega.continuous needs a formula"),
        (Observable(range=[2, 3]), "outside the window"),
        (Observable(range=[0, "pi/2"]), "as decimals"),
    ],
)
def test_what_cannot_be_bounded_is_refused(method, observable, message):
    with pytest.raises(InputError, match=message):
        method(BASE.replace(observables=[observable]))
