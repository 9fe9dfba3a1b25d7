"""A kernel as an operator, in the fastest way that its form allows."""

from typing import Any

import numpy as np

from refmem.arithmetic import Arithmetic, Balls, Double, Operator
from refmem.arithmetic.memory import DOUBLE_BYTES, ball_bytes, limb_bytes, require_room
from refmem.problem.checks import check_finite
from refmem.problem.doubles import DoubleRows
from refmem.problem.kernel import Kernel, beta_in
from refmem.problem.kernels.base import Arguments, Decays, Resolvent
from refmem.problem.lists import Numbers, evaluate, is_even
from refmem.problem.numbers import value_of
from refmem.problem.problem import Problem

from .exponentials import Exponentials, Mirrored
from .operators import Diagonal, Product, StoredDoubles
from .resolvent import resolvent_operator


def _entry_bytes(kernel: Kernel, arithmetic: Arithmetic) -> int:
    """At the least; exponentials need their entries only now and then, and ask for room themselves."""
    if isinstance(arithmetic, Double) or isinstance(kernel.matrix, DoubleRows):
        return DOUBLE_BYTES
    if kernel.kind.given_as or kernel.kind.axis == "order":
        return ball_bytes(arithmetic.bits)
    return limb_bytes(arithmetic.bits) // 2 if kernel.kind.axis == "matsubara" else 0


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
    form, scale = kernel.kind.form(at), value_of(kernel.scale, arithmetic)
    if isinstance(form, Resolvent):
        return resolvent_operator(arithmetic, -x if form.is_conjugate else x, omega, form, scale)
    if isinstance(form, Decays):
        origin: Any = np.where(at.is_negative & form.is_bounded, beta, arithmetic.number(0))
        shared = (omega, form.factor * scale, origin, even_x, even_omega)
        forward = Exponentials(arithmetic, x, *shared)
        return (
            Mirrored(forward, Exponentials(arithmetic, -x + beta, *shared)) if form.is_mirrored else forward
        )
    if form.dtype == float and not isinstance(arithmetic, Double):
        stored = StoredDoubles(arithmetic, form)
        return stored if kernel.scale == 1 else Product(stored, Diagonal(np.full(len(omega), scale)))
    return arithmetic.matrix(form if kernel.scale == 1 else form * scale)


def kernel_operator(problem: Problem, arithmetic: Arithmetic) -> Operator:
    """The problem's bare kernel; without data it has no rows."""
    if problem.kernel is None or problem.data is None:
        return arithmetic.matrix(arithmetic.full((0, len(problem.omega)), 0))
    return operator_at(problem.kernel, arithmetic, problem.x, problem.omega.values)


def checked_kernel(problem: Problem, arithmetic: Arithmetic) -> Operator:
    """Only a user's formula can fail to be finite; balls tell."""
    kernel = kernel_operator(problem, arithmetic)
    if isinstance(arithmetic, Balls) and problem.kernel is not None and problem.kernel.formula is not None:
        check_finite(problem.omega, kernel.dense(), "kernel")
    return kernel
