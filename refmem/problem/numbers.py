"""Exact numbers."""

import math
import operator
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, SupportsFloat, TypeAlias

import mpmath
import numpy as np
from flint import arb, fmpq, fmpz
from gmpy2 import mpfr, mpz, remove
from mpmath.ctx_mp_python import _constant as _constant_of_mpmath
from mpmath.ctx_mp_python import _mpf as _number_of_mpmath

from refmem import limits
from refmem.arithmetic import Arithmetic, Balls, Scalar
from refmem.arithmetic.convert import bits_for, magnitude, to_float, to_fraction
from refmem.errors import InputError

from .doubles import Doubles
from .expression import Expression, parse, parse_decimal
from .identities import expand
from .multiples import Multiples

Exact: TypeAlias = Fraction | Expression
Rows: TypeAlias = tuple[tuple[Exact, ...] | Doubles | Multiples, ...]
# What users may pass for them.
Number: TypeAlias = str | SupportsFloat | Expression
RowsLike: TypeAlias = Iterable[Iterable[Number]]

CHECK_BITS = 512  # at which formulas are first evaluated when a problem is checked
LEAST_BITS = 16  # of them must be left when a formula has been evaluated
_RISING_BITS = (CHECK_BITS, 4096, 32768)
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_RATIO = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")
_HEXADECIMAL = re.compile(r"([+-]?0x[0-9a-f]+)(?:\.([0-9a-f]*))?p([+-]?[0-9]{1,5})", re.I)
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
        if binary := _HEXADECIMAL.fullmatch(text):
            whole, places, power = binary.groups("")
            return exact(int(whole + places, 16) * Fraction(2) ** (int(power) - 4 * len(places)), where)
        return _constant(parse(text, where), where)
    if isinstance(value, Fraction):
        return value if is_short(value) else _within_limits(value, where)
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


def is_short(value: Any) -> bool:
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


def is_list(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | dict | set)


def check_length(values: Any, count: int, where: str, other: str) -> None:
    if len(values) != count:
        raise InputError(f"{where}: has {len(values)} entries but {other} has {count}; they must match")


def assign(instance: object, **fields: Any) -> None:
    """Set the fields of a frozen dataclass from its own constructor."""
    vars(instance).update(fields)
