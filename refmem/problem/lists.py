"""Lists of exact numbers, and ranges, which stand for lists."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias, overload

import numpy as np

from refmem import limits
from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.errors import InputError, check_choice

from .doubles import Doubles, are_doubles
from .multiples import Multiples
from .numbers import (
    Exact,
    Number,
    approximate,
    assign,
    combine,
    compare,
    exact,
    is_list,
    is_short,
    positive,
    spell,
    value_of,
    whole,
)
from .spacings import SPACINGS, Spacing


@dataclass(frozen=True, init=False)
class Range:
    """`count` exact numbers from `min` to `max`, with both ends included. By default they are evenly spaced.

    `spacing` may also be "log" or another of the spacings in docs/kernels.md, some of which take a `cut`, a
    `spread` or an `innermost`. With `cells`, the spacing gives the count + 1 edges of cells, and the numbers are
    their midpoints. `where` is the name that an error message gives the range.
    """

    min: Exact
    max: Exact
    count: int
    spacing: str
    cells: bool
    cut: Exact | None
    spread: Exact | None
    innermost: Exact | None

    def __init__(
        self,
        min: Number,
        max: Number,
        count: Number,
        spacing: str = "uniform",
        *,
        cells: bool = False,
        cut: Number | None = None,
        spread: Number | None = None,
        innermost: Number | None = None,
        where: str = "range",
    ) -> None:
        check_choice(spacing, ("uniform", "log", *SPACINGS), f"{where}.spacing")
        if not isinstance(cells, bool):
            raise InputError(f"{where}.cells: must be true or false; the number of cells is {where}.count")
        read = positive if spacing == "log" else exact
        assign(
            self,
            min=read(min, f"{where}.min"),
            max=read(max, f"{where}.max"),
            count=whole(count, f"{where}.count", 1, limits.GRID_POINTS - cells),
            spacing=spacing,
            cells=cells,
        )
        if self.count == 1 and not cells and compare(self.min, self.max):
            raise InputError(f"{where}.count: one point cannot include both min and max; raise the count")
        kind = SPACINGS.get(spacing)
        if kind is not None and self.count < kind.fewest - cells:
            raise InputError(f'{where}.count: the "{spacing}" spacing needs at least {kind.fewest - cells}')
        for key, given in (("cut", cut), ("spread", spread), ("innermost", innermost)):
            if kind is not None and key == kind.key:
                given = _parameter(kind, given, self.count + cells, f"{where}.{key}")
            elif given is not None:
                names = " or ".join(f'"{name}"' for name, other in SPACINGS.items() if other.key == key)
                raise InputError(f"{where}.{key}: goes with spacing = {names}; set that, or remove it")
            assign(self, **{key: given})

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Exact]:
        return map(self.__getitem__, range(self.count))

    @overload
    def __getitem__(self, index: int) -> Exact: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[Exact, ...]: ...

    def __getitem__(self, index: int | slice) -> Exact | tuple[Exact, ...]:
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(self.count)[index]))
        index = range(self.count)[index]
        return Fraction(0) if not self._is_plain and index == self._zero else self._point(index)

    @cached_property
    def edges(self) -> "Range":
        """Of the cells."""
        return replace(self, count=self.count + 1, cells=False)

    @property
    def _is_plain(self) -> bool:
        is_rational = isinstance(self.min, Fraction) and isinstance(self.max, Fraction)
        return self.spacing == "uniform" and is_rational and not self.cells

    @cached_property
    def _spelled(self) -> tuple[str, str, str]:
        """min, max and the spacing's parameter."""
        return (
            spell(self.min),
            spell(self.max),
            spell(self.cut or self.spread or self.innermost or Fraction(0)),
        )

    @cached_property
    def _zero(self) -> int | None:
        """Where algebra shows an inner point to be zero, which rounding would miss."""
        rising = compare(self.max)
        if compare(self.min) * rising < 0:
            with suppress(InputError):  # it could be told neither from zero nor to be zero
                index = bisect_left(range(self.count - 1), 0, key=lambda k: rising * compare(self._point(k)))
                return index if compare(self._point(index)) == 0 else None
        return None

    def _point(self, index: int) -> Exact:
        if self.cells:
            both = combine(self.edges[index], "+", self.edges[index + 1], "range")
            return combine(both, "*", Fraction(1, 2), "range")
        if index in (0, self.count - 1):
            return self.max if index else self.min
        if self.spacing in SPACINGS:
            return exact(SPACINGS[self.spacing].point(index, self.count, *self._spelled), "range")
        part = Fraction(index, self.count - 1)
        if self.spacing == "uniform" and isinstance(self.min, Fraction) and isinstance(self.max, Fraction):
            return self.min + part * (self.max - self.min)
        low, high, _ = self._spelled
        if self.spacing == "log":
            return exact(f"({low})*(({high})/({low}))^({part})", "range")
        return exact(f"({low})*({1 - part}) + ({high})*({part})", "range")

    def evaluate(self, arithmetic: Arithmetic) -> Array:
        if self._is_plain:
            return self._even_rationals(arithmetic)
        if self.cells:
            edges = self.edges.evaluate(arithmetic)
            points = np.asarray((edges[:-1] + edges[1:]) / 2)
        else:
            low, high = value_of(self.min, arithmetic), value_of(self.max, arithmetic)
            points = self._between(low, high, arithmetic)
            points[0], points[-1] = low, high
        if self._zero is not None:
            points[self._zero] = arithmetic.number(0)
        return points

    def _between(self, low: Scalar, high: Scalar, arithmetic: Arithmetic) -> Array:
        if self.spacing in SPACINGS:
            return SPACINGS[self.spacing].points(arithmetic, self.count, *self._spelled)
        index, steps = arithmetic.array(np.arange(self.count)), max(self.count - 1, 1)
        if self.spacing == "log":
            return np.asarray(arithmetic.exp(index * (arithmetic.log(high / low) / steps)) * low)
        return np.asarray((index[::-1] * low + index * high) / steps)

    def _even_rationals(self, arithmetic: Arithmetic) -> Array:
        """Whole numerators keep a point at zero exactly zero."""
        assert isinstance(self.min, Fraction) and isinstance(self.max, Fraction)
        step = (self.max - self.min) / max(self.count - 1, 1)
        scale = math.lcm(self.min.denominator, step.denominator)
        first, stride = int(self.min * scale), int(step * scale)
        small = abs(first) + abs(stride) * self.count < 2**53
        numerators = arithmetic.array(np.arange(self.count, dtype=int if small else object) * stride + first)
        return np.asarray(numerators / arithmetic.number(scale))


def _parameter(kind: Spacing, given: Number | None, points: int, where: str) -> Exact:
    value = kind.default if given is None else positive(given, where)
    if kind.below is not None and compare(value, kind.below) >= 0:
        raise InputError(f"{where}: must be below {kind.below}, not {approximate(value):g}")
    if compare(value, kind.least(points)) <= 0:
        raise InputError(
            f'{where}: with this count the "{kind.name}" spacing needs more than {kind.least(points)}, '
            f"not {approximate(value):g}; raise it or the count"
        )
    return value


Listed: TypeAlias = tuple[Exact, ...] | Doubles | Multiples
Numbers: TypeAlias = Range | Listed


def numbers(values: Any, where: str, most: int = limits.TABLE_NUMBERS) -> Numbers:
    """A Range as it is; any other sequence as a tuple of exact numbers."""
    if not is_list(values):
        raise InputError(f"{where}: expected a list of numbers, not {repr(values)[:60]}")
    if isinstance(values, Sized) and len(values) > most:
        raise InputError(f"{where}: {len(values):,} numbers are past the limit of {most:,}")
    if isinstance(values, Range | Doubles):
        return values
    if are_doubles(values, 1):
        return Doubles(values)
    return tuple(
        value if is_short(value) else exact(value, f"{where}, entry {row}")
        for row, value in enumerate(values, 1)
    )


def listed(values: Numbers) -> Listed:
    """Unlike `tuple`, it leaves doubles their array."""
    return tuple(values) if isinstance(values, Range) else values


def evaluate(values: Numbers, arithmetic: Arithmetic) -> Array:
    if isinstance(values, Range):
        return values.evaluate(arithmetic)
    if isinstance(values, Doubles):
        return arithmetic.array(values.array)
    return arithmetic.array([v if type(v) is Fraction else value_of(v, arithmetic) for v in values])


def is_even(values: Numbers) -> bool:
    """Whether there are several numbers, known to be evenly spaced."""
    if len(values) < 2 or isinstance(values, Range):
        return len(values) > 1 and isinstance(values, Range) and values.spacing == "uniform"
    rationals: Any = values
    # Steps that are equal are so when they are rounded, too.
    if isinstance(values, Doubles) and np.ptp(np.diff(values.array / 4)) > 5e-308:
        return False
    if not (isinstance(values, Doubles) or all(type(value) is Fraction for value in values)):
        return False
    step = rationals[1] - rationals[0]
    return all(right - left == step for left, right in pairwise(rationals))
