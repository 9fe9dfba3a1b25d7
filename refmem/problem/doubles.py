"""Arrays of doubles as exact numbers. They keep the array, so that no arithmetic need visit each entry."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from operator import eq
from typing import Any, Self, TypeGuard, TypeVar

import numpy as np

from refmem.arithmetic import DOUBLE, Array

Item = TypeVar("Item")

_MOST_PLACES = 1074  # binary, after the point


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


def is_double(number: Any) -> bool:
    """Whether it is a Fraction below 2⁵³ that a double holds exactly."""
    return (
        type(number) is Fraction
        and (bottom := number.denominator).bit_count() == 1
        and bottom.bit_length() <= _MOST_PLACES + 1
        and number.numerator.bit_length() <= DOUBLE.bits
    )


class OfArray(Sequence[Item]):
    """It stands for a tuple, whose items are made when they are asked for."""

    def __init__(self, array: Array) -> None:
        self.array = array
        array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.array)

    def __eq__(self, other: object) -> bool:
        if (
            isinstance(other, type(self))
            and other._arguments() == self._arguments()
            and np.array_equal(self.array, other.array)
        ):
            return True
        return isinstance(other, tuple | OfArray) and len(self) == len(other) and all(map(eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array, *self._arguments())

    def _arguments(self) -> tuple[Any, ...]:
        """Of its constructor, after the array."""
        return ()

    def taken(self, index: Any) -> Self:
        """The part of it that numpy takes for this index."""
        return type(self)(self.array[index], *self._arguments())


class _OfDoubles(OfArray[Item]):
    def __init__(self, values: Array) -> None:
        super().__init__(np.add(values, 0.0, dtype=float, order="C"))  # −0 becomes 0


class Doubles(_OfDoubles[Fraction]):
    def __getitem__(self, index: Any) -> Any:
        return self.taken(index) if isinstance(index, slice) else Fraction(self.array.item(index))

    def __iter__(self) -> Iterator[Fraction]:
        return (Fraction(*value.as_integer_ratio()) for value in self.array.tolist())


class DoubleRows(_OfDoubles[Doubles]):
    def __getitem__(self, index: Any) -> Any:
        return self.taken(index) if isinstance(index, slice) else Doubles(self.array[index])
