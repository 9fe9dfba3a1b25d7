"""Mistakes that show only when the parts of a problem are put together."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.errors import InputError

from .data import Data, RowError
from .doubles import Doubles
from .expression import Expression
from .function import check_precision
from .grid import Grid
from .kernel import Kernel, beta_in
from .kernels import KERNELS
from .lists import Numbers, Range, evaluate
from .model import Constraint, Model
from .numbers import CHECK_BITS, LEAST_BITS, Exact, approximate, check_length, combine, compare, spell
from .observable import Observable
from .tables import Packed

# A last τ that was printed from doubles may overshoot β by its rounding.
_TAU_TOLERANCE = Fraction(1, 10**6)


def check_model(model: Model, where: str, kernel: Kernel | None, grid: Grid, digits: int) -> None:
    if model.values is not None:
        check_length(model.values, len(grid), f"{where}.values", "the grid")
    elif model.formula is None:
        return
    with Balls(CHECK_BITS) as balls:
        if callable(model.formula):
            check_precision(model.formula, where, digits, grid.points(balls))
        # First as it is given, since rescaling would spread a pole over the whole grid.
        for variant in (replace(model, norm=None), model):
            values = variant.evaluate(balls, grid, beta_in(kernel, balls))
            check_finite(grid, values, where)
        _refuse_first(grid, ~(values > 0), where, "is not positive", "add a small positive constant")
        if isinstance(model.formula, Expression):
            is_vague = np.array([value.rel_accuracy_bits() < LEAST_BITS for value in values])
            _refuse_first(grid, is_vague, where, "loses too many digits", "simplify the formula")


def check_constraints(
    constraints: Sequence[Constraint], kernel: Kernel | None, grid: Grid, digits: int
) -> None:
    if len(constraints) > limits.CONSTRAINTS:
        raise InputError(f"constraint: there may be at most {limits.CONSTRAINTS}")
    for index, constraint in enumerate(constraints, 1):
        with Balls(CHECK_BITS) as balls:
            omega, where = grid.points(balls), f"constraint {index}"
            if isinstance(constraint.formula, tuple):
                check_length(constraint.formula, len(grid), where, "the grid")
            elif callable(constraint.formula):
                check_precision(constraint.formula, "constraint", digits, omega)
            check_finite(grid, constraint.evaluate(balls, omega, beta_in(kernel, balls)), where)


def check_observables(
    observables: Sequence[Observable], kernel: Kernel | None, grid: Grid, digits: int
) -> None:
    count = sum(map(len, observables))
    if count > limits.OBSERVABLES or count * len(grid) > limits.KERNEL_ENTRIES:
        most = min(limits.OBSERVABLES, limits.KERNEL_ENTRIES // len(grid))
        raise InputError(f"observable: there may be at most {most} on this grid, counting each centre")
    for index, observable in enumerate(observables, 1):
        with Balls(CHECK_BITS) as balls:
            where = f"observable {index}"
            if observable.range is not None and grid.continuous:
                if not all(isinstance(end, Fraction) for end in observable.range):
                    raise InputError(
                        f"{where}: under omega.continuous, write the ends of a range as decimals"
                    )
                if (
                    min(
                        compare(grid.window[1], observable.range[0]),
                        compare(observable.range[1], grid.window[0]),
                    )
                    <= 0
                ):
                    raise InputError(
                        f"{where}: its range lies outside the window of [omega]; widen one of them"
                    )
            elif observable.range is not None and not observable.covers(grid).any():
                raise InputError(
                    f"{where}: its range holds no point of the grid; widen it or refine the grid"
                )
            if isinstance(observable.formula, tuple):
                check_length(observable.formula, len(grid), where, "the grid")
            elif callable(observable.formula):
                check_precision(observable.formula, "observable", digits, grid.points(balls))
            if observable.formula is not None:
                check_finite(grid, observable.on_grid(balls, grid, beta_in(kernel, balls)), where)


def check_data(data: Data, x: Numbers, kernel: Kernel, grid: Grid, digits: int) -> None:
    rows = len(x) * (1 + kernel.is_complex)
    if rows * len(grid) > limits.KERNEL_ENTRIES:
        raise InputError(
            f"data: {rows} real data times {len(grid)} grid points is past the limit of "
            f"{limits.KERNEL_ENTRIES}; use fewer grid points or data.stride"
        )
    if data.value is not None and data.is_complex != kernel.is_complex:
        if kernel.is_complex:
            other = f', or fit real parts alone with "{kernel.kind.real_part}"' * bool(kernel.kind.real_part)
            raise InputError(f'data: the "{kernel.type}" kernel needs complex data; give re and im{other}')
        fitting = [name for name, kind in KERNELS.items() if kind.real_part == kernel.type]
        raise InputError(
            f'data: there are complex data, or two values a point, but the "{kernel.type}" kernel is real; '
            f'give one real value a point, or use "{next(iter(fitting), "fermionic-matsubara")}"'
        )
    if kernel.matrix is not None:
        check_length(kernel.matrix, len(data), "kernel.matrix", "data.x")
        first = kernel.matrix.array[0] if isinstance(kernel.matrix, Packed) else kernel.matrix[0]
        check_length(first, len(grid), "kernel.matrix, row 1", "the grid")
    check_points(kernel, x)
    if kernel.kind.axis == "order" and max(map(approximate, x)) * len(grid) > limits.KERNEL_ENTRIES:
        raise InputError(
            f"data: the highest order times {len(grid)} grid points is past the limit of {limits.KERNEL_ENTRIES}; "
            "use fewer grid points or lower orders"
        )
    if kernel.kind.grows:
        ends = [approximate(grid.values[end]) for end in (0, -1)]
        times = [*_extremes(x).values(), *([kernel.beta] if kernel.kind.needs_beta and kernel.beta else [])]
        growth = max(-omega * approximate(time) for omega in ends for time in times) / np.log(10)
        if not growth < limits.EXPONENT:
            raise InputError(f"omega.min: the kernel grows past 1e{limits.EXPONENT} there; narrow the grid")
    with Balls(CHECK_BITS) as balls:
        if callable(kernel.formula):
            check_precision(kernel.formula, "kernel", digits, evaluate(x, balls), grid.points(balls))
        has_zero_x = kernel.kind.axis == "matsubara" and not (evaluate(x, balls) != 0).all()
        if remedy := kernel.kind.pole_at_zero(has_zero_x):
            _refuse_first(grid, ~(grid.points(balls) != 0), "omega", "the kernel has a pole", remedy)


def _extremes(x: Numbers) -> dict[int, Exact]:
    """The points by row; of a range or of doubles, only the least and the greatest."""
    if isinstance(x, Doubles):
        return {row: x[row] for row in sorted({int(x.array.argmin()), int(x.array.argmax())})}
    return {row: x[row] for row in ((0, len(x) - 1) if isinstance(x, Range) else range(len(x)))}


def check_points(kernel: Kernel, x: Numbers) -> None:
    for row, order in enumerate(x if kernel.kind.axis == "order" else ()):
        if not (
            isinstance(order, Fraction) and order.denominator == 1 and 0 <= order <= limits.LEGENDRE_ORDER
        ):
            raise RowError(
                "x",
                row,
                f'{spell(order)[:40]} is not an order; for the "{kernel.type}" kernel x is the order l, '
                f"a whole number from 0 to {limits.LEGENDRE_ORDER}",
            )
    if kernel.kind.axis == "tau" and kernel.beta is not None:
        low, high = (
            combine(kernel.beta, "*", end, "kernel.beta") for end in (-_TAU_TOLERANCE, 1 + _TAU_TOLERANCE)
        )
        for row, tau in _extremes(x).items():
            if compare(tau, low) < 0 or compare(tau, high) > 0:
                fault = f"τ = {approximate(tau):.9g} is outside [0, β = {approximate(kernel.beta):.9g}]"
                raise RowError(
                    "x", row, f"{fault}; correct kernel.beta, or leave the row out with data.range"
                )


def check_finite(grid: Grid, values: Array, where: str) -> None:
    """Refuse balls, with ω along their last axis, that are not finite or are past the limit."""
    size = magnitude(upper_bound(values))
    if size == np.inf:
        broken = ~np.atleast_2d(Balls(CHECK_BITS).finite(values)).all(axis=0)
        remedy = "look for a pole, a root or logarithm of a negative number, or beta without kernel.beta"
        _refuse_first(grid, broken, where, "is not a finite real number", remedy)
    if size > bits_for(limits.EXPONENT + 1):
        raise InputError(f"{where}: grows past 1e{limits.EXPONENT}; change the units or narrow the grid")


def _refuse_first(grid: Grid, faulty: Any, where: str, fault: str, remedy: str) -> None:
    if faulty.any():
        point = int(faulty.argmax())
        omega = approximate(grid.values[point])
        raise InputError(f"{where}: {fault} at ω = {omega:g} (grid point {point + 1}); {remedy}")
