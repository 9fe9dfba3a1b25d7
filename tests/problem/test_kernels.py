"""The kernels against mpmath's own routines and against each other, not against the checker's restatement."""

from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from flint import arb

import refmem
from refmem import Data, InputError, Kernel, Problem, Range
from refmem.arithmetic import DOUBLE, Balls, Mpmath
from refmem.methods.inputs import float_inputs
from refmem.numerics.kernel import kernel_operator
from refmem.problem.kernels import KERNELS
from refmem.problem.spacings import SPACINGS

BETA = 2
# β|ω| = 1e4, both sides of the change of recurrence, and zero.
OMEGA = [-5000, -540, -530, -3, "-1e-5", 0, "1e-5", "0.1", 30, 5000]
ARITHMETICS = [(DOUBLE, 1e-13), (Balls(200), 1e-56), (Mpmath(200), 1e-56)]


def fermi(tau, w):
    return mp.exp(-w * tau) / (1 + mp.exp(-BETA * w))


def bose(tau, w):
    return -w * mp.exp(-w * tau) / mp.expm1(-BETA * w) if w else mp.mpf(1) / BETA


def matrix(name, omega, data, arithmetic=DOUBLE):
    with arithmetic:
        return kernel_operator(Problem(Kernel(name, BETA), omega, data), arithmetic).dense()


def assert_close(found, expected, tolerance):
    found = Mpmath(300).array(found)
    assert (abs(found - expected) <= abs(np.array(expected)) * tolerance + 1e-300).all()


@pytest.mark.parametrize(
    ("name", "below"), [("legendre", mp.cosh), ("legendre-bosonic", lambda z: mp.sinh(z) / z)]
)
def test_every_legendre_entry_has_its_digits(name, below):
    orders = [40, 0, 1, 2, 17]
    with mp.workdps(90):

        def entry(order, z):
            if not z:
                return mp.mpf(order == 0)
            bessel = mp.besseli(order + 0.5, abs(z)) * mp.sqrt(mp.pi / 2 / abs(z))
            return mp.sqrt(2 * order + 1) * mp.sign(-z) ** order * bessel / below(z)

        expected = [[entry(order, mp.mpf(w)) for w in OMEGA] for order in orders]
        for arithmetic, tolerance in ARITHMETICS:
            assert_close(matrix(name, OMEGA, Data(orders), arithmetic), expected, tolerance)
        for ball, value in zip(
            matrix(name, OMEGA, Data(orders), Balls(100)).flat, np.ravel(expected), strict=True
        ):
            assert ball.overlaps(arb(Balls(300).number(value), float(abs(value)) * 1e-80))
            assert value == 0 or ball.rel_accuracy_bits() > 85


def test_the_continued_fraction_encloses_its_value_wherever_it_is_cut(monkeypatch):
    sharp = matrix("legendre", OMEGA, Data([0, 40]), Balls(200))
    monkeypatch.setattr(
        "refmem.problem.bessel._depths", lambda sizes, highest, _: np.full(len(sizes), highest + 1)
    )
    rough = matrix("legendre", OMEGA, Data([0, 40]), Balls(100))
    assert all(a.is_finite() and a.contains(b) for a, b in zip(rough.flat, sharp.flat, strict=True))
    assert rough[1, -2].rel_accuracy_bits() < 20


@pytest.mark.parametrize(("name", "in_tau"), [("legendre", fermi), ("legendre-bosonic", bose)])
@pytest.mark.parametrize("w", [-5000, 0, 3])
def test_legendre_kernels_are_the_integrals_that_define_them(name, in_tau, w):
    found = matrix(name, [w, 6000], Data([0, 3]), Balls(100))[:, 0]
    with mp.workdps(25):
        for order, value in zip((0, 3), Mpmath(100).array(found), strict=True):
            integral = mp.quad(
                lambda tau, order=order: mp.legendre(order, 2 * tau / BETA - 1) * in_tau(tau, w),
                [0, 1.98, 1.998, BETA],
            )
            assert abs(value - mp.sqrt(2 * order + 1) * integral) < 1e-22


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("fermionic-symmetric", lambda tau, w: fermi(tau, w) + fermi(tau, -w)),
        ("bosonic-full", bose),
        ("thermal-omega2", lambda tau, w: w * (bose(tau, w) + bose(tau, -w))),
        ("laplace-omega2", lambda tau, w: w * w * mp.exp(-w * tau)),
        ("cosh-omega2", lambda tau, w: 2 * w * w * mp.exp(-w * BETA / 2) * mp.cosh(w * (tau - BETA / 2))),
    ],
)
def test_kernels_in_tau_keep_their_digits(name, formula):
    omega = OMEGA[3:] if Kernel(name, BETA).kind.grows else OMEGA
    times = [0, 2**-12, 0.75, 2 - 2**-12, 2]
    with mp.workdps(90):
        expected = [[formula(mp.mpf(tau), mp.mpf(w)) for w in omega] for tau in times]
        for arithmetic, tolerance in ARITHMETICS:
            assert_close(matrix(name, omega, Data(times), arithmetic), expected, tolerance)


@pytest.mark.parametrize(
    ("name", "odd", "transform"),
    [
        ("bosonic-matsubara-full", 0, lambda tau, w: -bose(tau, w)),
        ("bosonic-matsubara-plus", 0, lambda tau, w: bose(tau, -w)),
        ("anomalous-matsubara", 1, lambda tau, w: w * fermi(tau, w)),
        ("anomalous-matsubara-symmetric", 1, lambda tau, w: w * (fermi(tau, w) - fermi(tau, -w)) / 2),
        ("fermionic-matsubara-symmetric", 1, lambda tau, w: 1j * (fermi(tau, w) + fermi(tau, -w))),
    ],
)
def test_matsubara_kernels_are_fourier_transforms_of_those_in_tau(name, odd, transform):
    """At the frequencies that the indices n stand for."""
    omega, found = [-3, 0, 1], matrix(name, [-3, 0, 1], Data(n=[0, 1]))
    found = found[:2] + 1j * found[2:] if len(found) == 4 else found
    for (n, column), value in np.ndenumerate(found):
        x, w = (2 * n + odd) * mp.pi / BETA, omega[column]
        assert (
            abs(value - mp.quad(lambda tau, x=x, w=w: mp.expj(x * tau) * transform(tau, w), [0, BETA]))
            < 1e-13
        )


@pytest.mark.parametrize(
    ("x", "fault"),
    [([0, "0.5"], "0.5"), ([-1, 0], "-1"), (Range(0, 3, 5), "0.75"), (["pi"], "pi"), ([2001], "2001")],
)
def test_orders_are_whole_numbers_from_zero(x, fault):
    with pytest.raises(InputError, match=f"{fault} is not an order; .* a whole number from 0"):
        Problem(Kernel("legendre", BETA), [0, 1], Data(x))


def test_a_recurrence_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="highest order times 200000 grid points"):
        Problem(Kernel("legendre", BETA), Range(0, 1, 200_000), Data([2000]))


def test_every_kernel_has_a_golden_case_and_a_row_in_the_manual():
    assert {case.kernel for case in refmem.select_cases()} >= KERNELS.keys()
    manual = (Path(__file__).parents[2] / "docs" / "kernels.md").read_text(encoding="utf-8")
    assert [name for name in [*KERNELS, *SPACINGS] if f"`{name}`" not in manual] == []


def load(folder, name, data):
    path = folder / "problem.toml"
    path.write_text(
        f'[kernel]\ntype = "{name}"\nbeta = 2\n[omega]\nvalues = [0, 1]\n[data]\nn = [0]\nerror = 1\n{data}'
    )
    return refmem.load(path)


def test_imaginary_parts_alone_keep_the_symmetric_kernel(tmp_path):
    inputs = float_inputs(load(tmp_path, "fermionic-matsubara-symmetric", "im = [-1]"))
    assert inputs.data == [-1] and inputs.kernel[0, 0] == pytest.approx(-4 / np.pi)


@pytest.mark.parametrize(
    ("name", "data", "other"),
    [
        ("anomalous-matsubara", "value = [1]", "anomalous-matsubara-symmetric"),
        ("anomalous-matsubara-symmetric", "re = [1]\nim = [1]", "anomalous-matsubara"),
        ("bosonic-matsubara", "re = [1]\nim = [1]", "bosonic-matsubara-full"),
    ],
)
def test_data_of_the_wrong_kind_name_the_kernel_that_takes_them(tmp_path, name, data, other):
    with pytest.raises(InputError, match=f'(use|with) "{other}"'):
        load(tmp_path, name, data)
