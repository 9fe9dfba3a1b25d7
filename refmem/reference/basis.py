"""svd(): the singular values and vectors of the bare kernel, proved."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls, Matrix
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.arithmetic.linalg import pivoted_cholesky
from refmem.errors import InputError, NoAnswer
from refmem.problem.numbers import approximate, value_of
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.proof.basis import extension, long_vectors, oscillation
from refmem.proof.eigen import enclose_eigenpairs
from refmem.solvers.eigen import eigen

from .inputs import kernel_entries
from .precision import arithmetic_named, require_digits, until_proved
from .result import Result, Table

# Beyond the digits asked for: values this close count as repeated, and entries this small as zero.
REPEATED_DIGITS = 200
_ZERO_DIGITS = 100
_SLACK_BITS = 40
_ZERO_KERNEL_BITS = 4000


@dataclass(frozen=True)
class Basis:
    """Balls around Kᵀ = U diag(s) Vᵀ; U may go on past the rank."""

    singular_values: Array
    functions: Array
    data_vectors: Array
    sign_changes: list[int]
    last_zeros: Array
    repeated: list[list[int]]


def svd(problem: Problem, *, arithmetic: str = "flint") -> Result:
    """All singular values above `problem.floor` times the first, with both sets of vectors.

    With `search.space = "svd"` and a size past the rank, the basis is extended to that size.
    """
    finder = arithmetic_named(arithmetic)
    size = problem.search.size if problem.search.space == "svd" else None

    def attempt(bits: int) -> Result:
        basis = enclose_basis(problem, finder, bits, size if isinstance(size, int) else 0)
        return _result(problem, basis, bits)

    return until_proved(attempt, starting_bits(problem, target_bits(problem.digits)))


def starting_bits(problem: Problem, accuracy: int) -> int:
    """The Gram matrix squares the condition number, which a thinned grid reveals at little cost."""
    if problem.data is None or problem.kernel is None:
        raise InputError("data.x: a basis needs the data's points")
    floor_bits = math.ceil(-2 * math.log2(approximate(problem.floor)))
    rows, count = problem.rows, len(problem.omega)
    if problem.kernel.matrix is not None or count < 12 * rows:
        return accuracy + floor_bits + _SLACK_BITS
    # Chebyshev's spacing follows the oscillations, which crowd at the ends of the grid.
    places = np.linspace(0, 1, 3 * rows // 2 + 2)
    columns = np.unique(np.rint(np.concatenate([places, np.sin(places * np.pi / 2) ** 2]) * (count - 1)))
    thinned = tuple(problem.omega.values[int(column)] for column in columns)
    with Balls(floor_bits + 64) as balls:
        gram = balls.matrix(problem.kernel.operator(balls, problem.x, thinned).dense()).gram()
        largest = max(balls.midpoints(gram.diagonal()))
        factor, pivots = pivoted_cholesky(balls, gram, largest * arb(2) ** -floor_bits)
    spread = magnitude(largest) - 2 * magnitude(factor[pivots[-1], -1]) if pivots else 0
    return max(accuracy + math.ceil(spread), floor_bits if len(pivots) < rows else 0) + _SLACK_BITS


def enclose_basis(problem: Problem, finder: Callable[[int], Arithmetic], bits: int, size: int = 0) -> Basis:
    """One attempt at `bits`: find the eigenvectors of the Gram matrix on the short side, and prove them."""
    tall = problem.rows > len(problem.omega)

    def short_side(arithmetic: Arithmetic, entries: Array) -> Matrix:
        return arithmetic.matrix(entries.T if tall else entries)

    with Balls(bits) as balls:
        report(f"basis at {bits} bits: Gram matrix")
        entries = kernel_entries(problem, balls)
        kernel = short_side(balls, entries)
        gram = kernel.gram()
        if gram.diagonal().sum() == 0 or (bits > _ZERO_KERNEL_BITS and not gram.diagonal().sum() > 0):
            raise NoAnswer("the kernel is zero everywhere, so it has no basis")
        report(f"basis at {bits} bits: eigenvectors")
        with finder(bits) as own:
            own_gram = (
                gram
                if isinstance(own, Balls)
                else short_side(own, problem.kernel_operator(own).dense()).gram()
            )
            values, vectors = eigen(own, own_gram)
        report(f"basis at {bits} bits: proof")
        floor = value_of(problem.floor, balls)
        resolution = arb(10) ** -(problem.digits + REPEATED_DIGITS)
        pairs = enclose_eigenpairs(
            balls, gram, balls.array(values), balls.array(vectors), floor * floor, resolution
        )
        singular_values = balls.sqrt(pairs.values)
        short, long = balls.give_or_take(pairs.vectors, pairs.errors), long_vectors(balls, kernel, pairs)
        functions, data_vectors = (short, long) if tall else (long, short)
        if size > len(singular_values):
            more = extension(balls, functions, size - len(singular_values), floor * arb(10) ** -50)
            functions = np.concatenate([functions, more], axis=1)
        omega, zero = problem.omega.points(balls), arb(10) ** -(problem.digits + _ZERO_DIGITS)
        shapes = [oscillation(function, omega, zero) for function in functions.T]
        for vectors in (functions, data_vectors):
            flipped = [k for k, shape in enumerate(shapes[: vectors.shape[1]]) if shape.first_sign < 0]
            vectors[:, flipped] = -vectors[:, flipped]
    last_zeros = np.array([shape.last_zero for shape in shapes])
    changes = [shape.changes for shape in shapes]
    return Basis(singular_values, functions, data_vectors, changes, last_zeros, pairs.repeated)


def _result(problem: Problem, basis: Basis, bits: int) -> Result:
    with Balls(bits) as balls:
        complete = len(basis.singular_values) == min(problem.rows, len(problem.omega))
        rest = arb(0) if complete else basis.singular_values[0] * value_of(problem.floor, balls)
        enclosures = {
            "omega": Enclosure(problem.omega.points(balls), "column"),
            "singular_values": Enclosure(basis.singular_values, "nonzero"),
            "basis": Enclosure(basis.functions, "column"),
            "data_basis": Enclosure(basis.data_vectors, "column"),
            "last_zero": Enclosure(basis.last_zeros, "column"),
        }
    require_digits(enclosures, problem.digits)
    arrays = {name: Table(enclosure, problem.digits) for name, enclosure in enclosures.items()}
    arrays["sign_changes"] = Table([str(changes) for changes in basis.sign_changes])
    repeated = [[index + 1 for index in group] for group in basis.repeated]
    notes = [
        f"Singular values {group[0]} to {group[-1]} are repeated: they agree to about "
        f"{problem.digits + REPEATED_DIGITS} digits or more. Only the subspace of their functions is determined; "
        "the columns given are an orthonormal basis of it."
        for group in repeated
    ]
    if not complete:
        notes.append(
            f"{len(basis.singular_values)} singular values lie above the floor; the others are proved to be "
            "below rest_bound."
        )
    return Result(
        kind="basis",
        status="estimated" if problem.is_estimated else "proved",
        problem=problem,
        values={"rest_bound": Enclosure(np.array([rest]), "nonzero").decimals(problem.digits)[0]},
        arrays=arrays,
        details={"repeated": repeated},
        notes=tuple(notes),
    )
