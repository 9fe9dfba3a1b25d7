from fractions import Fraction

import mpmath as mp
import pytest

import refmem

RHO, MODEL, WEIGHTS = [1, 2, 5], [3, 3, 2], [Fraction(1, 8)] * 3


@pytest.mark.parametrize("order", [Fraction(1, 3), Fraction(5, 2)])
def test_against_the_definitions(order):
    with mp.workdps(70):
        eta = mp.mpf(order.numerator) / order.denominator
        pairs = [(mp.mpf(r), mp.mpf(m)) for r, m in zip(RHO, MODEL, strict=True)]
        integral = mp.fsum(r**eta * m ** (1 - eta) for r, m in pairs) / 8
        expected = {
            refmem.renyi_entropy: mp.log(integral) / (1 - eta),
            refmem.tsallis_entropy: (integral - 1) / (1 - eta),
        }
        for entropy, value in expected.items():
            assert abs(entropy(RHO, MODEL, WEIGHTS, order=order) - value) < 1e-49
            assert abs(entropy(RHO, MODEL, WEIGHTS, order=order, modified=True) - value / eta) < 1e-49
        assert (
            abs(refmem.shannon_entropy(RHO, MODEL) + mp.fsum(r * mp.log(r / m) for r, m in pairs) / 8) < 1e-49
        )
        assert abs(refmem.gk_entropy(RHO, MODEL) + mp.fsum(m * mp.log(m / r) for r, m in pairs) / 8) < 1e-49


@pytest.mark.parametrize("entropy", [refmem.renyi_entropy, refmem.tsallis_entropy])
def test_the_limits(entropy):
    assert entropy(RHO, MODEL, order="1 - 1e-30", digits=25) == refmem.shannon_entropy(RHO, MODEL, digits=25)
    assert entropy(RHO, MODEL, order="1e-30", modified=True, digits=25) == refmem.gk_entropy(
        RHO, MODEL, digits=25
    )
    assert entropy(RHO, MODEL, order=0) == 0


def test_empty_bins():
    assert float(refmem.shannon_entropy([1, 0])) == pytest.approx(-mp.log(2))
    assert float(refmem.renyi_entropy([1, 0], order=0)) == pytest.approx(-mp.log(2))
    assert refmem.gk_entropy([1, 0]) == refmem.renyi_entropy([1, 0], order=0, modified=True) == -mp.inf
    with pytest.raises(refmem.InputError, match="entry 2: is negative"):
        refmem.shannon_entropy([1, -1])


def test_the_order_of_a_shape():
    assert refmem.order_for_shape(3) == Fraction(3, 4)
