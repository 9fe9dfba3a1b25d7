"""The backends against the golden spectra, by budgets that follow from their error bounds.

A stable solver finds the optimum of inputs that are off by p ε in each entry. With the whitened kernel A,
x = wρ and H = α + A diag(x) Aᵀ, a change δr of the residuals and δa of ln(ρ/m) moves x by
    δx = −x Aᵀ H⁻¹ δr + (1 − x Aᵀ H⁻¹ A) x δa,    |δr| ≤ p ε (|A| x + |d|),  |δa| ≤ p ε (1 + |A|ᵀ|z|),
where z are the multipliers. We allow p = the longer side of the kernel.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg

import refmem
from refmem.backends import spectrum

EPS = np.finfo(float).eps


def digits_due(case):
    p, rho = case.inputs, case.result.rho.float64
    whiten = spectrum.whitener(p)
    kernel, data, x = whiten.apply(p.kernel), whiten.apply(p.data), p.weights * rho
    left, values, right = linalg.svd(kernel * np.sqrt(x), full_matrices=False)
    gain = np.sqrt(x)[:, None] * (right.T * (values / (values**2 + p.alpha)) @ left.T)
    passed = np.diag(x) - np.sqrt(np.outer(x, x)) * (right.T * (values**2 / (values**2 + p.alpha)) @ right)
    size = abs(whiten.dense()) @ abs(p.kernel)
    field = 1 + abs(case.result.multipliers.float64) @ abs(p.kernel)
    change = abs(gain) @ (size @ x + abs(data)) + abs(passed) @ field
    return -np.log10(max(kernel.shape) * EPS * (change / p.weights).max() / rho.max())


@pytest.mark.refmem_cases(kind="spectrum", covariance="*")
def test_interior_point(refmem_case):
    rho = spectrum.interior_point(refmem_case.inputs)
    refmem_case.assert_spectrum(rho, digits=min(digits_due(refmem_case), 15))


@pytest.mark.refmem_cases(kind="spectrum", difficulty="easy")
@pytest.mark.parametrize("backend", [spectrum.bryan, spectrum.dual_newton])
def test_newton_searches(refmem_case, backend):
    refmem_case.assert_spectrum(backend(refmem_case.inputs), digits=min(digits_due(refmem_case), 15))


@pytest.mark.refmem_cases(name=["low-noise", "negative-omega", "correlated", "tiny-units", "faint-model"])
def test_bryan_on_harder_cases(refmem_case):
    assert digits_due(refmem_case) > 4
    refmem_case.assert_spectrum(spectrum.bryan(refmem_case.inputs), digits=digits_due(refmem_case))


@pytest.mark.refmem_cases(name="coarse-grid")
@pytest.mark.parametrize("backend", [spectrum.extended, spectrum.fourier])
def test_a_span_that_fills_the_grid_holds_the_optimum(refmem_case, backend):
    # The descent stops when Q changes by 1e-13 of itself, and Q is quadratic in the error.
    refmem_case.assert_spectrum(backend(refmem_case.inputs), digits=5)


@pytest.mark.refmem_cases(name="few-points")
@pytest.mark.parametrize("search", [refmem.Search("svd", 2), refmem.Search("fourier", 5, period=12)])
def test_a_small_span_against_the_reference(refmem_case, search):
    restricted = refmem.Oracle(refmem.solve(refmem_case.problem.replace(search=search)))
    backend = spectrum.fourier if search.space == "fourier" else spectrum.extended
    restricted.assert_spectrum(backend(refmem_case.inputs, search), digits=5)


@pytest.mark.refmem_cases(name="correlated")
def test_a_cut_covariance(refmem_case):
    p, problem = refmem_case.inputs, refmem_case.problem
    cut = refmem.Data(problem.x, p.data, covariance=p.covariance, eigenvalue_cut=0.01)
    oracle = refmem.Oracle(refmem.solve(problem.replace(data=cut)))
    oracle.assert_spectrum(spectrum.interior_point(oracle.inputs), digits=8)


@pytest.mark.refmem_cases(name="few-points")
def test_a_search_refuses_what_it_cannot_solve(refmem_case):
    other = replace(refmem_case.inputs, entropy=refmem.Entropy("gk"))
    assert spectrum.suitable(other) == ["dual-newton", "interior-point"]
    with pytest.raises(refmem.InputError, match="Shannon"):
        spectrum.bryan(other)
