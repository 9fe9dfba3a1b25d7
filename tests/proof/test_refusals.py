"""Each proof is fed wrong answers: it must refuse them, or return balls that still hold the truth."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, from_floats, to_balls
from refmem.methods.answer import at_optimum, finish
from refmem.methods.bayesian import whiten
from refmem.methods.rules.historic import Historic
from refmem.methods.spaces.fourier import modes
from refmem.methods.workspace import Workspace
from refmem.numerics.objectives import LogisticFit, Span
from refmem.proof import Unproved
from refmem.proof.basis import long_side, oscillation
from refmem.proof.eigen import enclose_eigenpairs
from refmem.proof.infeasible import chi2_lower_bound
from refmem.proof.information import Information, by_factor, by_projection, invert
from refmem.proof.minimum import enclose_minimum
from refmem.proof.whitening import enclose_inverse_cholesky, enclose_near

ROTATION = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) * Fraction(1, 3)
VALUES = np.array([9, 4, 1])


@pytest.fixture
def balls():
    with Balls(200) as arithmetic:
        yield arithmetic


def holds(enclosure, truth):
    return all(ball.contains(value) for ball, value in zip(enclosure.flat, truth.flat, strict=True))


def eigenpairs(balls, vectors):
    matrix = balls.array(ROTATION * VALUES @ ROTATION.T)
    return enclose_eigenpairs(balls, matrix, balls.midpoints(vectors), arb(1e-6))


@pytest.mark.parametrize("error", [1e-40, 1e-12, 1e-6])
def test_eigenpairs_hold_the_truth_whatever_the_error(balls, error):
    noise = balls.array(np.random.default_rng(0).normal(size=(4, 3)) * error)
    pairs = eigenpairs(balls, balls.array(ROTATION) + noise[:3])
    assert holds(pairs.values, balls.array(VALUES))
    assert holds(pairs.vectors, balls.array(ROTATION))
    assert pairs.vectors.sum().rad() < 1000 * error


@pytest.mark.parametrize("error", [1e-40, 1e-12, 1e-6])
def test_the_long_side_holds_the_truth_whatever_the_error(balls, error):
    """K = V diag(s) Uᵀ, with U two signed rotations over one another."""
    noise = balls.array(np.random.default_rng(0).normal(size=(4, 3)) * error)
    pairs = eigenpairs(balls, balls.array(ROTATION) + noise[:3])
    truth = np.vstack([ROTATION * Fraction(3, 5), ROTATION[::-1] * Fraction(-4, 5)])
    kernel = LimbMatrix(from_balls(balls.array(ROTATION * [3, 2, 1] @ truth.T)))
    functions = to_balls(long_side(kernel, pairs, 180))
    assert holds(functions, balls.array(truth))
    assert functions[0, 0].rad() < 1000 * error


@pytest.mark.parametrize(
    "columns",
    [[0, 1], [0, 2], [0, 0, 2], [0, 2, 1]],
    ids=["last missing", "middle missing", "twice", "unsorted"],
)
def test_wrong_eigenpairs_are_refused(balls, columns):
    with pytest.raises(Unproved):
        eigenpairs(balls, balls.array(ROTATION)[:, columns])


def test_a_nan_eigenvector_is_refused(balls):
    vectors = balls.array(ROTATION)
    vectors[1, 1] = arb.nan()
    with pytest.raises(Unproved):
        eigenpairs(balls, vectors)


def test_an_unknown_sign_is_doubted_where_it_matters(balls):
    omega, vague = balls.array([0, 1, 2]), arb(0, 1e-30)
    harmless = oscillation(np.array([arb(1), vague, arb(-1)]), omega)
    assert (harmless.changes, harmless.doubtful) == (1, [])
    for function, row in (([1, vague, 1], 1), ([vague, 1, 1], 0), ([1, arb.nan(), 1], 1)):
        assert oscillation(balls.array(function), omega).doubtful == [row]


VARIANTS = {
    "shannon": {},
    "gk": {"entropy": "gk"},
    "compact": {"entropy": refmem.Entropy("renyi", 2)},
    "constrained": {"constraints": [("1", 1), ("omega", "0.375")]},
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("error", [1e-25, 1e-14, 1e-3, 10, np.nan])
def test_a_wrong_spectrum_is_never_printed(mild, variant, error):
    workspace = Workspace(mild.replace(**VARIANTS[variant]))
    guess = workspace.guess(Fraction(10), 200)
    truth = workspace.prove(guess, Fraction(10))
    with Balls(guess.bits) as balls:
        noise = balls.array(np.random.default_rng(1).normal(size=len(guess.multipliers)) * error)
        wrong = dataclasses.replace(guess, multipliers=balls.midpoints(guess.multipliers + noise))
    assert finish(at_optimum(workspace, truth)).status == "proved"
    with pytest.raises(Unproved):
        finish(at_optimum(workspace, workspace.prove(wrong, Fraction(10))))
    if error < 1e-10:
        loose = workspace.prove(wrong, Fraction(10))
        assert holds(loose.field, truth.field)
        assert holds(loose.multipliers, truth.multipliers)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("error", [-90, -45, -20])
def test_a_wrong_spectrum_in_limbs_is_never_printed(mild, variant, error):
    workspace = Workspace(mild.replace(**VARIANTS[variant]))
    guess = workspace.guess(Fraction(10), 200)
    truth = workspace.prove(guess, Fraction(10))
    noise = from_floats(np.random.default_rng(1).normal(size=(2, len(guess.multipliers))), error)
    with truth.dual.arithmetic:
        rows = to_balls(from_balls(guess.multipliers).midpoints() + noise)
        wrong = [dataclasses.replace(guess, multipliers=row, uses_limbs=True) for row in rows]
    for each in wrong:
        with pytest.raises(Unproved):
            finish(at_optimum(workspace, workspace.prove(each, Fraction(10))))
        if error < -40:
            loose = workspace.prove(each, Fraction(10))
            assert holds(loose.field, truth.field)
            assert holds(loose.multipliers, truth.multipliers)


@pytest.mark.parametrize("variant", VARIANTS)
def test_what_the_prover_has_anticipated_serves_only_those_multipliers(mild, variant):
    workspace, alphas = Workspace(mild.replace(**VARIANTS[variant])), [arb(k) for k in (1000, 100, 10, 1)]
    guesses = list(workspace.guesses(alphas, 200))
    assert all(guess.uses_limbs for guess in guesses)
    for guess, alpha in zip(guesses, alphas, strict=True):
        together, alone = workspace.prove(guess, alpha), Workspace(workspace.problem).optimum(alpha, 400)
        assert holds(together.field, alone.field) and holds(together.multipliers, alone.multipliers)
        assert max(value.rad() for value in together.field) < 2.0**-190
    # A solver changes its array afterwards, or names another α.
    with Balls(guess.bits):
        guess.multipliers[3] += 1e-20
    for wrong, alpha in ((guess, alphas[-1]), (guesses[0], alphas[1])):
        with pytest.raises(Unproved):
            finish(at_optimum(workspace, workspace.prove(wrong, alpha)))


def test_a_wrong_alpha_is_not_bracketed(mild, monkeypatch):
    rule = Historic(Workspace(mild.replace(alpha=refmem.Alpha(rule="historic", target=20))))
    monkeypatch.setattr(Historic, "sharpen", lambda self, secant, bits: None)
    monkeypatch.setattr(
        "refmem.solvers.secant.Secant.step", lambda self, value, bits: setattr(self, "known_bits", 999)
    )
    with pytest.raises(Unproved, match="not bracketed"):
        rule(150, False)


def test_whitening_holds_the_truth_or_refuses(balls):
    lower = np.array([[2, 0, 0], [1, 4, 0], [-3, 5, 1]])
    matrix, inverse = balls.array(lower @ lower.T), balls.array(np.linalg.inv(lower) * np.tri(3))
    assert holds(enclose_near(balls, matrix, balls.midpoints(inverse * 1.01)), inverse)
    with pytest.raises(Unproved):
        enclose_near(balls, matrix, inverse * 2)
    with pytest.raises(Unproved):
        enclose_inverse_cholesky(balls, balls.array([[1, 2], [2, 1]]))


def test_the_sums_over_eigenvalues_hold_with_a_poor_basis(balls):
    kernel = np.random.default_rng(2).normal(size=(4, 6))
    eigenvalues = np.linalg.eigvalsh(kernel @ kernel.T)
    expected = [(eigenvalues / (3 + eigenvalues)).sum(), np.log1p(eigenvalues / 3).sum()]
    fixed, root = from_balls(balls.array(kernel)), np.linalg.qr(kernel)[1]
    for shortened, width in (
        (by_projection(fixed, from_floats(np.eye(4), 0)), 1e-50),
        (by_projection(fixed, from_floats(np.eye(4)[:2], 0)), 100),
        (by_projection(fixed, from_floats(np.eye(4), 1)), 100),
        (by_factor(fixed.T @ fixed, from_floats(root, 0)), 1e-12),
        (by_factor(fixed.T @ fixed, from_floats(root + 1e-6, 0)), 1e-3),
        (by_factor(fixed.T @ fixed, from_floats(root[:2], 0)), 100),
    ):
        information = Information(balls, *shortened)
        sums = information.sums(balls.full(6, 1), arb(3), whiten)
        for found, truth in zip(sums, expected, strict=True):
            assert found.overlaps(arb(truth, 1e-13))
            assert found.rad() < width


@pytest.mark.parametrize("error", [0, 1e-30, 1e-5])
def test_the_determinant_holds_for_a_poor_factor_or_is_refused(balls, error):
    lower = np.array([[2, 0, 0], [1, 4, 0], [-3, 5, 1]])
    matrix, inverse = from_balls(balls.array(lower @ lower.T)), np.linalg.inv(lower) * np.tri(3)
    guess = from_balls(balls.array(inverse) + balls.array(np.tri(3) * error)).midpoints()
    good, log_determinant = invert(matrix, guess).sums
    assert good.contains(3 - arb((inverse**2).sum()))
    assert log_determinant.overlaps(arb(64).log())
    assert max(good.rad(), log_determinant.rad()) < 1e-50
    for wrong in (inverse * 1.1, inverse + 1e-9, inverse * 0):
        with pytest.raises(Unproved):
            invert(matrix, from_floats(wrong, 0))


def test_a_wrong_point_under_constraints_is_refused(mild, balls):
    problem = mild.replace(constraints=[("1", 1)], search=refmem.Search("fourier", 5), digits=40)
    result = refmem.solve(problem)
    functions = balls.matrix(modes(problem, 5, balls))
    span = Span(Workspace(problem).arrays(balls).dual, functions, arb(10), [1000])
    right = balls.array([*result.coefficients, 0])
    right[-1] = (balls.number(result.multipliers[-1]) / -100).mid()
    assert enclose_minimum(span, right).sum().rad() < 1e-25
    for wrong in (right + 0.1, np.append(right[:-1], arb(100))):
        with pytest.raises(Unproved):
            enclose_minimum(span, wrong)


def test_only_a_true_minimum_is_enclosed(balls):
    x, truth = balls.array(np.arange(9)), balls.array([1, 3, 4, 2])
    fit = LogisticFit(balls, x, 3 / (balls.exp((x - 4) * -2) + 1) + 1)
    assert holds(enclose_minimum(fit, balls.midpoints(truth + 1e-12)), truth)
    for wrong in (truth + 0.5, balls.array([2.5, 0, 4, 0]), truth * arb.nan()):
        with pytest.raises(Unproved):
            enclose_minimum(fit, wrong)


def test_a_false_certificate_bounds_nothing(balls):
    problem = refmem.Problem([[1, 2], [1, 2]], [0, 1], refmem.Data([0, 1], [1, 3], 1))
    dual = Workspace(problem).arrays(balls).dual
    assert abs(chi2_lower_bound(dual, balls.array([-1, 1])) - 2) < 1e-50
    assert chi2_lower_bound(dual, balls.array([0, 1])) == 0
