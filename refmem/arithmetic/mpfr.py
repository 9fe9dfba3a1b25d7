"""MPFR through gmpy2: floating point of any precision for the codes under audit, ten times as fast as mpmath's."""

from collections.abc import Callable
from typing import Any, Self

import gmpy2
import numpy as np
from gmpy2 import mpfr

from .base import Arithmetic, Array, Scalar
from .convert import to_mpf_tuple
from .limbs.array import LimbArray
from .limbs.convert import binary_midpoints, from_integers

# A product of matrices ignores what lies this much deeper than the precision in a row or column.
_GUARD_BITS = 128


def _whole(rows: Array, bits: int) -> tuple[LimbArray, Array]:
    """Each row as whole numbers of up to so many bits, and its unit."""
    tops = [max(map(gmpy2.get_exp, filter(None, row)), default=0) for row in rows.tolist()]
    units = np.array([mpfr(2) ** (top - bits) for top in tops])
    return from_integers(list(map(int, (rows * (1 / units)[:, None]).flat))).reshape(*rows.shape), units


class Mpfr(Arithmetic):
    """Every operation rounds once, to the nearest, and so does each entry of a matrix product."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._saved: list[Any] = []
        self._kept: tuple[Array, LimbArray, Array] | None = None  # a right factor that cannot change

    def _context(self, bits: int) -> Any:
        return gmpy2.context(precision=bits, emin=gmpy2.get_emin_min(), emax=gmpy2.get_emax_max())

    def __enter__(self) -> Self:
        self._saved.append(gmpy2.get_context())
        gmpy2.set_context(self._context(self.bits))
        return self

    def __exit__(self, *details: object) -> None:
        gmpy2.set_context(self._saved.pop())

    def number(self, value: Any) -> Scalar:
        if isinstance(value, mpfr | float | int):
            return mpfr(value)
        sign, mantissa, exponent, _ = to_mpf_tuple(value, self.bits)
        if not mantissa:
            return mpfr(float(value))
        scale = gmpy2.mul_2exp if exponent >= 0 else gmpy2.div_2exp
        return scale(mpfr(-mantissa if sign else mantissa), abs(exponent))

    def function(self, name: str) -> Callable[[Any], Any]:
        return np.frompyfunc(getattr(gmpy2, name), 1, 1)  # type: ignore[no-any-return]

    def matmul(self, left: Array, right: Array) -> Array:
        if right.ndim == 2:
            if self._kept is None or self._kept[0] is not right or right.flags.writeable:
                self._kept = right, *_whole(right.T, self.bits + _GUARD_BITS)
            (first, down), (_, second, across) = _whole(left, self.bits + _GUARD_BITS), self._kept
            mantissas, exponent = binary_midpoints(first @ second.T)
            product = np.array(list(map(mpfr, mantissas))).reshape(len(down), -1)
            return np.asarray(product * (down * mpfr(2) ** exponent)[:, None] * across)
        with self._context(2 * self.bits):
            products = (left * right).tolist()
        return np.fromiter(map(gmpy2.fsum, products), dtype=object, count=len(left))

    def finite(self, values: Any) -> Array:
        return np.asarray(self.function("is_finite")(values), dtype=bool)

    @property
    def pi(self) -> Scalar:
        return gmpy2.const_pi()
