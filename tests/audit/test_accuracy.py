"""What lies within 1e-6 of the peak height can still be wrong."""

import numpy as np
import pytest

import refmem
from refmem import Data, Problem, Range, Search
from refmem.audit.accuracy import Target


def passes(case, rho, digits=6):
    """The audit, its JSON and the assertion must agree."""
    audit = refmem.audit_spectrum(case.result, {"code": rho})
    passed = not audit.short_of(digits)
    assert (audit.as_json()["backends"]["code"]["digits"] >= digits) == passed
    if passed:
        case.assert_spectrum(rho, digits)
    else:
        with pytest.raises(AssertionError):
            case.assert_spectrum(rho, digits)
    return passed


@pytest.fixture(scope="module")
def steep():
    """The kernel is e^60 at the lower end, where the true spectrum is next to nothing."""
    skeleton = Problem("laplace", Range(-15, 5, 41), Data([0.5, 1, 2, 4]), alpha=1, digits=34)
    return refmem.Oracle(refmem.solve(refmem.mock_data(skeleton, refmem.Gaussian(2, 0.5), relative=0.01)))


@pytest.mark.parametrize("size", [1e-7, 1e-17])
def test_a_tail_that_ruins_the_fit(steep, size):
    rho = np.array(steep.result.rho)
    rho[0] += size * rho.max()
    assert not passes(steep, rho, digits=1)
    audit = refmem.audit_spectrum(steep.result, {"code": rho})
    found, p = audit.backends["code"], steep.inputs
    true_fit = p.kernel @ (p.weights * steep.result.rho.float64)
    assert found.fit_error == pytest.approx((p.kernel @ (p.weights * rho) / true_fit).max() - 1)
    assert found.blame.cause != "rounding" and "Its fit to the data is off" in audit.verdict()[0]


def test_values_that_each_have_the_digits_pass_whatever_the_error_bars(steep):
    assert passes(steep, steep.result.rho.float64.astype(np.float32))
    case = refmem.Oracle("very-low-noise")
    case.assert_spectrum(case.result.rho.float64 * (1 + 9e-7), digits=6)


def test_a_tail_that_the_data_cannot_see_passes():
    case = refmem.Oracle("mild-fermionic")
    case.assert_spectrum(case.result.rho.float64 + 9e-7 * case.result.rho.float64.max(), digits=6)


@pytest.mark.parametrize(("depth", "expected"), [(1e-9, False), (1e-16, True)])
def test_a_negative_tail_passes_only_as_rounding(depth, expected):
    case = refmem.Oracle("delta-peak")
    rho = np.array(case.result.rho)
    rho[rho.argmin()] = -depth * rho.max()
    assert passes(case, rho) == expected
    assert ("It is negative" in str(refmem.audit_spectrum(case.result, {"code": rho}))) != expected


def test_a_constraint_is_held_to_the_digits():
    problem = Problem(omega=Range(0, 40, 41), constraints=[("omega^2", 1)], digits=34)
    case = refmem.Oracle(refmem.solve(problem))
    rho = np.array(case.result.rho)
    rho[-2] += 1e-7 * rho.max()
    assert Target(case.result).accuracy(rho).fit_error == pytest.approx(39**2 * 1e-7 * rho.max())
    assert not passes(case, rho)


def test_correlated_data_see_less_than_their_error_bars():
    case = refmem.Oracle("strongly-correlated")
    p, true = case.inputs, case.result.rho.float64
    rho = true + 1e-6 * true.max()
    assert abs(p.kernel @ (p.weights * (rho - true)) / p.error).max() < 0.1
    assert Target(case.result).accuracy(rho).fit_error > 1e-6


@pytest.mark.parametrize("digits", [1e-6, 0, 0.5, -6, float("nan"), "6", None])
def test_a_tolerance_is_not_a_count_of_digits(digits):
    spectrum, basis = refmem.Oracle("one-point"), refmem.Oracle("svd-laplace")
    for check in (
        lambda: spectrum.assert_spectrum(spectrum.inputs.model, digits),
        lambda: basis.assert_basis(basis.result, digits),
        lambda: refmem.audit_spectrum("one-point", []).short_of(digits),
        lambda: refmem.audit_svd("one-point", []).short_of(digits),
    ):
        with pytest.raises(refmem.InputError, match="write 6 for a tolerance of 1e-6"):
            check()


def test_nothing_passes_against_a_spectrum_that_is_no_optimum():
    search = Search("fourier", coefficients=[0, 1, 1])
    truth = refmem.solve(refmem.load("one-point").replace(search=search))
    with pytest.raises(refmem.NoAnswer, match="no optimum is proved"):
        refmem.Oracle(truth).assert_spectrum(truth.rho)
