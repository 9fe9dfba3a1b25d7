"""From errors or a covariance C to a proved W with WᵀW = C⁻¹."""

from fractions import Fraction
from typing import NoReturn

import numpy as np
from flint import arb, fmpq, fmpq_mat

from refmem.arithmetic import Arithmetic, Array, Balls, Operator
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky
from refmem.errors import InputError
from refmem.problem.data import Data
from refmem.problem.numbers import value_of
from refmem.problem.operators import Diagonal
from refmem.proof import Unproved, require
from refmem.proof.eigen import enclose_eigenpairs
from refmem.proof.whitening import enclose_near
from refmem.solvers.eigen import eigen

from .precision import until_proved

_SINGULAR_BITS = 1500  # a pivot still lost at this precision counts as zero
_REMEDY = (
    "if that is known exactly, like a sum rule, keep it as a [[constraint]] (a symmetry of the kernel needs none) "
    "and set data.eigenvalue_cut = 1e-30; if it comes of too few samples, take more, or thin with data.stride"
)


class Whitening:
    """Gives W in any arithmetic; the balls of a full covariance are kept while they are narrow enough."""

    def __init__(self, data: Data | None, least_bits: int) -> None:
        self.data, self._least_bits = data, least_bits
        self._factor: Array | None = None
        self._bits = 0

    def operator(self, arithmetic: Arithmetic) -> Operator:
        data = self.data
        if data is None or data.covariance is None:
            return Diagonal(arithmetic.full(0, 0) if data is None else data.inverse_deviations(arithmetic))
        if self._factor is None or self._bits < arithmetic.bits:
            self._bits = max(arithmetic.bits, self._least_bits)
            self._factor = until_proved(lambda bits: _enclose(data, bits, self._bits), self._bits + 96)
        return arithmetic.matrix(arithmetic.array(self._factor))


def _enclose(data: Data, bits: int, accuracy: int) -> Array:
    with Balls(bits) as balls:
        covariance = data.covariance_matrix(balls)
        if data.eigenvalue_cut is None:
            factor = _whole(data, balls, covariance)
        else:
            factor = _leading(balls, covariance, value_of(data.eigenvalue_cut, balls))
        error = max(magnitude(size.rad()) - magnitude(size) for size in abs(factor).sum(axis=1))
    if not error < -accuracy:
        raise Unproved("the covariance is too ill-conditioned", error + accuracy)
    return factor


def _whole(data: Data, balls: Balls, covariance: Array) -> Array:
    try:
        return enclose_near(balls, covariance, inverse_cholesky(balls, balls.midpoints(covariance)))
    except (NotPositive, Unproved):
        _diagnose(data, balls, covariance)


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
    if (rank is not None and rank < size) or (rank is None and balls.bits > _SINGULAR_BITS):
        fixed = "a combination of the data" if rank is None else data.fixed_combination()
        raise InputError(
            f"data.covariance: is singular, of rank {rank or 'less'} for {size} data: {fixed} does not vary; {_REMEDY}"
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


def _leading(balls: Balls, covariance: Array, cut: arb) -> Array:
    """Λ^−½ Vᵀ for the eigenvalues from `cut` times the largest upwards; C may be indefinite.

    They are found among the eigenpairs of C + shift, which is positive definite. Their signs are fixed, since
    multipliers found at one precision are used at another.
    """
    shift = balls.midpoints(2 * balls.norm(covariance.ravel()))
    if shift == 0:
        raise InputError("data.covariance: is zero; give errors instead")
    shifted = covariance + balls.identity(len(covariance)) * shift
    values, vectors = eigen(balls, shifted)
    pairs = enclose_eigenpairs(balls, shifted, values, vectors, arb(0.125), arb(1e-200))
    values = pairs.values - shift
    if values[0] < 0:
        raise InputError("data.covariance: has no positive eigenvalue; check its sign")
    # An eigenvalue that equals the cut is kept.
    threshold = values[0] * cut * (1 - 1e-12 / np.pi)
    kept = values > threshold
    require((kept | (values < threshold)).all(), "an eigenvalue of the covariance lies at the cut")
    rows = (pairs.vectors[:, kept] / balls.sqrt(values[kept])).T
    sides = balls.matmul(rows, balls.exp(balls.sqrt(balls.array(np.arange(len(covariance))))))
    require((sides != 0).all(), "the sign of an eigenvector of the covariance is not fixed")
    return np.asarray(np.where((sides > 0)[:, None], rows, -rows))
