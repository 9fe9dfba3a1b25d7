"""Formulas and decimal numbers as users type them. They are parsed, and never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

from gmpy2 import mpz

from refmem import limits
from refmem.arithmetic import Arithmetic
from refmem.errors import InputError, check_choice

FUNCTIONS = (
    *("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "atan"),
    *("sinh", "cosh", "tanh", "erf", "gamma"),
)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "Pow": operator.pow,
}
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eEdD]([+-]?[0-9]+))?")
_SPELLINGS = str.maketrans(
    {"^": "**", "−": "-", "π": "pi", "ω": "omega", "β": "beta", "α": "alpha", "τ": "x"}
)
# What Python's parser would drop as a comment, or warn about.
_FOREIGN = re.compile(r"[#'\"\\]|(?<!\w)[0-9]\w*\.?(?:i[fns]|or|and|else|for|not)")
_LARGEST_FOLDED_BITS = 200_000

# A rational number, a name, or (operation, operands...).
Node: TypeAlias = Fraction | str | tuple[Any, ...]


def parse_decimal(text: str, where: str) -> Fraction | None:
    """The exact value of a decimal such as `-1.5e-3` or `1.5D-03`; None if the text is not one."""
    if len(text) > limits.NUMBER_LENGTH:
        raise InputError(f"{where}: a number may have at most {limits.NUMBER_LENGTH} characters")
    match = _DECIMAL.fullmatch(text)
    if match is None:
        return None
    sign, whole, decimals, power = match.groups("")
    digits = (whole + decimals).lstrip("0")
    if not digits:
        return Fraction(0)
    shift = (int(mpz(power)) if power else 0) - len(decimals)
    if abs(shift + len(digits) - 1) > limits.EXPONENT:
        raise InputError(f"{where}: the exponent of {text[:40]} is past ±{limits.EXPONENT}; change the units")
    mantissa = int(mpz(sign + digits))
    return Fraction(mantissa * 10**shift) if shift >= 0 else Fraction(mantissa, 10**-shift)


@dataclass(frozen=True)
class Expression:
    """A formula; `tree` is a Fraction if its value is plainly rational."""

    text: str
    tree: Node = field(compare=False, repr=False)

    def evaluate(self, arithmetic: Arithmetic, **variables: Any) -> Any:
        """Variables may be arrays, which broadcast. Outside a function's domain the value is NaN."""
        return _evaluate(self.tree, arithmetic, variables)


def parse(text: str, where: str, variables: Sequence[str] = ()) -> Expression:
    if len(text) > limits.EXPRESSION_LENGTH:
        raise InputError(f"{where}: a formula may have at most {limits.EXPRESSION_LENGTH} characters")
    source = " ".join(text.translate(_SPELLINGS).split())
    syntax = None
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        syntax = None if _FOREIGN.search(source) else ast.parse(source, mode="eval").body
    if syntax is None:
        raise InputError(
            f"{where}: cannot read {text[:60]!r} as a number or formula; write it like 1.5e-3 or 2*pi/3"
        )
    return Expression(text, _Translator(source.encode(), where, variables).node(syntax, 0))


@dataclass
class _Translator:
    """Turns the allowed part of Python's syntax into nodes, and refuses the rest."""

    source: bytes
    where: str
    variables: Sequence[str]

    def node(self, syntax: ast.expr, depth: int) -> Node:
        if depth > limits.EXPRESSION_DEPTH:
            raise InputError(f"{self.where}: a formula may nest {limits.EXPRESSION_DEPTH} operations at most")
        text = self.source[syntax.col_offset : syntax.end_col_offset].decode()
        match syntax:
            case ast.Constant() if (number := parse_decimal(text, self.where)) is not None:
                return number
            case ast.Name(name):
                check_choice(name, [*self.variables, "pi", "e"], self.where)
                return ("exp", Fraction(1)) if name == "e" else name
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                factor = Fraction(-1 if isinstance(sign, ast.USub) else 1)
                return self.combine("Mult", factor, self.node(operand, depth + 1))
            case ast.BinOp(left, operation, right) if (name := type(operation).__name__) in _OPERATORS:
                return self.combine(name, self.node(left, depth + 1), self.node(right, depth + 1))
            case ast.Call(ast.Name(name), [argument], []):
                name = "log" if name == "ln" else name
                check_choice(name, FUNCTIONS, self.where)
                return (name, self.node(argument, depth + 1))
        raise InputError(
            f"{self.where}: {text[:60]!r} is not allowed; a formula has decimals with a point, + - * / ^, "
            "brackets and functions of one argument"
        )

    def combine(self, name: str, left: Node, right: Node) -> Node:
        """Rational operands are folded, so that 61/120 stays exact."""
        if (name == "Div" and right == 0) or (
            name == "Pow" and left == 0 and isinstance(right, Fraction) and right < 0
        ):
            raise InputError(f"{self.where}: the formula divides by zero")
        if name == "Pow" and isinstance(right, Fraction) and abs(right) > limits.EXPONENT:
            raise InputError(f"{self.where}: a power may be at most {limits.EXPONENT}")
        if not (isinstance(left, Fraction) and isinstance(right, Fraction)):
            return (name, left, right)
        if name == "Pow" and right.denominator != 1:
            return (name, left, right)
        size = _bits(left) * abs(right) if name == "Pow" else _bits(left) + _bits(right)
        if size > _LARGEST_FOLDED_BITS:
            raise InputError(f"{self.where}: a number in the formula is too large; change the units")
        return Fraction(_OPERATORS[name](left, right))


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _evaluate(node: Node, arithmetic: Arithmetic, variables: Mapping[str, Any]) -> Any:
    if isinstance(node, Fraction):
        return arithmetic.number(node)
    if isinstance(node, str):
        return arithmetic.pi if node == "pi" else variables[node]
    name, first, *rest = node
    value = _evaluate(first, arithmetic, variables)
    if not rest:
        return abs(value) if name == "abs" else arithmetic.function(name)(value)
    if name == "Pow" and isinstance(rest[0], Fraction) and rest[0].denominator == 1:
        return _integer_power(value, int(rest[0]))
    return _OPERATORS[name](value, _evaluate(rest[0], arithmetic, variables))


def _integer_power(base: Any, power: int) -> Any:
    """By squaring: FLINT's own power is NaN for a ball around zero."""
    if power < 0:
        return 1 / _integer_power(base, -power)
    if power < 2:
        return base if power else base * 0 + 1
    half = _integer_power(base, power // 2)
    return half * half * base if power % 2 else half * half
