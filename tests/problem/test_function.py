"""A user's function gives as many digits as were asked for, or is refused."""

import math

import gmpy2
import mpmath
import numpy as np
import pytest
from flint import arb
from folders import SMALL

import refmem

POLLUTED = {
    "math": lambda t: mpmath.mpf(math.exp(-t)),
    "numpy": lambda t: mpmath.mpf(np.exp(-float(t))),
    "argument": lambda t: mpmath.exp(-float(t)),
    "factor": lambda t: mpmath.exp(-t) * math.cosh(t / 3),
    "gmpy2": lambda t: gmpy2.exp(-float(t)),
    "float": lambda t: math.exp(-t),
    "nan": lambda t: gmpy2.nan(),
    "ball": lambda t: arb(2, 1),
}


def solved_with(function, place):
    fields = {
        "kernel": lambda x, omega: function(x * omega / 4 + omega / 8),
        "model": function,
        "constraints": [(function, 1)],
    }
    return refmem.solve(SMALL.replace(digits=30, **{place: fields[place]}))


@pytest.mark.parametrize("place", ["kernel", "model", "constraints"])
@pytest.mark.parametrize("name", POLLUTED)
def test_a_function_that_goes_through_doubles_is_refused(name, place):
    with pytest.raises(refmem.InputError, match=rf"^{place.rstrip('s')}.*the function"):
        solved_with(POLLUTED[name], place)


def test_an_mpmath_function_has_the_digits_of_its_formula_but_is_not_proved():
    result = solved_with(lambda t: mpmath.exp(-t), "model")
    assert (result.status, result.certificate) == ("estimated", None)
    assert result.rho == refmem.solve(SMALL.replace(digits=30, model="exp(-omega)")).rho
