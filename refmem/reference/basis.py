"""svd(): the singular values and vectors of the bare kernel, proved."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls, Operator
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.arithmetic.linalg import pivoted_cholesky
from refmem.errors import InputError, NoAnswer
from refmem.problem.numbers import approximate, value_of
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.proof import Unproved
from refmem.proof.basis import extension, oscillation, sharpen_tails
from refmem.proof.eigen import Eigenpairs, enclose_eigenpairs
from refmem.solvers.eigen import eigen

from .inputs import checked_kernel
from .precision import arithmetic_named, require_digits, until_proved
from .result import Result, Table

_SLACK_BITS = 16
_GRAM_SLACK_BITS = 48
_MOST_ROWS_TO_THIN = 100
_ZERO_KERNEL_BITS = 4000


@dataclass(frozen=True)
class Basis:
    """Balls around Kᵀ = U diag(s) Vᵀ; U may go on past the rank."""

    omega: Array
    singular_values: Array
    functions: Array
    data_vectors: Array
    sign_changes: list[int]
    last_zeros: Array
    repeated: list[list[int]]
    rest_bound: arb
    rests_on_zeros: bool


def svd(problem: Problem, *, arithmetic: str = "flint") -> Result:
    """All singular values above `problem.floor` times the first, with both sets of vectors.

    With `search.space = "svd"` and a size past the rank, the basis is extended to that size.
    """
    decomposition = Decomposition(problem, arithmetic_named(arithmetic))
    size = problem.search.size if problem.search.space == "svd" else None

    def attempt(accuracy: int) -> Result:
        return _result(problem, decomposition.basis(accuracy, size if isinstance(size, int) else 0))

    return until_proved(attempt, target_bits(problem.digits) + _SLACK_BITS)


class Decomposition:
    """The eigenvectors v of the Gram matrix on the kernel's short side, and from them u = Kᵀv/s.

    The Gram matrix squares the condition number κ and the product multiplies errors by κ once more, so the
    short side works with the bits of κ³ in hand. The long side, which is the expensive one, needs those of κ.
    """

    def __init__(self, problem: Problem, finder: Callable[[int], Arithmetic]) -> None:
        if problem.data is None:
            raise InputError("data.x: a basis needs the data's points")
        self.problem, self.finder = problem, finder
        self.tall = problem.rows > len(problem.omega)
        self._spread_bits, self._least_bits = _estimate_spread(problem)
        self._depth = _depth(problem)

    def _kernel(self, arithmetic: Arithmetic) -> tuple[Operator, Array]:
        """The kernel with its short side first, and its Gram matrix."""
        kernel = checked_kernel(self.problem, arithmetic)
        if self.tall:
            kernel = arithmetic.matrix(kernel.dense().T)
        gram = kernel.gram()
        if gram is None:
            kernel = arithmetic.matrix(kernel.dense())
            gram = kernel.gram()
        return kernel, gram

    def _short_side(self, accuracy: int, bits: int) -> tuple[Operator, Eigenpairs, int]:
        problem = self.problem
        with Balls(bits) as balls:
            report(f"basis at {bits} bits: Gram matrix")
            kernel, gram = self._kernel(balls)
            trace = gram.diagonal().sum()
            if trace == 0 or (bits > _ZERO_KERNEL_BITS and not trace > 0):
                raise NoAnswer("the kernel is zero everywhere, so it has no basis")
            report(f"basis at {bits} bits: eigenvectors")
            with self.finder(bits) as own:
                values, vectors = eigen(own, gram if isinstance(own, Balls) else self._kernel(own)[1])
            floor = value_of(problem.floor, balls)
            resolution = arb(10) ** -self._depth
            pairs = enclose_eigenpairs(
                balls, gram, balls.array(values), balls.array(vectors), floor * floor, resolution
            )
            self._spread_bits = math.ceil(magnitude(pairs.values[0] / pairs.values[-1]) / 2)
            missing = magnitude(pairs.vectors.sum().rad()) + self._spread_bits + accuracy
        if not missing < 0:
            raise Unproved("the singular vectors are not accurate enough", missing)
        return kernel, pairs, bits

    def basis(self, accuracy: int, size: int = 0) -> Basis:
        """To about `accuracy` bits, and extended to `size` functions."""
        start = max(accuracy + 3 * self._spread_bits, self._least_bits) + _GRAM_SLACK_BITS
        kernel, pairs, bits = until_proved(partial(self._short_side, accuracy), start)
        report(f"basis at {bits} bits: functions")
        problem = self.problem
        with Balls(accuracy + self._spread_bits + _SLACK_BITS) as balls:
            singular_values = balls.sqrt(pairs.values)
            short, long = pairs.vectors, kernel.adjoint(pairs.vectors / singular_values)
            functions, data_vectors = (short, long) if self.tall else (long, short)
            if self.tall:
                functions = sharpen_tails(balls, functions, kernel.dense(), data_vectors / singular_values)
            if size > len(singular_values):
                shortest = value_of(problem.floor, balls) * arb(10) ** -50
                functions = np.hstack(
                    [functions, extension(balls, functions, size - len(pairs.values), shortest)]
                )
            omega = problem.omega.points(balls)

            def negligible(row: int) -> arb:
                """Relative to the other functions there, since the whole row may be tiny."""
                beside = max(entry.abs_lower() for entry in functions[row])
                return arb(10) ** -self._depth * (beside if beside > 0 else 1)

            shapes = [oscillation(function, omega, negligible) for function in functions.T]
            for vectors in (functions, data_vectors):
                flipped = [k for k, shape in enumerate(shapes[: vectors.shape[1]]) if shape.first_sign < 0]
                vectors[:, flipped] = -vectors[:, flipped]
            complete = len(singular_values) == len(short)
            # It must remain a bound when it is rounded.
            margin = 1 + 6 * arb(10) ** -problem.digits
            rest = arb(0) if complete else singular_values[0] * value_of(problem.floor, balls) * margin
        changes, last_zeros = (
            [shape.changes for shape in shapes],
            np.array([shape.last_zero for shape in shapes]),
        )
        return Basis(
            omega,
            singular_values,
            functions,
            data_vectors,
            changes,
            last_zeros,
            pairs.repeated,
            rest,
            any(shape.rests_on_zeros for shape in shapes),
        )


def _depth(problem: Problem) -> int:
    """No precision proves two numbers equal, or one zero. This many digits are tried: more where they are cheap."""
    rows, count = problem.rows, len(problem.omega)
    return problem.digits + min(max(3 * 10**7 // (rows * count * min(rows, count)), 200), 5000)


def _estimate_spread(problem: Problem) -> tuple[int, int]:
    """The bits of κ, and those that it takes to prove the rest below the floor, from a thinned grid."""
    assert problem.kernel is not None
    floor_bits = math.ceil(-2 * math.log2(approximate(problem.floor)))
    rows, count = problem.rows, len(problem.omega)
    if problem.kernel.matrix is not None or count < 4 * rows or rows > _MOST_ROWS_TO_THIN:
        return floor_bits // 2, floor_bits
    # Chebyshev's spacing follows the oscillations, which crowd at the ends of the grid.
    places = np.linspace(0, 1, rows + 2)
    columns = np.unique(np.rint(np.concatenate([places, np.sin(places * np.pi / 2) ** 2]) * (count - 1)))
    thinned = tuple(problem.omega.values[int(column)] for column in columns)
    with Balls(floor_bits + 64) as balls:
        kernel = problem.kernel.operator(balls, problem.x, thinned)
        gram = kernel.gram()
        gram = balls.matrix(kernel.dense()).gram() if gram is None else gram
        largest = max(balls.midpoints(gram.diagonal()))
        factor, pivots = pivoted_cholesky(balls, gram, largest * arb(2) ** -floor_bits)
    spread = magnitude(largest) / 2 - magnitude(factor[pivots[-1], -1]) if pivots else 0
    return math.ceil(spread), floor_bits if len(pivots) < rows else 0


def _result(problem: Problem, basis: Basis) -> Result:
    enclosures = {
        "omega": Enclosure(basis.omega, "column"),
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
        f"{_depth(problem)} digits or more. Only the subspace of their functions is determined; "
        "the columns given are an orthonormal basis of it."
        for group in repeated
    ]
    if basis.rests_on_zeros:
        notes.append(
            f"For the signs, entries that are zero to {_depth(problem)} digits are taken to be zero."
        )
    if basis.rest_bound > 0:
        notes.append(
            f"The rank above the floor is {len(basis.singular_values)}; the other singular values are proved to be "
            "below rest_bound."
        )
    return Result(
        kind="basis",
        status="estimated" if problem.is_estimated else "proved",
        problem=problem,
        values={"rest_bound": Enclosure(np.array([basis.rest_bound]), "nonzero").decimals(problem.digits)[0]},
        arrays=arrays,
        details={"repeated": repeated},
        notes=tuple(notes),
    )
