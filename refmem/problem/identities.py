"""Formulas multiplied out, so that equal ones can be recognised: no precision proves two numbers equal.

An expansion is a sum of rational multiples of products. A product's factors are rational powers of π, of whole
numbers, of exponentials, and of whatever else is kept whole. Equal expansions prove equal values; unequal ones
prove nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

from flint import fmpz

from .expression import Expression, Node

Product: TypeAlias = frozenset[tuple[Any, Fraction]]  # of factors, each with its power
Expansion: TypeAlias = dict[Product, Fraction]

_ONE = Fraction(1)
_MOST_TERMS = 1000
_MOST_BITS = 200_000


def expand(formula: Fraction | Expression, **variables: Expansion) -> Expansion:
    return _expand(formula.tree if isinstance(formula, Expression) else formula, variables)


def _expand(node: Node, variables: Mapping[str, Expansion]) -> Expansion:
    if isinstance(node, Fraction):
        return _term(node, [])
    if isinstance(node, str):
        return variables[node] if node in variables else _term(_ONE, [(node, _ONE)])
    name, *operands = node
    first, *rest = (_expand(operand, variables) for operand in operands)
    if name in ("Add", "Sub"):
        return weighted_sum([first, rest[0]], [_ONE, _ONE if name == "Add" else -_ONE])
    if name in ("Mult", "Div"):
        return _multiply(first, rest[0] if name == "Mult" else _power(rest[0], -_ONE))
    if name == "exp":
        return _term(_ONE, [(("exp", product), weight) for product, weight in first.items()])
    if name == "sqrt":
        return _power(first, _ONE / 2)
    if name == "Pow" and rest[0].keys() <= {frozenset()}:
        return _power(first, rest[0].get(frozenset(), Fraction(0)))
    return _whole(name, first, *rest)


def weighted_sum(parts: Iterable[Expansion], weights: Iterable[Fraction]) -> Expansion:
    total: Expansion = defaultdict(Fraction)
    for part, weight in zip(parts, weights, strict=True):
        for product, multiple in part.items():
            total[product] += weight * multiple
    return {product: multiple for product, multiple in total.items() if multiple}


def _whole(name: str, *operands: Expansion, power: Fraction = _ONE) -> Expansion:
    return _term(_ONE, [((name, *(frozenset(operand.items()) for operand in operands)), power)])


def _term(multiple: Fraction, factors: Iterable[tuple[Any, Fraction]]) -> Expansion:
    """Like factors are joined, and whole powers of whole numbers go into the multiple."""
    powers: dict[Any, Fraction] = defaultdict(Fraction)
    for factor, power in factors:
        powers[factor] += power
    for factor, power in powers.items():
        if isinstance(factor, int) and factor.bit_length() * abs(power) < _MOST_BITS:
            multiple, powers[factor] = multiple * Fraction(factor) ** math.floor(power), power % 1
    return {frozenset(item for item in powers.items() if item[1]): multiple} if multiple else {}


def _multiply(left: Expansion, right: Expansion) -> Expansion:
    if len(left) * len(right) > _MOST_TERMS:
        return _whole("Mult", left, right)
    terms = [_term(a * b, [*p, *q]) for p, a in left.items() for q, b in right.items()]
    return weighted_sum(terms, [_ONE] * len(terms))


def _power(base: Expansion, power: Fraction) -> Expansion:
    if power.denominator == 1 and 0 <= power <= 8:
        return reduce(_multiply, [base] * int(power), _term(_ONE, []))
    if not base and power > 0:
        return base
    if len(base) == 1:
        ((product, multiple),) = base.items()
        # A root may be taken factor by factor only where each is positive.
        is_positive = (
            all(isinstance(f, int) or f == "pi" or f[0] == "exp" for f, _ in product) and multiple > 0
        )
        if is_positive or power.denominator == 1:
            top, bottom = (
                fmpz(part).factor_smooth() for part in (abs(multiple.numerator), multiple.denominator)
            )
            factors = [*product, *((int(p), n) for p, n in top), *((int(p), -n) for p, n in bottom)]
            sign = -_ONE if multiple < 0 and power % 2 else _ONE
            return _term(sign, [(factor, count * power) for factor, count in factors])
    return _whole("sum", base, power=power)
