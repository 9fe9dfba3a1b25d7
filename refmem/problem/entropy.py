"""Entropies: one family of order η, with Shannon at 1 and GK at 0.

    s(u) = (u^η − 1 − η(u − 1)) / (η(1 − η)),    u = ρ/m,    S = Σ w m s(u)

The optimum has −s′(u) = a, so u = (1 + (η − 1)a)^(1/(η − 1)). Burnier–Rothkopf sums order 0 with w for w m,
which puts m a in place of a.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from refmem.arithmetic import Arithmetic, Array
from refmem.errors import InputError, check_choice

from .numbers import Exact, approximate, assign, compare, exact, spell, value_of

_ORDERS = {"shannon": 1, "renyi": None, "tsallis": None, "gk": 0, "br": 0}
_LARGEST_ORDER = 100


@dataclass(frozen=True)
class Entropy:
    """One of "shannon", "gk", "br", or "renyi" ("tsallis" has the same maximiser) with its `order`."""

    type: str = "shannon"
    order: Exact | None = None

    def __post_init__(self) -> None:
        check_choice(self.type, _ORDERS, "entropy.type")
        if _ORDERS[self.type] is not None:
            if self.order is not None:
                raise InputError(f'entropy.order: "{self.type}" has a fixed order; set type = "renyi"')
            return
        if self.order is None:
            raise InputError(f'entropy.order: "{self.type}" needs one, such as order = 0.5')
        assign(self, order=exact(self.order, "entropy.order"))
        if compare(self.eta) < 0 or compare(self.eta, _LARGEST_ORDER) > 0:
            raise InputError(f"entropy.order: must be from 0 to {_LARGEST_ORDER}")

    @property
    def eta(self) -> Exact:
        return Fraction(_ORDERS[self.type] or 0) if self.order is None else self.order

    def formulas(self, arithmetic: Arithmetic) -> "Formulas":
        return Formulas(self.eta, arithmetic)

    def measure(self, weights: Array, model: Array) -> Array:
        """The factors of s(u) in S."""
        return weights if self.type == "br" else np.asarray(weights * model)


class Formulas:
    """The functions of one entropy in one arithmetic, in forms that lose nothing as η → 0 or 1."""

    def __init__(self, eta: Exact, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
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
        if self.shannon or self.compact:
            return self.arithmetic.full(len(field), 1) if relative else np.asarray(abs(field) + 1)
        # The second term makes it 1 + |a| at dead points as η → 1.
        return np.asarray(
            self.stiffness(field) + (0 if relative else np.maximum(-field, field * 0) * self.eta)
        )

    def slope(self, field: Array, ratio: Array) -> Array:
        """du/da."""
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
