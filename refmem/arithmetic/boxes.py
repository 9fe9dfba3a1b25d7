"""FLINT's complex balls, which are boxes, for bounding a function off the real axis."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from .ball import Balls
from .base import Array, Matrix

_NOWHERE = acb(arb.nan(), arb.nan())
_SQUARE = acb(arb(0, 1), arb(0, 1))

# These have branch cuts or a kink. All other functions have at most poles, where a box is not finite anyway.
_WITH_CUTS: dict[str, Callable[[acb], acb]] = {
    "sqrt": lambda z: z.sqrt() if z.real > 0 else _NOWHERE,
    "log": lambda z: z.log() if z.real > 0 else _NOWHERE,
    "log1p": lambda z: z.log1p() if z.real > -1 else _NOWHERE,
    "atan": lambda z: z.atan() if z.real != 0 or abs(z.imag) < 1 else _NOWHERE,
    "continued_abs": lambda z: z if z.real > 0 else -z if z.real < 0 else _NOWHERE,
}


class Boxes(Balls):
    """A result that is finite proves that the function is analytic on the whole box.

    That does not hold for `abs` and `**`, which are Python's operators.
    """

    def function(self, name: str) -> Callable[[Any], Any]:
        def analytic(z: arb | acb) -> arb | acb:
            """A constant stays real."""
            if not z.is_finite():
                return _NOWHERE
            return _WITH_CUTS[name](z) if name in _WITH_CUTS else getattr(z, name)()

        return np.frompyfunc(analytic, 1, 1)  # type: ignore[no-any-return]

    def matrix(self, entries: Array) -> Matrix:
        return Matrix(entries, self)

    def give_or_take(self, values: Any, error: Any) -> Any:
        return values + sizes(error) * _SQUARE


def _size(value: arb | acb) -> arb:
    return value.abs_upper() if value.is_finite() else arb.pos_inf()


def sizes(values: Any) -> Any:
    """For each ball or box an exact number that its modulus does not exceed; infinity if it is not finite."""
    return np.frompyfunc(_size, 1, 1)(values)


def boxes(centres: Any, widths: Any, heights: Any) -> Array:
    """centre ± width ± i height."""
    return np.asarray(centres + widths * acb(arb(0, 1)) + heights * acb(0, arb(0, 1)))
