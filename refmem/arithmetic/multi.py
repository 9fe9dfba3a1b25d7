"""mpmath, in a context of its own, so that the caller's precision is neither read nor changed."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self

import numpy as np
from mpmath import MPContext

from .base import PRECISION_LOCK, Arithmetic, Array, Scalar
from .convert import to_mpf_tuple
from .double import DOUBLE

_HUGE_BITS = 1024


@lru_cache(maxsize=64)
def _context(bits: int) -> Any:
    context = MPContext()
    context.prec = bits
    return context


class Mpmath(Arithmetic):
    """Floating point of any precision."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.context = _context(bits)

    def __enter__(self) -> Self:
        # mpmath raises its context's precision while it evaluates a function.
        PRECISION_LOCK.acquire()
        return self

    def __exit__(self, *details: object) -> None:
        PRECISION_LOCK.release()

    def at(self, bits: int) -> Arithmetic:
        return Mpmath(bits)

    def number(self, value: Any) -> Scalar:
        return self.context.make_mpf(to_mpf_tuple(value, self.bits))

    def function(self, name: str) -> Callable[[Any], Any]:
        context = self.context
        plain = getattr(context, name)

        def real(value: Any) -> Any:
            if name not in ("log", "log1p", "sqrt") and context.mag(value) > _HUGE_BITS + 2 * self.bits:
                # mpmath would work with as many bits as the argument is large.
                with DOUBLE:
                    return self.number(float(DOUBLE.function(name)(math.copysign(math.inf, value))))
            result = plain(value)
            return result if isinstance(result, context.mpf) else context.nan

        return np.frompyfunc(real, 1, 1)  # type: ignore[no-any-return]

    def matmul(self, left: Array, right: Array) -> Array:
        columns = right.T.tolist() if right.ndim == 2 else [right.tolist()]
        products = [self.context.fdot(row, column) for row in left.tolist() for column in columns]
        return np.fromiter(products, dtype=object, count=len(products)).reshape(len(left), *right.shape[1:])

    def finite(self, values: Any) -> Array:
        return np.asarray(np.frompyfunc(self.context.isfinite, 1, 1)(values), dtype=bool)

    @property
    def pi(self) -> Scalar:
        return +self.context.pi
