"""Kernels that are plain tables. A large one goes into limbs without ever having a ball for each entry."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Operator, Vector
from refmem.arithmetic.limbs.convert import LimbMatrix, enclose_doubles, from_balls
from refmem.arithmetic.memory import ball_bytes, require_room
from refmem.problem.decimal_rows import in_unit, integers_and_exponents, mantissas_and_exponents
from refmem.problem.kernels.base import Arguments, KernelKind

from .operators import Deferred, Diagonal, Product

BLOCK_ENTRIES = 30_000


class Entrywise(Deferred):
    shape: tuple[int, int]

    @abstractmethod
    def columns(self, part: slice) -> "Entrywise": ...

    def _require_room(self) -> None:
        require_room(*self.shape, ball_bytes(self.arithmetic.bits))

    def _at_once(self) -> Operator:
        return LimbMatrix(from_balls(self.entries()))

    def parts(self) -> list[slice]:
        """Of the columns, few enough to be made at once."""
        rows, count = self.shape
        width = math.ceil(count / math.ceil(rows * count / BLOCK_ENTRIES))
        return [slice(start, start + width) for start in range(0, count, width)]

    def for_limbs(self) -> Operator:
        return _SideBySide([(part, self.columns(part)._at_once()) for part in self.parts()])


class _SideBySide(Operator):
    """Joining the blocks would take their memory twice."""

    def __init__(self, blocks: list[tuple[slice, Operator]]) -> None:
        self.blocks = blocks

    def apply(self, vector: Vector) -> Vector:
        return reduce(add, (block.apply(vector[part]) for part, block in self.blocks))

    def adjoint(self, vector: Vector) -> Vector:
        return np.concatenate([block.adjoint(vector) for _, block in self.blocks])

    def dense(self) -> Vector:
        return np.concatenate([block.dense() for _, block in self.blocks], axis=1)


class Computed(Entrywise):
    """Of a kernel whose columns each need only their own ω."""

    def __init__(self, kind: KernelKind, at: Arguments) -> None:
        self.kind, self.at = kind, at
        self.arithmetic, self.shape = at.arithmetic, (len(at.x), len(at.omega))

    def entries(self) -> Array:
        self._require_room()
        return np.asarray(self.kind.form(self.at))

    def columns(self, part: slice) -> Entrywise:
        return Computed(self.kind, replace(self.at, omega=self.at.omega[part]))


class _Stored(Entrywise):
    def __init__(self, arithmetic: Arithmetic, values: Array) -> None:
        self.arithmetic, self.values, self.shape = arithmetic, values, values.shape

    def columns(self, part: slice) -> Entrywise:
        return type(self)(self.arithmetic, self.values[:, part])


class _Doubles(_Stored):
    """Doubles are exact in a few limbs."""

    def entries(self) -> Array:
        """FLINT's matrices take doubles as they are."""
        return self.values if type(self.arithmetic) is Balls else self.dense()

    def dense(self) -> Array:
        return self.arithmetic.array(self.values)

    def for_limbs(self) -> Operator:
        return LimbMatrix(enclose_doubles(self.values))


class _Decimals(_Stored):
    def entries(self) -> Array:
        """Dividing keeps a decimal such as 0.5 exact."""
        self._require_room()
        integers, exponents = integers_and_exponents(self.values)
        tops = self.arithmetic.array(integers)
        least = min(int(exponents.min()), 0)
        powers = self.arithmetic.array([10 ** abs(k) for k in range(least, int(exponents.max()) + 1)])
        scales, is_up = powers[exponents - least], exponents > 0
        tops[is_up] *= scales[is_up]
        tops[~is_up] /= scales[~is_up]
        return tops

    def _at_once(self) -> Operator:
        """As whole numbers and their unit. Those with a smaller unit are below the precision of the largest."""
        mantissas, exponents = mantissas_and_exponents(self.values)
        if mantissas.size == -math.inf:
            return LimbMatrix(mantissas)
        is_zero = ~mantissas.limbs.any(axis=0)
        given, depth = exponents[~is_zero], math.ceil((ctx.prec + mantissas.size) * math.log10(2))
        least = int(max(given.min(), given.max() - depth))
        is_kept = (exponents >= least) & ~is_zero
        whole = in_unit(mantissas.signed(is_kept), np.where(is_kept, exponents, least), least)
        radius = max(whole.size - ctx.prec, mantissas.size if least > given.min() else -math.inf)
        return Product(LimbMatrix(whole.blurred(radius)), Diagonal(from_balls(arb(10) ** least)))


def table_operator(arithmetic: Arithmetic, table: Array) -> Operator:
    """From numbers of the arithmetic, exact doubles, or decimals as bytes."""
    if isinstance(arithmetic, Double):
        return arithmetic.matrix(np.asarray(table, float))
    if table.dtype == object:
        return arithmetic.matrix(table)
    return (_Doubles if table.dtype == float else _Decimals)(arithmetic, table)
