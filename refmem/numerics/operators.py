"""Operators that are made of others. They act on the arrays of any arithmetic, and on limbs."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator, Vector
from refmem.arithmetic.limbs.convert import from_balls, in_limbs


class Deferred(Operator):
    """A matrix whose entries are made when a product first needs them, which one in limbs does not."""

    arithmetic: Arithmetic

    @abstractmethod
    def entries(self) -> Array: ...

    @cached_property
    def _matrix(self) -> Operator:
        with self.arithmetic as arithmetic:
            return arithmetic.matrix(self.entries())

    def apply(self, vector: Array) -> Vector:
        return self._matrix.apply(vector)

    def adjoint(self, vector: Array) -> Vector:
        return self._matrix.adjoint(vector)

    def dense(self) -> Vector:
        return self._matrix.dense()


class Diagonal(Operator):
    def __init__(self, factors: Vector) -> None:
        self.factors = factors

    def apply(self, vector: Vector) -> Vector:
        return (vector.T * self.factors).T

    adjoint = apply

    def dense(self) -> Vector:
        return np.diag(self.factors)

    def for_limbs(self) -> Operator:
        return Diagonal(from_balls(self.factors))


class Permutation(Operator):
    """It puts a vector's entries at these places."""

    def __init__(self, places: Array) -> None:
        self.places, self._sources = places, np.argsort(places)

    def apply(self, vector: Vector) -> Vector:
        return vector[self._sources]

    def adjoint(self, vector: Vector) -> Vector:
        return vector[self.places]

    def dense(self) -> Vector:
        return np.eye(len(self.places))[self._sources]

    def for_limbs(self) -> Operator:
        return self


class Product(Operator):
    """left · right, where `right` is diagonal or `left` maps 2-D arrays."""

    def __init__(self, left: Operator, right: Operator) -> None:
        self.left, self.right = left, right

    def apply(self, vector: Vector) -> Vector:
        return self.left.apply(self.right.apply(vector))

    def adjoint(self, vector: Vector) -> Vector:
        return self.right.adjoint(self.left.adjoint(vector))

    def dense(self) -> Vector:
        if isinstance(self.right, Diagonal):
            return self.left.dense() * self.right.factors
        return self.left.apply(self.right.dense())

    def columns(self, part: slice) -> Operator:
        if isinstance(self.right, Diagonal):
            return Product(self.left.columns(part), Diagonal(self.right.factors[part]))
        return Product(self.left, self.right.columns(part))

    def for_limbs(self) -> Operator:
        return type(self)(in_limbs(self.left), in_limbs(self.right))


class Whitened(Product):
    """A whitener times a kernel, which is put into limbs only once."""

    @cached_property
    def limb_kernel(self) -> Operator:
        return in_limbs(self.right)

    def for_limbs(self) -> Operator:
        return Product(in_limbs(self.left), self.limb_kernel)


class Mapped(Product):
    """left · right, where `right` is large, and its adjoint maps 2-D arrays."""

    def dense(self) -> Vector:
        return self.right.adjoint(self.left.dense().T).T

    columns = Operator.columns  # each needs all of `left`


class Difference(Operator):
    """[1, −1]: the first half of a vector less the second."""

    def apply(self, vector: Vector) -> Vector:
        return vector[: len(vector) // 2] - vector[len(vector) // 2 :]

    def adjoint(self, vector: Vector) -> Vector:
        return np.concatenate([vector, -vector])

    def dense(self) -> Vector:
        raise NotImplementedError("it has any size")

    def for_limbs(self) -> Operator:
        return self


class Folded(Difference):
    """[1, 1]: the sum of a vector's halves."""

    def apply(self, vector: Vector) -> Vector:
        return vector[: len(vector) // 2] + vector[len(vector) // 2 :]

    def adjoint(self, vector: Vector) -> Vector:
        return np.concatenate([vector, vector])


class Sum(Operator):
    def __init__(self, first: Operator, second: Operator) -> None:
        self.first, self.second = first, second

    def apply(self, vector: Vector) -> Vector:
        return self.first.apply(vector) + self.second.apply(vector)

    def adjoint(self, vector: Vector) -> Vector:
        return self.first.adjoint(vector) + self.second.adjoint(vector)

    def dense(self) -> Vector:
        return self.first.dense() + self.second.dense()

    def columns(self, part: slice) -> Operator:
        return Sum(self.first.columns(part), self.second.columns(part))

    def for_limbs(self) -> Operator:
        return Sum(in_limbs(self.first), in_limbs(self.second))


class Stack(Operator):
    """The `rows` rows of `top` over those of `bottom`."""

    def __init__(self, top: Operator, bottom: Operator, rows: int) -> None:
        self.top, self.bottom, self.rows = top, bottom, rows

    def apply(self, vector: Vector) -> Vector:
        return np.concatenate([self.top.apply(vector), self.bottom.apply(vector)])

    def adjoint(self, vector: Vector) -> Vector:
        upper, lower = vector[: self.rows], self.bottom.adjoint(vector[self.rows :])
        # Asking for a constraint's row need not make the kernel.
        if isinstance(upper, np.ndarray) and all(entry == 0 for entry in upper.flat):
            return lower
        return self.top.adjoint(upper) + lower

    def dense(self) -> Vector:
        return np.concatenate([self.top.dense(), self.bottom.dense()])

    def columns(self, part: slice) -> Operator:
        return Stack(self.top.columns(part), self.bottom.columns(part), self.rows)

    def for_limbs(self) -> Operator:
        bottom = in_limbs(self.bottom)
        return Stack(in_limbs(self.top), bottom, self.rows) if self.rows else bottom


class Transposed(Operator):
    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    def apply(self, vector: Vector) -> Vector:
        return self.operator.adjoint(vector)

    def adjoint(self, vector: Vector) -> Vector:
        return self.operator.apply(vector)

    def dense(self) -> Vector:
        return self.operator.dense().T
