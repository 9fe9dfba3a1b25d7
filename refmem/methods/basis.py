"""svd(): the singular values and vectors of the bare kernel, proved."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from refmem.arithmetic import Vector
from refmem.arithmetic.decimals import Enclosure, LimbColumns, Printable, target_bits
from refmem.arithmetic.limbs.array import LimbArray
from refmem.problem.problem import Problem
from refmem.proof import Unproved
from refmem.results.basis import BasisResult
from refmem.results.table import Table

from .certificate import Certificate, with_certificate
from .decomposition import SLACK_BITS, Basis, Decomposition
from .expansion import Expander
from .precision import arithmetic_named, require_digits, until_proved
from .spaces import space_of


def svd(problem: Problem, *, arithmetic: str = "flint", certify: bool = False) -> BasisResult:
    """The kernel's singular values down to `problem.floor` times the largest, with both sets of vectors.

    With `search.space = "svd"` and a size past the rank, the basis is extended to that size. With `continuous` on
    both axes, it is the singular value expansion of the integral kernel.
    """
    if problem.omega.continuous or (problem.data is not None and problem.data.continuous):
        result, certificate = Expander(problem, arithmetic_named(arithmetic)).result()
        return replace(result, certificate=certificate.copy)
    decomposition = Decomposition(problem, arithmetic_named(arithmetic))
    size = problem.search.count if space_of(problem.search).extends_basis else 0
    start = target_bits(problem.digits) + SLACK_BITS

    def proved(certify: bool) -> tuple[BasisResult, Certificate]:
        def attempt(enclose: Callable[[int, bool], Basis], accuracy: int) -> tuple[BasisResult, Certificate]:
            basis = enclose(accuracy, certify)
            return _result(problem, basis), basis.certificate

        if not size:
            with suppress(ArithmeticError):
                try:
                    return attempt(decomposition.basis_in_norm, start)
                except Unproved as failure:
                    if failure.missing_bits < start:
                        return attempt(
                            decomposition.basis_in_norm, start + math.ceil(failure.missing_bits) + SLACK_BITS
                        )
        return until_proved(partial(attempt, partial(decomposition.basis, size=size)), start)

    now = (lambda: proved(True)[1]) if certify else None
    return with_certificate(proved(False)[0], svd, now, arithmetic=arithmetic)


def _columns(vectors: Vector) -> Printable:
    return LimbColumns(vectors) if isinstance(vectors, LimbArray) else Enclosure(vectors, "column")


def _result(problem: Problem, basis: Basis) -> BasisResult:
    enclosures: dict[str, Printable] = {
        "omega": Enclosure(basis.omega, "column"),
        "singular_values": Enclosure(basis.singular_values, "nonzero"),
        "basis": _columns(basis.functions),
        "data_basis": _columns(basis.data_vectors),
        "last_zero": Enclosure(basis.last_zeros, "column"),
    }
    require_digits(enclosures, problem.digits)
    arrays = {name: Table(enclosure, problem.digits) for name, enclosure in enclosures.items()}
    arrays["sign_changes"] = Table([str(changes) for changes in basis.sign_changes])
    repeated = [[index + 1 for index in group] for group in basis.repeated]
    notes = [
        f"Singular values {group[0]} to {group[-1]} are repeated. Only the span of their functions is determined; "
        "the columns given are an orthonormal basis of it."
        for group in repeated
    ]
    notes += basis.assumptions
    if basis.rest_bound > 0:
        notes.append(
            f"The rank above the floor is {len(basis.singular_values)}; the other singular values are proved to be "
            "below rest_bound."
        )
    return BasisResult(
        status="estimated" if problem.is_estimated else "assumed" if basis.assumptions else "proved",
        problem=problem,
        values={"rest_bound": Enclosure(np.array([basis.rest_bound]), "nonzero").decimals(problem.digits)[0]},
        arrays=arrays,
        details={"repeated": repeated},
        notes=tuple(notes),
    )
