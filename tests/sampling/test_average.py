import numpy as np
import pytest
from scipy import integrate, stats

import refmem
from refmem import Alpha, Data, Grid, InputError, Kernel, Model, NoAnswer, Problem, Range, Sampling
from refmem.sampling import chain
from refmem.sampling.ensemble import Cells


def one_datum(c, value, error, model=None, **settings):
    """|Σ c w ρ − value| ≤ error, with w = 1."""
    grid = Grid(range(len(c)), [1] * len(c))
    model = Model(values=model or [1] * len(c), norm=1)
    data = Data([0], [value], error)
    return Problem(Kernel("matrix", matrix=[c]), grid, data, model, sampling=Sampling(**settings))


def tj_hole(relative="1e-3", points=512, **settings):
    omega = Grid(Range(-4 + 4 / points, 4 - 4 / points, points), "rectangle")
    problem = Problem("fermionic-matsubara", omega, Data(Range("pi/8", "15*pi/8", 8)), digits=12)
    problem = refmem.mock_data(problem, refmem.tj_hole(digits=12), relative=relative)
    return problem.replace(sampling=Sampling(**settings))


def assert_within_errors(result, expected, other_error=0):
    deviations = (result.rho.float64 - expected) / np.hypot(result.rho_error.float64, other_error)
    assert abs(deviations).max() < 4.5
    return deviations


@pytest.mark.parametrize("shape", [1, 3])
def test_weights_have_their_rational_means(shape):
    result = refmem.sample(one_datum([0, 1, 3, 7], 1.5, 0.5, vary="weights", count=4, shape=shape))
    assert_within_errors(result, np.array(refmem.mean_weights([0, 1, 3, 7], 1, 2, shape), dtype=float))
    assert result.rho_error.float64.max() < 0.003


@pytest.mark.parametrize("shape", ["1/5", 1, 4])
def test_both_follows_the_exact_probability(shape):
    @np.vectorize
    def density(f):
        return float(refmem.amplitude_probability([1 - f, f], [3, 1], 10, shape=shape, digits=10))

    moments = [integrate.fixed_quad(lambda f, k=k: f**k * density(f), 0.5, 0.9, n=20)[0] for k in (0, 1)]
    mean = moments[1] / moments[0]
    result = refmem.sample(one_datum([0, 1], "0.7", "0.2", [3, 1], count=10, shape=shape, noise="0.002"))
    assert_within_errors(result, [1 - mean, mean])


def test_positions_follow_the_exact_probability():
    fills = np.arange(5, 10)
    chances = [float(refmem.amplitude_probability([10 - n, n], [3, 1], 10, vary="positions")) for n in fills]
    mean = np.average(fills, weights=chances) / 10
    problem = one_datum([0, 1], "0.7", "0.21", [3, 1], vary="positions", count=10, noise="0.001")
    assert_within_errors(refmem.sample(problem), [1 - mean, mean])


@pytest.mark.parametrize(
    ("vary", "shape"), [("both", 1), ("both", 0.25), ("both", 5), ("positions", 1), ("weights", 0.5)]
)
def test_against_rejection_from_the_prior(vary, shape):
    """With a covariance, a norm of 2, and a model that is not flat where positions vary."""
    omega, tau, count = np.linspace(-3, 3, 32), np.array([0, 0.5, 1.5, 2]), 32 if vary == "weights" else 12
    kernel = np.exp(-np.outer(tau, omega)) / (1 + np.exp(-2 * omega))
    model = np.ones(32) if vary == "weights" else np.exp(omega / 4)
    covariance = 0.005 * (np.eye(4) + 0.5)
    data = kernel[:, [10, 22]] @ [1.1, 0.9]
    grid, settings = Grid(omega, [1] * 32), Sampling(vary, count, shape, noise=0.02)
    problem = Problem(Kernel("fermionic", 2), grid, Data(tau, data, covariance=covariance), model, [(1, 2)])
    result = refmem.sample(problem.replace(sampling=settings))

    rng, size = np.random.default_rng(0), (200_000, count)
    fixed = np.broadcast_to(np.arange(count), size)
    sites = fixed if vary == "weights" else rng.choice(32, size, p=model / model.sum())
    weights = np.full(size, 1 / count) if vary == "positions" else rng.dirichlet([shape] * count, size[0])
    flat = (sites + 32 * np.arange(size[0])[:, None]).ravel()
    spectra = np.bincount(flat, 2 * weights.ravel(), 32 * size[0]).reshape(-1, 32)
    residuals = spectra @ kernel.T - data
    kept = spectra[(residuals * np.linalg.solve(covariance, residuals.T).T).sum(axis=1) <= 4]
    assert 5000 < len(kept) < size[0] / 4
    deviations = assert_within_errors(result, kept.mean(axis=0), stats.sem(kept))
    assert 0.4 < (deviations**2).mean() < 2


@pytest.mark.parametrize("vary", ["weights", "both", "positions"])
def test_average_approaches_its_own_maximiser(vary):
    def distance(result, other):
        return abs(result.rho.float64 - other.rho.float64).reshape(32, -1).sum(axis=1).sum() / 16

    limits = {
        v: refmem.sampling_limit(tj_hole("1e-2", 128, vary=v)) for v in ("weights", "both", "positions")
    }
    few, many = (
        refmem.sample(tj_hole("1e-2", 128, vary=vary, count=n, noise=0.5 / n**0.75)) for n in (16, 128)
    )
    own = limits.pop(vary)
    assert distance(many, own) < distance(few, own) / 3
    assert all(distance(many, own) < distance(many, other) for other in limits.values())


def test_error_bars_match_the_scatter_between_seeds():
    runs = [refmem.sample(tj_hole("1e-2", 64, count=32, noise=1, seed=seed)) for seed in range(6)]
    scatter = np.var([run.rho.float64 for run in runs], axis=0, ddof=1)
    stated = np.mean([run.rho_error.float64**2 for run in runs], axis=0)
    assert 0.7 < (scatter / stated).mean() < 1.3


def test_a_seed_repeats_on_any_number_of_processors(monkeypatch):
    first = refmem.sample(tj_hole("1e-2", 64, count=32, noise=1))
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    again = refmem.sample(first.problem)
    assert (first.arrays, first.values) == (again.arrays, again.values)
    assert (first.kind, first.status, first.problem.sampling.target) == ("sample", "sampled", 16)
    assert all(len(text.split("e")[0]) == 3 for text in first.rho_error.text)


@pytest.mark.parametrize("vary", ["weights", "both", "positions"])
def test_without_data_the_average_is_the_model(vary):
    problem = Problem(omega=Range("0.1", 5, 20, "log"), model="exp(-omega)")
    result = refmem.sample(problem.replace(sampling=Sampling(vary, 50, noise=0.02)))
    assert_within_errors(result, np.exp(-result.omega.float64))
    assert "model's" in result.notes[0]


def test_cells_keep_light_points():
    prior = np.array([1e-40, 0.1, 0.6, 0.3, 1e-30])
    cells = Cells.of(prior, 4)
    np.testing.assert_allclose(np.bincount(cells.point, cells.share), 4 * prior, rtol=1e-14)
    np.testing.assert_allclose(np.bincount(cells.cell, cells.share), 1, rtol=1e-14)


def test_moves_that_keep_moments_are_caught_alone(monkeypatch):
    """They are not ergodic, which chains from independent starts show."""
    monkeypatch.setattr(chain.moves, "shift", lambda *arguments: None)
    with pytest.raises(NoAnswer, match="have not mixed"):
        refmem.sample(Problem(omega=Range(0, 1, 16), sampling=Sampling("positions", 4, draws=1024)))


def test_too_few_draws_are_an_error_and_too_much_noise_a_note():
    with pytest.raises(NoAnswer, match="have not mixed in 512 draws"):
        refmem.sample(tj_hole(count=32, draws=512))
    result = refmem.sample(one_datum([0, 1], 0.5, 1, draws=600, noise="1e-6"))
    assert result.draws == 600
    assert "still above" in result.notes[0]


def test_the_target_is_the_samplings_then_the_rules():
    problem = one_datum([0, 1], 3, 1, noise=1)
    with pytest.raises(NoAnswer, match=r"χ² ≤ 1 is infeasible.* below 4;"):
        refmem.sample(problem)
    problem = problem.replace(alpha=Alpha(rule="historic", target=7))
    assert refmem.sample(problem).problem.sampling.target == 7
    assert refmem.sample(problem.replace(sampling=Sampling(target=6))).problem.sampling.target == 6


@pytest.mark.parametrize(
    ("problem", "error", "message"),
    [
        (one_datum([0, 0, 0, 4], 4, 1, vary="weights", count=2), NoAnswer, "on 2 fixed positions"),
        (one_datum([0, 1], 0.25, 0.1, vary="positions", count=2), NoAnswer, "stalled"),
        (one_datum([0, 1], 1, 1).replace(constraints=[("omega", 1)]), InputError, "only the norm"),
        (one_datum([0, 1], 1, 1).replace(constraints=[("1", -1)]), NoAnswer, "norm -1"),
        (one_datum([0, 1], 1, 1).replace(search="svd"), InputError, "restricted"),
        (one_datum([0, "1e400"], 1, 1), InputError, "doubles"),
        (one_datum([0, 1], 1, None), InputError, "needs errors"),
        (Problem(omega=Range(0, 1, 150_000)), InputError, "use fewer"),
    ],
)
def test_refusals(problem, error, message):
    with pytest.raises(error, match=message):
        refmem.sample(problem)


@pytest.mark.parametrize("settings", [{"vary": "all"}, {"count": 1}, {"shape": "1e-9"}, {"chains": 1}])
def test_bad_settings(settings):
    with pytest.raises(InputError, match=f"sampling.{next(iter(settings))}"):
        Sampling(**settings)
