"""The whitener of a covariance that is not cut, from a Cholesky factor; or the reason why it has none."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn

import numpy as np
from flint import arb, fmpq, fmpq_mat

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Operator
from refmem.arithmetic.convert import bits_for, magnitude, to_ball
from refmem.arithmetic.limbs.array import LimbArray, concatenate
from refmem.arithmetic.limbs.convert import enclose_doubles, from_balls, from_integers, to_balls
from refmem.arithmetic.limbs.functions import rough_inverse_cholesky
from refmem.arithmetic.limbs.products import LIMB
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky
from refmem.arithmetic.memory import limb_bytes, require_room
from refmem.errors import InputError
from refmem.numerics.noise import Noise, correlated
from refmem.problem.data import Data
from refmem.problem.doubles import Doubles
from refmem.problem.lists import evaluate
from refmem.problem.multiples import common_unit
from refmem.proof import Unproved
from refmem.proof.covariance import PeakedMatrix, SeriesWhitener, enclose_whitener

DEPTH = 500  # digits to which a formula in a covariance is followed, before it is refused as undecided
_MOST_STORED_ROWS, _MOST_TERMS = 90, 16  # past the one, and up to the other, a series is the faster
_COARSE, _SHARP = 12, 6  # factors that have this part of the bits
_REMEDY = (
    "if that is known exactly, like a sum rule, keep it as a [[constraint]] (a symmetry of the kernel needs none) "
    "and set data.eigenvalue_cut = 1e-30; if it comes of too few samples, take more, or thin with data.stride"
)


class _Scaled(PeakedMatrix):
    """D C D/`unit`, where the powers of two D = 2^`exponents` bring the diagonal just below 1/2.

    Its sharpest enclosure serves every precision, so that only one is held.
    """

    def __init__(self, data: Data) -> None:
        self._data, self._bits = data, 0

    def sharpen(self, bits: int) -> None:
        if not self._bits:
            self.unit = common_unit(self._data.covariance) or Fraction(1)
            self.exponents = _exponents(self._data, self.unit, bits)
        if bits > self._bits:
            vars(self).pop("entries", None)
            super().__init__(_scaled(self._data, self.exponents, bits))
            self._bits = bits


class Cholesky:
    """The first factor that proves the covariance positive definite defines W from then on."""

    def __init__(self, data: Data, finder: Callable[[int], Arithmetic]) -> None:
        self.data, self.finder = data, finder
        self._matrix = _Scaled(data)
        self._guess: LimbArray | None = None
        self._norm = 0.0  # log₂ of the guess's defect
        self._margin = 0.0  # bits that an enclosure has fallen short by

    def enclose(self, accuracy: int, bits: int) -> Callable[[Arithmetic], Noise]:
        """W to `accuracy` bits, from the covariance to `bits` bits."""
        size = len(self.data.covariance or ())
        require_room(size, size, limb_bytes(bits), "covariance")
        with Balls(bits):
            self._matrix.sharpen(bits)
            factor = self._whitener(self._matrix.entries, accuracy, bits)
            scales = _powers_of_two(self._matrix.exponents) / to_ball(self._matrix.unit).sqrt()
            inverses = 1 / scales
        return partial(correlated, factor=factor, matrix=self._matrix, scales=(scales, inverses))

    def _whitener(self, matrix: LimbArray, accuracy: int, bits: int) -> Operator:
        wanted = accuracy + self._margin
        if self._guess is not None and len(matrix) > _MOST_STORED_ROWS and wanted < -self._norm * _MOST_TERMS:
            return SeriesWhitener(self._matrix, self._guess, self._norm, wanted)
        if self._guess is None:
            self._guess, factor = self._first(matrix, wanted, bits)
        else:
            factor = enclose_whitener(matrix, self._guess, wanted)[0]
        if not (missing := factor.radius + accuracy) < 0:
            self._margin += missing + 1
            raise Unproved("the covariance is too ill-conditioned", missing)
        return PeakedMatrix(factor)

    def _first(self, matrix: LimbArray, wanted: float, bits: int) -> tuple[LimbArray, LimbArray]:
        """The factor that defines W, and W. A coarse factor is sharpened, as it would slow each later enclosure."""
        for guess in self._guesses(matrix, bits):
            with suppress(Unproved):
                factor, self._norm = enclose_whitener(matrix, guess, wanted)
                if self._norm > -bits / _COARSE:
                    guess = enclose_whitener(matrix, guess, bits / _SHARP)[0].midpoints()
                    factor, self._norm = enclose_whitener(matrix, guess, max(wanted, bits / _SHARP))
                return guess, factor
        _diagnose(self.data, Balls(bits), self.data.covariance_matrix(Balls(bits)))

    def _guesses(self, matrix: LimbArray, bits: int) -> Iterator[LimbArray]:
        if (guess := rough_inverse_cholesky(matrix)) is not None:
            yield guess
        with suppress(NotPositive):
            with self.finder(bits) as own:
                factor = inverse_cholesky(own, own.midpoints(own.array(to_balls(matrix))))
            yield from_balls(Balls(bits).array(factor)).midpoints()


def _exponents(data: Data, unit: Fraction, bits: int) -> Array:
    rows: Any = data.covariance
    variances = evaluate(tuple(row[index] for index, row in enumerate(rows)), Balls(bits))
    if not (variances > 0).all():
        _diagnose(data, Balls(bits), data.covariance_matrix(Balls(bits)))
    return np.array([-math.ceil((magnitude(variance) - magnitude(unit) + 1.1) / 2) for variance in variances])


def _powers_of_two(exponents: Array) -> Array:
    return np.array([arb((1, int(exponent))) for exponent in exponents])


def _scaled(data: Data, exponents: Array, bits: int) -> LimbArray:
    if common_unit(data.covariance):
        return _shifted(data.covariance, exponents, bits)
    if all(isinstance(row, Doubles) for row in data.covariance or ()):
        with DOUBLE:
            given, both = data.covariance_matrix(DOUBLE), exponents + exponents[:, None]
            if np.array_equal(np.ldexp(scaled := np.ldexp(given, both), -both), given):
                return enclose_doubles(scaled)
    scales = _powers_of_two(exponents)
    return from_balls(data.covariance_matrix(Balls(bits)) * scales * scales[:, None])


def _shifted(rows: Any, exponents: Array, bits: int) -> LimbArray:
    """Rows of whole numbers take no more limbs than they fill."""
    exact_bits = -2 * int(exponents.min())
    depth = math.ceil(min(exact_bits, bits) / LIMB)
    shifts, cut = (exponents + exact_bits // 2).astype(object), exact_bits - depth * LIMB
    wide = (row.array << (shifts + shift) for row, shift in zip(rows, shifts, strict=True))
    whole = concatenate([from_integers(list(row >> cut if cut > 0 else row << -cut))[None] for row in wide])
    return LimbArray(whole.limbs, whole.top - depth, -depth * LIMB if cut > 0 else -bits)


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
    if rank is None and balls.bits > bits_for(DEPTH):
        raise InputError(
            f"data.covariance: could not be told from a singular one at {DEPTH} digits; {_REMEDY}"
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
