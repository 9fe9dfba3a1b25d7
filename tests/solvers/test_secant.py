import pytest
import stress
from flint import arb

from refmem.arithmetic import Balls
from refmem.solvers.secant import Secant


@pytest.mark.parametrize("slope", [2.5, -3000, 3000])
def test_the_root_is_found_whatever_the_first_slope(slope):
    """α − 3 has the slope 3 in ln α there."""
    secant = Secant(1.05, slope)
    for _ in range(9):
        with Balls(400):
            value = secant.alpha - 3
        secant.step(value, 200)
    with Balls(400):
        assert abs(secant.alpha - 3) < arb(2) ** -190


def test_one_wrong_estimate_does_not_mislead_a_rule():
    """Doubles give χ² a jump across its target here."""
    assert stress.outcome(*stress.draw_other(30259)) == "proved"
