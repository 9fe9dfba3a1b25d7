from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.decimals import GUARD_BITS, Enclosure
from refmem.errors import GaveUp
from refmem.problem.numbers import compare, spell
from refmem.problem.problem import DEFAULT_FLOOR, Problem
from refmem.problem.settings import Search

from ..answer import Answer
from ..decomposition import Basis, Decomposition
from ..precision import require_digits, until_proved
from .restricted import Restricted

_SHALLOW_FLOOR = Fraction(1, 10**12)
_BASIS_SPARE_BITS = 96


class Singular(Restricted):
    """The first `size` singular vectors of the kernel, and past its rank the cosine modes that extend them.

    By default it has all singular vectors, which is Bryan's space.
    """

    name = "svd"
    extends_basis = has_large_coefficients = True

    def restrict(self, full: Answer, accuracy: int, certify: bool) -> Answer:
        problem, balls = self.problem, full.arrays.arithmetic
        most = min(problem.rows, len(problem.omega))
        is_whole = self.given is None and not problem.constraints and self.holds_optimum(problem.search, most)
        bits = accuracy + _BASIS_SPARE_BITS if certify else balls.bits
        basis = singular(problem, 0 if is_whole else self.size, self.workspace.finder, bits, certify)
        if is_whole:
            answer = self._whole(balls, full, basis.functions, most)
        else:
            answer = self.in_span(full, basis.functions, accuracy, certify)
        return replace(
            answer,
            status="assumed" if basis.assumptions else answer.status,
            notes=(*answer.notes, *basis.assumptions),
            certificate=answer.certificate | basis.certificate,
        )

    def _whole(self, balls: Arithmetic, full: Answer, functions: Array, most: int) -> Answer:
        """ln(ρ/m) = Kᵀy lies in the span of all `most` singular vectors, so the full optimum is this space's."""
        coefficients = balls.matmul(functions.T, full.log_ratio)
        notes = ["This space holds the range of the kernel, and with it the full optimum."]
        if len(coefficients) == most:
            coefficients = np.concatenate([coefficients, balls.full(max(self.size - most, 0), 0)])
        else:
            notes.append(
                f"Only the coefficients of the {len(coefficients)} functions above the floor are written; "
                "if the kernel's rank is higher, a lower floor gives more."
            )
        return replace(
            full,
            values={"gap": arb(0)},
            tables=full.tables | {"coefficients": Enclosure(coefficients, "column")},
            notes=(*full.notes, *notes),
        )

    @staticmethod
    def functions(problem: Problem) -> Array:
        return to_floats(singular(problem, problem.search.count, Balls, 96).functions)

    @staticmethod
    def holds_optimum(search: Search, rank: int) -> bool:
        return not 0 < search.count < rank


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
        # The certificate's length then follows from proved values, not from estimates.
        until_proved(partial(decomposition.basis, certify=False), 64)

    def attempt(bits: int) -> Basis:
        basis = decomposition.basis(bits, certify, size)
        require_digits({"the basis": Enclosure(basis.functions, "column")}, (accuracy - GUARD_BITS) * 3 // 10)
        return replace(basis, certificate=basis.certificate | {"floor": spell(problem.floor)})

    return until_proved(attempt, accuracy + 16)
