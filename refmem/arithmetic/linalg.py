"""Cholesky factorisations for any arithmetic. They work on midpoints and prove nothing."""

import numpy as np

from .base import Arithmetic, Array, Scalar

_PANEL = 16  # columns


class NotPositive(ArithmeticError):
    """A pivot was not positive at this precision."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row


def inverse_cholesky(arithmetic: Arithmetic, matrix: Array, first_row: int = 0, negative: int = 0) -> Array:
    """The lower triangular W with W A Wᵀ = 1, by halves, so that the work is in matrix products.

    For a saddle, the last `negative` entries of that diagonal are −1.
    """
    size = len(matrix)
    if size == 1:
        pivot = arithmetic.midpoints(matrix[0, 0])
        if not pivot > 0:
            raise NotPositive(first_row)
        return np.full((1, 1), arithmetic.midpoints(1 / arithmetic.sqrt(pivot)))
    half = size - negative if negative else size // 2
    top = inverse_cholesky(arithmetic, matrix[:half, :half], first_row)
    link = arithmetic.matmul(matrix[half:, :half], top.T)
    schur = matrix[half:, half:] - arithmetic.matmul(link, link.T)
    bottom = inverse_cholesky(arithmetic, -schur if negative else schur, first_row + half)
    result = arithmetic.full((size, size), 0)
    result[:half, :half] = top
    result[half:, half:] = bottom
    result[half:, :half] = -arithmetic.midpoints(arithmetic.matmul(bottom, arithmetic.matmul(link, top)))
    return result


def pivoted_cholesky(arithmetic: Arithmetic, matrix: Array, noise: Scalar) -> tuple[Array, list[int]]:
    """L and the pivots' rows, with A ≈ L Lᵀ: columns of falling size, until no pivot exceeds `noise`."""
    size = len(matrix)
    factor = arithmetic.full((size, size), 0)
    diagonal = arithmetic.midpoints(matrix.diagonal().copy())
    rest = list(range(size))
    pivots: list[int] = []
    while rest:
        pivot = max(rest, key=diagonal.__getitem__)
        if not diagonal[pivot] > noise:
            break
        rank = len(pivots)
        column = matrix[rest, pivot]
        # Storing a matrix costs more than a product with it, so the early columns are stored only now and then.
        early = rank - rank % _PANEL
        if early:
            if rank == early:
                stored = arithmetic.matrix(factor[:, :early])
            column = column - stored.apply(factor[pivot, :early])[rest]
        if rank > early:
            column = column - arithmetic.matmul(factor[rest, early:rank], factor[pivot, early:rank])
        column = arithmetic.midpoints(column / arithmetic.sqrt(diagonal[pivot]))
        factor[rest, rank] = column
        diagonal[rest] = arithmetic.midpoints(diagonal[rest] - column * column)
        rest.remove(pivot)
        pivots.append(pivot)
    return factor[:, : len(pivots)], pivots
