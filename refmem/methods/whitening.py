"""From errors or a covariance C to a proved W with WᵀW = C⁻¹."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.errors import InputError
from refmem.numerics.noise import Noise, cut, independent
from refmem.problem.data import Data
from refmem.problem.numbers import value_of
from refmem.proof import Unproved, require
from refmem.proof.eigen import Eigenpairs, canonical_basis, enclose_eigenpairs
from refmem.proof.ties import Ties
from refmem.proof.whitening import enclose_inverse_cholesky
from refmem.solvers.eigen import eigen

from .certificate import Certificate, by_cluster, digits_for, spelled
from .cholesky import DEPTH, Cholesky
from .precision import until_proved

_SPARE_BITS = 48  # what whitening usually costs


class Whitening:
    """Gives W in any arithmetic; the enclosure for a full covariance is kept while it is narrow enough."""

    def __init__(self, data: Data | None, finder: Callable[[int], Arithmetic], least_bits: int) -> None:
        self.data, self.finder, self._least_bits = data, finder, least_bits
        self._ties = Ties(None if data is None else data.covariance, DEPTH)
        self._noise: Callable[[Arithmetic], Noise] | None = None
        self._bits = 0
        self._cholesky = Cholesky(data, finder) if data and data.eigenvalue_cut is None else None

    def noise(self, arithmetic: Arithmetic) -> Noise:
        data = self.data
        if data is None or data.covariance is None:
            return independent(arithmetic.full(0, 0) if data is None else data.inverse_deviations(arithmetic))
        if self._noise is None or self._bits < arithmetic.bits:
            if self._cholesky:
                self._bits, bits = arithmetic.bits, max(arithmetic.bits, self._least_bits) + _SPARE_BITS
                self._noise = until_proved(partial(self._cholesky.enclose, self._bits), bits)
            else:
                # A rough factor costs little, but rough eigenvectors would have to be found again.
                self._bits = max(arithmetic.bits, self._least_bits)
                self._noise = until_proved(partial(self._cut, data), self._bits + 2 * _SPARE_BITS)
        return self._noise(arithmetic)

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

    def _cut(self, data: Data, bits: int) -> Callable[[Arithmetic], Noise]:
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
        return partial(cut, factor=factor, covariance=covariance)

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
            require(values[0] < 0 or balls.bits > bits_for(DEPTH), "the covariance's sign is not known")
            raise InputError("data.covariance: no positive eigenvalue was found; check its sign")
        kept = int(np.count_nonzero(~(values < values[0] * value_of(data.eigenvalue_cut, balls))))
        self._ties.require_kept(values[kept - 1], values[0], data.eigenvalue_cut, "data.eigenvalue_cut")
        return pairs, values, kept
