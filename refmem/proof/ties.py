"""Exact questions about eigenvalues and eigenvectors, which no precision settles when the answer is "equal".

For a matrix of rationals they are decided in the field of the eigenvalue λ: a polynomial in λ is zero exactly if λ's
minimal polynomial divides it. For any other matrix, equality can only be assumed.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

from flint import arb, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly

from refmem.arithmetic import Balls
from refmem.errors import GaveUp
from refmem.problem.numbers import Exact, value_of

from . import require

_MOST_WORK = 2e11  # n⁴ times the bits of an entry, which the minimal polynomial costs


class Ties:
    """About the symmetric matrix `rows` or, given a `scale`, about KKᵀ on the shorter side of K = scale · rows.

    `rows` is None if there is no table. Numbers must agree to `depth` digits before they are assumed to be equal.
    A method raises Unproved while more precision may still tell them apart.
    """

    def __init__(
        self, rows: Sequence[Sequence[Exact]] | None, depth: int, scale: Exact | None = None
    ) -> None:
        self.rows, self.depth, self.scale = rows, depth, scale

    @cached_property
    def _table(self) -> fmpq_mat | None:
        """With its shorter side first; None unless it is rational."""
        entries = [entry for row in self.rows or () for entry in row if isinstance(entry, Fraction)]
        if not self.rows or len(entries) < len(self.rows) * len(self.rows[0]):
            return None
        table = fmpq_mat(
            len(self.rows), len(self.rows[0]), [fmpq(*entry.as_integer_ratio()) for entry in entries]
        )
        return table.transpose() if table.nrows() > table.ncols() else table

    @cached_property
    def _matrix(self) -> fmpq_mat | None:
        if self._table is None:
            return None
        bits = max(entry.bit_length() for entry in self._table.numer_denom()[0].entries())
        if self._table.nrows() ** 4 * bits > _MOST_WORK:
            return None
        return self._table if self.scale is None else self._table * self._table.transpose()

    @cached_property
    def _polynomials(self) -> tuple[fmpq_poly, list[fmpq_poly]]:
        """The matrix's minimal polynomial, and its irreducible factors."""
        assert self._matrix is not None
        # FLINT's own `minpoly` is wrong for some matrices, such as diag(1, 1e-40, 1e-44).
        factors = [factor for factor, _ in self._matrix.charpoly().factor()[1]]
        return math.prod(factors), factors

    def _minimal_polynomial(self, value: arb) -> fmpq_poly:
        """Lemma. If one factor alone may vanish on a ball, and is monotonic there, the ball holds one eigenvalue."""
        scale = value_of(self.scale or Fraction(1), Balls(ctx.prec))
        value = value / (scale * scale)
        near = [factor for factor in self._polynomials[1] if 0 in arb_poly(factor)(value)]
        require(
            len(near) == 1 and arb_poly(near[0].derivative())(value) != 0, "eigenvalues are not told apart"
        )
        return near[0]

    def _assume(self, difference: arb, size: arb, reason: str) -> None:
        require(abs(difference) < size * arb(10) ** -self.depth, reason)

    def proves_repeated(self, value: arb) -> bool:
        """Whether the eigenvalues in this ball are proved equal, and not only assumed to be."""
        if self._matrix is None:
            self._assume(value.rad(), value, "eigenvalues are not told apart")
            return False
        self._minimal_polynomial(value)
        return True

    def require_kept(self, value: arb, largest: arb, cut: Exact, key: str) -> None:
        """The eigenvalue is at least `cut` times the largest. If cλ₁ is a root of its polynomial, it is that root."""
        threshold = largest * value_of(cut, Balls(ctx.prec))
        if value > threshold:
            return
        require(not value < threshold, "an eigenvalue lies just below the cut")
        if self._matrix is None or not isinstance(cut, Fraction):
            self._assume(value - threshold, value, "an eigenvalue lies at the cut")
            raise GaveUp(
                f"{key}: a value agrees with it to {self.depth} digits, so its side is not known; move it"
            )
        stretched = self._minimal_polynomial(value.union(threshold))(
            fmpq_poly([0, fmpq(*cut.as_integer_ratio())])
        )
        require(stretched % self._minimal_polynomial(largest) == 0, "an eigenvalue lies at the cut")

    def proves_zeros(self, value: arb, pivots: list[int], columns: list[int]) -> bool:
        """Whether the basis function of this eigenvalue is proved to vanish at these columns of K.

        Its vector on the shorter side is the combination of the projector's pivot columns that vanishes at all
        pivots but the last. With p the minimal polynomial of G, the projector is a multiple of
        p(G)/(G − λ) = Σ_k G^k Σ_{j>k} p_j λ^(j−k−1).
        """
        if self._matrix is None:
            return False
        assert self._table is not None and self.rows is not None
        size, whole, modulus = self._matrix.nrows(), self._polynomials[0], self._minimal_polynomial(value)
        vectors: list[list[fmpq_poly]] = []
        for pivot in pivots:
            vector, power = (
                [fmpq_poly()] * size,
                fmpq_mat(size, 1, [int(row == pivot) for row in range(size)]),
            )
            for k in range(whole.degree()):
                vector = [
                    entry + whole.right_shift(k + 1) * power[row, 0] for row, entry in enumerate(vector)
                ]
                power = self._matrix * power
            for earlier, row in zip(vectors, pivots, strict=False):
                vector = [(a - b * vector[row]) % modulus for a, b in zip(vector, earlier, strict=True)]
            inverse = vector[pivot].xgcd(modulus)[1]
            vectors.append([entry * inverse % modulus for entry in vector])
        for column in columns:
            is_tall = len(self.rows) > size
            terms = (
                [vectors[-1][column]]
                if is_tall
                else [v * self._table[i, column] for i, v in enumerate(vectors[-1])]
            )
            require(sum(terms) % modulus == 0, "a sign is not known")
        return True
