"""The uneven grids that other codes use, by name.

Each is a rising function of t, taken at n even steps and mapped linearly onto [min, max]. It is kept as the text of a
formula, which gives one point as an exact number and all points at once in any arithmetic.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from refmem.arithmetic import Arithmetic, Array

from .expression import parse


class Spacing(ABC):
    name: ClassVar[str]
    is_centred = True  # t runs from −1 to 1, and the function is odd; otherwise t runs from 0 to 1
    key: ClassVar[str] = ""  # of its parameter p, which is positive
    default: ClassVar[Fraction]
    below: ClassVar[Fraction | None] = Fraction(1, 2)  # a bound on p
    fewest = 2  # points

    @abstractmethod
    def shape(self, t: str, n: int, p: str) -> str:
        """The function, for t ≥ 0."""

    def least(self, n: int) -> Fraction:
        """What p must exceed."""
        return Fraction(0)

    def point(self, index: int, n: int, low: str, high: str, p: str) -> str:
        """The formula of one point."""
        place = self._places(index, n)
        sign = np.sign(place) if self.is_centred else 1
        return self._mapped(f"({sign})", f"({abs(place)}/{n - 1})", n, low, high, p)

    def points(self, arithmetic: Arithmetic, n: int, low: str, high: str, p: str) -> Array:
        places = self._places(np.arange(n), n)
        sign = arithmetic.array(np.sign(places)) if self.is_centred else 1
        formula = parse(self._mapped("sign", "t", n, low, high, p), "range", ("sign", "t"))
        return np.asarray(formula.evaluate(arithmetic, sign=sign, t=arithmetic.array(abs(places)) / (n - 1)))

    def _places(self, index: Any, n: int) -> Any:
        """(n − 1)t"""
        return 2 * index - (n - 1) if self.is_centred else index

    def _mapped(self, sign: str, t: str, n: int, low: str, high: str, p: str) -> str:
        """Measured from where the points crowd, so that they keep their digits there."""
        first, here, last = (f"({self.shape(place, n, f'({p})')})" for place in ("0", t, "1"))
        if self.is_centred:
            return f"(({low}) + ({high}))/2 + {sign}*{here}*((({high}) - ({low}))/2/{last})"
        return f"({low}) + ({here} - {first})*((({high}) - ({low}))/({last} - {first}))"


class Hyperbolic(Spacing):
    """√(1 + t²) − 1, in a form in which nothing cancels"""

    name = "hyperbolic"

    def shape(self, t: str, n: int, p: str) -> str:
        return f"{t}^2/(sqrt(1 + {t}^2) + 1)"


class Lorentzian(Spacing):
    """T(t) = tan(π(½ − cut) t)"""

    name, key, default = "lorentzian", "cut", Fraction(1, 100)

    def shape(self, t: str, n: int, p: str) -> str:
        return _tangent(t, p)


class LorentzianTriqs(Lorentzian):
    """The n midpoints of T at n + 1 even steps"""

    name = "lorentzian-triqs"

    def shape(self, t: str, n: int, p: str) -> str:
        return " + ".join(_tangent(f"({n - 1}*{t} + {side})/{n}", p) for side in (-1, 1))


class HalfLorentzian(Lorentzian):
    """T((2l + 1)/(2n − 3)) at point l. The last argument exceeds 1, so a small cut would reach the pole."""

    name = "half-lorentzian"
    is_centred = False

    def shape(self, t: str, n: int, p: str) -> str:
        return _tangent(f"({2 * n - 2}*{t} + 1)/{2 * n - 3}", p)

    def least(self, n: int) -> Fraction:
        return Fraction(1, 2 * n - 1)


class Tangent(Lorentzian):
    """tan(πt/2.1), which is T with another default"""

    name, default = "tangent", Fraction(1, 42)


class HalfTangent(Tangent):
    name = "half-tangent"
    is_centred = False


class Quadratic(Spacing):
    """The sum of n − 1 steps 1 + (spread − 1)u², with u even on [−1, 1]"""

    name, key, default, below = "quadratic", "spread", Fraction(4), None
    fewest = 4

    def shape(self, t: str, n: int, p: str) -> str:
        return f"{t}*({3 * (n - 2) ** 2} + ({p} - 1)*(({n - 1}*{t})^2 - 1))"


class SymmetricLog(Spacing):
    """Even in the logarithm on each side, from `innermost` times max − min. An odd n includes the centre."""

    name, key, default = "symmetric-log", "innermost", Fraction(1, 10**4)
    fewest = 4

    def shape(self, t: str, n: int, p: str) -> str:
        return f"(2*{p})^((1 - {t})*{n - 1}/{2 * (n // 2 - 1)})"


def _tangent(t: str, cut: str) -> str:
    return f"tan(pi*((1/2 - {cut})*{t}))"


_KINDS = (
    Hyperbolic,
    Lorentzian,
    LorentzianTriqs,
    HalfLorentzian,
    Tangent,
    HalfTangent,
    Quadratic,
    SymmetricLog,
)
SPACINGS: dict[str, Spacing] = {kind.name: kind() for kind in _KINDS}
