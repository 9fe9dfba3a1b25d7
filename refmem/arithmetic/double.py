"""numpy float64: warm starts, and the codes under audit."""

import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .base import Arithmetic, Array, Scalar
from .convert import to_float, to_floats


class Double(Arithmetic):
    """Inside `with`, overflow gives inf or NaN without a warning: callers test for it."""

    bits = 53

    def __init__(self) -> None:
        self._thread = threading.local()

    def __enter__(self) -> Self:
        saved = vars(self._thread).setdefault("saved", [])
        saved.append(None if saved else np.seterr(all="ignore"))  # once, as it is slow
        return self

    def __exit__(self, *details: object) -> None:
        if settings := self._thread.saved.pop():
            np.seterr(**settings)

    def number(self, value: Any) -> Scalar:
        return np.float64(to_float(value))

    def array(self, values: Any) -> Array:
        return to_floats(values)

    def function(self, name: str) -> Callable[[Any], Any]:
        if name in ("erf", "gamma"):
            from scipy import special

            return getattr(special, name)  # type: ignore[no-any-return]
        return getattr(np, "arctan" if name == "atan" else name)  # type: ignore[no-any-return]

    def matmul(self, left: Array, right: Array) -> Array:
        return np.asarray(left @ right)

    def finite(self, values: Any) -> Array:
        return np.asarray(np.isfinite(values))

    @property
    def pi(self) -> Scalar:
        return np.float64(np.pi)


DOUBLE = Double()
