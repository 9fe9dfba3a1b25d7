import mpmath as mp
import numpy as np
import pytest
import textbook

import refmem
from refmem.numerics.repeats import most_rank
from refmem.problem.kernels import KERNELS

TIMES = {
    "mirrored": refmem.Range(0, 3, 7),
    "nearly mirrored": np.linspace(0, 3, 8),
    "repeated": [1, "0.5", 2, 1, "e"],
}


def rank(problem):
    with mp.workdps(150):
        values = mp.svd_r(mp.matrix(textbook.kernel(problem)), compute_uv=False)
        return sum(value > values[0] * mp.mpf("1e-120") for value in values)


@pytest.mark.parametrize("name", textbook.KERNELS)
@pytest.mark.parametrize("points", TIMES)
def test_the_bound_is_the_rank(name, points):
    indices = {"mirrored": [0, 1, 2], "nearly mirrored": [1, 3], "repeated": [2, 0, 2, 0]}[points]
    given = {"matsubara": {"n": indices}, "order": {"x": indices}}.get(
        KERNELS[name].axis, {"x": TIMES[points]}
    )
    problem = refmem.Problem(
        refmem.Kernel(name, 3), refmem.Range("0.5", 6, 10), refmem.Data(**given), digits=8
    )
    assert most_rank(problem) == rank(problem) == len(refmem.svd(problem).singular_values)


def test_a_matrix_need_not_follow_its_points():
    assert most_rank(refmem.Problem([[1, 2, 3], [1, 2, 4]], [0, 1, 2], refmem.Data([0, 0]))) == 2


def test_the_grid_bounds_it_too():
    assert most_rank(refmem.Problem("laplace", [0, 1], refmem.Data([0, 1, 2]))) == 2
