"""Matrices of exponentials, applied without forming their entries where a grid is even."""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import add

import numpy as np

from refmem.arithmetic import ARITHMETICS, Arithmetic, Array, Double, Operator, Scalar, Vector
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, in_limbs
from refmem.arithmetic.limbs.functions import geometric
from refmem.arithmetic.memory import ball_bytes, require_room

from .lattice import Half
from .operators import Diagonal, Folded, Product, Stack, Sum, Transposed
from .panels import Panels
from .powers import Convert, Powers, Store

_LEAST_DENOMINATOR = 1e-6
_STEP_ROUNDINGS = 16
_OBLONG = 30  # the entries of a kernel with so many points to a row are slow to make
_STORED_ENTRIES = 20_000  # below this, the time of a product in limbs is in its number of steps


def _stored_if_small(operator: Operator, rows: int, count: int) -> Operator:
    is_small = rows * count < _STORED_ENTRIES and count < _OBLONG * rows
    return LimbMatrix(operator.dense()) if is_small else operator


def _step(points: Array) -> Scalar:
    return (points[-1] - points[0]) / (len(points) - 1)


def _by_steps(arithmetic: Arithmetic, points: Array, others: Array) -> Array | None:
    """exp(−p_j q_k), each row from the last, if the steps of p take few values.

    They do on an even grid, and also on one that was rounded to doubles or to decimals.
    """
    steps = np.diff(points)
    _, firsts, kinds = np.unique(to_floats(steps), return_index=True, return_inverse=True)
    if not 2 * len(firsts) < len(steps):
        return None
    # Steps that only their doubles show as equal may differ by no more than rounding.
    slack = (abs(points[0]) + abs(points[-1])) * arithmetic.eps * _STEP_ROUNDINGS
    if not (abs(steps - steps[firsts][kinds]) < slack).all():
        return None
    rates = np.append(arithmetic.give_or_take(steps[firsts], slack), points[:1])
    return np.multiply.accumulate(arithmetic.exp(-rates[:, None] * others)[np.append(-1, kinds)])


class Exponentials(Operator):
    """E_il = factor_l exp(−ω_l (x_i − origin_l)).

    With origin = β at negative ω, the thermal kernels never overflow a double.
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        x: Array,
        omega: Array,
        factor: Array,
        origin: Array,
        even_x: bool,
        even_omega: bool,
    ) -> None:
        self.arithmetic = arithmetic
        self.x, self.omega, self.factor, self.origin = x, omega, factor, origin
        # Recurrences would overflow and lose digits in doubles, where exp is cheap anyway.
        recurrences = not isinstance(arithmetic, Double)
        self.even_x, self.even_omega = even_x and recurrences, even_omega and recurrences

    @cached_property
    def _is_bare(self) -> bool:
        number = self.arithmetic.number
        return bool(self.origin[0] == number(0) and (self.factor == number(1)).all())

    @cached_property
    def column_factor(self) -> Array | None:
        """E_il exp(ω_l x_i), unless that is exactly 1."""
        if self._is_bare:
            return None
        shifted = self.origin != self.arithmetic.number(0)
        with self.arithmetic:
            factor = self.factor.copy()
            factor[shifted] *= self.arithmetic.exp(self.omega[shifted] * self.origin[shifted])
        return factor

    def scaled(self, values: Array) -> Array:
        """Times the column factor, along the last axis."""
        return values if self.column_factor is None else np.asarray(values * self.column_factor)

    def _row(self, x: Scalar) -> Array:
        """exp(−ω_l x)."""
        exp = self.arithmetic.exp
        if not self.even_omega:
            return np.asarray(exp(self.omega * -x))
        ratios = np.full(len(self.omega), exp(-x * _step(self.omega)))
        ratios[0] = exp(-x * self.omega[0])
        return np.multiply.accumulate(ratios)

    def dense(self) -> Vector:
        if type(self.arithmetic) not in ARITHMETICS.values():
            return self._entries
        if self.even_x:
            self._require_room()
            return geometric(self.scaled(self._row(self.x[0])), self._row(_step(self.x)), len(self.x))
        return self.scaled(self.bare())

    def columns(self, part: slice) -> Operator:
        omega, factor, origin = self.omega[part], self.factor[part], self.origin[part]
        return Exponentials(
            self.arithmetic, self.x, omega, factor, origin, self.even_x, self.even_omega and len(omega) > 1
        )

    def _require_room(self) -> None:
        require_room(len(self.x), len(self.omega), ball_bytes(self.arithmetic.bits))

    @cached_property
    def _entries(self) -> Array:
        """In a form that cannot overflow a double."""
        with self.arithmetic as arithmetic:
            exponents = self.origin - self.x[:, None]
            exponents *= self.omega
            entries = arithmetic.exp(exponents)
            entries *= self.factor
            return np.asarray(entries)

    def bare(self) -> Array:
        """exp(−ω_l x_i) in balls or mpmath, by a recurrence along a grid whose steps repeat."""
        self._require_room()
        with self.arithmetic as arithmetic:
            if self.even_x:
                return np.asarray(geometric(self._row(self.x[0]), self._row(_step(self.x)), len(self.x)))
            if (entries := _by_steps(arithmetic, self.omega, self.x)) is not None:
                return entries.T
            entries = _by_steps(arithmetic, self.x, self.omega)
            return np.asarray(arithmetic.exp(-self.x[:, None] * self.omega)) if entries is None else entries

    def gram(self) -> Array | None:
        return self.overlaps(self)

    def overlaps(self, other: "Exponentials") -> Array | None:
        """E Fᵀ without the entries, if a grid is even. F differs from E at most in having β − x for x."""
        if (
            self.even_omega
            and self.column_factor is None
            and (sums := self._geometric_sums(other)) is not None
        ):
            return sums
        if not self.even_x:
            return None
        # Entry (i, j) depends on i + j alone, or on i − j, so two columns hold them all.
        first, last = (self.apply(self.scaled(self._row(x))) for x in other.x[[0, -1]])
        index = np.arange(len(self.x))
        if other is self:
            return np.asarray(np.concatenate([first, last[1:]])[index[:, None] + index])
        return np.asarray(np.concatenate([last, first[1:]])[index[:, None] + index[::-1]])

    def _geometric_sums(self, other: "Exponentials") -> Array | None:
        """Σ_l exp(−ω_l (x_i + x′_j)), unless some x_i + x′_j is near zero without being zero."""
        step, one = _step(self.omega), self.arithmetic.number(1)
        first, past, ratio = (
            self.arithmetic.exp(self.x * -omega)[:, None] * self.arithmetic.exp(other.x * -omega)
            for omega in (self.omega[0], self.omega[-1] + step, step)
        )
        flat = (self.x == 0)[:, None] & (other.x == 0)
        denominator = np.where(flat, one, -ratio + one)
        if not (abs(denominator) > _LEAST_DENOMINATOR).all():
            return None
        return np.asarray(np.where(flat, one * len(self.omega), (first - past) / denominator))

    def _halves(self, origin: Array) -> Iterator[tuple[Array, Scalar, int]]:
        """The ω of each origin, that origin, and the direction in which they run away from ω = 0."""
        turn = int(np.count_nonzero(origin != self.arithmetic.number(0)))
        for part, order in ((slice(0, turn), -1), (slice(turn, None), 1)):
            if len(origin[part]):
                yield self.omega[part], origin[part][0], order

    def _factored(self, factor: Array | None, origins: Array, convert: Convert, store: Store) -> Operator:
        """As powers along an even grid, which run away from ω = 0 and from x = origin."""
        exp, x = self.arithmetic.exp, self.x
        halves: list[tuple[Operator, int]] = []
        for omega, origin, order in self._halves(origins):
            if self.even_omega:
                first, ratio = (
                    exp((origin - x) * rate) for rate in (omega[::order][0], _step(self.omega) * order)
                )
                halves.append((Powers(first, ratio, len(omega), order, convert, store), len(omega)))
            else:
                forward = order if x[-1] > x[0] else -order
                first, ratio = (exp(omega * time) for time in (origin - x[::forward][0], -_step(x) * forward))
                halves.append((Transposed(Powers(first, ratio, len(x), forward, convert, store)), len(omega)))
        bare = Transposed(
            Stack(halves[0][0], halves[1][0], halves[0][1]) if len(halves) > 1 else halves[0][0]
        )
        return bare if factor is None else Product(bare, Diagonal(convert(factor)))

    def for_limbs(self) -> Operator | None:
        factored = self.factored_in_limbs()
        return factored and _stored_if_small(factored, len(self.x), len(self.omega))

    def factored_in_limbs(self) -> Operator | None:
        """With its origin, no power outgrows the entries, which would waste bits."""
        if self.even_omega or self.even_x:
            return self._factored(None if self._is_bare else self.factor, self.origin, from_balls, LimbMatrix)
        halves = [Half(*half) for half in self._halves(self.origin)]
        panels = Panels(self.x, halves, None if self._is_bare else self.factor)
        return panels if panels.suits else None

    @cached_property
    def _kept(self) -> Operator:
        """It is formed at the full precision, even if the first product is not."""
        with self.arithmetic as arithmetic:
            if self.even_omega:
                origins = arithmetic.full(len(self.omega), 0)
                return self._factored(self.column_factor, origins, np.asarray, arithmetic.matrix)
            return _stored([self])

    def apply(self, vector: Array) -> Vector:
        return self._kept.apply(vector)

    def adjoint(self, vector: Array) -> Vector:
        return self._kept.adjoint(vector)


class Mirrored(Sum):
    """The sum of the exponentials at x and at β − x."""

    first: Exponentials
    second: Exponentials

    def for_limbs(self) -> Operator:
        """One operator for x and β − x together shares all that depends on ω alone."""
        own = self.first
        if own.even_x and not own.even_omega:
            return super().for_limbs()
        x = np.concatenate([own.x, self.second.x])
        both = Exponentials(own.arithmetic, x, own.omega, own.factor, own.origin, False, own.even_omega)
        factored = both.factored_in_limbs() or in_limbs(both)
        return _stored_if_small(Product(Folded(), factored), len(own.x), len(own.omega))

    @cached_property
    def _kept(self) -> Operator:
        with self.first.arithmetic:
            return (
                Sum(self.first, self.second) if self.first.even_omega else _stored([self.first, self.second])
            )

    def apply(self, vector: Array) -> Vector:
        return self._kept.apply(vector)

    def adjoint(self, vector: Array) -> Vector:
        return self._kept.adjoint(vector)

    def gram(self) -> Array | None:
        if (cross := self.first.overlaps(self.second)) is None:
            return None
        first, second = self.first.gram(), self.second.gram()
        return None if first is None or second is None else np.asarray(first + second + cross + cross.T)


def _stored(terms: list[Exponentials]) -> Operator:
    """Their sum. They share their column factor, which is cheaper to keep apart than to give to each entry."""
    arithmetic = terms[0].arithmetic
    if type(arithmetic) not in ARITHMETICS.values():
        return arithmetic.matrix(reduce(add, [term.dense() for term in terms]))
    stored, factor = arithmetic.matrix(reduce(add, [term.bare() for term in terms])), terms[0].column_factor
    return stored if factor is None else Product(stored, Diagonal(factor))


def exponentials_in(kernel: Operator) -> list[Exponentials]:
    """Those whose sum it is, which share their factor; none if it has another form."""
    if isinstance(kernel, Mirrored):
        return [kernel.first, kernel.second]
    return [kernel] if isinstance(kernel, Exponentials) else []
