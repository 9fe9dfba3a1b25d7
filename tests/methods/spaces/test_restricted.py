import mpmath as mp
import numpy as np
import pytest
import stress
import textbook

import refmem
from refmem.methods.spaces.svd import Singular


def fourier(problem, size, period):
    omega = textbook.grid(problem)[0]
    waves = [(mp.sin if k % 2 else mp.cos, 2 * mp.pi * ((k + 1) // 2) / period) for k in range(size)]
    return np.array([[wave(rate * (w - omega[0])) for wave, rate in waves] for w in omega])


def q_of(problem, log_ratio):
    _, weights, model = map(np.array, textbook.grid(problem))
    ratio = np.array([mp.exp(value) for value in log_ratio])
    value, error = (
        np.array([textbook.number(n) for n in part]) for part in (problem.data.value, problem.data.error)
    )
    residuals = (np.array(textbook.kernel(problem)) @ (weights * model * ratio) - value) / error
    return 10 * (weights * model) @ (ratio - 1 - ratio * log_ratio) - residuals @ residuals / 2


@pytest.mark.parametrize("space", ["svd", "fourier"])
def test_a_local_optimum(mild, space):
    result = refmem.solve(mild.replace(search=refmem.Search(space, 5), digits=40))
    assert result.status == "local"
    with mp.workdps(70):
        span = (
            fourier(mild, 5, mp.mpf("10.25"))
            if space == "fourier"
            else refmem.svd(result.problem).basis[:, :5]
        )
        field = span @ result.coefficients.mpf
        assert abs(field - result.log_ratio.mpf).max() < 1e-36
        best = q_of(mild, field)
        assert abs(best / result.q - 1) < 1e-38
        assert all(q_of(mild, field + column * step) < best for column in span.T for step in (1e-25, -1e-25))
        assert abs(refmem.solve(mild).q - result.q - result.gap) < 1e-26
    assert refmem.solve(result.problem, arithmetic="mpmath") == result


@pytest.mark.parametrize("size", [None, 11, 41, "grow"])
def test_bryans_space_holds_the_optimum(mild, size):
    result = refmem.solve(mild.replace(search=refmem.Search("svd", size)))
    assert (result.status, result.gap, result.rho) == ("proved", 0, refmem.solve(mild).rho)
    span = Singular.functions(mild.replace(search=refmem.Search("svd", len(result.coefficients))))
    np.testing.assert_allclose(span @ result.coefficients.float64, result.log_ratio, atol=1e-12)


@pytest.mark.parametrize("size", [None, 6, 20])
def test_a_high_floor_does_not_change_the_space(mild, size):
    problem = mild.replace(search=refmem.Search("svd", size))
    assert refmem.solve(problem.replace(floor="0.05")).arrays == refmem.solve(problem).arrays


@pytest.mark.parametrize("space", ["svd", "fourier"])
def test_a_local_optimum_under_constraints(mild, space):
    problem = mild.replace(
        constraints=[("1", 1), ("omega", "0.375")], search=refmem.Search(space, 7), digits=40
    )
    result = refmem.solve(problem)
    assert (result.status, result.gap > 0) == ("local", True)
    with mp.workdps(70):
        omega, weights, _ = map(np.array, textbook.grid(mild))
        span = fourier(mild, 7, mp.mpf("10.25")) if space == "fourier" else refmem.svd(problem).basis[:, :7]
        mass, multipliers = weights * result.rho.mpf, result.multipliers.mpf
        assert abs(mass.sum() - 1) < 1e-38
        assert abs(mass @ omega - 0.375) < 1e-38
        field = multipliers @ np.array([*textbook.kernel(mild), omega**0, omega])
        assert abs(span.T @ (mass * (field - result.log_ratio.mpf))).max() < 1e-33
        assert abs(q_of(mild, span @ result.coefficients.mpf) / result.q - 1) < 1e-33
    assert refmem.solve(result.problem, arithmetic="mpmath") == result


def test_a_space_too_small_for_its_constraints(mild):
    with pytest.raises(refmem.NoAnswer, match="meets the constraints"):
        refmem.solve(
            mild.replace(constraints=[("1", 1), ("omega", "0.375")], search=refmem.Search("fourier", 1))
        )


def test_only_the_shannon_entropy_has_spaces(mild):
    with pytest.raises(refmem.InputError, match="Shannon"):
        refmem.solve(mild.replace(entropy="gk", search=refmem.Search("svd")))


def test_given_coefficients_are_bounded(mild):
    search = refmem.Search("fourier", period="2*pi", coefficients=[1, "0.5", -1])
    result = refmem.solve(mild.replace(search=search))
    assert result.status == "bounded"
    with mp.workdps(60):
        assert abs(q_of(mild, fourier(mild, 3, 2 * mp.pi) @ [1, 0.5, -1]) / result.q - 1) < 1e-29


def test_without_a_strict_optimum_the_coefficients_are_recorded(mild):
    """With a period of two steps the sines vanish on the grid, so no optimum is strict."""
    result = refmem.solve(mild.replace(search=refmem.Search("fourier", 3, period="0.5")))
    assert result.status == "bounded"
    assert result.gap > 0
    assert refmem.solve(result.problem) == result


def test_growing_stops_where_q_stops_rising(mild):
    grown = refmem.solve(mild.replace(search=refmem.Search("fourier", "grow", tolerance="0.5"), digits=10))
    size = grown.problem.search.size
    smaller, larger = (refmem.solve(mild.replace(search=refmem.Search("fourier", size + k))) for k in (-2, 2))
    assert larger.q - grown.q < 0.5 < grown.q - smaller.q


def test_a_rule_takes_alpha_from_the_full_space(mild):
    historic = mild.replace(alpha="historic")
    assert (
        refmem.solve(historic.replace(search=refmem.Search("svd", 6))).alpha == refmem.solve(historic).alpha
    )


def test_a_basis_with_tiny_entries_is_certified():
    """Its first function spans 150 decades, so a rough basis does not show all signs."""
    data = refmem.Data(["6.24", "23.04", "33.52", "34.52"], [1, 1, 1, 1], "0.1")
    problem = refmem.Problem("laplace", refmem.Range(-5, 5, 42), data, alpha=1, digits=20)
    result = refmem.solve(problem.replace(search=refmem.Search("svd", 1)), certify=True)
    assert stress.check(result)
