"""The defaults of the rules, on mock data whose spectrum is known."""

import mock_family
import numpy as np
import pytest
import stress
import workloads

import refmem
from refmem import Alpha, Data, Gaussian, Range

GAP = [Gaussian(-3, "0.3", "0.5"), Gaussian(3, "0.3", "0.5")]
SMALL = workloads.two_peaks(21, 41, digits=6)


@pytest.fixture(scope="module")
def gapped():
    """Relative errors on data that fall steeply, so that χ² rises by many decades and in several steps."""
    skeleton = refmem.Problem(
        refmem.Kernel("fermionic", 16), Range(-5, 5, 41), Data(Range(0, 16, 21)), digits=6
    )
    return refmem.mock_data(skeleton, GAP, relative="1e-3", seed=1, digits=7)


def with_errors(problem, error):
    return problem.replace(data=Data(problem.data.x, problem.data.value, error))


def test_chi2kink_finds_the_knee_of_gapped_data(gapped):
    result, truth = refmem.solve(gapped.replace(alpha="chi2kink")), refmem.model_spectrum(gapped, GAP).float64
    assert 30 < result.alpha < 300
    assert mock_family.distances(result.rho.float64, truth) < 2 * mock_family.least_distance(gapped, truth)


@pytest.mark.parametrize(("low", "high", "cause"), [(-3, 24, "far from the knee"), (3, 22, "no best fit")])
def test_a_fit_that_misses_the_knee_is_no_answer(gapped, low, high, cause):
    grid = Range(f"1e{low}", f"1e{high}", high - low + 1, "log")
    with pytest.raises(refmem.NoAnswer, match=f"none was found.*{cause}.*near α = .e2, so remove alpha.grid"):
        refmem.solve(gapped.replace(alpha=Alpha(rule="chi2kink", grid=grid)))


def test_a_fit_beyond_its_grid_is_no_answer():
    with pytest.raises(refmem.NoAnswer, match=r"none was found.*outside alpha\.grid"):
        refmem.solve(SMALL.replace(alpha=Alpha(rule="chi2kink", grid=Range("1e3", "1e9", 13, "log"))))


@pytest.mark.parametrize(("error", "factor"), [("1e-5", 1e4), ("1e-1", 1e-4)])
def test_the_kink_does_not_depend_on_the_scale_of_the_errors(error, factor):
    honest = refmem.solve(SMALL.replace(alpha="chi2kink")).alpha
    for grid in (None, Range(1e-3 * factor, 1e9 * factor, 13, "log")):
        alpha = refmem.solve(with_errors(SMALL, error).replace(alpha=Alpha(rule="chi2kink", grid=grid))).alpha
        assert 0.3 < alpha / (honest * factor) < 3


def test_data_without_noise_get_an_offset_that_fits_them_to_their_errors():
    exact = refmem.mock_data(SMALL, GAP, absolute="1e-14", digits=20)
    result = refmem.solve(with_errors(exact, "1e-4").replace(alpha="chi2kink"))
    assert 21 / 30 < result.chi2 < 2 * 21
    assert refmem.solve(result.problem) == result
    assert stress.check(result)


def test_chi2kink_on_data_too_precise_for_doubles():
    precise = refmem.mock_data(workloads.two_peaks(31, 15, digits=6), GAP, absolute="1e-22", digits=30)
    assert 31 / 4 < refmem.solve(precise.replace(alpha="chi2kink")).chi2 < 2 * 31


@pytest.mark.parametrize("rule", ["chi2kink", "linefit", "omegamaxent"])
def test_a_model_that_fits_has_no_knee(rule):
    peaks = [Gaussian(0, 1, 1)]
    problem = refmem.mock_data(SMALL, peaks, absolute="1e-3", digits=16)
    with pytest.raises(refmem.NoAnswer, match="model already fits"):
        refmem.solve(problem.replace(model=refmem.Model("exp(-omega^2/2)", norm=1), alpha=rule))


def test_bryans_grid_grows_until_its_ends_weigh_nothing():
    result = refmem.solve(SMALL.replace(alpha=Alpha(rule="bryan", prior="alpha^-3.5")))
    assert len(result.alphas) > 41
    assert result.probability.float64[[0, -1]].max() < 1e-3
    assert not any("alpha.grid" in note for note in result.notes)


def test_a_default_mesh_that_lies_on_the_plateau_moves_to_the_knee():
    problem, truth = mock_family.draw(50)
    result = refmem.solve(problem.replace(alpha="linefit"))
    assert any("usual mesh" in note for note in result.notes)
    assert mock_family.distances(result.rho.float64, truth) < 0.02
    assert refmem.solve(result.problem).values == result.values


@pytest.mark.parametrize(("seed", "entropy"), [(1, "shannon"), (14, "shannon"), (5, "plus-minus")])
def test_the_family(seed, entropy):
    problem, truth = mock_family.draw(seed)
    problem = problem.replace(entropy=entropy)
    found = [mock_family.distance(problem, truth, rule) for rule in ("chi2kink", "curvature", "linefit")]
    assert (np.array(found) < 3 * mock_family.least_distance(problem, truth)).all()
