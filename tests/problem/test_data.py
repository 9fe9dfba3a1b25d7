from fractions import Fraction as F

import mpmath
import numpy as np
import pytest

from refmem import Data, InputError
from refmem.arithmetic import DOUBLE


def test_complex_data_stack_real_parts_over_imaginary_parts():
    data = Data([1, 2], np.array([1 + 2j, 3 + 4j]), [5, 6])
    assert (data.value, data.error) == ((1, 3, 2, 4), (5, 6, 5, 6))
    assert data == Data([1, 2], re=[1, 3], im=[2, 4], re_error=[5, 6], im_error=[5, 6])
    assert data == Data([1, 2], [mpmath.mpc(1, 2), mpmath.mpc(3, 4)], [5, 6])


def test_samples_give_the_mean_and_its_covariance():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(20, 3)) + 1j * rng.normal(size=(20, 3))
    data, real = Data([1, 2, 3], samples=samples), np.hstack([samples.real, samples.imag])
    assert np.array(data.value, dtype=float) == pytest.approx(real.mean(axis=0), rel=1e-12)
    assert data.covariance_matrix(DOUBLE) == pytest.approx(np.cov(real.T) / 20, rel=1e-11)


def test_min_error_raises_only_smaller_errors():
    assert Data([1, 2, 3], [1, 1, 1], [0, "0.01", 2], min_error="0.1").error == (F(1, 10), F(1, 10), 2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"value": [1, 1], "error": [1, 0]}, r"row 2: the error 0 at x = 2 .*min_error"),
        ({"value": [1, 1], "error": [-1, 1], "min_error": 1}, "row 1: the error -1"),
        ({"value": [1, np.nan]}, "value, entry 2: nan"),
        ({"value": [1, 1, 1]}, "has 3 entries but x has 2"),
        ({"re": [1, 1]}, "both re and im"),
        ({"n": [0, 1]}, "either the points x or"),
        ({"value": [1, 1], "error": 1, "covariance": np.eye(2)}, "only one of"),
        ({"value": [1, 1], "covariance": np.eye(3)}, "3 × 3 but there are 2"),
        ({"value": [1, 1], "covariance": [[1, 0.5], [0.25, 1]]}, r"not symmetric: entry \(2, 1\)"),
        ({"samples": [[1, 2], [2, 1]]}, r"singular covariance.*eigenvalue_cut"),
        ({"value": [1, 1], "error": 1, "eigenvalue_cut": "1e-9"}, "needs a covariance"),
        ({"value": np.broadcast_to(1.0, 10**8)}, "past the limit"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        Data([1, 2], **keys)
