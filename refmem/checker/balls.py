"""Vectors (lists) and matrices of balls. A ball contains the exact result of every operation that made it.

A comparison of balls is true only if it holds for all their points, and never for NaN. So every hypothesis is
written as `require(a < b)`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from flint import arb, arb_mat

Vector = list[arb]


class Rejected(Exception):
    """The result is wrong, or is not what its manifest says."""


class Undecided(Rejected):
    """A hypothesis is not proved. More working precision may prove it."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Undecided(reason)


def widen(value: arb, radius: Any) -> arb:
    return value + radius * arb(0, 1)


def dot(left: Iterable[arb], right: Iterable[arb]) -> arb:
    return sum((a * b for a, b in zip(left, right, strict=True)), arb(0))


def times(left: Iterable[arb], right: Iterable[arb]) -> Vector:
    """Entry by entry."""
    return [a * b for a, b in zip(left, right, strict=True)]


def minus(left: Iterable[arb], right: Iterable[arb]) -> Vector:
    return [a - b for a, b in zip(left, right, strict=True)]


def norm(vector: Sequence[arb]) -> arb:
    """An upper bound on the 2-norm. Of a matrix's entries, it is the Frobenius norm, which bounds the matrix's."""
    return dot(vector, vector).abs_upper().sqrt().upper()


def tabulate(rows: int, columns: int, entry: Callable[[int, int], Any]) -> arb_mat:
    matrix = arb_mat(rows, columns)
    for i in range(rows):
        for j in range(columns):
            matrix[i, j] = entry(i, j)
    return matrix


def diagonal(values: Sequence[Any]) -> arb_mat:
    return tabulate(len(values), len(values), lambda i, j: values[i] if i == j else 0)


def scaled(matrix: arb_mat, factors: Vector) -> arb_mat:
    """M diag(factors)."""
    return tabulate(matrix.nrows(), len(factors), lambda i, j: matrix[i, j] * factors[j])


def column(matrix: arb_mat, index: int) -> Vector:
    return [matrix[row, index] for row in range(matrix.nrows())]


def apply(matrix: arb_mat, vector: Vector) -> Vector:
    """M v."""
    return list((matrix * arb_mat(len(vector), 1, vector)).entries())


def adjoint(matrix: arb_mat, vector: Vector) -> Vector:
    """Mᵀ v."""
    return list((arb_mat(1, len(vector), vector) * matrix).entries())


def rough_whitener(matrix: arb_mat, signs: Sequence[int]) -> arb_mat:
    """An exact lower triangular W with W M Wᵀ ≈ diag(signs), by Cholesky's method. Its users check how close it is."""
    factor = arb_mat(len(signs), len(signs))
    for k, row in enumerate(matrix.mid().tolist()):
        overlaps = apply(factor, row)
        shares = times(signs, overlaps)
        pivot = (signs[k] * (row[k] - dot(shares, overlaps))).mid()
        require(pivot > 0, "a matrix is not proved positive definite")
        for j, entry in enumerate([*adjoint(factor, shares)[:k], arb(-1)]):
            factor[k, j] = (-entry.mid() / pivot.sqrt()).mid()
    return factor


def whitener(matrix: arb_mat) -> arb_mat:
    """Balls around a W with W M Wᵀ = 1, which proves the symmetric M positive definite.

    Lemma. If W̃ M W̃ᵀ = 1 + E with ‖E‖ < 1/2, then W = (1 + E)^(−1/2) W̃ will do, and ‖(1 + E)^(−1/2) − 1‖ ≤ ‖E‖.
    """
    size = matrix.nrows()
    rough = rough_whitener(matrix, [1] * size)
    defect = norm((rough * matrix * rough.transpose() - diagonal([1] * size)).entries())
    require(defect < 0.5, "a matrix is not proved positive definite")
    spreads = [defect * norm(column(rough, j)) for j in range(size)]
    return tabulate(size, size, lambda i, j: widen(rough[i, j], spreads[j]))
