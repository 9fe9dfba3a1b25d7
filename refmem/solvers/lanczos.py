"""The leading eigenvectors of a large matrix whose eigenvalues fall geometrically, as an integral operator's do."""

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Matrix, Scalar
from refmem.arithmetic.convert import magnitude

from .eigen import eigen

_PANEL = 16  # vectors


def leading_vectors(arithmetic: Arithmetic, matrix: Array, cut: Scalar) -> Array:
    """Those whose eigenvalue is above `cut` times the first, by Lanczos's method from a fixed random vector.

    Once the couplings are below an eigenvalue, each step shrinks its residual by their ratio.
    """
    start = arithmetic.array(np.random.default_rng(0).normal(size=len(matrix)))
    centre, stored = arithmetic.midpoints, arithmetic.matrix(matrix)
    vectors, diagonal, couplings = (
        [centre(start / arithmetic.norm(start))],
        list[Scalar](),
        list[Scalar](),
    )
    finished, gained = list[Matrix](), 0.0
    while True:
        image = stored.apply(vectors[-1])
        diagonal.append(centre(image @ vectors[-1]))
        image = centre(image - vectors[-1] * diagonal[-1] - (vectors[-2] * couplings[-1] if couplings else 0))
        # Storing a matrix costs more than a product with it, so only the latest vectors are stored again.
        latest = arithmetic.matrix(np.array(vectors[len(finished) * _PANEL :]))
        for panel in (*finished, latest):
            image = centre(image - panel.adjoint(centre(panel.apply(image))))
        finished += [latest] * (len(vectors) % _PANEL == 0)
        length = centre(arithmetic.norm(image))
        gained += max(magnitude(cut * max(diagonal)) - magnitude(length), 0)
        if gained > arithmetic.bits + magnitude(cut) or len(vectors) == len(matrix):
            break
        couplings.append(length)
        vectors.append(centre(image / length))
    tridiagonal = arithmetic.full((len(vectors),) * 2, 0)
    for part, entries in (
        (tridiagonal, diagonal),
        (tridiagonal[1:], couplings),
        (tridiagonal[:, 1:], couplings),
    ):
        np.fill_diagonal(part, np.array(entries, dtype=object))
    values, mixtures = eigen(arithmetic, tridiagonal)
    return np.asarray(centre(arithmetic.matmul(np.array(vectors).T, mixtures[:, values > values[0] * cut])))
