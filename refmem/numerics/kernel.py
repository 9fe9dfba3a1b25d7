"""A kernel as an operator, in the fastest way that its form allows."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Balls, Double, Operator
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.memory import DOUBLE_BYTES, ball_bytes, limb_bytes, require_room
from refmem.errors import InputError
from refmem.problem.checks import check_finite
from refmem.problem.doubles import DoubleRows
from refmem.problem.expression import Expression
from refmem.problem.kernel import Kernel, beta_in
from refmem.problem.kernels.base import Arguments, Decays, Resolvent
from refmem.problem.lists import Numbers, evaluate, is_even
from refmem.problem.numbers import value_of
from refmem.problem.problem import Problem
from refmem.problem.tables import Packed

from .exponentials import Exponentials, Mirrored
from .operators import Diagonal, Product
from .resolvent import resolvent_operator
from .tabulated import BLOCK_ENTRIES, Computed, Entrywise, table_operator


def _entry_bytes(kernel: Kernel, arithmetic: Arithmetic) -> int:
    """At the least; a kernel that needs a ball for each entry only now and then asks for that room itself."""
    if isinstance(arithmetic, Double) or isinstance(kernel.matrix, DoubleRows):
        return DOUBLE_BYTES
    is_in_blocks = isinstance(arithmetic, Balls) and (
        kernel.matrix is None or isinstance(kernel.matrix, Packed)
    )
    if kernel.kind.is_table and not is_in_blocks:
        return ball_bytes(arithmetic.bits)
    return limb_bytes(arithmetic.bits) // 2 if kernel.kind.axis == "matsubara" or kernel.kind.is_table else 0


def operator_at(kernel: Kernel, arithmetic: Arithmetic, points: Numbers, grid: Numbers) -> Operator:
    """K, with a row for each real datum and a column for each ω."""
    return operator_of(kernel, arguments(kernel, arithmetic, points, grid), is_even(points), is_even(grid))


def arguments(kernel: Kernel, arithmetic: Arithmetic, points: Numbers, grid: Numbers) -> Arguments:
    """Refuses a kernel that would not fit into memory."""
    require_room(len(points) * (1 + kernel.is_complex), len(grid), _entry_bytes(kernel, arithmetic))
    x, omega, beta = evaluate(points, arithmetic), evaluate(grid, arithmetic), beta_in(kernel, arithmetic)
    return Arguments(arithmetic, x, omega, beta, kernel.formula or kernel.matrix)


def operator_of(kernel: Kernel, at: Arguments, even_x: bool = False, even_omega: bool = False) -> Operator:
    """The same at points that need not be exact numbers."""
    arithmetic, x, omega, beta = at.arithmetic, at.x, at.omega, at.beta
    kind, scale = kernel.kind, value_of(kernel.scale, arithmetic)
    is_large = type(arithmetic) is Balls and len(x) * len(omega) > BLOCK_ENTRIES
    form = Computed(kind, at) if is_large and kind.is_table and kernel.matrix is None else kind.form(at)
    if isinstance(form, Resolvent):
        return resolvent_operator(arithmetic, -x if form.is_conjugate else x, omega, form, scale)
    if isinstance(form, Decays):
        origin: Any = np.where(at.is_negative & form.is_bounded, beta, arithmetic.number(0))
        shared = (omega, form.factor * scale, origin, even_x, even_omega)
        forward = Exponentials(arithmetic, x, *shared)
        return (
            Mirrored(forward, Exponentials(arithmetic, -x + beta, *shared)) if form.is_mirrored else forward
        )
    table = form if isinstance(form, Computed) else table_operator(arithmetic, form)
    if kernel.scale == 1:
        return table
    if isinstance(table, Entrywise):
        return Product(table, Diagonal(np.full(len(omega), scale)))
    return arithmetic.matrix(table.dense() * scale)


def kernel_operator(problem: Problem, arithmetic: Arithmetic) -> Operator:
    """The problem's bare kernel; without data it has no rows."""
    if problem.kernel is None or problem.data is None:
        return arithmetic.matrix(arithmetic.full((0, len(problem.omega)), 0))
    return operator_at(problem.kernel, arithmetic, problem.x, problem.omega.values)


def check_formula(problem: Problem, balls: Balls) -> None:
    """Only a user's formula can fail to be finite; balls tell."""
    kernel = problem.kernel
    if kernel is None or kernel.formula is None or problem.data is None:
        return
    at = arguments(kernel, balls, problem.x, problem.omega.values)
    # One ball around all x mostly settles it. But the root of a ball is finite if part of the ball is positive.
    if isinstance(kernel.formula, Expression) and "sqrt" not in kernel.formula.text:
        with suppress(InputError):
            hull = np.array([reduce(arb.union, at.x)])
            return check_finite(problem.omega, Computed(kernel.kind, replace(at, x=hull)).entries(), "kernel")
    table = Computed(kernel.kind, at)
    sizes = [upper_bound(column) for part in table.parts() for column in table.columns(part).entries().T]
    check_finite(problem.omega, np.array(sizes), "kernel")


def checked_kernel(problem: Problem, arithmetic: Arithmetic) -> Operator:
    """With the same check, for those who need its entries anyway."""
    kernel = kernel_operator(problem, arithmetic)
    if isinstance(arithmetic, Balls) and problem.kernel is not None and problem.kernel.formula is not None:
        check_finite(problem.omega, kernel.dense(), "kernel")
    return kernel
