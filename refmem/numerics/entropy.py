"""The functions of the entropy of order η, with Shannon's at 1 and GK's at 0.

    s(u) = (u^η − 1 − η(u − 1))/(η(1 − η)),    u = ρ/m

The optimum has −s′(u) = a, where a is called the field. So u = (1 + (η − 1)a)^(1/(η − 1)).
"""

from fractions import Fraction
from typing import Any

import numpy as np

from refmem.arithmetic import Arithmetic, Array
from refmem.problem.numbers import Exact, approximate, compare, exact, spell, value_of


class Formulas:
    """The functions of one entropy in one arithmetic, in forms that lose nothing as η → 0 or 1."""

    def __init__(self, eta: Exact, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.order = arithmetic, eta
        self.eta = value_of(eta, arithmetic)
        # η − 1 is formed exactly: in floating point it would vanish for η = 1 − 1e-30.
        excess = eta - 1 if isinstance(eta, Fraction) else exact(f"({spell(eta)}) - 1", "entropy.order")
        self.excess = value_of(excess, arithmetic)
        self.shannon = excess == 0
        self.compact = compare(excess) > 0
        self._near_zero = approximate(eta) < 0.5

    def _box_cox(self, log_ratio: Array, power: Any) -> Array:
        """(u^power − 1)/power."""
        return log_ratio if power == 0 else np.asarray(self.arithmetic.expm1(log_ratio * power) / power)

    def field(self, log_ratio: Array) -> Array:
        """a = −s′(u)."""
        return self._box_cox(log_ratio, self.excess)

    def log_ratio(self, field: Array) -> Array:
        """ln u at the optimum: not finite past the pole of η < 1, or outside the support of η > 1."""
        if self.shannon:
            return field
        return np.asarray(self.arithmetic.log1p(field * self.excess) / self.excess)

    def ratio(self, field: Array) -> Array:
        """u at the optimum."""
        if not self.compact:
            return np.asarray(self.arithmetic.exp(self.log_ratio(field)))
        base = self.stiffness(field)
        inside, outside = base > 0, base <= 0
        result = self.arithmetic.full(len(field), 0)
        result[inside] = self.arithmetic.exp(self.log_ratio(field[inside]))
        for edge in np.flatnonzero(~inside & ~outside):
            # A ball that straddles the edge of the support, or NaN, which stays NaN.
            top = base[edge].abs_upper() if hasattr(base[edge], "abs_upper") else base[edge]
            result[edge] = self.arithmetic.give_or_take(top * 0, top ** (1 / self.excess))
        return result

    def stiffness(self, field: Array) -> Array:
        """da/d ln u = u^(η − 1): the change of a that changes u by its own size."""
        if self.shannon:
            return self.arithmetic.full(len(field), 1)
        return np.asarray(field * self.excess + 1)

    def stiffness_at(self, log_ratio: Array) -> Array:
        """The same from ln u, which is accurate near the pole and the edge."""
        return (
            self.stiffness(log_ratio)
            if self.shannon
            else np.asarray(self.arithmetic.exp(log_ratio * self.excess))
        )

    def scale(self, field: Array, relative: bool = False) -> Array:
        """The change of a that matters: to the fit, or, if `relative`, to the digits of each u."""
        if self.compact and relative:
            return np.asarray(self.arithmetic.midpoints(abs(self.stiffness(field)) + self.arithmetic.eps))
        if self.compact:
            return np.asarray(abs(field) + 1)
        # The second term makes it 1 + |a| at dead points. At a large a, a change of 1 still multiplies u by e.
        return np.asarray(
            self.stiffness(field) + (0 if relative else np.maximum(-field, field * 0) * self.eta)
        )

    def slope(self, field: Array, ratio: Array) -> Array:
        """du/da. It is linear in u, so the masses x in place of u give dx/da."""
        if self.shannon:
            return ratio
        base = self.stiffness(field)
        if self.compact:
            base[base <= 0] = self.arithmetic.number(1)
        return np.asarray(ratio / base)

    def density_at_optimum(self, field: Array, ratio: Array) -> Array:
        """s(u), given the a that belongs to u."""
        if self._near_zero:
            return self.density(ratio)
        density = ratio - self.arithmetic.number(1) - ratio * field
        return np.asarray(density if self.shannon else density / self.eta)

    def density(self, ratio: Array) -> Array:
        """s(u) for u ≥ 0; s(0) = −1/η."""
        one = self.arithmetic.number(1)
        empty = ratio == 0
        filled = np.where(empty, one, ratio)
        log_ratio = self.arithmetic.log(filled)
        if self._near_zero:
            result = np.asarray((filled - 1 - self._box_cox(log_ratio, self.eta)) / self.excess)
        else:
            result = self.density_at_optimum(self.field(log_ratio), filled)
        if empty.any():
            result[empty] = self.arithmetic.number(-np.inf) if self.eta == 0 else -one / self.eta
        return result
