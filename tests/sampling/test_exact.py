import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import refmem
from refmem import Data, Grid, InputError, Kernel, Model, NoAnswer, Problem, Sampling, mean_weights
from refmem import amplitude_probability as probability


def test_mean_weights_in_a_triangle_are_centroids():
    # With c = (0, 1, 2), Σ c w ≤ 1/2 is the triangle (1, 0, 0), (1/2, 1/2, 0), (3/4, 0, 1/4).
    assert mean_weights([0, 1, 2], -5, "1/2") == (Fraction(3, 4), Fraction(1, 6), Fraction(1, 12))
    assert mean_weights([0, 1, 2], "1/2", "1/2") == (Fraction(5, 8), Fraction(1, 4), Fraction(1, 8))
    assert mean_weights([0, 1], "1/4", "1/4") == (Fraction(3, 4), Fraction(1, 4))
    assert mean_weights([3, 3], 3, 3) == (Fraction(1, 2),) * 2


@pytest.mark.parametrize(("c", "shape"), [([0, 1, 3, 7], 1), ([2, -1, 2, 1, 1], 1), ([0, 1, 3], 3)])
def test_mean_weights_match_rejection(c, shape):
    weights = np.random.default_rng(0).dirichlet([shape] * len(c), 400_000)
    kept = weights[abs(weights @ c - 1.5) <= 0.5]
    means = mean_weights(c, 1, 2, shape)
    assert sum(means) == 1
    assert (abs(kept.mean(axis=0) - np.array(means, dtype=float)) < 4 * stats.sem(kept)).all()


@pytest.mark.parametrize("shape", [1, 0.5, 3])
def test_probability_is_the_sum_over_occupations(shape):
    f, d, count = [0.5, 0.125, 0.375], [0.25, 0.25, 0.5], 7
    occupations = (n for n in itertools.product(range(1, count), repeat=3) if sum(n) == count)
    expected = sum(
        stats.multinomial.pmf(n, count, d) * stats.dirichlet.pdf(f, shape * np.array(n)) for n in occupations
    )
    assert probability(f, d, count, shape=shape) == pytest.approx(expected, rel=1e-12)


def test_probability_sums_to_one_with_its_empty_bins():
    def at(*f):
        return float(probability(f, [1, 2], 5, digits=15))

    inside = integrate.fixed_quad(np.vectorize(lambda f: at(f, 1 - f)), 0, 1)[0]
    assert inside + at(1, 0) + at(0, 1) == pytest.approx(1, rel=1e-13)
    assert at(1, 0) == pytest.approx(3**-5, rel=1e-14)


def test_probability_of_the_other_forms():
    f, d = [0.5, 0.125, 0.375], np.array([0.25, 0.25, 0.5])
    assert probability(f, d, 8, vary="positions") == pytest.approx(stats.multinomial.pmf([4, 1, 3], 8, d))
    assert probability(f, d, 8, vary="weights", shape=2) == pytest.approx(stats.dirichlet.pdf(f, 16 * d))


@pytest.mark.parametrize("shape", [Fraction(1, 3), 1, 4])
def test_logarithm_tends_to_the_renyi_entropy(shape):
    f, d, eta = np.array([0.7, 0.1, 0.2]), np.array([0.2, 0.5, 0.3]), float(shape / (1 + shape))
    renyi = math.log((f**eta * d ** (1 - eta)).sum()) / (1 - eta)
    # Three bins give the prefactor N, which is divided out.
    logs = [mpmath.log(probability(f, d, count, shape=shape, digits=15) / count) for count in (500, 1000)]
    assert (logs[1] - logs[0]) / 500 == pytest.approx(renyi, rel=1e-4)


def two_points(**changes):
    """0.7 ≤ F ≤ 0.9 for the weight F of the second point."""
    problem = Problem(Kernel("matrix", matrix=[[0, 1]]), Grid([0, 1], [1, 1]), Data([0], ["0.8"], "0.1"))
    return problem.replace(**changes)


@pytest.mark.parametrize(("vary", "order"), [("weights", 0), ("both", Fraction(3, 4)), ("positions", 1)])
def test_limit_is_on_the_boundary(vary, order):
    limit = refmem.sampling_limit(two_points(sampling=Sampling(vary, shape=3)))
    assert (limit.status, limit.problem.entropy.eta) == ("proved", order)
    assert limit.rho.float64.tolist() == [0.3, 0.7]


def test_limit_is_the_model_where_that_fits():
    assert refmem.sampling_limit(two_points(model=["0.25", "0.75"])).rho.float64.tolist() == [0.25, 0.75]
    scaled = two_points(model=Model(values=[1, 3]), constraints=[("2", 2)])
    assert refmem.sampling_limit(scaled).rho.float64.tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mean_weights([0, 1], 2, 3), NoAnswer, "no chance"),
        (lambda: mean_weights([0, "pi"], 1, 2), InputError, "rational"),
        (lambda: mean_weights(range(1000), 1, 2), InputError, "from 1 to"),
        (lambda: probability([1, 2], [1], 4), InputError, "an entry for each"),
        (lambda: probability([1, -2], [1, 1], 4), InputError, "negative"),
        (lambda: probability([1, 2], [1, 1], 4, vary="positions"), InputError, "multiples of 1/4"),
        (lambda: probability([1, 0], [1, 1], 4, vary="weights"), InputError, "no bin is empty"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
