import numpy as np
import pytest

import refmem


def failure(assertion, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assertion(*arguments, **options)
    return str(caught.value)


def test_a_spectrum_failure_says_all_that_is_needed():
    case = refmem.Oracle("mild-fermionic")
    true = case.result.rho.float64
    rho = true.copy()
    rho[80] += 3e-5 * true.max()
    case.assert_spectrum(rho, digits=4)
    message = failure(case.assert_spectrum, rho, digits=5)
    for part in (
        "mild-fermionic",
        "ω = 1:",
        f"{rho[80]:.17g}",
        f"{true[80]:.17g}",
        "4 correct",
        "5 were",
        "floor",
    ):
        assert part in message
    assert "ask for at most" not in message


def test_asking_for_more_than_doubles_allow_is_explained():
    case = refmem.Oracle("very-low-noise")
    assert 1e-11 < case.floor < 1e-7
    message = failure(case.assert_spectrum, case.result.rho.float64 * (1 + 1e-9), digits=13)
    assert "float64 inputs allow" in message and "ask for at most" in message


def test_there_is_no_absolute_tolerance():
    case = refmem.Oracle("tiny-units")
    assert "0 correct digits" in failure(case.assert_spectrum, np.zeros(129), digits=1)


@pytest.mark.parametrize("rho", [np.full(129, np.nan), np.ones(128), 1.0, None, np.ones(129) * 1j, "text"])
def test_what_is_no_spectrum_fails(rho):
    assert "the code gave" in failure(refmem.Oracle("mild-fermionic").assert_spectrum, rho, digits=1)


def test_basis_failures():
    case = refmem.Oracle("svd-laplace")
    usual = np.linalg.svd(case.inputs.kernel, full_matrices=False)
    case.assert_basis(usual, digits=6, functions=2)
    assert "worst at ω" in failure(case.assert_basis, usual[2].T, digits=1)
    values, basis = case.result.singular_values.float64, case.result.basis.float64
    assert "singular value 1 has 2 correct" in failure(case.assert_basis, (values * 1.002, basis))
    assert "functions=5" in failure(case.assert_basis, basis[:, :5])
    assert "singular value 1" in failure(case.assert_basis, (values * np.nan, basis))
    assert "singular value 4" in failure(case.assert_basis, (values[:3], basis))


def test_misuse_is_an_input_error():
    with pytest.raises(refmem.InputError, match='kind="spectrum"'):
        refmem.Oracle("svd-laplace").assert_spectrum(np.ones(1500))
    with pytest.raises(refmem.InputError, match="digits"):
        refmem.Oracle("one-point").assert_spectrum(np.ones(129), digits=30)
