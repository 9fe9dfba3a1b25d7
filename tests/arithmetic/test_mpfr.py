from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from refmem.arithmetic import Balls, Mpmath
from refmem.arithmetic.convert import to_fraction
from refmem.arithmetic.mpfr import Mpfr

exactly = np.frompyfunc(to_fraction, 1, 1)


@pytest.mark.parametrize("bits", [11, 53, 200])
@pytest.mark.parametrize("shape", [(6,), (6, 3)])
def test_products_round_as_those_of_mpmath(bits, shape):
    rng = np.random.default_rng(bits)
    with Balls(400) as balls:
        left, right = (balls.exp(balls.array(rng.normal(size=size) * 9)) - 1 for size in ((4, 6), shape))
    left[0] *= 0
    found = []
    for kind in (Mpfr, Mpmath):
        with kind(bits) as own:
            found.append(exactly(own.matmul(own.array(left), own.array(right))))
    assert (found[0] == found[1]).all()


def test_a_right_factor_that_changes_is_read_again():
    with Mpfr(60) as own:
        left, right = own.identity(2), own.identity(2)
        assert own.matmul(left, right)[0, 1] == 0
        right[0, 1] = own.number(Fraction(3, 4))
        assert own.matmul(left, right)[0, 1] == 0.75


def test_the_exponent_is_wide_and_the_callers_context_is_kept():
    before, tiny = gmpy2.get_context().precision, Fraction(3, 2**100_000)
    with Mpfr(24) as own:
        assert to_fraction(own.number(tiny) * 2) == 2 * tiny
    assert gmpy2.get_context().precision == before
