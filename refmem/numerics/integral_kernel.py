"""A kernel of exponentials as an integral operator T, from functions of ω to functions of x.

Integrals over x have closed forms. Those over ω take one Gauss–Legendre rule in u, where ω = c sinh u and c = 3/β.
That map takes the strip |Im u| < π/2 to the plane cut along the imaginary axis from ±ic outwards, where the thermal
factors have their poles. It keeps the sign of Re ω, so no exponential grows on the strip, and the number of nodes
grows only with the logarithm of βω_max.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import acb, arb

from refmem.arithmetic import Array, Balls, Operator
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import to_floats
from refmem.problem.kernel import beta_in
from refmem.problem.kernels.base import Arguments
from refmem.problem.lists import evaluate
from refmem.problem.numbers import combine
from refmem.problem.problem import Problem

from .exponentials import Exponentials, Mirrored
from .kernel import operator_of
from .quadrature import gauss_rule


def terms_of(kernel: Operator) -> list[tuple[int, Exponentials]]:
    """Each term falls as exp(−sign·ωx). There are none if the kernel is not made of exponentials."""
    if isinstance(kernel, Mirrored):
        return [(1, kernel.first), (-1, kernel.second)]
    return [(1, kernel)] if isinstance(kernel, Exponentials) else []


@dataclass(frozen=True)
class Decay:
    """Functions exp(−rate·x) times a constant, with their values at the two `ends` of x as rows."""

    rates: Array
    ends: Array


class IntegralKernel:
    """Use it inside `with` of its balls."""

    def __init__(self, problem: Problem, balls: Balls) -> None:
        assert problem.kernel is not None and problem.data is not None
        self.kernel, self.balls, self.beta = problem.kernel, balls, beta_in(problem.kernel, balls)
        window, times = problem.omega.window, problem.data.window
        self.window, self.times = evaluate(window, balls), evaluate(times, balls)
        self.length = self.times[1] - self.times[0]
        self.unit = 3 / (self.beta if self.kernel.kind.needs_beta else arb.max(*abs(self.times)))
        low, high = each("asinh")(self.window / self.unit)
        self.centre, self.half = (high + low) / 2, (high - low) / 2
        # Only rational ends count, as the checker must see the symmetry too.
        sums = combine(window[0], "+", window[1], "omega"), combine(times[0], "+", times[1], "data.x")
        is_rational = all(isinstance(number, Fraction) for number in (*window, *times))
        self.is_symmetric = (
            self.kernel.kind.is_reflective and is_rational and sums == (Fraction(0), self.kernel.beta)
        )

    def rule(self, order: int) -> tuple[Array, Array]:
        """The nodes in ω, and the roots of their weights."""
        nodes, weights = gauss_rule(order, self.balls.bits)
        u = nodes * self.half + self.centre
        return each("sinh")(u) * self.unit, self.balls.sqrt(
            each("cosh")(u) * weights * (self.unit * self.half)
        )

    def at(self, x: Array, omega: Array) -> Operator:
        return operator_of(self.kernel, Arguments(self.balls, x, omega, self.beta))

    def decays(self, omega: Array, factors: Array | int = 1) -> list[Decay]:
        """The terms of factor·K(·, ω)."""
        terms = terms_of(self.at(self.times, omega))
        return [Decay(omega * sign, term.dense() * factors) for sign, term in terms]

    def overlaps(self, rows: list[Decay], columns: list[Decay]) -> Array:
        """∫ row(x) column(x) dx, where each is the sum of its terms."""
        first, *others = (self._overlaps(row, column) for row in rows for column in columns)
        return np.asarray(sum(others, first))

    def _overlaps(self, row: Decay, column: Decay) -> Array:
        """The product falls at the sum of the rates. Where that is zero, its mean is among its values."""
        rates = row.rates[:, None] + column.rates
        table = self.balls.matmul(row.ends.T * [1, -1], column.ends) / rates
        near = abs(to_floats(row.rates)[:, None] + to_floats(column.rates)) * float(self.length) < 1e-6
        for i, j in np.argwhere(near):
            mean = (row.ends[0, i] * column.ends[0, j]).union(row.ends[1, i] * column.ends[1, j])
            table[i, j] = min(mean * self.length, table[i, j], key=_width)
        return np.asarray(table)

    def gram_blocks(self, omega: Array, roots: Array) -> list[Array]:
        """√w_j ∫ K(x, ω_j) K(x, ω_k) dx √w_k; of a symmetric problem, its parts for even and for odd functions."""
        columns, half = self.decays(omega, roots), len(omega) // 2
        if not self.is_symmetric:
            return [self.overlaps(columns, columns)]
        upper = self.overlaps(self.decays(omega[:half], roots[:half]), columns)
        same, opposite = upper[:, :half], upper[:, : half - 1 : -1]
        return [same + opposite, same - opposite]

    def transforms(self, frequencies: Array, columns: list[Decay]) -> Array:
        """∫ exp(iνx) column(x) dx, with the real parts above the imaginary ones."""
        rates = frequencies[:, None] * acb(0, 1)
        phases = np.frompyfunc(acb.exp, 1, 1)(rates * self.times) * [1, -1]
        table = sum(phases @ column.ends / (column.rates - rates) for column in columns)
        return np.concatenate(np.frompyfunc(lambda z: (z.real, z.imag), 1, 2)(table))


def _width(ball: arb) -> arb:
    return ball.rad() if ball.is_finite() else arb.pos_inf()
