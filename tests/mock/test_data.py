from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

import refmem
from refmem import Data, Delta, Gaussian, InputError, Kernel, Problem, Range, mock_data, model_spectrum
from refmem.results.table import to_mpf

LAPLACE = Problem("laplace", Range(-6, 10, 321), Data(Range(0, 1, 5)), digits=30)
MATSUBARA = Problem("fermionic-matsubara", Range(-4, 4, 9), Data(Range("pi/8", "15*pi/8", 8)), digits=40)


def floats(values):
    return np.array(values, dtype=float)


@pytest.fixture(autouse=True)
def precision():
    with mpmath.workdps(120):
        yield


def test_gaussian_and_delta_match_their_closed_forms():
    data = mock_data(LAPLACE, [Gaussian(2, "0.5", 3), Delta("1/3", "0.25")]).data
    assert data.error is None
    for tau, value in zip(mpmath.linspace(0, 1, 5), data.value, strict=True):
        expected = 3 * mpmath.exp(tau**2 / 8 - 2 * tau) + mpmath.exp(-tau / 3) / 4
        assert abs(mpmath.convert(value) / expected - 1) < 1e-29


def test_another_grid_resolves_a_narrow_gaussian():
    peak = Gaussian("2.01", "0.01")
    assert abs(mock_data(LAPLACE, peak).data.value[0] - 1) > 0.1
    assert abs(mock_data(LAPLACE, peak, grid=Range("1.8", "2.2", 201)).data.value[0] - 1) < 1e-29


@pytest.mark.parametrize(("exchange", "digits"), [(1, 60), (Fraction(1, 5), 20), (30, 25)])
def test_tj_poles_are_zeros_of_a_bessel_function(exchange, digits):
    step = mpmath.convert(exchange) / 2

    def bessel(omega, shift=-1):
        return mpmath.besselj(shift - omega / step, 2 / step)

    poles = refmem.tj_hole(exchange, digits)
    assert abs(sum(pole.weight for pole in poles) - 1) < 10.0 ** (1 - digits)
    for pole in (poles[0], poles[1], poles[5]):
        start = mpmath.convert(pole.position)
        zero = mpmath.findroot(bessel, (start, start + 1e-15), verify=False)
        assert abs(start / zero - 1) < 10.0 ** (1 - digits)
        assert abs(pole.weight * mpmath.diff(bessel, zero) / -bessel(zero, 0) - 1) < 10.0 ** (1 - digits)


def test_tj_data_match_the_continued_fraction():
    value = list(map(mpmath.convert, mock_data(MATSUBARA, refmem.tj_hole()).data.value))
    for j in range(8):
        green = 0
        for site in range(200, -1, -1):
            green = 1 / (1j * (2 * j + 1) * mpmath.pi / 8 - site / 2 - green)
        assert abs(value[j] / green.real - 1) < 1e-39
        assert abs(value[8 + j] / green.imag - 1) < 1e-39


def test_relative_errors_use_the_modulus_and_add_in_quadrature():
    exact = floats(mock_data(MATSUBARA, Delta(1)).data.value)
    floor = np.linspace(1e-4, 1e-3, 8)
    data = mock_data(MATSUBARA, Delta(1), relative="1e-3", absolute=floor, seed=None).data
    assert np.array_equal(floats(data.value), exact)
    expected = np.hypot(1e-3 * np.hypot(exact[:8], exact[8:]), floor)
    np.testing.assert_allclose(floats(data.error), np.tile(expected, 2), rtol=1e-15)


def test_noise_is_standard_normal():
    problem = Problem("laplace", [0, 1], Data(Range(0, 1, 2000)), digits=10)
    deviates = (floats(mock_data(problem, Delta(0), absolute="0.1", seed=5).data.value) - 1) * 10
    assert stats.kstest(deviates, "norm").pvalue > 0.01
    assert abs(np.corrcoef(deviates[1:], deviates[:-1])[0, 1]) < 0.07


def test_a_seed_fixes_every_digit():
    # The first two numbers of random.Random(0).
    radial, angular = mpmath.mpf(0.8444218515250481), mpmath.mpf(0.7579544029403025)
    deviate = mpmath.sqrt(-2 * mpmath.log(1 - radial)) * mpmath.cospi(2 * angular)
    data = mock_data(LAPLACE, Delta(0), absolute=1).data
    assert abs(mpmath.convert(data.value[0]) - 1 - deviate) < 1e-29
    assert data != mock_data(LAPLACE, Delta(0), absolute=1, seed=1).data


def test_correlated_noise_is_the_cholesky_factor_times_the_same_deviates():
    deviates = floats(mock_data(LAPLACE, Delta(0), absolute=1).data.value) - 1
    data = mock_data(LAPLACE, Delta(0), absolute=[1, 2, 3, 4, 5], correlation="0.5").data
    sigma = np.arange(1, 6)
    covariance = np.outer(sigma, sigma) * 0.5 ** abs(sigma[:, None] - sigma)
    assert np.array_equal(floats(data.covariance), covariance)
    np.testing.assert_allclose(floats(data.value) - 1, np.linalg.cholesky(covariance) @ deviates, rtol=1e-13)
    assert mock_data(LAPLACE, Delta(0), covariance=covariance).data == data


def test_doubles_are_the_nearest_doubles():
    long, short = (mock_data(LAPLACE, Gaussian(1, 1), relative="1e-3", doubles=d).data for d in (False, True))
    assert short.error == tuple(Fraction(float(sigma)) for sigma in long.error)
    assert short.value == tuple(Fraction(float(value)) for value in long.value)


def test_model_spectrum_keeps_weight_and_position():
    problem = Problem(omega=Range(0, 4, 5), digits=20)
    rho = model_spectrum(problem, [Delta("1.25", 4), Delta(4), Delta(9)])
    assert rho.float64.tolist() == [0, 3, 1, 0, 2]
    height = to_mpf(model_spectrum(problem, Gaussian(2, 1)).text[2])
    assert abs(height * mpmath.sqrt(2 * mpmath.pi) - 1) < 1e-19


def test_matrix_kernel_takes_delta_peaks_on_its_grid():
    problem = Problem(Kernel("matrix", matrix=[[1, 2], [3, 4]]), [0, 1], Data([0, 1]))
    assert mock_data(problem, Delta(1, 2)).data.value == (4, 8)
    with pytest.raises(InputError, match="no column"):
        mock_data(problem, Delta("0.5"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"absolute": -1}, "not below 0"),
        ({"relative": [1, 2]}, "each of the 5 points"),
        ({"absolute": [1, 1, 0, 1, 1]}, "point 3 would be zero"),
        ({"correlation": "0.5"}, "needs absolute or relative"),
        ({"absolute": 1, "correlation": 1}, "between"),
        ({"absolute": 1, "covariance": np.eye(5)}, "give it alone"),
        ({"covariance": np.ones((5, 5))}, "not positive definite"),
        ({"absolute": 1, "seed": -1}, "seed"),
    ],
)
def test_bad_noise_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        mock_data(LAPLACE, Delta(1), **options)


def test_bad_peaks_are_refused():
    with pytest.raises(InputError, match="expected a list"):
        mock_data(LAPLACE, [(1, 2)])
    with pytest.raises(InputError, match="pole"):
        mock_data(Problem(Kernel("thermal", 2), [1, 2], Data([1])), Delta(0))
    with pytest.raises(InputError, match="points"):
        mock_data(Problem(omega=[1, 2]), Delta(0))
