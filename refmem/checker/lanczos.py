"""Guesses at the leading eigenvectors of a matrix, which would be too many for a certificate.

Nothing here is trusted, so nothing here needs to be read: eigen.py checks the vectors as it would a certificate's.
"""

from flint import arb, arb_mat, ctx

from .balls import Vector, adjoint, apply, dot, minus, require


def guess_vectors(matrix: arb_mat, values: Vector) -> list[Vector]:
    """Lanczos's method from an irregular vector, then Newton's method from each of the rough eigenvalues."""
    require(all(value > 0 for value in values), "an eigenvalue is not positive")
    start = [arb(row * row).cos() for row in range(matrix.nrows())]
    length = dot(start, start).sqrt()
    vector = before = [(entry / length).mid() for entry in start]
    steps = min(len(vector), 2 * len(values) + ctx.prec // 8)
    basis, diagonal, couplings, residual = arb_mat(steps, len(vector)), Vector(), [arb(0)], min(values)
    while len(diagonal) < steps and (not diagonal or residual > max(values) / 2**ctx.prec):
        for column, entry in enumerate(vector):
            basis[len(diagonal), column] = entry
        image = apply(matrix, vector)
        diagonal.append(dot(image, vector).mid())
        image = [(g - diagonal[-1] * v - couplings[-1] * b).mid() for g, v, b in zip(image, vector, before)]  # noqa: B905
        image = minus(image, adjoint(basis, apply(basis, image)))
        couplings.append(dot(image, image).sqrt().mid())
        before, vector = vector, [(entry / couplings[-1]).mid() for entry in image]
        residual *= (couplings[-1] / min(values)).min(1)
    mixtures = []
    for value in values:
        for _ in range(ctx.prec.bit_length() - 2):
            mixture = [arb(0), arb(1)]  # from the last row upwards
            for k in reversed(range(len(diagonal))):
                defect = (value - diagonal[k]) * mixture[-1] - couplings[k + 1] * mixture[-2]
                mixture += [(defect / couplings[k]).mid()] if k else []
            value = (value - defect * mixture[-1] / dot(mixture, mixture)).mid()
        mixtures.append(mixture[:0:-1] + [arb(0)] * (steps - len(diagonal)))
    return list((arb_mat(mixtures) * basis).tolist())
