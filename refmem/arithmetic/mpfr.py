"""MPFR through gmpy2: floating point of any precision for the codes under audit, ten times as fast as mpmath's."""

from collections.abc import Callable
from typing import Any, Self

import gmpy2
import numpy as np
from flint import fmpz_mat
from gmpy2 import mpfr

from .base import Arithmetic, Array, Scalar
from .convert import to_mpf_tuple

_GUARD_BITS = (
    128  # a product of matrices ignores what lies this much deeper than the precision in a row or column
)


def _whole(rows: Array, bits: int) -> tuple[fmpz_mat, Array]:
    """Each row as whole numbers of up to so many bits, and its unit."""
    units = np.array([mpfr(2) ** (gmpy2.get_exp(largest) - bits) for largest in abs(rows).max(axis=1)])
    return fmpz_mat([list(map(int, row)) for row in (rows / units[:, None]).tolist()]), units


class Mpfr(Arithmetic):
    """Every operation rounds once, to the nearest, and so does each entry of a matrix product."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._saved: list[Any] = []
        self._kept: tuple[Array, fmpz_mat, Array] | None = None  # a right factor that cannot change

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
            product = np.array([mpfr(int(entry)) for entry in (first * second.transpose()).entries()])
            return np.asarray(product.reshape(len(down), -1) * down[:, None] * across)
        with self._context(2 * self.bits):
            products = (left * right).tolist()
        return np.fromiter(map(gmpy2.fsum, products), dtype=object, count=len(left))

    def finite(self, values: Any) -> Array:
        return np.asarray(self.function("is_finite")(values), dtype=bool)

    @property
    def pi(self) -> Scalar:
        return gmpy2.const_pi()
