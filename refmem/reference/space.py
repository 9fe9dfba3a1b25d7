"""The functions that span a restricted search space."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.decimals import GUARD_BITS, Enclosure
from refmem.errors import GaveUp, InputError
from refmem.problem.numbers import Exact, compare, exact, spell, value_of
from refmem.problem.problem import DEFAULT_FLOOR, Problem

from .basis import Basis, Decomposition
from .precision import require_digits, until_proved

_SHALLOW_FLOOR = Fraction(1, 10**12)


def period(problem: Problem) -> Exact:
    """By default the grid's length plus one (mean) step."""
    if problem.search.period is not None:
        return problem.search.period
    grid, count = problem.omega.values, len(problem.omega)
    if count == 1:
        raise InputError("search.period: a grid of one point has no length; give the period")
    return exact(f"(({spell(grid[-1])}) - ({spell(grid[0])}))*{count}/{count - 1}", "search.period")


def fourier(problem: Problem, size: int, arithmetic: Arithmetic) -> Array:
    """1, then sin and cos of 2πj(ω − ω_min)/period for j = 1, 2, …"""
    omega = problem.omega.points(arithmetic)
    phase = (omega - omega[0]) * (2 * arithmetic.pi / value_of(period(problem), arithmetic))
    columns = [arithmetic.function("sin" if k % 2 else "cos")(phase * ((k + 1) // 2)) for k in range(size)]
    return np.array(columns).T


def singular(
    problem: Problem, size: int, finder: Callable[[int], Arithmetic], accuracy: int, certify: bool = False
) -> Basis:
    """`size` basis functions to `accuracy` bits, extended past the rank; for a size of 0, all up to the rank."""
    if compare(problem.floor, DEFAULT_FLOOR) > 0:
        problem = problem.replace(floor=DEFAULT_FLOOR)  # a higher floor only shortens what `svd` writes
    if 0 < size < problem.rows // 2:
        # The first few functions do not need the bits of the last.
        with suppress(GaveUp):
            basis = _basis(problem.replace(floor=_SHALLOW_FLOOR), 0, finder, accuracy, certify)
            if len(basis.singular_values) >= size:
                return replace(basis, functions=basis.functions[:, :size])
    basis = _basis(problem, size, finder, accuracy, certify)
    return replace(basis, functions=basis.functions[:, : size or None])


def _basis(
    problem: Problem, size: int, finder: Callable[[int], Arithmetic], accuracy: int, certify: bool
) -> Basis:
    decomposition = Decomposition(problem, finder)
    if certify:
        decomposition.basis(
            64, False
        )  # the certificate's length then follows from proved values, not from estimates

    def attempt(bits: int) -> Basis:
        basis = decomposition.basis(bits, certify, size)
        require_digits({"the basis": Enclosure(basis.functions, "column")}, (accuracy - GUARD_BITS) * 3 // 10)
        return replace(basis, certificate=basis.certificate | {"floor": spell(problem.floor)})

    return until_proved(attempt, accuracy + 16)


def functions(problem: Problem) -> Array:
    """The search space's functions as columns of doubles; for the full space, Bryan's."""
    size = problem.search.size
    if size == "grow":
        raise InputError('search.size: "grow" fixes no functions; use the problem of the result instead')
    assert not isinstance(size, str)
    if problem.search.space == "fourier" and size is not None:
        with Balls(128) as balls:
            return to_floats(fourier(problem, size, balls))
    return to_floats(singular(problem, size or 0, Balls, 96).functions)
