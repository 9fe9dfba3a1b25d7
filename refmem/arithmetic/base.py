"""What kernels, entropies and solvers may ask of an arithmetic."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
Scalar: TypeAlias = Any
Vector: TypeAlias = Any  # an Array or a LimbArray

# FLINT's precision is one global, so threads take turns.
PRECISION_LOCK = threading.RLock()


class Operator(ABC):
    """A linear map, which need not store its matrix."""

    @abstractmethod
    def apply(self, vector: Vector) -> Vector:
        """A v."""

    @abstractmethod
    def adjoint(self, vector: Vector) -> Vector:
        """Aᵀ v; a kernel also takes several v, as the columns of a 2-D array."""

    @abstractmethod
    def dense(self) -> Vector:
        """The entries of A."""

    def gram(self) -> Array | None:
        """A Aᵀ, if there is a cheaper way to it than through the entries."""
        return None

    def columns(self, part: slice) -> "Operator":
        """Some of its columns, if they can be had without the others."""
        raise NotImplementedError

    def for_limbs(self) -> "Operator | None":
        """The same for arrays of limbs, if there is a cheaper way to it than through the entries."""
        return None


class Matrix(Operator):
    """A stored matrix in the form that its arithmetic multiplies fastest. It maps 2-D arrays too."""

    def __init__(self, entries: Array, arithmetic: "Arithmetic") -> None:
        self.entries = entries
        self.arithmetic = arithmetic

    def apply(self, vector: Array) -> Array:
        return self.arithmetic.matmul(self.entries, vector)

    def apply_to_doubles(self, vector: Array) -> Array:
        return self.apply(self.arithmetic.array(vector))

    def adjoint(self, vector: Array) -> Array:
        return self.arithmetic.matmul(self.entries.T, vector)

    def dense(self) -> Array:
        return self.entries

    def columns(self, part: slice) -> Operator:
        return self.arithmetic.matrix(self.entries[:, part])

    def gram(self) -> Array:
        """A Aᵀ."""
        return self.apply(self.entries.T)


class Arithmetic(ABC):
    """Numbers of `bits` bits. Functions act entry by entry, on scalars and arrays alike."""

    bits: int

    @abstractmethod
    def __enter__(self) -> Self: ...

    @abstractmethod
    def __exit__(self, *details: object) -> None: ...

    @abstractmethod
    def number(self, value: Any) -> Scalar:
        """Convert an int, float, Fraction or a number of any arithmetic."""

    @abstractmethod
    def function(self, name: str) -> Callable[[Any], Any]:
        """The elementary function of that name, as `arb` spells it."""

    @abstractmethod
    def matmul(self, left: Array, right: Array) -> Array:
        """A matrix times a matrix or a vector."""

    @abstractmethod
    def finite(self, values: Any) -> Array:
        """Which entries are finite real numbers."""

    @property
    @abstractmethod
    def pi(self) -> Scalar: ...

    def at(self, bits: int) -> "Arithmetic":
        """The same arithmetic at another precision, if it has a choice."""
        return self

    def array(self, values: Any) -> Array:
        return np.asarray(np.frompyfunc(self.number, 1, 1)(np.asarray(values, dtype=object)), dtype=object)

    def full(self, shape: int | tuple[int, ...], value: Any) -> Array:
        return np.full(shape, self.number(value))

    def identity(self, size: int) -> Array:
        result = self.full((size, size), 0)
        np.fill_diagonal(result, self.number(1))
        return result

    def matrix(self, entries: Array) -> Matrix:
        return Matrix(entries, self)

    def midpoints(self, values: Any) -> Any:
        """Forget error bounds, which solvers must do at every step or the balls would swallow the numbers."""
        return values

    def give_or_take(self, values: Any, error: Any) -> Any:
        """Values known to within |error|; only balls keep track of it."""
        return values

    @property
    def eps(self) -> Scalar:
        return self.number(2) ** -self.bits

    def exp(self, values: Any) -> Any:
        return self.function("exp")(values)

    def expm1(self, values: Any) -> Any:
        return self.function("expm1")(values)

    def log(self, values: Any) -> Any:
        return self.function("log")(values)

    def log1p(self, values: Any) -> Any:
        return self.function("log1p")(values)

    def sqrt(self, values: Any) -> Any:
        return self.function("sqrt")(values)

    def dot(self, left: Array, right: Array) -> Scalar:
        return left @ right if len(left) else self.number(0)

    def norm(self, vector: Array) -> Scalar:
        return self.sqrt(self.dot(vector, vector))
