import numpy as np
import pytest
from scipy.integrate import trapezoid

from refmem import Grid, InputError, Range
from refmem.arithmetic import DOUBLE


def test_trapezoid_weights_integrate_as_numpy_does():
    omega = np.array([-1, 0, 0.25, 2])
    assert Grid(omega).quadrature(DOUBLE) @ np.exp(omega) == pytest.approx(trapezoid(np.exp(omega), omega))


def test_rectangle_weights_are_the_step_even_if_the_grid_was_rounded():
    for values in (Range(0, 1, 4), ["0", "0.333333", "0.666667", "1"]):
        assert Grid(values, "rectangle").quadrature(DOUBLE) == pytest.approx([1 / 3] * 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2, 1],), "entry 3: 1 follows 2"),
        ((Range(1, 0, 3),), "below omega.max"),
        (([],), "not 0"),
        (([1],), "one point has no step"),
        (([0, 1], [1]), "has 1 entries but the grid has 2"),
        (([0, 1], [1, 0]), "entry 2: must be positive"),
        (([0, "1e400", "3e400"], "rectangle"), "needs an even grid"),
        ((Range(1, 9, 200_000, "log"), "rectangle"), "needs an even grid"),
        ((np.broadcast_to(1.0, 10**6),), "past the limit of 200,000"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        Grid(*arguments)
