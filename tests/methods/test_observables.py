"""Error bars are held to a direct inverse of the posterior's Hessian in mpmath."""

from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import stress
import textbook
from flint import arb
from folders import COMPACT, COVARIANCE, SMALL, VALUES

import refmem
from refmem import Alpha, Data, Entropy, InputError, Observable, Preblur, Range
from refmem.methods.workspace import Workspace
from refmem.proof.variance import variances

OBSERVABLES = ["omega^2", Observable(range=["-0.7", 1]), Observable(centre=["0.5"], width="0.8")]
FUNCTIONS = [lambda w: w**2, lambda w: int(-0.7 < w < 1), lambda w: mp.npdf(w, mp.mpf("0.5"), mp.mpf("0.8"))]
BASE = SMALL.replace(observables=OBSERVABLES, digits=25)
# −∂²S/∂ρ² over the weight w.
STIFFNESS = {
    "shannon": lambda rho, m, _: 1 / rho,
    "gk": lambda rho, m, _: m / rho**2,
    "br": lambda rho, m, _: 1 / rho**2,
    "renyi": lambda rho, m, order: (rho / m) ** (order - 2) / m,
    "plus-minus": lambda rho, m, _: 1 / mp.sqrt(rho**2 + 4 * m**2),
    "br-plus-minus": lambda rho, m, _: 1 / ((root := mp.sqrt(m**2 + rho**2)) * (root + m)),
}
CASES = {
    "shannon": {},
    "gk": {"entropy": "gk"},
    "br, constrained": {"entropy": "br", "constraints": [("1", 1), ("omega", "0.3")]},
    "renyi": {"entropy": Entropy("renyi", "0.5")},
    "compact": COMPACT | {"constraints": [("1", 1)]},
    "signed": {"entropy": "plus-minus", "constraints": [("1", 1)]},
    "signed br": {"entropy": "br-plus-minus"},
    "covariance": {"data": Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE)},
    "preblur": {"preblur": "0.6", "constraints": [("1", 1)]},
    "historic": {"alpha": "historic"},
    "more data than points": {"data": Data(Range(0, 4, 30), ["0.4"] * 30, "0.1")},
}


def direct(result):
    """Each value and variance, from the Hessian in the hidden spectrum, bordered by the constraints."""
    problem = result.problem
    omega, weights, model = textbook.grid(problem)
    hidden, blur = list(result.arrays.get("hidden", result.rho)), mp.eye(len(omega))
    if problem.preblur:
        width = textbook.number(problem.preblur.width)
        rows = np.array([[mp.npdf(a, b, width) for b in omega] for a in omega]) * weights
        blur = mp.matrix((rows.T / rows.sum(axis=1)).T.tolist())
    live = [index for index, value in enumerate(hidden) if value != 0]
    to_masses = mp.diag(weights) * mp.matrix(np.array(blur.tolist())[:, live].tolist())
    kernel = mp.matrix(textbook.kernel(problem)) * to_masses
    noise = problem.data.covariance or np.diag(np.array(problem.data.error) ** 2)
    hessian = (
        kernel.T * mp.matrix([[textbook.number(Fraction(c)) for c in row] for row in noise]) ** -1 * kernel
    )
    order = textbook.number(problem.entropy.eta)
    for k, index in enumerate(live):
        stiffness = STIFFNESS[problem.entropy.type](hidden[index], model[index], order)
        hessian[k, k] += result.alpha * weights[index] * stiffness
    size, powers = len(live), range(len(problem.constraints))
    bordered = mp.zeros(size + len(powers))
    bordered[:size, :size] = hessian
    for power in powers:
        row = mp.matrix([[w**power for w in omega]]) * to_masses
        bordered[size + power, :size], bordered[:size, size + power] = row, row.T
    rows = mp.matrix([[f(w) for w in omega] for f in FUNCTIONS]) * to_masses
    covariance = rows * (bordered**-1)[:size, :size] * rows.T
    return np.array([list(rows * mp.matrix([hidden[k] for k in live])), [covariance[k, k] for k in range(3)]])


def assert_agrees(result, values, variances):
    expected = np.array([values, list(map(mp.sqrt, variances))]).T
    assert abs(result.observables.mpf / expected - 1).max() < 1e-21
    assert stress.check(result)


@pytest.mark.parametrize("name", CASES)
def test_against_the_inverse_of_the_hessian(name):
    result = refmem.solve(BASE.replace(**CASES[name]), certify=True)
    with mp.workdps(50):
        assert_agrees(result, *direct(result))


def test_an_average_over_alpha_has_the_variance_of_the_mixture():
    alphas = ["0.5", 2, 8]
    result = refmem.solve(BASE.replace(alpha=Alpha(rule="bryan", grid=alphas)), certify=True)
    with mp.workdps(50):
        parts = np.array([direct(refmem.solve(BASE.replace(alpha=alpha))) for alpha in alphas])
        mean = result.probability.mpf @ parts[:, 0]
        assert_agrees(result, mean, result.probability.mpf @ (parts[:, 1] + (parts[:, 0] - mean) ** 2))


def test_without_data_the_variance_is_the_weight_over_alpha():
    result = refmem.solve(refmem.Problem(omega=Range(0, 1, 5), alpha=4, observables=["1"], digits=5))
    assert result.observables.text.tolist() == [["1.0000e0", "5.0000e-1"]]
    assert stress.check(result)


def test_what_a_constraint_fixes_has_no_error_bar():
    result = refmem.solve(SMALL.replace(constraints=[("1", 1)], observables=["2", "1"]))
    assert result.observables.text.tolist() == [["2.0000000e0", "0e-300"], ["1.0000000e0", "0e-300"]]
    assert stress.check(result)


def test_a_wrong_guess_only_widens_the_variance():
    workspace = Workspace(BASE.replace(constraints=[("1", 1)]))
    optimum = workspace.optimum(Fraction(2), 80)
    true = refmem.solve(workspace.problem).observables.float64[:, 1] ** 2
    with optimum.dual.arithmetic as balls:
        dual, functions = optimum.dual, workspace.arrays(balls).on_masses(BASE.observable_rows(balls))
        for guess in np.random.default_rng(1).normal(size=(5, 3, 4)) / 300:
            found = variances(dual, dual.measure * optimum.ratio / 2, functions, balls.array(guess))
            assert all(arb(value) in ball for value, ball in zip(true, found, strict=True))


def test_a_window_keeps_an_end_point_that_was_rounded():
    problem = refmem.Problem(omega=np.linspace(0, 1, 11), observables=[Observable(range=["0.1", "0.3"])])
    assert problem.omega.values[3] > Fraction("0.3")
    result = refmem.solve(problem)
    assert result.observables.float64[0, 0] == pytest.approx(0.3)
    assert stress.check(result)


def test_every_form_is_saved_and_read(tmp_path):
    sliding = Observable(centre=Range(-1, 1, 3), width=1)
    problem = BASE.replace(observables=[*OBSERVABLES, sliding, range(7)], alpha=Alpha(2, target=5))
    refmem.save_problem(problem, tmp_path / "problem.toml")
    assert refmem.load(tmp_path / "problem.toml") == problem
    result = refmem.solve(problem)
    assert result.observables.shape == (7, 2) and stress.check(result)


def test_an_mpmath_function_is_only_estimated(tmp_path):
    result = refmem.solve(SMALL.replace(observables=[mp.cos, "cos(omega)"]))
    assert result.status == "estimated" and len(set(map(tuple, result.observables.text))) == 1
    refmem.save(result, tmp_path / "result")
    assert refmem.verify(tmp_path / "result")[0].ok


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Observable(), "give one of"),
        (lambda: Observable("1", range=[0, 1]), "give one of"),
        (lambda: Observable(range=[1, 0]), "a below b"),
        (lambda: Observable(range=1), "a below b"),
        (lambda: Observable(centre=0), "goes with centre"),
        (lambda: Observable(centre=0, width=0), "must be positive"),
        (lambda: SMALL.replace(observables="omega"), "expected a list"),
        (lambda: SMALL.replace(observables=["1/omega"]), "observable 1: is not a finite"),
        (lambda: SMALL.replace(observables=[[1, 2]]), "observable 1"),
        (lambda: SMALL.replace(observables=[Observable(range=[3, 4])]), "holds no point"),
        (lambda: SMALL.replace(observables=[Observable(centre=Range(0, 1, 9999), width=1)]), "at most 1000"),
        (lambda: refmem.solve(BASE.replace(search="svd")), "restricted search"),
        (lambda: refmem.solve(BASE.replace(preblur=Preblur(1, "acflow"))), "another spectrum"),
    ],
)
def test_what_has_no_meaning_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
