"""Functions that users supply: a formula, which can be enclosed, or an mpmath function, which cannot."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import mpmath
import numpy as np

from refmem.arithmetic import Arithmetic, Array, Mpmath
from refmem.arithmetic.base import PRECISION_LOCK
from refmem.arithmetic.convert import to_mpf_tuple
from refmem.errors import InputError

from .expression import Expression, parse
from .numbers import exact, spell

Function: TypeAlias = Expression | Callable[..., Any]

_SECOND_PRECISION = 64  # more bits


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


def _call(callback: Callable[..., Any], arguments: list[Array], bits: int, where: str) -> Array:
    def value(*point: Any) -> Any:
        try:
            result = callback(*point)
        except Exception as error:
            place = ", ".join(mpmath.nstr(number, 8) for number in point)
            raise InputError(f"{where}: the function raised {error!r} at ({place})") from error
        if not (hasattr(result, "_mpf_") or isinstance(result, int)):
            raise InputError(
                f"{where}: the function returned {type(result).__name__}, not a real mpmath number; "
                "compute it with mpmath, or pass an array of its values"
            )
        return Mpmath(bits).number(result)

    convert = np.frompyfunc(lambda number: mpmath.mp.make_mpf(to_mpf_tuple(number, bits)), 1, 1)
    with PRECISION_LOCK, mpmath.workprec(bits):
        return np.asarray(np.frompyfunc(value, len(arguments), 1)(*map(convert, arguments)))
