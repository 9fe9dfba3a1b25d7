"""The kernels K(x, ω), each written once for every arithmetic."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar
from refmem.errors import InputError, check_choice

from .exponentials import Exponentials, Mirrored
from .function import Function, function, tabulate
from .numbers import Exact, Numbers, assign, compare, evaluate, exact, is_even, positive, table, value_of
from .operators import Diagonal, Product
from .resolvent import Lorentzian, bosonic_resolvent, fermionic_resolvent

IMAGINARY_TIME = ("cosh", "thermal", "bosonic", "fermionic")
FERMIONIC_MATSUBARA = ("fermionic-matsubara", "fermionic-matsubara-im")
MATSUBARA = (*FERMIONIC_MATSUBARA, "bosonic-matsubara")
ONE_SIDED = ("laplace", "cosh", "thermal", "bosonic", "bosonic-matsubara")  # their spectra begin at ω = 0
TYPES = ("laplace", *IMAGINARY_TIME, *MATSUBARA, "formula", "matrix")


@dataclass(frozen=True)
class Kernel:
    """A named kernel, a `formula` (text in x, omega and beta, or an mpmath function of x and omega), or a
    `matrix` with a row for each datum; times `scale`."""

    type: str
    beta: Exact | None = None
    scale: Exact = Fraction(1)
    formula: Function | None = None
    matrix: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_choice(self.type, TYPES, "kernel.type")
        assign(self, scale=exact(self.scale, "kernel.scale"))
        if compare(self.scale) == 0:
            raise InputError("kernel.scale: must not be zero")
        if self.beta is not None:
            assign(self, beta=positive(self.beta, "kernel.beta"))
        elif self.type in IMAGINARY_TIME:
            raise InputError(f'kernel.beta: the "{self.type}" kernel needs the inverse temperature')
        for key in ("formula", "matrix"):
            if (self.type == key) != (getattr(self, key) is not None):
                raise InputError(f'kernel.{key}: goes together with type = "{key}"; give both or neither')
        if self.formula is not None:
            names = ("x", "omega") if self.beta is None else ("x", "omega", "beta")
            assign(self, formula=function(self.formula, "kernel.formula", names))
        if self.matrix is not None:
            assign(self, matrix=table(self.matrix, "kernel.matrix"))

    @property
    def is_complex(self) -> bool:
        return self.type == "fermionic-matsubara"

    @property
    def is_named(self) -> bool:
        return self.formula is None and self.matrix is None

    def beta_in(self, arithmetic: Arithmetic) -> Scalar:
        """β, or NaN if the problem has none."""
        return arithmetic.number(np.nan) if self.beta is None else value_of(self.beta, arithmetic)

    def operator(self, arithmetic: Arithmetic, points: Numbers, grid: Numbers) -> Operator:
        """K, with a row for each real datum and a column for each ω."""
        x, omega = evaluate(points, arithmetic), evaluate(grid, arithmetic)
        scale, beta = value_of(self.scale, arithmetic), self.beta_in(arithmetic)
        if self.type == "fermionic-matsubara":
            return fermionic_resolvent(arithmetic, x, omega, scale)
        if self.type == "fermionic-matsubara-im":
            return Product(Diagonal(x * -scale), Lorentzian(arithmetic, x, omega))
        if self.type == "laplace" or self.type in IMAGINARY_TIME:
            factor, origin = _thermal_factor(self.type, arithmetic, omega, beta)
            shared = (omega, factor * scale, origin, is_even(points), is_even(grid))
            forward = Exponentials(arithmetic, x, *shared)
            if self.type in ("laplace", "fermionic"):
                return forward
            return Mirrored(forward, Exponentials(arithmetic, -x + beta, *shared))
        if self.type == "bosonic-matsubara":
            return bosonic_resolvent(arithmetic, x, omega, scale)
        if self.formula is not None:
            entries = tabulate(
                self.formula, arithmetic, "kernel", {"x": x[:, None], "omega": omega}, beta=beta
            )
        else:
            entries = np.array([evaluate(row, arithmetic) for row in self.matrix])
        return arithmetic.matrix(entries if self.scale == 1 else entries * scale)


def _thermal_factor(name: str, arithmetic: Arithmetic, omega: Array, beta: Scalar) -> tuple[Array, Array]:
    """The factor and origin of `Exponentials`, with t = β|ω| so that no exponential grows.

    fermionic: 1/(1 + e^−t).  thermal: sign(ω)/(1 − e^−t).  bosonic: |ω|/(1 − e^−t).
    """
    zero, one = arithmetic.number(0), arithmetic.number(1)
    if name in ("laplace", "cosh"):
        return np.full(len(omega), one), np.full(len(omega), zero)
    negative = omega < zero
    origin: Any = np.where(negative, beta, zero)
    minus_t = omega * np.where(negative, beta, -beta)
    if name == "fermionic":
        return one / (arithmetic.exp(minus_t) + one), origin
    if name == "thermal":
        return np.where(negative, one, -one) / arithmetic.expm1(minus_t), origin
    # At ω = 0, t/(1 − e^−t) is within |t| of 1.
    away = negative | (omega > zero)
    factor = arithmetic.give_or_take(np.full(len(omega), one), minus_t)
    factor[away] = minus_t[away] / arithmetic.expm1(minus_t[away])
    return factor / beta, origin
