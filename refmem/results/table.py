"""Arrays of proved decimals."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import mpmath
import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.convert import bits_for
from refmem.arithmetic.decimals import Printable


def to_mpf(text: str) -> Any:
    """An mpmath number that holds every digit of the decimal, whatever mpmath's precision is."""
    return mpmath.mp.make_mpf(mpmath.libmp.from_str(text, max(bits_for(len(text)) + 16, 64), "n"))


class Table:
    """An array of proved decimals, which are converted only when you ask for them.

    `text`, `mpf` and `float64` are numpy arrays, and `np.asarray(table)` gives the last. Indexing gives mpmath
    numbers.
    """

    def __init__(self, source: Printable | Any, digits: int = 0) -> None:
        """From balls that are narrow enough for `digits`, or from an array of decimal strings."""
        self._source = source if isinstance(source, Printable) else np.array(source, dtype=object)
        self._digits = digits

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._source.shape)

    @cached_property
    def text(self) -> Array:
        """The proved decimals, as strings."""
        source = self._source
        return _frozen(source.decimals(self._digits) if isinstance(source, Printable) else source)

    @cached_property
    def mpf(self) -> Array:
        """The same as mpmath numbers. Arithmetic on them uses your `mpmath.mp.dps`."""
        return _frozen(np.frompyfunc(to_mpf, 1, 1)(self.text))

    @cached_property
    def float64(self) -> Array:
        """The nearest doubles; zero for what cannot be told from zero."""
        source = self._source
        return _frozen(source.floats() if isinstance(source, Printable) else self.text.astype(float))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.float64, dtype) if copy else np.asarray(self.float64, dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return np.frompyfunc(to_mpf, 1, 1)(self.text[index])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.mpf)

    @staticmethod
    def join(tables: "list[Table]") -> "Table":
        """Side by side, along the last axis."""
        if len(tables) == 1:
            return tables[0]
        joined = Table(np.hstack([table.text for table in tables]))
        joined.float64 = _frozen(np.hstack([table.float64 for table in tables]))
        return joined

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and np.array_equal(self.text, other.text)

    def __reduce__(self) -> tuple[Any, ...]:
        # Balls do not pickle, and mpmath numbers are rounded when they are unpickled.
        return Table, (self.text,), {"float64": self.float64}

    def __repr__(self) -> str:
        return f"Table(shape={self.shape})"


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
