"""Whether every Hermitian matrix in a ball is positive definite, or none is semidefinite."""

from flint import acb

DEFINITE, UNDECIDED, INDEFINITE = 1, 0, -1


def definiteness(matrix: list[list[acb]]) -> int:
    """Lemma. If M₀₀ > 0, then M is definite, or semidefinite, exactly when its Schur complement is.

    A semidefinite matrix has no negative principal minor. Those of size two decide where a diagonal entry is zero.
    """
    if not matrix:
        return DEFINITE
    diagonal, size = [row[i].real for i, row in enumerate(matrix)], len(matrix)
    minors = [
        diagonal[i] * diagonal[j] - (matrix[i][j] * matrix[j][i]).real for i in range(size) for j in range(i)
    ]
    if any(minor < 0 for minor in diagonal + minors):
        return INDEFINITE
    if not diagonal[0] > 0:
        return UNDECIDED
    top, *rest = matrix
    return definiteness([[row[j] - row[0] * top[j] / diagonal[0] for j in range(1, size)] for row in rest])
