import json

import mpmath
import pytest
from folders import COVARIANCE, SMALL, VALUES, changed, files_of, objection
from scipy.special import roots_legendre

import refmem
from refmem import Alpha, Data, Entropy, Grid, Kernel, Model, Range
from refmem.files.results import render
from refmem.methods.continuum import OnNodes
from refmem.methods.panels import first_panels

WHOLE = SMALL.replace(omega=Grid(SMALL.omega.values, continuous=True), digits=12)
VARIANTS = {
    "norms": {"model": Model("1/(1 + omega^2)", norm=1), "constraints": [("1", 1)]},
    "br": {"entropy": "br"},
    "renyi": {"entropy": Entropy("renyi", "1/2")},
    "signed": {"entropy": "plus-minus"},
    "covariance": {"data": Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE)},
    "historic": {"alpha": "historic"},
    "classic": {"alpha": "classic"},
    "bryan": {"alpha": Alpha(rule="bryan", grid=Range(1, 1000, 4, "log"))},
    "matsubara": {
        "kernel": Kernel("fermionic-matsubara", beta=4),
        "data": Data(n=[0, 1], re=["0.1", "0.02"], im=["-0.7", "-0.36"], error="0.01"),
    },
    "formula": {"kernel": Kernel("formula", formula="exp(-(x - e - omega)^2/4)*(5 + omega)^0.5/3")},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_against_a_grid_of_scipys_gauss_nodes(name):
    """The ends of the window are on that grid too, with next to no weight."""
    problem, (nodes, weights) = WHOLE.replace(**VARIANTS[name]), roots_legendre(150)
    found = refmem.solve(problem, certify=True)
    plain = refmem.solve(problem.replace(omega=Grid([-2, *(2 * nodes), 2], [1e-16, *(2 * weights), 1e-16])))
    assert found.status == "proved" and found.problem.omega == problem.omega
    for key, value in plain.values.items():
        assert float(found.values[key]) == pytest.approx(float(value), rel=1e-9)
    for key in ("rho", "model"):
        assert found.arrays[key].float64[[0, -1]] == pytest.approx(
            plain.arrays[key].float64[[0, -1]], rel=1e-9
        )
    assert found.fit.float64 == pytest.approx(plain.fit.float64, rel=1e-9)
    assert not objection(render(found))


def test_the_checker_keeps_clear_of_a_pole_that_is_near():
    problem = refmem.load("entropy-br")
    problem = problem.replace(omega=Grid(Range(*problem.omega.window, 3), continuous=True), digits=3)
    assert not objection(render(refmem.solve(problem, certify=True)))


def test_models_are_compared_on_the_whole_window():
    found = refmem.compare_models(WHOLE, ["0.25", "exp(omega)/4"], certify=True)
    assert list(found.rho.text[:, 0]) == list(refmem.solve(WHOLE.replace(model="0.25")).rho.text)
    assert not objection(render(found))


def test_a_mean_alone_gives_an_exponential():
    grid = Grid(Range(0, "pi", 3), continuous=True)
    found = refmem.solve(refmem.Problem(omega=grid, constraints=[("1", 1), ("omega", 1)], digits=40))
    with mpmath.workdps(50):
        rate = mpmath.findroot(lambda k: 1 / k - mpmath.pi / mpmath.expm1(k * mpmath.pi) - 1, 0.7)
        assert abs(found.rho[2] * mpmath.expm1(rate * mpmath.pi) / rate - 1) < 1e-39


def test_the_golden_spectrum_meets_its_equations_under_mpmaths_quadrature():
    found = refmem.load_result("continuous")
    with mpmath.workdps(30):
        x, y = mpmath.linspace(0, 10, 17), found.multipliers.mpf

        def kernel(tau, omega):
            return mpmath.exp(-omega * tau) / (1 + mpmath.exp(-10 * omega))

        def rho(omega):
            return found.model[0] * mpmath.exp(mpmath.fdot(y, [kernel(tau, omega) for tau in x]))

        low, high = found.omega[[0, -1]]
        fit = mpmath.quad(
            lambda w: kernel(x[3], w) * rho(w), [low, -2, -1, 0, 1, 2, high], method="gauss-legendre"
        )
        assert abs(fit / found.fit[3] - 1) < 1e-24 and abs(rho(low) / found.rho[0] - 1) < 1e-24


def test_on_coarse_panels_the_balls_are_wide_and_hold_the_truth():
    problem = WHOLE.replace(alpha=1000, digits=90)
    truth = refmem.solve(problem)
    nodes = OnNodes(problem, first_panels(problem, 32), "flint")
    guess = nodes.guess(problem.alpha.value, 350)
    nodes._accuracy = 0  # or it would ask for finer panels
    optimum = nodes.prove(guess, problem.alpha.value)
    with optimum.dual.arithmetic:
        for ball, name in ((optimum.chi2, "chi2"), (optimum.entropy, "entropy")):
            error = abs(ball.mid() - type(ball)(truth.values[name]))
            assert 1e-88 < error < ball.rad() < 1e-10


@pytest.mark.parametrize("change", [{"order": 8}, {"edges": ["0.2", "0.1"]}, {"edges": ["1"]}])
def test_the_checker_refuses_panels_that_prove_nothing(change, monkeypatch):
    monkeypatch.setattr("refmem.checker.folder._DOUBLINGS", 0)
    files = files_of("continuous")
    assert objection(changed(files, "certificate.json", json.loads(files["certificate.json"]) | change))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": "abs(omega) + 0.1"}, "model: cannot be bounded off the real axis near ω = 0,"),
        ({"model": "(omega - 0.3)^2 - 0.001"}, "model: is not proved positive near ω = 0.26"),
        ({"model": [1] * 7}, "model: omega.continuous needs a formula"),
        ({"model": mpmath.exp}, "model: omega.continuous needs a formula"),
        ({"constraints": [([1] * 7, 1)]}, "constraint: omega.continuous needs a formula"),
        ({"kernel": [[1] * 7] * 3}, "kernel.matrix: omega.continuous needs a formula"),
        ({"kernel": Kernel("legendre", beta=4)}, '"legendre" kernel cannot be bounded'),
        ({"entropy": Entropy("renyi", 2)}, '"renyi" of an order above 1'),
        ({"entropy": "plus-minus", "alpha": "bryan"}, 'an average of "plus-minus" spectra'),
        ({"preblur": 1}, "preblur: needs a grid"),
        ({"search": "svd"}, "search: needs a grid"),
        ({"data": Data(Range(0, 4, 3), VALUES, 1, continuous=True)}, "is for `svd` alone"),
    ],
)
def test_what_cannot_be_bounded_is_refused_by_name(fields, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.solve(WHOLE.replace(**fields))


def test_no_answer_on_the_nodes_is_not_called_a_proof():
    with pytest.raises(refmem.errors.GaveUp, match="no continuous spectrum was found; on a grid of"):
        refmem.solve(
            WHOLE.replace(data=Data(Range(0, 4, 3), ["0.61", "0.9", "0.39"], "0.01"), alpha="historic")
        )
