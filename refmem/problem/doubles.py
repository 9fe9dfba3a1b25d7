"""Arrays of doubles as exact numbers. They keep the array, so that no arithmetic need visit each entry."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Self, TypeGuard

import numpy as np

from refmem.arithmetic import Array


def are_doubles(values: Any, dimensions: int) -> TypeGuard[Array]:
    """Whether it is a plain array of finite doubles, or of shorter floats. A masked array is not."""
    return bool(
        type(values) is np.ndarray
        and values.ndim == dimensions
        and values.size
        and values.dtype.kind == "f"
        and values.dtype.itemsize <= 8
        and np.isfinite(values).all()
    )


def _frozen_copy(values: Array) -> Array:
    array: Array = np.add(values, 0.0, dtype=float, order="C")  # −0 becomes 0
    array.flags.writeable = False
    return array


class Doubles(tuple[Fraction, ...]):
    array: Array

    def __new__(cls, values: Array) -> Self:
        array = _frozen_copy(values)
        self = super().__new__(cls, [Fraction(*value.as_integer_ratio()) for value in array.tolist()])
        self.array = array
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Doubles, (self.array,)


class DoubleRows(Sequence[Doubles]):
    """It stands for a tuple of rows, each of which is made when it is asked for."""

    def __init__(self, values: Array) -> None:
        self.array = _frozen_copy(values)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return (DoubleRows if isinstance(index, slice) else Doubles)(self.array[index])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DoubleRows):
            return np.array_equal(self.array, other.array)
        return isinstance(other, tuple) and tuple(self) == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return DoubleRows, (self.array,)
