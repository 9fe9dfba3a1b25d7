from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb

from refmem.arithmetic import Balls
from refmem.arithmetic.boxes import Boxes, boxes, sizes
from refmem.numerics.kernel import operator_of
from refmem.numerics.off_axis import formula_off_axis, kernel_off_axis
from refmem.numerics.quadrature import Panels
from refmem.problem.expression import parse
from refmem.problem.kernel import Kernel
from refmem.problem.kernels import KERNELS
from refmem.problem.kernels.base import Arguments
from refmem.proof.quadrature import FAR, NEAR, integration_errors, legendre_series, near_panels, surroundings


def panels(order, count=8):
    return Panels(tuple(Fraction(2 * k, count) - 1 for k in range(count + 1)), order)


@pytest.mark.parametrize("order", [2, 6, 20])
def test_the_bound_covers_the_true_error(order):
    formula, mesh = parse("1/(1 + 4*omega^2)", "f", ["omega"]), panels(order)
    with Boxes(64) as arithmetic:
        values = formula_off_axis(formula, "f", None, surroundings(mesh, NEAR), arithmetic)
        bound = integration_errors(mesh, values).sum()
    with Balls(300) as balls:
        nodes, weights = mesh.rule(balls)
        assert 0 < abs(weights @ formula.evaluate(balls, omega=nodes) - arb(2).atan()) < bound
    assert bound < 30 * 9.0**-order


@pytest.mark.parametrize(
    "text", ["abs(omega)", "sqrt(omega)", "(omega + 0.1)^0.5", "log(omega)", "atan(9*omega)", "tanh(9*omega)"]
)  # fmt: skip
def test_a_kink_a_cut_or_a_pole_has_no_bound(text):
    with Boxes(64) as arithmetic:
        omega = boxes(arithmetic.array([0, 3]), 0.2, 0.2)
        values = formula_off_axis(parse(text, "f", ["omega"]), "f", None, omega, arithmetic)
    assert [value.is_finite() for value in values] == [False, True]


@pytest.mark.parametrize(
    "name", [name for name, kind in KERNELS.items() if kind.axis not in ("order", "any")]
)
def test_a_kernel_off_the_axis_continues_the_real_one(name):
    """By the mean value property: the mean over a circle is the value at its centre."""
    kernel = Kernel(name, beta=2)
    with Boxes(100) as arithmetic:
        x, circle = arithmetic.array([0.75, 2]), np.array([acb(k / 32).exp_pi_i() / 8 for k in range(64)])
        for centre in (-1.5, 0.5, *[0.03125] * (name != "thermal")):
            mean = kernel_off_axis(kernel, x, circle + centre, arithmetic).dense().sum(axis=1) / 64
            real = operator_of(kernel, Arguments(Balls(100), x, arithmetic.array([centre]), arb(2))).dense()
            assert (sizes(mean - real[:, 0]) < 1e-20).all()


def test_a_sum_that_cancels_is_enclosed_between_the_nodes_and_off_the_axis():
    """f = 10¹² (exp(−ω/100) − 1)⁶ is about ω⁶, and its terms are 10¹³."""
    mesh, kernel = panels(80, 2), Kernel("laplace")
    with Balls(300) as balls:
        x, y = balls.array(np.arange(7)) / 100, balls.array([1, -6, 15, -20, 15, -6, 1]) * 10**12
        values = operator_of(kernel, Arguments(balls, x, mesh.rule(balls)[0], None)).adjoint(y)
        far = sizes(y) @ sizes(kernel_off_axis(kernel, x, surroundings(mesh, FAR), Boxes(300)).dense())
        coefficients, radii = legendre_series(mesh, values, far)
        series = sum(a * arb(0.5).legendre_p(k) for k, a in enumerate(coefficients[:, 1]))
        assert abs(series - 10**12 * (arb(-3) / 400).expm1() ** 6) < radii[1] < 1e-35
        box = near_panels(mesh, values, far)[1]
        for k in range(16):
            z = NEAR * acb(k / 8).exp_pi_i()
            assert 10**12 * (-(0.5 + (z + 1 / z) / 4) / 100).expm1() ** 6 in box
        assert sizes(box) < 30
