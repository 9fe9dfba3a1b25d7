"""Balls around the singular values and vectors of the bare kernel."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from flint import arb, ctx

from refmem.arithmetic import Arithmetic, Array, Balls, Matrix, Operator, Vector
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import target_bits
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import LimbMatrix, in_limbs, to_balls
from refmem.arithmetic.limbs.functions import gram_of
from refmem.arithmetic.linalg import pivoted_cholesky
from refmem.errors import GaveUp, InputError, NoAnswer
from refmem.numerics.kernel import checked_kernel, kernel_operator, operator_at
from refmem.numerics.repeats import most_rank
from refmem.problem.numbers import approximate, combine, value_of
from refmem.problem.problem import Problem
from refmem.problem.tables import Packed
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.basis import extension, long_side, oscillation, sharpen_tails
from refmem.proof.eigen import Eigenpairs, enclose_eigenpairs
from refmem.proof.ties import Ties
from refmem.solvers.eigen import eigen

from .certificate import Certificate, around, by_cluster, digits_for, spelled
from .precision import until_proved

SLACK_BITS = 16
_GRAM_SLACK_BITS = 48
_MOST_ROWS_TO_THIN = 100
_ZERO_KERNEL_BITS = 4000
_SMALL_ENTRY_BITS = 1200


@dataclass(frozen=True)
class Basis:
    """Balls around Kᵀ = U diag(s) Vᵀ; U may go on past the rank. The longer of U and V may be in limbs."""

    omega: Array
    singular_values: Array
    functions: Vector
    data_vectors: Vector
    sign_changes: list[int]
    last_zeros: Array
    repeated: list[list[int]]
    rest_bound: arb
    assumptions: tuple[str, ...]
    certificate: Certificate


@dataclass(frozen=True)
class _ShortSide:
    """The kernel with its shorter side first, the eigenpairs of its Gram matrix, and what they rest on."""

    kernel: Operator
    pairs: Eigenpairs
    assumptions: tuple[str, ...]
    certificate: Certificate


class Decomposition:
    """The eigenvectors v of the Gram matrix on the kernel's short side, and from them u = Kᵀv/s.

    The Gram matrix squares the condition number κ, which is enough to enclose u in norm. To enclose it entry by
    entry, v needs the bits of κ once more. The long side, which is the expensive one, needs those of κ alone.
    """

    def __init__(self, problem: Problem, finder: Callable[[int], Arithmetic]) -> None:
        if problem.data is None or problem.kernel is None:
            raise InputError("data.x: a basis needs the data's points")
        self.problem, self.finder = problem, finder
        self.tall = problem.rows > len(problem.omega)
        self._most_rank = most_rank(problem)
        self._spread_bits, self._least_bits = _estimate_spread(problem, finder, self._most_rank)
        self._ties = Ties(problem.kernel.matrix, _depth(problem), problem.kernel.scale)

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

    def _limb_kernel(self, balls: Balls) -> tuple[Operator, Array]:
        """The same, but a kernel whose entries the Gram matrix needs is returned in limbs."""
        kernel = kernel_operator(self.problem, balls)
        if not (self.tall or isinstance(kernel, Matrix)) and (gram := kernel.gram()) is not None:
            return kernel, gram
        entries = in_limbs(kernel).dense()
        stored = LimbMatrix(entries.T if self.tall else entries)
        return stored, to_balls(gram_of(stored.entries))

    def _eigenpairs(self, in_norm: bool, bits: int) -> tuple[Operator, Array, Eigenpairs]:
        with Balls(bits) as balls:
            report(f"basis at {bits} bits: Gram matrix")
            kernel, gram = self._limb_kernel(balls) if in_norm else self._kernel(balls)
            trace = gram.diagonal().sum()
            if trace == 0:
                raise NoAnswer("the kernel is zero everywhere, so it has no basis")
            if bits > _ZERO_KERNEL_BITS and not trace > 0:
                raise GaveUp("the kernel could not be told from zero everywhere, so no basis was found")
            report(f"basis at {bits} bits: eigenvectors")
            # The bound on what lies below the floor needs the large eigenvalues to all their bits.
            spare_bits = 0 if self._least_bits else 2 * self._spread_bits
            with self.finder(bits) as own:
                own_gram = gram if isinstance(own, Balls) else self._kernel(own)[1]
                values, vectors = map(balls.array, eigen(own, own_gram, spare_bits=spare_bits))
            cut = value_of(self.problem.floor, balls) ** 2
            # A value at the floor is kept. If it is in truth just below, more bits will drop it.
            kept = values > values[:1] * cut * (1 - arb(2) ** -(bits // 2))
            kept[self._most_rank :] = False
            return kernel, gram, enclose_eigenpairs(balls, gram, vectors[:, kept], cut, self._most_rank)

    def _short_side(self, in_norm: bool, bits: int, certify: bool) -> _ShortSide:
        problem, certificate = self.problem, {}

        def rounded(sharp_bits: int) -> tuple[Operator, Array, Eigenpairs, Array]:
            kernel, gram, pairs = self._eigenpairs(in_norm, sharp_bits)
            return kernel, gram, pairs, spelled(pairs.vectors, digits_for(bits))

        if certify:
            kernel, gram, pairs, texts = until_proved(
                rounded, self._first_bits(target_bits(digits_for(bits)), 2)
            )
            certificate = {"vectors": by_cluster(texts, pairs)}
        else:
            kernel, gram, pairs = self._eigenpairs(in_norm, bits)
        with Balls(bits + 128 * certify) as balls:
            cut = combine(problem.floor, "*", problem.floor, "floor")
            if certify:
                clusters, pairs = (
                    pairs.clusters,
                    enclose_eigenpairs(balls, gram, around(texts), value_of(cut, balls)),
                )
                require(pairs.clusters == clusters, "the certificate does not tell singular values apart")
            self._ties.require_kept(pairs.values[-1], pairs.values[0], cut, "floor")
            require(not (in_norm and pairs.repeated), "singular values are repeated")
            assumptions = tuple(
                f"Singular values {cluster[0] + 1} to {cluster[-1] + 1} agree to {self._ties.depth} digits, and are "
                "assumed to be equal. If they are not, their functions are other ones of the same span."
                for cluster in pairs.repeated
                if not self._ties.proves_repeated(pairs.values[cluster[0]])
            )
            # The third keeps a power of two from deciding by its rounding errors.
            self._spread_bits = math.ceil(magnitude(pairs.values[0] / pairs.values[-1]) / 2 + 1 / 3)
            self._least_bits = _floor_bits(problem) if len(pairs.values) < self._most_rank else 0
        return _ShortSide(kernel, pairs, assumptions, certificate)

    def _first_bits(self, accuracy: int, powers: int, certify: bool = False) -> int:
        """The checker knows of no equal rows, and proves that what they leave out is below the floor."""
        has_repeats = self._most_rank < min(self.problem.rows, len(self.problem.omega))
        least = _floor_bits(self.problem) if certify and has_repeats else self._least_bits
        return max(accuracy + powers * self._spread_bits, least) + _GRAM_SLACK_BITS

    def basis_in_norm(self, accuracy: int, certify: bool) -> Basis:
        """The quick way, which raises ArithmeticError if values are repeated or entries too small to have a sign."""
        side = self._short_side(True, self._first_bits(accuracy, 2, certify), certify)
        kernel, pairs = side.kernel, side.pairs
        report("basis: functions")
        with Balls(accuracy + self._spread_bits + 2 * SLACK_BITS):
            fixed = kernel if isinstance(kernel, LimbMatrix) else in_limbs(kernel)
            long = long_side(fixed, pairs, accuracy + 2 * SLACK_BITS)
            functions, data_vectors = (pairs.vectors, long) if self.tall else (long, pairs.vectors)
            return self._signed(side, functions, data_vectors, in_norm=True)

    def basis(self, accuracy: int, certify: bool, size: int = 0) -> Basis:
        """Entry by entry, to about `accuracy` bits, and extended to `size` functions."""

        def sharp_enough(bits: int) -> _ShortSide:
            side = self._short_side(False, bits, certify)
            with Balls(bits):
                missing = magnitude(side.pairs.vectors.sum().rad()) + self._spread_bits + accuracy
            if not missing < 0:
                raise Unproved("the singular vectors are not accurate enough", missing)
            return side

        side = until_proved(sharp_enough, self._first_bits(accuracy, 3, certify))
        kernel, pairs = side.kernel, side.pairs
        report("basis: functions")
        with Balls(accuracy + self._spread_bits + SLACK_BITS + 64 * certify) as balls:
            singular_values = balls.sqrt(pairs.values)
            short, long = pairs.vectors, kernel.adjoint(pairs.vectors / singular_values)
            functions, data_vectors = (short, long) if self.tall else (long, short)
            if self.tall:
                functions = sharpen_tails(balls, functions, kernel.dense(), data_vectors / singular_values)
            if size > len(singular_values):
                shortest = value_of(self.problem.floor, balls) * arb(10) ** -50
                functions = np.hstack(
                    [functions, extension(balls, functions, size - len(pairs.values), shortest)]
                )
            return self._signed(side, functions, data_vectors, in_norm=False)

    def _signed(self, side: _ShortSide, functions: Vector, data_vectors: Vector, in_norm: bool) -> Basis:
        """With each function's first entry made positive, at FLINT's current precision."""
        problem, balls, pairs = self.problem, Balls(ctx.prec), side.pairs
        omega, singular_values = problem.omega.points(balls), balls.sqrt(pairs.values)
        shapes = [oscillation(functions[:, k], omega) for k in range(functions.shape[1])]
        require(not (in_norm and any(shape.doubtful for shape in shapes)), "a sign is not known")
        proved = [
            self._proves_zeros(pairs, functions, k, s.doubtful) for k, s in enumerate(shapes) if s.doubtful
        ]
        note = f"For the signs, entries that are zero to {self._ties.depth} digits are assumed to be zero."
        signs = [shape.first_sign for shape in shapes]
        # It must remain a bound when it is rounded.
        rest = singular_values[0] * value_of(problem.floor, balls) * (1 + 6 * arb(10) ** -problem.digits)
        return Basis(
            omega,
            singular_values,
            _flipped(functions, signs),
            _flipped(data_vectors, signs),
            [shape.changes for shape in shapes],
            np.array([shape.last_zero for shape in shapes]),
            pairs.repeated,
            arb(0) if len(singular_values) == len(pairs.vectors) else rest,
            side.assumptions + (note,) * (not all(proved)),
            side.certificate,
        )

    def _proves_zeros(self, pairs: Eigenpairs, functions: Array, index: int, rows: list[int]) -> bool:
        """Whether a function's entries in these rows are proved to vanish, and not only assumed to."""
        first = next((cluster[0] for cluster in pairs.clusters if index in cluster), None)
        if first is not None and self._ties.proves_zeros(
            pairs.values[index], pairs.pivots[first : index + 1], rows
        ):
            return True
        for row in rows:
            # Relative to the other functions there, since the whole row may be tiny.
            beside = max(entry.abs_lower() for entry in functions[row])
            limit, entry = arb(10) ** -self._ties.depth * (beside if beside > 0 else 1), functions[row, index]
            if not abs(entry) < limit:
                missing = max(magnitude(entry.rad()) - magnitude(limit), 1)
                # Most such entries are only small, and far fewer bits show that.
                most = 3 * ctx.prec if ctx.prec < _SMALL_ENTRY_BITS else math.inf
                raise Unproved("a sign is not known", min(missing, most))
        return False


def _depth(problem: Problem) -> int:
    """No precision proves two numbers equal, or one zero. This many digits are tried: more where they are cheap."""
    rows, count = problem.rows, len(problem.omega)
    return problem.digits + min(max(3 * 10**7 // (rows * count * min(rows, count)), 200), 12_000)


def _floor_bits(problem: Problem) -> int:
    return math.ceil(-2 * math.log2(approximate(problem.floor)))


def _estimate_spread(problem: Problem, finder: Callable[[int], Arithmetic], rank: int) -> tuple[int, int]:
    """The bits of κ, and those that it takes to prove the rest below the floor, from a thinned grid."""
    stated, floor_bits = problem.kernel, _floor_bits(problem)
    assert stated is not None
    rows, count = problem.rows, len(problem.omega)
    if not isinstance(stated.matrix, Packed | None) or rows > _MOST_ROWS_TO_THIN:
        return floor_bits // 2, floor_bits
    # Chebyshev's spacing follows the oscillations, which crowd at the ends of the grid.
    places = np.linspace(0, 1, rows + 2)
    columns = np.unique(np.rint(np.concatenate([places, np.sin(places * np.pi / 2) ** 2]) * (count - 1)))
    thinned = tuple(problem.omega.values[int(column)] for column in columns)
    if stated.matrix is not None:
        stated = replace(stated, matrix=stated.matrix.taken(np.s_[:, columns.astype(int)]))
    with finder(floor_bits + 64) as own:
        kernel = operator_at(stated, own, problem.x, thinned)
        gram = kernel.gram()
        gram = own.matrix(kernel.dense()).gram() if gram is None else gram
        largest = max(own.midpoints(gram.diagonal()))
        factor, pivots = pivoted_cholesky(own, gram, largest * own.number(2) ** -floor_bits)
    spread = magnitude(largest) / 2 - magnitude(factor[pivots[-1], -1]) if pivots else 0
    return math.ceil(spread), floor_bits if len(pivots) < rank else 0


def _flipped(vectors: Vector, signs: list[int]) -> Vector:
    if isinstance(vectors, LimbArray):
        return vectors.T.signed(np.array(signs)[:, None]).T
    flipped = [k for k, sign in enumerate(signs[: vectors.shape[1]]) if sign < 0]
    vectors[:, flipped] = -vectors[:, flipped]
    return vectors
