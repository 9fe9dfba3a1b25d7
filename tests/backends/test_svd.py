"""Each SVD is held to the golden bases by its own error bound, so that the tests pass on any BLAS.

A backward stable method decomposes K + E with ‖E‖ ≤ p ε ‖K‖, where we allow p = the longer side. Then a
singular value moves by at most ‖E‖ (Weyl) and its vector by 2‖E‖ over the gap to the others (Wedin).
"""

import mpmath
import numpy as np
import pytest

from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.mpfr import Mpfr
from refmem.audit.functions import compare
from refmem.backends import svd

EPS = np.finfo(float).eps


def gaps(values):
    """To the nearest other value, or to the zero of a null space."""
    distances = abs(values[:, None] - values)
    return np.minimum(np.where(distances > 0, distances, np.inf).min(axis=1), values)


def normwise(eps):
    def bound(kernel, values):
        error = max(kernel.shape) * eps * values[0]
        return error / values, 2 * error / gaps(values)

    return bound


def squared(kernel, values):
    """The same for K Kᵀ; the product Kᵀv then magnifies the other vectors by up to s₁/s."""
    value_bound, vector_bound = normwise(EPS)(kernel, values * values)
    return value_bound, vector_bound * values[0] / values


def scaled(kernel, values):
    """Jacobi's errors are relative, by the condition of K with its columns scaled to length 1."""
    lengths = np.linalg.norm(kernel, axis=0)
    relative = max(kernel.shape) * EPS * np.linalg.cond(kernel / np.where(lengths > 0, lengths, 1))
    own = np.full(len(values), relative), 2 * relative * values / gaps(values)
    return np.minimum(own, normwise(EPS)(kernel, values))


BOUNDS = {
    svd.gesdd: normwise(EPS),
    svd.gesvd: normwise(EPS),
    svd.gejsv: scaled,
    svd.gram: squared,
    svd.float32: normwise(np.finfo(np.float32).eps),
}


@pytest.mark.refmem_cases(kind="basis")
def test_backends_stay_within_their_error_bounds(refmem_case):
    kernel, truth = refmem_case.inputs.kernel, refmem_case.result
    checked = 0
    for backend, bound in BOUNDS.items():
        if backend is svd.float32 and abs(kernel).max() > 1e36:
            continue
        found = compare(truth, backend(kernel))
        budgets = bound(kernel, truth.singular_values.float64)
        for errors, budget in zip((found.value_errors, found.errors), budgets, strict=True):
            binding = budget[: len(errors)] < 0.1
            assert (errors[binding] <= budget[: len(errors)][binding]).all(), backend.__name__
            checked += binding.sum()
    assert checked >= 8


@pytest.mark.refmem_cases(name="svd-laplace")
def test_jacobi_keeps_the_functions_that_the_usual_bound_gives_up(refmem_case):
    refmem_case.assert_basis(svd.gejsv(refmem_case.inputs.kernel), digits=4)


@pytest.mark.parametrize("shape", [(4, 9), (9, 4), (1, 5), (5, 1)])
@pytest.mark.parametrize("backend", BOUNDS)
def test_factors_multiply_back_to_the_kernel(backend, shape):
    kernel = np.random.default_rng(0).normal(size=shape)
    left, values, right = backend(kernel)
    assert np.allclose(left * values @ right, kernel, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 8), (8, 3)])
def test_golub_kahan_works_at_the_precision_given(shape):
    kernel = np.random.default_rng(1).normal(size=shape)
    with mpmath.workprec(300):
        expected = mpmath.svd_r(mpmath.matrix(kernel.tolist()), compute_uv=False)
    with Mpfr(100) as arithmetic:
        left, values, right = svd.golub_kahan(arithmetic, arithmetic.array(kernel))
        assert abs(to_floats(left * values @ right - kernel)).max() < 2.0**-90
    errors = [
        abs(float(mpmath.fsub(true, value, exact=True))) for true, value in zip(expected, values, strict=True)
    ]
    assert 2.0**-110 < max(errors) < 2.0**-90
