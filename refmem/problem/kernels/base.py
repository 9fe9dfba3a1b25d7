"""What a kernel says about itself: where its data lie, and the form of K(x, ω).

The form may be the plain table of values, in the arithmetic or as exact doubles or decimals. Stating it as `Decays`
or a `Resolvent` lets refmem multiply by K without that table, which is much faster.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar


@dataclass(frozen=True)
class Arguments:
    """The points x and ω, and β, in one arithmetic. `given` is a user's formula or matrix."""

    arithmetic: Arithmetic
    x: Array
    omega: Array
    beta: Scalar
    given: Any = None

    @property
    def ones(self) -> Array:
        return self.arithmetic.full(len(self.omega), 1)

    @property
    def is_negative(self) -> Array:
        return np.asarray(self.omega < self.arithmetic.number(0))

    @property
    def exponent(self) -> Array:
        """−β|ω|, whose exponential cannot overflow."""
        return np.asarray(self.omega * np.where(self.is_negative, self.beta, -self.beta))

    @property
    def bernoulli(self) -> Array:
        """t/(exp(t) − 1) at t = `exponent`. For a ball around ω = 0 it is within |t| of 1."""
        exponent, is_away = self.exponent, self.is_negative | (self.omega > self.arithmetic.number(0))
        ratio: Array = self.arithmetic.give_or_take(self.ones, exponent)
        ratio[is_away] = exponent[is_away] / self.arithmetic.expm1(exponent[is_away])
        return ratio


@dataclass(frozen=True)
class Decays:
    """K = factor(ω) exp(−ωx), plus the same at β − x if it `is_mirrored`.

    If it `is_bounded`, x counts from β where ω is negative: K = factor(ω) exp(−ω(x − β)) there, which never grows.
    """

    factor: Array
    is_bounded: bool = False
    is_mirrored: bool = False


@dataclass(frozen=True)
class Resolvent:
    """K = factor(ω)/(ix − ω), or one `part` of it. Where x = 0, K is the real `at_zero`(ω) if that is given.

    If it `is_conjugate`, K = factor(ω)/(−ix − ω).
    """

    factor: Array | None = None
    part: Literal["real", "imaginary", "both"] = "both"
    at_zero: Array | None = None
    is_conjugate: bool = False


Form: TypeAlias = Decays | Resolvent | Array


class KernelKind(ABC):
    name: ClassVar[str]
    # "tau" is an imaginary time from 0 to β, "time" one without an end, and "order" a whole number from 0.
    axis: ClassVar[Literal["tau", "time", "matsubara", "order", "any"]]
    is_fermionic = False  # so its Matsubara frequencies are odd multiples of π/β
    is_complex = False  # each datum has a real and an imaginary part
    is_imaginary = False  # its data are imaginary parts
    is_one_sided = False  # its spectra begin at ω = 0
    has_sum_rule = False  # K(0, ω) + K(β, ω) = 1
    is_reflective = False  # K(β − x, −ω) = K(x, ω), with one exponential in x
    is_lattice = False  # its times count the slices of a periodic lattice
    grows = False  # exponentially, towards negative ω
    given_as: ClassVar[str] = ""  # the key under which a user gives it
    imaginary_part: ClassVar[str] = ""  # the kernel that fits imaginary parts alone
    real_part: ClassVar[str] = ""  # the kernel that fits real parts alone, up to a sign

    @abstractmethod
    def form(self, at: Arguments) -> Form: ...

    @property
    def needs_beta(self) -> bool:
        return self.axis in ("tau", "order")

    @property
    def is_table(self) -> bool:
        """Whether its form is the plain table of values."""
        return bool(self.given_as) or self.axis == "order"

    def pole_at_zero(self, has_zero_x: bool) -> str:
        """If K is infinite at ω = 0, what the user can do about it."""
        return ""
