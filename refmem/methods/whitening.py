"""From errors or a covariance C to a proved W with WᵀW = C⁻¹."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
from flint import arb, fmpq, fmpq_mat

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Operator
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import enclose_doubles, from_balls, from_floats, leading_part, to_balls
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky
from refmem.errors import InputError
from refmem.numerics.correlated import Correlated, powers_of_two
from refmem.numerics.operators import Diagonal
from refmem.problem.data import Data
from refmem.problem.doubles import Doubles
from refmem.problem.lists import evaluate
from refmem.problem.numbers import value_of
from refmem.proof import Unproved, require
from refmem.proof.eigen import Eigenpairs, canonical_basis, enclose_eigenpairs
from refmem.proof.ties import Ties
from refmem.proof.whitening import enclose_inverse_cholesky, newton_step
from refmem.solvers.eigen import eigen

from .certificate import Certificate, by_cluster, digits_for, spelled
from .precision import until_proved

_DEPTH = 500  # digits to which a formula in a covariance is followed, before it is refused as undecided
_SPARE_BITS = 4
_REMEDY = (
    "if that is known exactly, like a sum rule, keep it as a [[constraint]] (a symmetry of the kernel needs none) "
    "and set data.eigenvalue_cut = 1e-30; if it comes of too few samples, take more, or thin with data.stride"
)


class Whitening:
    """Gives W in any arithmetic; the enclosure for a full covariance is kept while it is narrow enough."""

    def __init__(self, data: Data | None, finder: Callable[[int], Arithmetic], least_bits: int) -> None:
        self.data, self.finder, self._least_bits = data, finder, least_bits
        self._ties = Ties(None if data is None else data.covariance, _DEPTH)
        self._operator: Callable[[Arithmetic], Operator] | None = None
        self._bits = 0
        self._scaled: dict[int, tuple[LimbArray, Array]] = {}  # at the latest precision
        self._guess: tuple[LimbArray, float] | None = None  # of the factor, with log₂ of its error

    def operator(self, arithmetic: Arithmetic) -> Operator:
        data = self.data
        if data is None or data.covariance is None:
            return Diagonal(arithmetic.full(0, 0) if data is None else data.inverse_deviations(arithmetic))
        if self._operator is None or self._bits < arithmetic.bits:
            bits, is_whole = max(arithmetic.bits, self._least_bits), data.eigenvalue_cut is None
            # Sharpening a factor later costs nothing more, but finding eigenvectors again does.
            self._bits = arithmetic.bits if is_whole else bits
            self._operator = until_proved(partial(self._whole if is_whole else self._cut, data), bits + 96)
        return self._operator(arithmetic)

    def certificate(self, digits: int) -> Certificate:
        """For a cut covariance its eigenvectors, long enough for multipliers of that many digits."""
        data = self.data
        if data is None or data.eigenvalue_cut is None:
            return {}

        def attempt(bits: int) -> Certificate:
            with Balls(bits) as balls:
                pairs, values, kept = self._eigenpairs(data, balls, data.covariance_matrix(balls))
                distinct = [values[cluster[0]] for cluster in pairs.clusters]
                gaps = [values[kept - 1], *(upper - lower for upper, lower in pairwise(distinct))]
                lost = magnitude(pairs.values[0]) - min(map(magnitude, gaps))
            return {
                "eigenvectors": by_cluster(spelled(pairs.vectors, digits_for(3 * lost, 2 * digits)), pairs)
            }

        return until_proved(attempt, bits_for(2 * digits) + 256)

    def _whole(self, data: Data, bits: int) -> Callable[[Arithmetic], Operator]:
        with Balls(bits) as balls:
            if bits not in self._scaled:
                self._scaled = {bits: _scaled_covariance(data, bits)}
            matrix, exponents = self._scaled[bits]
            for start in self._starts(matrix, bits):
                with suppress(Unproved):
                    factor = self._sharpened(matrix, *start)
                    break
            else:
                _diagnose(data, balls, data.covariance_matrix(balls))
        if not factor.radius < -self._bits:
            raise Unproved("the covariance is too ill-conditioned", factor.radius + self._bits)
        return partial(Correlated, matrix=matrix, factor=factor, exponents=exponents)

    def _starts(self, matrix: LimbArray, bits: int) -> Iterator[tuple[LimbArray, float]]:
        """Factors, each with log₂ of the error that it may well have."""
        if self._guess is not None:
            yield self._guess
        with suppress(np.linalg.LinAlgError, OverflowError):
            rough = np.linalg.inv(np.linalg.cholesky(np.ldexp(*leading_part(matrix))))
            yield from_floats(rough, 0), -DOUBLE.bits
        with suppress(NotPositive):
            with self.finder(bits) as own:
                guess = inverse_cholesky(own, own.midpoints(own.array(to_balls(matrix))))
            yield from_balls(Balls(bits).array(guess)), -bits

    def _sharpened(self, matrix: LimbArray, guess: LimbArray, error: float) -> LimbArray:
        """By Newton's steps, each with no more limbs than it can use, until it is narrow enough or gains no more."""
        spare, radius = math.log2(len(matrix)) + max(guess.size, 0) + _SPARE_BITS, math.inf
        wanted = -max(self._bits, 2 * DOUBLE.bits)
        while True:
            aim = max(2 * error, wanted)
            short = guess.blurred(aim / 2 - spare).midpoints()
            guess, miss = newton_step(matrix.blurred(aim - 3 * spare), short)
            factor = guess.blurred(miss)
            self._guess = guess, (error := factor.radius - spare / 2)
            if factor.radius < -self._bits or not factor.radius < radius - 1:
                return factor
            radius = factor.radius

    def _cut(self, data: Data, bits: int) -> Callable[[Arithmetic], Operator]:
        with Balls(bits) as balls:
            covariance = data.covariance_matrix(balls)
            # This basis of the kept space is the same at every precision, and so are the multipliers.
            pairs, _, kept = self._eigenpairs(data, balls, covariance)
            basis = canonical_basis(balls, pairs.vectors[:, :kept], arb(0))[0].T
            projected = balls.matmul(balls.matmul(basis, covariance), basis.T)
            factor = balls.matmul(enclose_inverse_cholesky(balls, projected), basis)
            error = max(magnitude(size.rad()) - magnitude(size) for size in abs(factor).sum(axis=1))
        if not error < -self._bits:
            raise Unproved("the covariance is too ill-conditioned", error + self._bits)
        return lambda arithmetic: arithmetic.matrix(arithmetic.array(factor))

    def _eigenpairs(self, data: Data, balls: Balls, covariance: Array) -> tuple[Eigenpairs, Array, int]:
        """Those of C + shift, which is positive definite even if C is not; C's values; how many the cut keeps."""
        assert data.eigenvalue_cut is not None
        shift = balls.midpoints(2 * balls.norm(covariance.ravel()))
        if shift == 0:
            raise InputError("data.covariance: is zero; give errors instead")
        shifted = covariance + balls.identity(len(covariance)) * shift
        with self.finder(balls.bits) as own:
            vectors = eigen(own, own.array(shifted))[1]
        require(vectors.shape == shifted.shape, "an eigenvector of the covariance was not found")
        pairs = enclose_eigenpairs(balls, shifted, balls.array(vectors), arb(0))
        values = pairs.values - shift
        if not values[0] > 0:
            require(values[0] < 0 or balls.bits > bits_for(_DEPTH), "the covariance's sign is not known")
            raise InputError("data.covariance: no positive eigenvalue was found; check its sign")
        kept = int(np.count_nonzero(~(values < values[0] * value_of(data.eigenvalue_cut, balls))))
        self._ties.require_kept(values[kept - 1], values[0], data.eigenvalue_cut, "data.eigenvalue_cut")
        return pairs, values, kept


def _scaled_covariance(data: Data, bits: int) -> tuple[LimbArray, Array]:
    """D C D, and the exponents of the powers of two in D that bring its diagonal just below 1/2."""
    rows: Any = data.covariance
    variances = evaluate(tuple(row[index] for index, row in enumerate(rows)), Balls(bits))
    if not (variances > 0).all():
        _diagnose(data, Balls(bits), data.covariance_matrix(Balls(bits)))
    exponents = np.array([-math.ceil((magnitude(variance) + 1.1) / 2) for variance in variances])
    if all(isinstance(row, Doubles) for row in rows):
        with DOUBLE:
            given, both = data.covariance_matrix(DOUBLE), exponents + exponents[:, None]
            if np.array_equal(np.ldexp(scaled := np.ldexp(given, both), -both), given):
                return enclose_doubles(scaled), exponents
    scales = powers_of_two(exponents)
    return from_balls(data.covariance_matrix(Balls(bits)) * scales * scales[:, None]), exponents


def _diagnose(data: Data, balls: Balls, covariance: Array) -> NoReturn:
    """Tell a covariance that is singular or indefinite from one that only needs more bits."""
    for row, variance in enumerate(covariance.diagonal(), 1):
        if variance <= 0:
            raise InputError(
                f"data.covariance: the variance of datum {row} is not positive; leave that point out with "
                "data.range, and state it as a [[constraint]] if it is known exactly"
            )
    rational = [entry for row in data.covariance or () for entry in row if isinstance(entry, Fraction)]
    size, rank = len(covariance), None
    if len(rational) == size * size:
        rank = fmpq_mat(size, size, [fmpq(entry.numerator, entry.denominator) for entry in rational]).rank()
    if rank is not None and rank < size:
        raise InputError(
            f"data.covariance: is singular, of rank {rank} for {size} data: "
            f"{data.fixed_combination()} does not vary; {_REMEDY}"
        )
    if rank is None and balls.bits > bits_for(_DEPTH):
        raise InputError(
            f"data.covariance: could not be told from a singular one at {_DEPTH} digits; {_REMEDY}"
        )
    try:
        inverse_cholesky(balls, balls.midpoints(covariance))
    except NotPositive as failure:
        # x = (−C₁₁⁻¹c, 1) has xᵀCx equal to the pivot that failed.
        rows = failure.row
        top = inverse_cholesky(balls, balls.midpoints(covariance[:rows, :rows]))
        shift = balls.midpoints(balls.matmul(top.T, balls.matmul(top, covariance[:rows, rows])))
        witness = np.concatenate([-shift, [arb(1)]])
        if witness @ balls.matmul(covariance[: rows + 1, : rows + 1], witness) < 0:
            raise InputError(
                f"data.covariance: is indefinite: its first {rows + 1} rows have a negative eigenvalue, as "
                "when a matrix is saved with too few digits; give the samples or all digits, or set "
                "data.eigenvalue_cut"
            ) from None
    raise Unproved("the covariance is not proved positive definite")
