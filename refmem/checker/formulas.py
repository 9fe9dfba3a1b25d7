"""The numbers and formulas of a problem file, and the kernels as a textbook writes them.

A value is an exact rational (`fmpq`) for as long as it can be, and a ball (`arb`) from then on.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

from flint import acb, arb, fmpq, fmpz

from .spacings import PARAMETERS, SPACINGS

_DECIMAL = re.compile(r"([+-]?[0-9]*)\.?([0-9]*)(?:[eE]([+-]?[0-9]{1,6}))?")
_RATIO = re.compile(r"(-?[0-9]+)/([0-9]+)")
_HEXADECIMAL = re.compile(r"(-?0x[01])\.([0-9a-f]+)p([+-][0-9]{1,4})")
_SPELLINGS = str.maketrans(
    {"^": "**", "−": "-", "π": "pi", "ω": "omega", "β": "beta", "α": "alpha", "τ": "x"}
)
_LARGEST_POWER = 10_000


def _power(base: Any, exponent: Any) -> Any:
    if not (isinstance(exponent, fmpq) and exponent.q == 1 and abs(exponent) <= _LARGEST_POWER):
        is_box = isinstance(base, acb) or isinstance(exponent, acb)
        return (exponent * _call("log", acb(base))).exp() if is_box else arb(base) ** exponent
    # FLINT's own power is NaN for a ball around zero.
    product = math.prod([base] * abs(int(exponent)), start=fmpq(1))
    return product if exponent >= 0 else 1 / product


def _sqrt(value: arb) -> arb:
    """The root of a ball around zero is taken where it is real."""
    return value.sqrt() if value < 0 else value.nonnegative_part().sqrt()


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[[arb], arb]] = {"abs": abs, "ln": arb.log, "sqrt": _sqrt} | {
    name: getattr(arb, name)
    for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "gamma")
}  # fmt: skip


def _call(name: str, value: Any) -> Any:
    """Of a complex box, the result is finite only if the function is analytic on all of it."""
    if not isinstance(value, acb):
        return _FUNCTIONS[name](arb(value))
    name, x = "log" if name == "ln" else name, value.real
    off_cuts = {
        "abs": x != 0,
        "sqrt": x > 0,
        "log": x > 0,
        "log1p": x > -1,
        "atan": x != 0 or abs(value.imag) < 1,
    }
    if not (name in _FUNCTIONS and value.is_finite() and off_cuts.get(name, True)):
        return acb(arb.nan(), arb.nan())
    return value * x.sgn() if name == "abs" else getattr(value, name)()


def _sinhc(t: arb) -> arb:
    """sinh(t)/t = sinc(it), which is 1 at t = 0."""
    return acb(0, t).sinc().real


def _legendre(x: arb, z: arb) -> arb:
    """√(2l + 1) ∫₋₁¹ P_l(t) exp(−zt) dt/2 = √(2l + 1) i_l(−z), by the series of that Bessel function. l is x."""
    series = (z * z / 4).hypgeom_0f1(x + 1.5, regularized=True)
    return ((2 * x + 1) * arb.pi()).sqrt() / 2 * _power(-z / 2, fmpq(x.unique_fmpz())) * series


# K(x, ω, β). Of a complex kernel, the real parts come first and the imaginary parts below them.
KERNELS: dict[str, Callable[[arb, arb, arb], Any]] = {
    "laplace": lambda x, w, b: (-w * x).exp(),
    "cosh": lambda x, w, b: (-w * x).exp() + (-w * (b - x)).exp(),
    "thermal": lambda x, w, b: (w * (x - b / 2)).cosh() / (b * w / 2).sinh(),
    "bosonic": lambda x, w, b: 2 / b * (w * (x - b / 2)).cosh() / _sinhc(b * w / 2),
    "bosonic-full": lambda x, w, b: (w * (b / 2 - x)).exp() / b / _sinhc(b * w / 2),
    "laplace-omega2": lambda x, w, b: w * w * KERNELS["laplace"](x, w, b),
    "cosh-omega2": lambda x, w, b: w * w * KERNELS["cosh"](x, w, b),
    "thermal-omega2": lambda x, w, b: w * KERNELS["bosonic"](x, w, b),
    "fermionic": lambda x, w, b: (-w * x).exp() / (1 + (-b * w).exp()),
    "fermionic-symmetric": lambda x, w, b: (w * (x - b / 2)).cosh() / (b * w / 2).cosh(),
    "legendre": lambda x, w, b: b / 2 * _legendre(x, b * w / 2) / (b * w / 2).cosh(),
    "legendre-bosonic": lambda x, w, b: _legendre(x, b * w / 2) / _sinhc(b * w / 2),
    "fermionic-matsubara": lambda x, w, b: 1 / acb(-w, x),
    "fermionic-matsubara-im": lambda x, w, b: (1 / acb(-w, x)).imag,
    "fermionic-matsubara-symmetric": lambda x, w, b: -2 * x / (x * x + w * w),
    "bosonic-matsubara": lambda x, w, b: arb(1) if x == 0 else w * w / (w * w + x * x),
    "bosonic-matsubara-full": lambda x, w, b: acb(-1) if x == 0 else w / acb(-w, x),
    "bosonic-matsubara-plus": lambda x, w, b: acb(1) if x == 0 else w / acb(w, x),
    "anomalous-matsubara": lambda x, w, b: acb(1) if x == 0 else -w / acb(-w, x),
    "anomalous-matsubara-symmetric": lambda x, w, b: KERNELS["bosonic-matsubara"](x, w, b),
}


def number(text: str | int, **variables: Any) -> Any:
    """The value of a decimal, a ratio or a formula. It is parsed, and never executed."""
    return _parse(str(text))(variables)


def numbers(given: Any) -> list[Any]:
    """A list, or a range `{ min, max, count, spacing }`, or the midpoints of its cells."""
    if isinstance(given, list):
        return [number(entry) for entry in given]
    low, high, count = number(given["min"]), number(given["max"]), given["count"]
    spacing = given.get("spacing", "uniform")
    if given.get("cells"):
        points = [(left + right) / 2 for left, right in pairwise(edges(given))]
    elif spacing in ("uniform", "log"):
        shares = [fmpq(k, max(count - 1, 1)) for k in range(count)]
        points = [
            low * _power(high / low, s) if spacing == "log" else low * (1 - s) + high * s for s in shares
        ]
    else:
        shape = SPACINGS[spacing](count, *(number(given[key]) for key in PARAMETERS if key in given))
        points = [
            low,
            *(low + (high - low) * (s - shape[0]) / (shape[-1] - shape[0]) for s in shape[1:-1]),
            high,
        ]
    if count % 2 and spacing not in ("log", "half-lorentzian", "half-tangent"):
        points[count // 2] = (low + high) / 2  # by symmetry; this keeps a zero exact
    return points


def edges(cells: dict[str, Any]) -> list[Any]:
    return numbers(cells | {"cells": False, "count": cells["count"] + 1})


@lru_cache(maxsize=256)
def _parse(text: str) -> Callable[[dict[str, Any]], Any]:
    """The formula as a function of its variables."""
    if ratio := _RATIO.fullmatch(text):  # it may be longer than Python reads
        return _constant(fmpq(fmpz(ratio[1]), fmpz(ratio[2])))
    if decimal := _DECIMAL.fullmatch(text):
        whole, decimals, exponent = decimal.groups("0")
        return _constant(fmpz((whole + decimals).lstrip("+")) * fmpq(10) ** (int(exponent) - len(decimals)))
    if binary := _HEXADECIMAL.fullmatch(text):
        whole, places, exponent = binary.groups()
        return _constant(int(whole + places, 16) * fmpq(2) ** (int(exponent) - 4 * len(places)))
    source = " ".join(text.translate(_SPELLINGS).split())
    return _translate(ast.parse(source, mode="eval").body, source)


def _constant(value: Any) -> Callable[[dict[str, Any]], Any]:
    return lambda variables: value


def _translate(node: ast.expr, source: str) -> Callable[[dict[str, Any]], Any]:
    match node:
        case ast.Constant() if _DECIMAL.fullmatch(text := source[node.col_offset : node.end_col_offset]):
            return _parse(text)
        case ast.Name("pi" | "e" as name):
            return lambda variables: arb.pi() if name == "pi" else arb.const_e()
        case ast.Name(name):
            return lambda variables: variables[name]
        case ast.Call(ast.Name(name), [argument], []):
            inner = _translate(argument, source)
            return lambda variables: _call(name, inner(variables))
        case ast.UnaryOp(sign, operand):
            inner = _translate(operand, source)
            return lambda variables: _OPERATORS[type(sign)](inner(variables))
        case ast.BinOp(left, operation, right):
            first, second = _translate(left, source), _translate(right, source)
            return lambda variables: _OPERATORS[type(operation)](first(variables), second(variables))
    raise ValueError(f"{source[:60]!r} is not a formula")
