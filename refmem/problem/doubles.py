"""Arrays of doubles as exact numbers. They keep the array, so that no arithmetic need visit each entry."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeGuard, TypeVar

import numpy as np

from refmem.arithmetic import Array

Item = TypeVar("Item")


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


class _OfArray(Sequence[Item]):
    """It stands for a tuple, whose items are made when they are asked for."""

    def __init__(self, values: Array) -> None:
        self.array: Array = np.add(values, 0.0, dtype=float, order="C")  # −0 becomes 0
        self.array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.array)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _OfArray):
            return np.array_equal(self.array, other.array)
        return isinstance(other, tuple) and tuple(self) == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array,)


class Doubles(_OfArray[Fraction]):
    def __getitem__(self, index: Any) -> Any:
        return Doubles(self.array[index]) if isinstance(index, slice) else Fraction(self.array.item(index))

    def __iter__(self) -> Iterator[Fraction]:
        return (Fraction(*value.as_integer_ratio()) for value in self.array.tolist())


class DoubleRows(_OfArray[Doubles]):
    def __getitem__(self, index: Any) -> Any:
        return (DoubleRows if isinstance(index, slice) else Doubles)(self.array[index])
