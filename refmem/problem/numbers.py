"""Exact numbers, and lists of them."""

import math
import operator
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from numbers import Rational
from typing import Any, SupportsFloat, TypeAlias

import mpmath
import numpy as np
from flint import arb, fmpq, fmpz
from gmpy2 import mpfr, mpz, remove
from mpmath.ctx_mp_python import _constant as _constant_of_mpmath
from mpmath.ctx_mp_python import _mpf as _number_of_mpmath

from refmem import limits
from refmem.arithmetic import Arithmetic, Array, Balls, Scalar
from refmem.arithmetic.convert import bits_for, magnitude, to_float, to_fraction
from refmem.errors import InputError, check_choice

from .doubles import Doubles, are_doubles
from .expression import Expression, parse, parse_decimal
from .identities import expand
from .spacings import SPACINGS, Spacing

Exact: TypeAlias = Fraction | Expression
Rows: TypeAlias = tuple[tuple[Exact, ...], ...]
# What users may pass for them.
Number: TypeAlias = str | SupportsFloat | Expression
RowsLike: TypeAlias = Iterable[Iterable[Number]]

CHECK_BITS = 512  # at which formulas are first evaluated when a problem is checked
LEAST_BITS = 16  # of them must be left when a formula has been evaluated
_RISING_BITS = (CHECK_BITS, 4096, 32768)
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_RATIO = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")
_LONGEST_BITS = bits_for(limits.NUMBER_LENGTH - 10)
_SHORT_BITS = bits_for(limits.EXPONENT)


def exact(value: Any, where: str) -> Exact:
    """The exact value of a formula, or of a number of Python, numpy, mpmath, gmpy2 or FLINT."""
    if isinstance(value, (str, Decimal)):
        text = str(value).strip()
        if (number := parse_decimal(text, where)) is not None:
            return number
        if text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            raise InputError(f"{where}: {text} is not a finite number; correct it or leave it out")
        if ratio := _RATIO.fullmatch(text):  # it may be longer than a formula
            return exact(Fraction(int(mpz(ratio[1])), int(mpz(ratio[2]))), where)
        return _constant(parse(text, where), where)
    if isinstance(value, Fraction):
        return value if _is_short(value) else _within_limits(value, where)
    if isinstance(value, Expression):
        return value
    if isinstance(value, Rational | fmpz | fmpq) and not isinstance(value, bool):
        return exact(Fraction(int(value.numerator), int(value.denominator)), where)
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            raise InputError(f"{where}: {value} is not a finite number; correct it or leave it out")
        return Fraction(*value.as_integer_ratio())
    if value is mpmath.pi or value is mpmath.e:
        return parse("pi" if value is mpmath.pi else "e", where)
    check_binary(value, where)
    _check_size(value, where)
    return exact(to_fraction(value), where)


def check_binary(value: Any, where: str) -> None:
    """Refuse all but a finite mpf, mpfr or exact arb. Others that mpmath can convert would be rounded on the way."""
    if isinstance(value, arb) and value.is_finite() and not value.is_exact():
        raise InputError(
            f"{where}: the ball {value} is not one number; pass its mid(), or a formula in quotes"
        )
    if isinstance(value, _constant_of_mpmath):
        raise InputError(
            f"{where}: mpmath's {value.name} has no end; write it as a formula or a decimal in quotes"
        )
    if not isinstance(value, _number_of_mpmath | mpfr | arb):
        raise InputError(f"{where}: expected a real number, not {repr(value)[:60]}")
    if not (value.is_finite() if isinstance(value, mpfr | arb) else mpmath.isfinite(value)):
        raise InputError(f"{where}: {value} is not a finite number; correct it or leave it out")


def _length(number: Fraction) -> int:
    return number.numerator.bit_length() + number.denominator.bit_length()


def _is_short(value: Any) -> bool:
    return type(value) is Fraction and _length(value) < _SHORT_BITS


def _within_limits(number: Fraction, where: str) -> Fraction:
    _check_size(number, where)
    if _length(number) > _LONGEST_BITS and len(spell(number)) > limits.NUMBER_LENGTH:
        raise InputError(f"{where}: a number may have at most {limits.NUMBER_LENGTH} characters; round it")
    return number


def _check_size(value: Any, where: str) -> None:
    size = magnitude(value) * math.log10(2) + 1e-9  # so that a power of ten is not rounded to below itself
    if size != -math.inf and not -limits.EXPONENT <= size < limits.EXPONENT + 1:
        raise InputError(f"{where}: expected a finite real number with an exponent within ±{limits.EXPONENT}")


def _constant(expression: Expression, where: str) -> Exact:
    if isinstance(expression.tree, Fraction):
        return exact(expression.tree, where)
    with Balls(CHECK_BITS) as balls:
        value = expression.evaluate(balls)
        _check_size(value if value.is_finite() else math.inf, where)
        if value.rel_accuracy_bits() < LEAST_BITS and magnitude(value.rad()) > -CHECK_BITS // 2:
            raise InputError(f"{where}: {expression.text[:60]!r} loses too many digits; simplify it")
    return expression


def value_of(number: Exact, arithmetic: Arithmetic) -> Scalar:
    return number.evaluate(arithmetic) if isinstance(number, Expression) else arithmetic.number(number)


def compare(left: Exact | int, right: Exact | int = 0) -> int:
    """The sign of left − right. Formulas are told apart by precision, or shown equal by algebra, or refused."""
    if not (isinstance(left, Expression) or isinstance(right, Expression)):
        difference = left.numerator * right.denominator - right.numerator * left.denominator
        return (difference > 0) - (difference < 0)
    both = exact(left, "number"), exact(right, "number")
    for bits in _RISING_BITS:
        with Balls(bits) as balls:
            first, second = (value_of(number, balls) for number in both)
        if first != second:
            return 1 if first > second else -1
        if first == second or expand(both[0]) == expand(both[1]):
            return 0
    raise InputError(
        f"{spell(both[0])[:60]!r} and {spell(both[1])[:60]!r} could not be told apart, nor shown to be equal; "
        "if they are equal, write both in the same way"
    )


def approximate(number: Exact) -> float:
    """The nearest double."""
    if isinstance(number, Fraction):
        return to_float(number)
    for bits in _RISING_BITS[:2]:
        with Balls(bits) as balls:
            value = number.evaluate(balls)
        if value.rel_accuracy_bits() > 100:
            break
    return to_float(value)


def positive(value: Any, where: str) -> Exact:
    number = exact(value, where)
    if compare(number) <= 0:
        raise InputError(f"{where}: must be positive, not {approximate(number):g}")
    return number


def whole(value: Any, where: str, least: int, most: int) -> int:
    number = exact(value, where)
    if not (isinstance(number, Fraction) and number.denominator == 1 and least <= number <= most):
        raise InputError(f"{where}: must be a whole number from {least} to {most}, not {spell(number)[:40]}")
    return int(number)


def spell(number: Exact) -> str:
    """Text that `exact` reads back as the same number: a decimal where there is one."""
    if isinstance(number, Expression):
        return number.text
    top, bottom = mpz(number.numerator), mpz(number.denominator)
    places = max(remove(bottom, 2)[1], remove(bottom, 5)[1])
    scaled, remainder = divmod(top * mpz(10) ** places, bottom)
    decimal = "" if remainder else str(Decimal(f"{scaled}e{-places}")).lower()
    return decimal if 0 < len(decimal) <= limits.NUMBER_LENGTH else f"{top}/{bottom}"


def combine(left: Exact, operation: str, right: Exact, where: str) -> Exact:
    """The exact sum ("+"), difference ("-") or product ("*")."""
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return Fraction(_OPERATIONS[operation](left, right))
    if operation == "*" and 0 in (left, right):
        return Fraction(0)
    return exact(f"({spell(left)}){operation}({spell(right)})", where)


@dataclass(frozen=True, init=False)
class Range:
    """`count` numbers from `min` to `max`, both included: "uniform", "log", or one of the spacings that have a name.

    Those take a `cut`, a `spread` or an `innermost`. With `cells`, it is count + 1 edges that are spaced so, and the
    numbers are the midpoints between them.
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

    def __getitem__(self, index: int) -> Exact:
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


Numbers: TypeAlias = Range | tuple[Exact, ...]


def is_list(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | dict | set)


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
        value if _is_short(value) else exact(value, f"{where}, entry {row}")
        for row, value in enumerate(values, 1)
    )


def _count(rows: Any) -> int:
    return (
        int(rows.size)
        if isinstance(rows, np.ndarray)
        else sum(len(row) for row in rows if isinstance(row, Sized) and is_list(row))
    )


def table(rows: Any, where: str) -> Rows:
    """A list of equally long rows of exact numbers."""
    if isinstance(rows, np.ndarray | list | tuple) and _count(rows) > limits.TABLE_NUMBERS:
        raise InputError(f"{where}: has more than the limit of {limits.TABLE_NUMBERS:,} numbers")
    rows = rows.tolist() if hasattr(rows, "tolist") else rows
    if not is_list(rows):
        raise InputError(f"{where}: expected a list of rows, not {repr(rows)[:60]}")
    result = tuple(tuple(numbers(row, f"{where}, row {index}")) for index, row in enumerate(rows, 1))
    if not result or not result[0]:
        raise InputError(f"{where}: there are no numbers in it")
    for index, row in enumerate(result, 1):
        if len(row) != len(result[0]):
            raise InputError(f"{where}: row {index} has {len(row)} numbers but row 1 has {len(result[0])}")
    return result


def evaluate(values: Numbers, arithmetic: Arithmetic) -> Array:
    if isinstance(values, Range):
        return values.evaluate(arithmetic)
    if isinstance(values, Doubles):
        return arithmetic.array(values.array)
    return arithmetic.array([v if isinstance(v, Fraction) else v.evaluate(arithmetic) for v in values])


def is_even(values: Numbers) -> bool:
    """Whether there are several numbers, known to be evenly spaced."""
    if len(values) < 2 or isinstance(values, Range):
        return len(values) > 1 and isinstance(values, Range) and values.spacing == "uniform"
    rationals: Any = values
    if not all(type(value) is Fraction for value in values):
        return False
    step = rationals[1] - rationals[0]
    return all(right - left == step for left, right in pairwise(rationals))


def check_length(values: Any, count: int, where: str, other: str) -> None:
    if len(values) != count:
        raise InputError(f"{where}: has {len(values)} entries but {other} has {count}; they must match")


def assign(instance: object, **fields: Any) -> None:
    """Set the fields of a frozen dataclass from its own constructor."""
    vars(instance).update(fields)
