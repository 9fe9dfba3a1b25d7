"""Each rule on a mesh, against its plain formula in doubles."""

import dataclasses

import numpy as np
import pytest
import stress
import workloads
from flint import arb
from scipy.optimize import least_squares

import refmem
from refmem import Alpha, Range
from refmem.arithmetic import DOUBLE, Balls
from refmem.checker import mesh as checker
from refmem.checker.balls import Rejected
from refmem.methods.inputs import float_inputs
from refmem.methods.rules import RULES
from refmem.methods.rules.mesh import strictly_greatest
from refmem.numerics.objectives import CircleFit
from refmem.proof import Unproved

ROWS = 15
PROBLEM = workloads.two_peaks(ROWS, 21, digits=10)
# Falling, and not even in log α.
GRID = [f"{10**place:.4g}" for place in np.r_[np.arange(4, 2, -0.25), np.arange(2, -1, -0.18)]]


@pytest.fixture(scope="module")
def scan():
    return refmem.scan(PROBLEM, GRID)


def curves(scan):
    return np.log10(scan.alphas.float64), np.log10(scan.chi2_curve.float64)


def line_fit(scan):
    (x, y), fits = curves(scan), []
    for split in range(2, len(x) - 2):
        line = np.polyfit(x[:split], y[:split], 1)
        misses = np.r_[np.polyval(line, x[:split]) - y[:split], y[split:] - y[split:].mean()]
        fits.append((misses @ misses, (y[split:].mean() - line[1]) / line[0]))
    return -abs(x - min(fits)[1])


def curvature(scan):
    x, y = curves(scan)
    before, after = np.diff(x / 5)[:-1], np.diff(x / 5)[1:]
    slope = (np.diff(y)[:-1] / before + np.diff(y)[1:] / after) / 2
    return np.r_[-np.inf, np.diff(y, 2) / (before * after) / (1 + slope**2) ** 1.5, -np.inf]


def entropy(scan):
    x, values = curves(scan)[0], scan.entropy_curve.float64
    return np.r_[-np.inf, -abs((values[2:] - values[:-2]) / (x[2:] - x[:-2])), -np.inf]


def circle(points, start):
    """Its centre and radius."""

    def radii(centre):
        return np.hypot(*(points - centre).T)

    centre = least_squares(lambda c: radii(c) - radii(c).mean(), start, xtol=1e-15, ftol=1e-15, gtol=1e-15).x
    return centre, radii(centre).mean()


def circles(scan):
    points = np.transpose(curves(scan)) / [5, 1]
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    slopes, scores = np.full((2, len(points)), -np.inf)
    for k in np.flatnonzero((along > 0.1) & (along < along[-1] - 0.1)):
        first, last = np.searchsorted(along, along[k] + np.array([-0.1, 0.1]))
        near = points[first - 1 : last + 1] - points[k]
        ends = near[[0, -1]]
        (x, y), radius = circle(near, np.linalg.solve(2 * ends, (ends**2).sum(axis=1)))
        slopes[k], scores[k] = -x / y, np.sign(y) / radius
    scores[: slopes.argmax()] = -np.inf
    return scores


def log_probability(scan, scale=1.0):
    inputs = float_inputs(PROBLEM)
    whitened, alphas = inputs.kernel / inputs.error[:, None], scan.alphas.float64 * scale
    values = np.array(
        [np.linalg.eigvalsh(whitened * inputs.weights * rho @ whitened.T) for rho in scan.rho.float64.T]
    )
    volumes = np.log1p(values / alphas[:, None]).sum(axis=1)
    return alphas * scan.entropy_curve.float64 - (scan.chi2_curve.float64 + volumes) / 2


SCORES = {
    "linefit": line_fit,
    "curvature": curvature,
    "entropy": entropy,
    "omegamaxent": circles,
    "likeliest": lambda scan: log_probability(scan) - np.log(scan.alphas.float64),
    "alps_likeliest": lambda scan: log_probability(scan, 2 / ROWS),
    "alps_chi2": lambda scan: -abs(scan.chi2_curve.float64 - ROWS),
}


def solve(rule, grid=GRID, problem=PROBLEM, **keys):
    return refmem.solve(problem.replace(alpha=Alpha(rule=rule, grid=grid, **keys)))


@pytest.mark.parametrize("rule", SCORES)
def test_the_winner_is_that_of_the_plain_formula_in_either_order(scan, rule):
    best, falling, rising = SCORES[rule](scan).argmax(), solve(rule), solve(rule, GRID[::-1])
    for result in (falling, rising):
        assert result.values["alpha"] == scan.alphas.text[best]
        assert list(result.rho.text) == list(scan.rho.text[:, best])
    assert list(rising.chi2_curve.text[::-1]) == list(falling.chi2_curve.text) == list(scan.chi2_curve.text)
    assert stress.check(rising)


@pytest.mark.parametrize("rule", SCORES)
def test_the_checker_rejects_the_winners_neighbour(monkeypatch, rule):
    honest = RULES[rule].winner

    def neighbour(self, mesh):
        winner = honest(self, mesh)
        return dataclasses.replace(winner, index=winner.index - 1)

    monkeypatch.setattr(RULES[rule], "winner", neighbour)
    with pytest.raises(Rejected, match="but the problem gives"):
        stress.check(solve(rule, GRID[::2]))


def test_the_average_of_alps(scan):
    widths = abs(np.gradient(scan.alphas.float64)) * np.r_[0.5, np.ones(len(GRID) - 2), 0.5]
    weights = np.exp(log_probability(scan, 2 / ROWS)) * widths
    result = solve("alps_average")
    assert result.rho.float64 == pytest.approx(scan.rho.float64 @ weights / weights.sum(), rel=1e-7)
    assert stress.check(result)


def test_the_keys_of_mesh_rules(scan):
    assert solve("likeliest", prior=1).values["alpha"] == scan.alphas.text[log_probability(scan).argmax()]
    result = solve("alps_chi2", target=scan.chi2_curve.text[3])
    assert result.values["alpha"] == scan.alphas.text[3]
    assert stress.check(result)


def test_default_meshes_are_those_of_the_codes():
    assert solve("linefit", None).problem.alpha.grid == Range("0.0015", 300, 20, "log")
    data = refmem.Data(PROBLEM.data.x, [4 * value for value in PROBLEM.data.value], "4e-3")
    fourfold = PROBLEM.replace(data=data, model=refmem.Model(norm=4))
    assert solve("alps_likeliest", None, fourfold).problem.alpha.grid == Range("0.01875", "37.5", 60, "log")


def test_the_mesh_of_omegamaxent_halves_its_step_where_chi2_falls_fast():
    result = solve("omegamaxent", None)
    steps, chi2 = -np.diff(np.log10(result.alphas.float64)), result.chi2_curve.float64
    assert steps == pytest.approx(0.2 / 2.0 ** np.r_[0, (chi2[1:-1] < 0.8 * chi2[:-2]).cumsum()], rel=1e-4)
    assert steps[-1] < 0.15


@pytest.mark.parametrize(("grid", "end"), [([1, 2, 3], "upper"), ([900, 800, 700], "lower")])
def test_a_winner_at_the_end_of_a_given_grid_is_noted(grid, end):
    assert any(f"{end} end of alpha.grid" in note for note in solve("alps_chi2", grid).notes)


def test_a_winner_at_the_end_of_a_default_grid_is_refused():
    with pytest.raises(refmem.NoAnswer, match=r"none was found.* lower end"):
        solve("alps_chi2", None, target="0.01")


def test_a_tie_is_no_answer():
    """No spectrum changes χ², so every α is as near to the target as the next."""
    blind = refmem.Problem([[0, 0]], [0, 1], refmem.Data([0], [3], 1), digits=5)
    with pytest.raises(refmem.NoAnswer, match="no strict winner"):
        solve("alps_chi2", [1, 2, 3], blind)


@pytest.mark.parametrize("scores", [[arb(1), arb(1)], [arb(1), arb(0, 2)], [arb(1), arb.nan()], [arb.nan()]])
def test_scores_that_may_tie_are_refused(scores):
    with pytest.raises(Unproved):
        strictly_greatest(dict(enumerate(scores)))
    with pytest.raises(Rejected):
        checker.greatest(enumerate(scores))


def test_the_circle_is_that_of_least_squared_distance():
    points = np.array([[-0.3, -0.1], [-0.1, -0.09], [0, 0], [0.15, 0.1], [0.2, 0.31]])
    (x, y), radius = circle(points, [-0.3, 0.3])
    balls = [tuple(map(arb, point)) for point in points]
    with Balls(200):
        a, b, c = map(float, checker._circle(balls))
    assert np.array([-b, 1, np.sqrt(1 + b * b - 4 * a * c)]) / (2 * a) == pytest.approx(
        [x, y, radius], rel=1e-6
    )

    fit, elsewhere = CircleFit(DOUBLE, *points.T), np.array([1.1, 0.5, 0.03])
    assert abs(fit.gradient(np.array([a, b, c]))).max() < 1e-14
    differences = [
        (fit.gradient(elsewhere + h) - fit.gradient(elsewhere - h)) / 2e-6 for h in 1e-6 * np.eye(3)
    ]
    plain = checker._derivatives(balls, list(map(arb, elsewhere)))[1]
    for hessian in (fit.hessian(elsewhere), np.array(plain.tolist(), dtype=float)):
        assert hessian == pytest.approx(np.array(differences), rel=1e-6)


@pytest.mark.parametrize("rule", ["linefit", "likeliest", "alps_average"])
@pytest.mark.parametrize(
    "fields",
    [
        {"entropy": "plus-minus", "preblur": "0.3"},
        {"entropy": refmem.Entropy("renyi", 2), "constraints": [("1", 1)]},
    ],
    ids=["signed and blurred", "compact and constrained"],
)
def test_with_other_methods(rule, fields):
    assert stress.check(solve(rule, GRID[::4], PROBLEM.replace(**fields)))


def test_in_a_search_space():
    result = solve("linefit", None, PROBLEM.replace(search=refmem.Search("svd", 7)))
    assert result.alpha == solve("linefit", None).alpha
    assert stress.check(result)
