"""The winners on a mesh of α, against numpy and scipy. A wrong formula seldom shows on a smooth curve."""

from functools import partial

import numpy as np
import pytest
import stress
import workloads
from flint import arb, ctx
from folders import parsed
from scipy.optimize import least_squares
from slopes import is_consistent

import refmem
from refmem.checker import mesh
from refmem.checker.balls import Undecided
from refmem.checker.optimum import Dual
from refmem.checker.problem import Problem
from refmem.checker.rules import on_mesh


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def balls(values):
    return [arb(float(value)) for value in values]


def line_fit(x, y):
    def fit(i):
        (slope, offset), level = np.polyfit(x[:i], y[:i], 1), y[i:].mean()
        return np.sum((y[:i] - slope * x[:i] - offset) ** 2) + np.sum((y[i:] - level) ** 2), (
            level - offset
        ) / slope

    return abs(x - min(map(fit, range(2, len(x) - 2)))[1]).argmin()


def most_curved(x, y):
    steps = np.diff(x) / 5
    slopes = np.diff(y) / steps
    return (
        1
        + (np.diff(y, 2) / steps[1:] / steps[:-1] / np.hypot(1, (slopes[1:] + slopes[:-1]) / 2) ** 3).argmax()
    )


def flattest(x, y):
    return 1 + abs((y[2:] - y[:-2]) / (x[2:] - x[:-2])).argmin()


@pytest.mark.parametrize("plain", [line_fit, most_curved, flattest])
def test_the_winner_is_that_of_the_plain_formula(plain):
    random = np.random.default_rng(0)
    for _ in range(100):
        x, y = 3 - random.uniform(0.5, 1.5, 8).cumsum(), random.normal(0, 0.2, 8).cumsum()
        assert getattr(mesh, plain.__name__)(balls(x), balls(y)) == plain(x, y)


def test_an_arc_ends_at_the_first_point_past_a_tenth():
    def arc(*places):
        return len(mesh._arc([(arb(place), arb(0)) for place in places]))

    assert [arc(0, 0.05, 0.099, 0.101, 0.2), arc(0, 0.099)] == [4, 0]
    with pytest.raises(Undecided):
        arc(0, "0.1", 0.2)


def test_a_circle_has_the_least_squared_distances():
    angles, lengths = np.array([0.1, 0.5, 0.9, 1.2, 1.5]), np.array([1, 1.05, 0.96, 1.04, 1])
    x, y = lengths * np.sin(angles) - 0.3, 1.2 - lengths * np.cos(angles)
    points = list(zip(balls(x), balls(y), strict=True))
    a, b, c = map(float, mesh._circle(points))
    fit = least_squares(
        lambda p: np.hypot(x - p[0], y - p[1]) - p[2], [0, 1, 1], xtol=1e-14, ftol=1e-14, gtol=1e-14
    )
    assert [-b / 2 / a, 1 / 2 / a, np.sqrt(1 + b * b - 4 * a * c) / 2 / a] == pytest.approx(fit.x, rel=1e-6)
    assert is_consistent(partial(mesh._derivatives, points), [0.6, 0.2, 0.3])


def test_the_tightest_circle_is_looked_for_from_the_steepest_point_on(monkeypatch):
    """The points are far apart, so each circle passes through three of them."""
    scores, greatest = [], mesh.greatest
    monkeypatch.setattr(
        mesh, "greatest", lambda given: scores.append(dict(given)) or greatest(scores[-1].items())
    )
    x, y = np.array([6, 5, 4, 3, 2, 1, 0]), np.array([1, 0.8, 0.9, 0.7, 0.45, 0.3, 0.25])
    winner = mesh.tightest_circle(balls(x), balls(y))
    z = x / 5 + 1j * y
    before, after = z[1:-1] - z[:-2], z[2:] - z[1:-1]
    curvatures = 2 * (before * after.conj()).imag / abs(before * after * (before + after))
    assert {k: float(value) for k, value in scores[1].items()} == pytest.approx(
        {k: curvatures[k - 1] for k in (3, 4, 5)}
    )
    assert winner == 3 + curvatures[2:].argmax() != 1 + curvatures.argmax()


def test_each_circle_is_fitted_around_its_own_point(monkeypatch):
    seen = []
    monkeypatch.setattr(mesh, "_circle", lambda points: seen.append(points) or balls([-1, 2, 1]))
    monkeypatch.setattr(mesh, "greatest", lambda given: seen.append(dict(given)) or 1)
    mesh.tightest_circle(balls([15, 10, 0]), balls([7, 4, 3]))
    assert seen[:2] == [[(0, 0), (1, 3), (-2, -1)], {1: 2}] and float(seen[2][1]) == pytest.approx(-2 / 3)


def test_a_mesh_may_rise_or_fall_but_must_be_sorted(monkeypatch):
    (document, given), seen = parsed("rule linefit"), []
    monkeypatch.setattr(mesh, "line_fit", lambda x, y: seen.append([*map(float, x)]) or 1)

    def alpha(*powers):
        settings = {"rule": "linefit", "grid": [10**k for k in powers]}
        multipliers = [given["multipliers"][k] for k in powers]
        return on_mesh(Dual(Problem(document), {}), settings, {"multipliers": multipliers}).alpha

    assert alpha(0, 1, 2, 3) == alpha(3, 2, 1, 0) == 100 and seen == [[3, 2, 1, 0]] * 2
    assert alpha(1, 0) == 1
    with pytest.raises(Undecided, match="not sorted"):
        alpha(0, 2, 1, 3)


def test_a_constant_factor_of_the_prior_does_not_move_the_likeliest_point():
    problem, grid = workloads.two_peaks(7, 15, digits=8), refmem.Range("1e-4", 1000, 8, "log")
    results = [
        refmem.solve(problem.replace(alpha=refmem.Alpha(rule="likeliest", grid=grid, prior=prior)))
        for prior in ("1e-300", "1e300")
    ]
    assert results[0].alpha == results[1].alpha > 0.01
    assert all(map(stress.check, results))
