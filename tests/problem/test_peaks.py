import numpy as np
import pytest
from scipy.stats import cauchy, norm

from refmem import InputError, Model, Problem, Range
from refmem.arithmetic import DOUBLE
from refmem.files.problem_reader import parse_problem
from refmem.files.problem_writer import problem_text

GRID = "[omega]\nmin = -5\nmax = 5\ncount = 21\n[model]\n"


@pytest.mark.parametrize(("shape", "law"), [("gaussian", norm), ("lorentzian", cauchy)])
@pytest.mark.parametrize(
    ("keys", "peaks", "total"),
    [
        ("width = 2", [(0, 2, 1)], 1),
        ('position = [-2, "pi"]\nwidth = "1/3"', [(-2, 1 / 3, 1), (np.pi, 1 / 3, 1)], 1),
        ("position = -1\nwidth = [1, 0.5]\nweight = [2, 3]", [(-1, 1, 2), (-1, 0.5, 3)], 5),
        ("width = 1\nweight = 2\nnorm = 7", [(0, 1, 1)], 7),
    ],
)
def test_peaks_are_scipys_densities_with_their_norm_on_the_grid(shape, law, keys, peaks, total):
    problem = parse_problem(f'{GRID}type = "{shape}"\n{keys}', "file")
    omega, weights = problem.omega.points(DOUBLE), problem.omega.quadrature(DOUBLE)
    density = sum(weight * law.pdf(omega, position, width) for position, width, weight in peaks)
    assert problem.model_values(DOUBLE) == pytest.approx(
        total * density / (weights @ density), rel=1e-12, abs=0
    )
    assert parse_problem(problem_text(problem), "saved") == problem


def test_python_states_the_same_model():
    problem = Problem(
        omega=Range(-5, 5, 21), model=Model(type="gaussian", position=np.array([-1, 1]), width=2)
    )
    assert problem == parse_problem(f'{GRID}type = "gaussian"\nposition = [-1, 1]\nwidth = 2', "file")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('type = "gauss"\nwidth = 1', "did you mean 'gaussian'"),
        ('type = "gaussian"', "model.width: is missing"),
        ("width = 1", "model.type: is missing"),
        ('type = "gaussian"\nwidth = [1, 0]', "model.width: must be positive"),
        ('type = "gaussian"\nwidth = []', "0 for width"),
        ('type = "gaussian"\nwidth = [1, 2]\nposition = [1, 2, 3]', "3 for position, 2 for width"),
        ('type = "gaussian"\nformula = "1"', "either formula or type"),
        ('width = 1\nformula = "1"', "go without a formula"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        parse_problem(GRID + keys, "file")


def test_many_peaks_at_long_numbers_are_refused_in_their_own_terms():
    with pytest.raises(InputError, match="give short decimals"):
        Model(type="gaussian", position=np.arange(20) + 0.1, width=0.3, weight=0.1)
