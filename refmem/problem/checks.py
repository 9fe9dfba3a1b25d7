"""Mistakes that show only when the parts of a problem are put together."""

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.errors import InputError

from .data import Data, RowError
from .expression import Expression
from .function import check_precision
from .kernel import FERMIONIC_MATSUBARA, IMAGINARY_TIME, Kernel
from .numbers import (
    CHECK_BITS,
    LEAST_BITS,
    Exact,
    Numbers,
    Range,
    approximate,
    check_length,
    combine,
    compare,
    evaluate,
)

if TYPE_CHECKING:
    from .problem import Problem

# A last τ that was printed from doubles may overshoot β by its rounding.
_TAU_TOLERANCE = Fraction(1, 10**6)


def check_problem(problem: "Problem") -> None:
    count = len(problem.omega)
    if problem.data is not None:
        if problem.kernel is None:
            raise InputError("kernel: data need a kernel; set kernel.type")
        _check_data(problem, problem.kernel, problem.data)
    if problem.model.values is not None:
        check_length(problem.model.values, count, "model.values", "the grid")
    if len(problem.constraints) > limits.CONSTRAINTS:
        raise InputError(f"constraint: there may be at most {limits.CONSTRAINTS}")
    for index, constraint in enumerate(problem.constraints, 1):
        if isinstance(constraint.formula, tuple):
            check_length(constraint.formula, count, f"constraint {index}", "the grid")
    if isinstance(problem.search.size, int) and problem.search.size > count:
        raise InputError(f"search.size: a grid of {count} points has room for at most {count} functions")
    with Balls(CHECK_BITS) as balls:
        _check_functions(problem, balls)
        if problem.model.formula is not None or problem.model.values is not None:
            # Before it is rescaled, which would spread a pole over the whole grid.
            bare = replace(problem.model, norm=None).evaluate(balls, problem.omega, problem._beta(balls))
            check_finite(problem, bare, "model")
            model = problem.model_values(balls)
            check_finite(problem, model, "model")
            _refuse_first(problem, ~(model > 0), "model", "is not positive", "add a small positive constant")
            if isinstance(problem.model.formula, Expression):
                is_vague = np.array([value.rel_accuracy_bits() < LEAST_BITS for value in model])
                _refuse_first(problem, is_vague, "model", "loses too many digits", "simplify the formula")
        for index, row in enumerate(problem.constraint_rows(balls), 1):
            check_finite(problem, row, f"constraint {index}")
    if len(problem.models) > limits.MODELS:
        raise InputError(f"models: there may be at most {limits.MODELS}")
    for index, other in enumerate(problem.models, 1):
        try:
            problem.replace(model=other, models=(), data=None, constraints=())
        except InputError as error:
            raise InputError(f"model {index}{str(error).removeprefix('model')}") from None


def _check_functions(problem: "Problem", balls: Balls) -> None:
    parts = [("kernel", problem.kernel if problem.data else None), ("model", problem.model)]
    for where, part in [*parts, *(("constraint", constraint) for constraint in problem.constraints)]:
        if callable(formula := getattr(part, "formula", None)):
            axes = (problem.x, problem.omega.values) if where == "kernel" else (problem.omega.values,)
            check_precision(formula, where, problem.digits, *(evaluate(axis, balls) for axis in axes))


def _check_data(problem: "Problem", kernel: Kernel, data: Data) -> None:
    if problem.rows * len(problem.omega) > limits.KERNEL_ENTRIES:
        raise InputError(
            f"data: {problem.rows} real data times {len(problem.omega)} grid points is past the limit of "
            f"{limits.KERNEL_ENTRIES}; use fewer grid points or data.stride"
        )
    if data.value is not None and data.is_complex != kernel.is_complex:
        if kernel.is_complex:
            raise InputError(f'data: the "{kernel.type}" kernel needs complex data; give re and im')
        raise InputError(
            f'data: there are complex data, or two values a point, but the "{kernel.type}" kernel is real; '
            'give one real value a point, or use "fermionic-matsubara"'
        )
    if kernel.matrix is not None:
        check_length(kernel.matrix, len(data), "kernel.matrix", "data.x")
        check_length(kernel.matrix[0], len(problem.omega), "kernel.matrix, row 1", "the grid")
    check_points(kernel, problem.x)
    if kernel.type in ("laplace", "cosh"):
        ends = [approximate(problem.omega.values[end]) for end in (0, -1)]
        times = [
            *map(approximate, _extremes(problem.x).values()),
            *([approximate(kernel.beta)] if kernel.type == "cosh" and kernel.beta else []),
        ]
        growth = max(-omega * time for omega in ends for time in times) / np.log(10)
        if not growth < limits.EXPONENT:
            raise InputError(f"omega.min: the kernel grows past 1e{limits.EXPONENT} there; narrow the grid")
    if kernel.type in ("thermal", *FERMIONIC_MATSUBARA):
        _check_poles(problem, kernel)


def _extremes(x: Numbers) -> dict[int, Exact]:
    """The points by row; of a range, only its ends."""
    return {row: x[row] for row in ((0, len(x) - 1) if isinstance(x, Range) else range(len(x)))}


def check_points(kernel: Kernel, x: Numbers) -> None:
    if kernel.type in IMAGINARY_TIME and kernel.beta is not None:
        low, high = (
            combine(kernel.beta, "*", end, "kernel.beta") for end in (-_TAU_TOLERANCE, 1 + _TAU_TOLERANCE)
        )
        for row, tau in _extremes(x).items():
            if compare(tau, low) < 0 or compare(tau, high) > 0:
                fault = f"τ = {approximate(tau):.9g} is outside [0, β = {approximate(kernel.beta):.9g}]"
                raise RowError(
                    "x", row, f"{fault}; correct kernel.beta, or leave the row out with data.range"
                )


def _check_poles(problem: "Problem", kernel: Kernel) -> None:
    with Balls(CHECK_BITS) as balls:
        omega, x = problem.omega.points(balls), evaluate(problem.x, balls)
        if kernel.type == "thermal":
            remedy = 'move the grid off zero, or use the "bosonic" kernel, which is finite there'
        elif (x != 0).all():
            return
        else:
            remedy = "fermionic frequencies are never zero; if data.x holds indices, give them as n"
        _refuse_first(problem, ~(omega != 0), "omega", "the kernel has a pole", remedy)


def check_finite(problem: "Problem", values: Array, where: str) -> None:
    """Refuse balls, with ω along their last axis, that are not finite or are past the limit."""
    size = magnitude(upper_bound(values))
    if size == np.inf:
        broken = ~np.atleast_2d(Balls(CHECK_BITS).finite(values)).all(axis=0)
        remedy = "look for a pole, a root or logarithm of a negative number, or beta without kernel.beta"
        _refuse_first(problem, broken, where, "is not a finite real number", remedy)
    if size > bits_for(limits.EXPONENT + 1):
        raise InputError(f"{where}: grows past 1e{limits.EXPONENT}; change the units or narrow the grid")


def _refuse_first(problem: "Problem", faulty: Any, where: str, fault: str, remedy: str) -> None:
    if faulty.any():
        point = int(faulty.argmax())
        omega = approximate(problem.omega.values[point])
        raise InputError(f"{where}: {fault} at ω = {omega:g} (grid point {point + 1}); {remedy}")
