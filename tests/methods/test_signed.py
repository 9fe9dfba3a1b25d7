"""Signed spectra are held to the closed forms of their entropies, in plain mpmath."""

import mpmath as mp
import numpy as np
import pytest
import stress
import textbook

import refmem

ENTROPIES = {
    "plus-minus": lambda rho, m: mp.sqrt(rho**2 + 4 * m**2) - 2 * m - rho * mp.asinh(rho / (2 * m)),
    "br-plus-minus": lambda rho, m: 2 - (r := 1 + mp.sqrt(1 + (rho / m) ** 2)) + mp.log(r / 2),
}


@pytest.fixture(scope="module")
def signed(mild):
    """The data of a peak less those of its mirror image, and a little more of the peak."""
    values = np.array(mild.data.value)
    data = refmem.Data(mild.data.x, 5 * values / 4 - values[::-1], mild.data.error)
    return mild.replace(data=data, model="exp(-omega^2/8)/5", entropy="plus-minus")


def entropy_of(problem, rho):
    _, weights, model = textbook.grid(problem)
    return mp.fdot(weights, map(ENTROPIES[problem.entropy.type], rho, model))


@pytest.mark.parametrize("name", ENTROPIES)
def test_q_is_stationary_under_the_closed_form(signed, name):
    problem = signed.replace(entropy=name)
    result = refmem.solve(problem)
    assert result.rho.float64.min() < -0.01 < 0.01 < result.rho.float64.max()
    with mp.workdps(60):
        (_, weights, model), kernel, rho = (
            textbook.grid(problem),
            np.array(textbook.kernel(problem)),
            result.rho.mpf,
        )
        data, errors = (
            np.array(list(map(textbook.number, part))) for part in (problem.data.value, problem.data.error)
        )
        pull = ((kernel @ (weights * rho) - data) / errors**2) @ kernel
        for value, m, force in zip(rho, model, pull, strict=True):
            assert abs(10 * mp.diff(lambda x, m=m: ENTROPIES[name](x, m), value) - force) < 1e-21
        assert abs(entropy_of(problem, rho) / result.entropy - 1) < 1e-28
        assert abs(refmem.assess(problem, rho)["q"] / result.q - 1) < 1e-28


@pytest.mark.parametrize("name", ENTROPIES)
def test_the_mean_over_alpha_has_the_entropy_of_its_spectrum(signed, name):
    rule = refmem.Alpha(rule="bryan", grid=refmem.Range("0.1", 100, 4, "log"))
    result = refmem.solve(signed.replace(entropy=name, alpha=rule), certify=True)
    with mp.workdps(60):
        assert abs(entropy_of(result.problem, result.rho.mpf) / result.entropy - 1) < 1e-28
    assert stress.check(result)


def test_the_classic_rule_counts_both_parts(signed):
    result = refmem.solve(signed.replace(alpha="classic"))
    p = refmem.Oracle(result).inputs
    scaled = p.kernel / p.error[:, None] * np.sqrt(p.weights * np.hypot(result.rho.float64, 2 * p.model))
    values, alpha = np.linalg.eigvalsh(scaled @ scaled.T), float(result.alpha)
    assert -2 * alpha * float(result.entropy) == pytest.approx(sum(values / (alpha + values)), rel=1e-8)


def test_negated_data_give_the_negated_spectrum(signed):
    negated = signed.replace(
        data=refmem.Data(signed.data.x, [-v for v in signed.data.value], signed.data.error)
    )
    first, second = refmem.solve(signed), refmem.solve(negated)
    assert (first.rho.float64 == -second.rho.float64).all()
    assert (first.log_ratio.text == second.log_ratio.text[:, ::-1]).all()


def test_an_exact_zero_and_a_negative_constraint(mild):
    problem = refmem.Problem(
        omega=refmem.Range(-2, 2, 5), entropy="plus-minus", constraints=[("omega", -3), ("1", 0)], digits=20
    )
    result = refmem.solve(problem, certify=True)
    assert result.rho.text[2] == "0e-300" and stress.check(result)
    assert (result.rho.float64 * result.omega.float64) @ [0.5, 1, 1, 1, 0.5] == pytest.approx(-3)


def test_scans_and_comparisons_of_models_are_accepted(signed):
    scan = refmem.scan(signed, refmem.Range("0.1", 1000, 5, "log"), certify=True)
    models = refmem.compare_models(signed, [signed.model, "0.2"], certify=True)
    assert stress.check(scan) and stress.check(models)
    assert (scan.rho.text[:, 2] == models.rho.text[:, 0]).all()
    assert 0 <= models.spread.float64.min() < models.spread.float64.max() <= 2


def test_what_needs_a_positive_spectrum_says_so(signed):
    with pytest.raises(refmem.InputError, match="Shannon entropy only"):
        refmem.solve(signed.replace(search="svd"))
    with pytest.raises(refmem.InputError, match="positive spectra"):
        refmem.sampling_limit(signed)
