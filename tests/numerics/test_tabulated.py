from fractions import Fraction

import numpy as np
import pytest
import workloads
from flint import arb, fmpq

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import from_floats, in_limbs, to_balls
from refmem.numerics.kernel import check_formula
from refmem.numerics.tabulated import table_operator


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name in ("tabulated.BLOCK_ENTRIES", "kernel.BLOCK_ENTRIES"):
        monkeypatch.setattr(f"refmem.numerics.{name}", 20)


@pytest.mark.parametrize("seed", range(12))
def test_decimals_are_enclosed_closely(seed):
    rng = np.random.default_rng(seed)
    spread, count = rng.choice([0, 5, 60, 900]), 5 * 11
    cells = [
        f"{rng.integers(-(10**length), 10**length) * (rng.random() < 0.8)}e{rng.integers(-spread, spread + 1)}"
        for length in rng.integers(1, 19, count)
    ]
    cells[:15:11] = ["0", "0.0"]
    table = np.array(cells, "S").reshape(5, 11)
    table[:, 8:] = table[:, 8:] if seed % 2 else b"0"
    values = [Fraction(cell.decode()) for cell in table.flat]
    with Balls(8000):
        truth = np.array([arb(fmpq(*value.as_integer_ratio())) for value in values]).reshape(5, 11)
        right, left, largest = np.arange(11.0), np.arange(5.0), abs(truth).max()
        expected = [truth, truth, truth @ right, left @ truth]
    with Balls(100) as balls:
        operator = table_operator(balls, table)
        limbs = in_limbs(operator)
        found = [limbs.dense(), limbs.apply(from_floats(right, 0)), limbs.adjoint(from_floats(left, 0))]
        found = [operator.dense(), *map(to_balls, found)]
    for own, exact in zip(found, expected, strict=True):
        assert all(map(arb.overlaps, own.flat, exact.flat))
        assert all(ball.rad() < largest * 2.0**-88 for ball in own.flat)
    assert all(ball.rel_accuracy_bits() > 95 for ball in found[0].flat)


@pytest.mark.parametrize("kernel", ["formula", "legendre", "legendre-bosonic"])
@pytest.mark.parametrize(
    "fields", [{}, {"alpha": "classic"}, {"entropy": "plus-minus", "constraints": [("1", 1)]}]
)
def test_blocks_give_the_digits_of_mpmath(kernel, fields, monkeypatch):
    problem = workloads.two_peaks(8, 21, kernel, digits=15, **fields)
    expected = refmem.solve(problem, arithmetic="mpmath")
    for name in ("_LIMB_FORMULA", "_LIMB_ENTRIES"):
        monkeypatch.setattr(f"refmem.methods.workspace.{name}", 1)
    assert refmem.solve(problem).arrays == expected.arrays


def test_a_pole_between_the_points_is_no_fault():
    def check(formula):
        kernel = refmem.Kernel("formula", formula=formula)
        with Balls(256) as balls:
            check_formula(refmem.Problem(kernel, range(10), refmem.Data([1, 2, "7.5", 20, 21])), balls)

    check("1/(x - omega - 0.25)")
    with pytest.raises(refmem.InputError, match=r"not a finite real number at ω = 7 \(grid point 8\)"):
        check("1/(x - omega - 0.5)")
    for formula in (
        "sqrt(x - 2)",
        "(x - 2)^0.5",
        "log(x - 1.5)",
        "gamma(x - 2)",
        "1/abs(x - 2)",
        "(x - 2)^-2",
    ):
        with pytest.raises(refmem.InputError, match="not a finite"):
            check(formula)
    with pytest.raises(refmem.InputError, match="grows past"):
        check("exp(200*x*omega)")
