import re
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest
import stress
import textbook
import workloads
from scipy.optimize import curve_fit, nnls

import refmem
from refmem.methods.inputs import float_inputs


def eigenvalues(result):
    """Of √(wρ) KᵀC⁻¹K √(wρ), on its short side."""
    problem = result.problem
    errors = np.array([textbook.number(error) for error in problem.data.error])
    whitened = np.array(textbook.kernel(problem)) / errors[:, None]
    mass = np.array(textbook.grid(problem)[1]) * result.rho.mpf
    return mp.eigsy(mp.matrix((whitened * mass @ whitened.T).tolist()), eigvals_only=True)


@pytest.mark.parametrize(("target", "chi2"), [(None, 11), ("12.5", 12.5)])
@pytest.mark.parametrize("fields", [{}, {"entropy": "gk", "constraints": [("1", 1)]}])
def test_historic(mild, target, chi2, fields):
    result = refmem.solve(mild.replace(alpha=refmem.Alpha(rule="historic", target=target), **fields))
    assert result.chi2 == result.problem.alpha.target == chi2
    assert stress.check(result)


@pytest.mark.parametrize(("norm", "least"), [("1e60", r"4e\+120"), ("1e200", r"4\.0*e\+400")])
def test_a_constraint_can_put_the_target_far_out_of_reach(norm, least):
    # The datum is at least twice the norm, which it is if all weight lies on the first point.
    data = refmem.Data([0], [1], 1)
    problem = refmem.Problem([[2, 3]], [0, 1], data, constraints=[("1", norm)], alpha="historic", digits=5)
    with pytest.raises(refmem.NoAnswer, match=f"cannot reach .* is {least};"):
        refmem.solve(problem)


def test_an_unreachable_target_gives_the_least_chi2(mild):
    inputs = float_inputs(mild)
    least = nnls(inputs.kernel / inputs.error[:, None], inputs.data / inputs.error)[1] ** 2
    with pytest.raises(refmem.NoAnswer, match="cannot reach") as refusal:
        refmem.solve(mild.replace(alpha=refmem.Alpha(rule="historic", target=least * 0.999)))
    assert float(re.search(r"grid is ([0-9.e+-]+);", str(refusal.value))[1]) == pytest.approx(least, rel=1e-6)
    assert (
        refmem.solve(mild.replace(alpha=refmem.Alpha(rule="historic", target=least * 1.001))).status
        == "proved"
    )


@pytest.mark.parametrize(
    ("kernel", "omega", "entropy", "data"),
    [
        ("cosh", [0, 1, 2, 3], "plus-minus", refmem.Data([0, 1, 2], [9, 4, 3], [1, 1, 2])),
        ("thermal-omega2", [-2, -1, 1, 2], "shannon", refmem.Data([0, 1, 2], [9, 4, 3], [1, 1, 2])),
        ("laplace", [0, 1, 2, 3], "plus-minus", refmem.Data([1, 0, 1], [9, 4, 3], [1, 1, 2])),
        ("laplace", [0, 1], "br-plus-minus", refmem.Data([0, 1, 2], [9, -4, 3], [1, 1, 2])),
        ("bosonic-matsubara-plus", [1, 2], "plus-minus", refmem.Data(n=[0], re=[1], im=[3], error=1)),
    ],
    ids=["mirrored", "columns of both signs", "repeated", "few points", "a row of zeros"],
)
def test_what_no_sign_can_fit_is_proved_too(kernel, omega, entropy, data):
    problem = refmem.Problem(refmem.Kernel(kernel, 2), omega, data, entropy=entropy, alpha="historic")
    inputs = float_inputs(problem.replace(alpha=1))
    matrix, values = inputs.kernel / inputs.error[:, None], inputs.data / inputs.error
    least = np.sum((matrix @ np.linalg.lstsq(matrix, values, rcond=1e-10)[0] - values) ** 2)
    with pytest.raises(refmem.NoAnswer, match="cannot reach") as refusal:
        refmem.solve(problem)
    assert float(re.search(r"grid is ([0-9.e+-]+);", str(refusal.value))[1]) == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("rule", ["historic", "classic"])
def test_a_model_that_already_fits(mild, rule):
    vague = mild.replace(data=refmem.Data(mild.data.x, mild.data.value, 10), alpha=rule)
    with pytest.raises(refmem.NoAnswer, match="model already fits"):
        refmem.solve(vague)


def test_classic(mild):
    result = refmem.solve(mild.replace(alpha="classic"))
    with mp.workdps(60):
        good = mp.fsum(value / (result.alpha + value) for value in eigenvalues(result))
        assert abs(good + 2 * result.alpha * result.entropy) < 1e-27


@pytest.mark.parametrize(
    ("options", "shares"),
    [({}, [1, 1.5, 0.5]), ({"prior": "alpha", "measure": "sum"}, [1, 2, 4])],
    ids=["default", "stated"],
)
def test_bryan(mild, options, shares):
    result = refmem.solve(mild.replace(alpha=refmem.Alpha(rule="bryan", grid=[1, 2, 4], **options)))
    parts = [refmem.solve(mild.replace(alpha=alpha, digits=50)) for alpha in (1, 2, 4)]
    with mp.workdps(60):
        evidence = [p.q - mp.fsum(mp.log(1 + value / p.alpha) for value in eigenvalues(p)) / 2 for p in parts]
        weights = np.array([mp.exp(value) * share for value, share in zip(evidence, shares, strict=True)])
        weights /= weights.sum()
        assert abs(weights / result.probability.mpf - 1).max() < 1e-29
        assert abs(weights @ np.array([part.rho.mpf for part in parts]) / result.rho.mpf - 1).max() < 1e-29
        assert abs(refmem.assess(mild, result.rho, result.alpha)["q"] / result.q - 1) < 1e-25
    assert "end of alpha.grid" in result.notes[0]


def test_bryan_with_a_cut_covariance_across_precisions():
    covariance = [[f"1e-3*0.6^{abs(i - j)}" for j in range(4)] for i in range(4)]
    values = ["0.5844", "0.3699", "0.2484", "0.1738"]
    data = refmem.Data(refmem.Range("0.5", 2, 4), values, covariance=covariance, eigenvalue_cut="0.15")
    rule = refmem.Alpha(rule="bryan", grid=refmem.Range("1e-3", "1e6", 10, "log"))
    problem = refmem.Problem("laplace", refmem.Range(0, 4, 9), data, alpha=rule)
    for digits in (15, 20, 25, 30):
        result = refmem.solve(problem.replace(digits=digits))
        assert abs(refmem.assess(problem, result.rho, 1)["chi2"] / result.chi2 - 1) < 1e-11


def test_models_with_exact_zeros(mild):
    compact = mild.replace(entropy=refmem.Entropy("renyi", 2))
    comparison = refmem.compare_models(compact, ["0.1", "exp(-omega^2/9)"])
    assert list(comparison.rho.text[:, 0]) == list(refmem.solve(compact).rho.text)
    assert "0e-300" in comparison.rho.text


def test_a_scan_proves_its_axes(mild):
    assert refmem.scan(mild.replace(digits=5), ["(exp(1e-55) - 1)*1e55"]).alphas.text[0] == "1.0000e0"


def test_chi2kink(mild):
    result = refmem.solve(mild.replace(alpha="chi2kink"))
    x, y = np.log10(result.alphas), np.log10(result.chi2_curve)
    fit = curve_fit(
        lambda x, a, b, c, d: a + b / (1 + np.exp(-d * (x - c))), x, y, [0, 5, 2, 1], xtol=1e-14, ftol=1e-14
    )
    assert np.log10(float(result.alpha)) == pytest.approx(fit[0][2] - 2.5 / fit[0][3], abs=1e-6)
    assert stress.check(result)


@pytest.mark.parametrize("rule", ["historic", "classic", "bryan", "chi2kink"])
def test_the_recorded_problem_and_mpmath_give_the_same_digits(mild, rule):
    result = refmem.solve(mild.replace(alpha=rule, digits=12))
    assert refmem.solve(result.problem, arithmetic="mpmath") == result


def test_a_scan_is_a_row_of_solves(mild):
    alphas = refmem.Range("0.1", "1e4", 11, "log")
    scan = refmem.scan(mild, alphas)
    single = refmem.solve(mild.replace(alpha="sqrt(10)"))
    assert list(scan.rho.text[:, 3]) == list(single.rho.text)
    assert scan.q_curve.text[3] == single.values["q"]
    assert (np.diff(scan.chi2_curve) > 0).all()
    with ThreadPoolExecutor(2) as pool:
        assert refmem.scan(mild, alphas, executor=pool) == scan


def test_models_show_what_the_data_fix():
    """The data see the first point alone."""
    problem = refmem.Problem([[1, 0, 0]], [0, 1, 2], refmem.Data([0], [1], "1e-3"), alpha=1)
    comparison = refmem.compare_models(problem, ["1", "1 + omega"])
    assert comparison.stable == [[0, 0]]
    assert list(comparison.rho.text[:, 1]) == list(refmem.solve(problem.replace(model="1 + omega")).rho.text)
    assert comparison.spread.float64[2] == pytest.approx(2 / 3.03)


@pytest.mark.parametrize("rule", ["bryan", "chi2kink", "linefit"])
def test_a_comparison_of_models_certifies_the_grid_that_each_rule_chose(mild, rule):
    result = refmem.compare_models(mild.replace(alpha=rule, digits=8), ["0.1", "0.2"], certify=True)
    assert stress.check(result)


@pytest.mark.parametrize("constraints", [[], [("1", 1)]])
def test_a_target_out_of_reach_needs_no_ball_for_each_entry_of_a_large_kernel(monkeypatch, constraints):
    arrays = workloads.Arrays(150, 900)
    monkeypatch.setattr("refmem.numerics.exponentials.Exponentials.bare", None)
    with pytest.raises(refmem.NoAnswer, match="cannot reach its target 75") as refusal:
        refmem.solve(arrays.problem(alpha=refmem.Alpha(rule="historic", target=75), constraints=constraints))
    firm = np.full((len(constraints), 900), 1e8)  # the norm, as a datum with a tiny error
    rows, data = np.vstack([arrays.kernel * 1000, firm]), np.append(arrays.data * 1000, firm[:, 0])
    lower, about = map(float, re.search(r"exceed (\S+) and is about (\S+);", str(refusal.value)).groups())
    assert lower <= nnls(rows, data, maxiter=10**5)[1] ** 2 == pytest.approx(about, rel=1e-6)
