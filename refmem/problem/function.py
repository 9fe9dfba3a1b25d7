"""Functions that users supply: a formula, which can be enclosed, or an mpmath function, which cannot."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, TypeAlias

import mpmath
import numpy as np

from refmem.arithmetic import Arithmetic, Array, Mpmath
from refmem.arithmetic.base import PRECISION_LOCK
from refmem.arithmetic.convert import bits_for, to_mpf_tuple
from refmem.errors import InputError

from .expression import Expression, parse
from .numbers import Number, check_binary, exact, spell

Function: TypeAlias = Expression | Callable[..., Any]
FunctionLike: TypeAlias = Function | Number

_SECOND_PRECISION = 64  # more bits
_PROBES = 16  # points


def function(value: Any, where: str, variables: Sequence[str]) -> Function:
    if isinstance(value, Expression) or callable(value):
        return value  # type: ignore[no-any-return]
    return parse(value if isinstance(value, str) else spell(exact(value, where)), where, variables)


def tabulate(
    formula: Function, arithmetic: Arithmetic, where: str, points: dict[str, Array], **constants: Any
) -> Array:
    """The function's values at `points`, whose arrays broadcast; a callable takes them in order."""
    shape = np.broadcast_shapes(*(values.shape for values in points.values()))
    if isinstance(formula, Expression):
        return np.array(np.broadcast_to(formula.evaluate(arithmetic, **points, **constants), shape))
    coarse, fine = (
        arithmetic.array(_call(formula, list(points.values()), arithmetic.bits + extra, where))
        for extra in (0, _SECOND_PRECISION)
    )
    # The second term stands for the rounding of the arguments.
    return np.asarray(arithmetic.give_or_take(fine, abs(fine - coarse) + abs(fine) * arithmetic.eps * 2**16))


def check_precision(callback: Callable[..., Any], where: str, digits: int, *axes: Array) -> None:
    """Refuse a function that computes in fewer digits than are asked for, as `mpf(math.exp(x))` does.

    Two precisions agree on such a function. It shows in a difference quotient: one that has settled at moderate
    steps keeps its value at a tiny step, unless that step is rounded away.
    """
    tiny = bits_for(digits) + 64
    with Mpmath(2 * tiny + 64) as fine:
        for probe, moved in product(range(_PROBES), range(len(axes))):
            # Off the grid, where a kink or a step of the function is unlikely to lie.
            point = [
                fine.number(axis[(probe * (2 * k + 3)) % _PROBES * len(axis) // _PROBES])
                for k, axis in enumerate(axes)
            ]
            point = [value * (1 - fine.pi / 10**4) for value in point]
            steps = fine.array([0, *(Fraction(1, 2**bits) for bits in (12, 16, 24, 32, tiny))])
            arguments = [value * (1 + steps * (k == moved)) for k, value in enumerate(point)]
            try:
                values = _call(callback, arguments, fine.bits, where)
            except InputError:  # it need not be defined there
                continue
            *slopes, last = (values[1:] - values[0]) / steps[1:]
            for coarse, settled in (slopes[:2], slopes[2:]):
                drift = abs(coarse - settled)
                if 4 * drift < abs(settled) and abs(last - settled) > 16 * drift + abs(settled) / 4096:
                    raise InputError(
                        f"{where}: the function works with fewer than {digits} digits near ({_place(point)}), as it "
                        "does if it calls math, numpy or float; use mpmath throughout, or pass an array of its values"
                    )


def _place(point: Sequence[Any]) -> str:
    return ", ".join(mpmath.nstr(number, 8) for number in point)


def _call(callback: Callable[..., Any], arguments: list[Array], bits: int, where: str) -> Array:
    def value(*point: Any) -> Any:
        try:
            result = callback(*point)
        except Exception as error:
            raise InputError(f"{where}: the function raised {error!r} at ({_place(point)})") from error
        if not (hasattr(result, "_mpf_") or isinstance(result, int)):
            raise InputError(
                f"{where}: the function returned {type(result).__name__}, not a real mpmath number; "
                "compute it with mpmath, or pass an array of its values"
            )
        if not isinstance(result, int | type(mpmath.pi)):
            check_binary(result, f"{where}: the function's value at ({_place(point)})")
        return Mpmath(bits).number(result)

    convert = np.frompyfunc(lambda number: mpmath.mp.make_mpf(to_mpf_tuple(number, bits)), 1, 1)
    with PRECISION_LOCK, mpmath.workprec(bits):
        return np.asarray(np.frompyfunc(value, len(arguments), 1)(*map(convert, arguments)))
