"""Eigenvalues and eigenvectors of a positive semidefinite matrix G, from their residuals."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude, to_floats

from . import Unproved, require
from .whitening import enclose_inverse_cholesky


@dataclass(frozen=True)
class Eigenpairs:
    """The largest eigenvalues, and their vectors as columns.

    `clusters` groups the indices of values that were not told apart. The vectors of a cluster are the projections of
    the unit vectors `pivots` onto its eigenspace, made orthonormal in order; that also fixes the sign of a single
    one. Single vectors are within 2δ of the unit vectors `guesses`, where δ is at most `distance`.
    """

    values: Array
    vectors: Array
    clusters: list[list[int]]
    pivots: list[int]
    guesses: Array
    distance: arb

    @property
    def repeated(self) -> list[list[int]]:
        return [cluster for cluster in self.clusters if len(cluster) > 1]


def enclose_eigenpairs(
    balls: Balls, matrix: Array, vectors: Array, cut: arb, most_rank: int | None = None
) -> Eigenpairs:
    """The eigenpairs near these vectors. All further eigenvalues are proved to be below `cut` times the first.

    They are zero if as many are found as G's `most_rank`.

    Lemma. If ‖(G − μ)x‖ ≤ r‖x‖ on a space of dimension m, then m eigenvalues lie within r of μ. So disjoint intervals
    count distinct eigenvalues. If all others are at least `gap` from μ, a unit x is within δ = r/gap of the
    eigenspace, and within 2δ of a unit eigenvector.
    """
    require(vectors.size, "no eigenvalue stands out from zero")
    vectors = vectors / balls.sqrt((vectors * vectors).sum(axis=0))
    image = balls.matmul(matrix, vectors)
    centres = balls.midpoints((vectors * image).sum(axis=0))
    residuals = image - vectors * centres
    radii = balls.sqrt((residuals * residuals).sum(axis=0))
    apart = centres[:-1] - centres[1:] > (radii[:-1] + radii[1:]) * 1024
    clusters = [part.tolist() for part in np.split(np.arange(len(centres)), np.flatnonzero(apart) + 1)]
    intervals = [_interval(balls, image[:, part], vectors[:, part], centres[part[0]]) for part in clusters]
    values = np.repeat(intervals, [len(cluster) for cluster in clusters])
    rest = (
        arb(0)
        if len(values) in (len(matrix), most_rank)
        else _rest_bound(balls, matrix, vectors, values, cut)
    )
    require(all(upper > lower for upper, lower in pairwise([*intervals, rest])), "eigenvalues overlap")

    enclosed, pivots, farthest = vectors.copy(), [], arb(0)
    for index, (cluster, value) in enumerate(zip(clusters, intervals, strict=True)):
        neighbours = [*intervals[max(index - 1, 0) : index], *intervals[index + 1 : index + 2], rest]
        distance = value.rad() / min(abs(value.mid() - other).abs_lower() for other in neighbours)
        require(distance < 0.125, "an eigenvalue is too near its neighbour")
        farthest = max(farthest, distance.abs_upper())
        if len(cluster) > 1:
            enclosed[:, cluster], rows = canonical_basis(balls, vectors[:, cluster], distance)
        else:
            rows = [int((to_floats(vectors[:, cluster[0]]) ** 2 > 1 / (np.pi * len(matrix))).argmax())]
            vectors[:, cluster] *= 1 if vectors[rows[0], cluster[0]] > 0 else -1
            enclosed[:, cluster] = balls.give_or_take(vectors[:, cluster], 2 * distance)
            require(enclosed[rows[0], cluster[0]] > 0, "an eigenvector is not resolved")
        pivots += rows
    return Eigenpairs(values, enclosed, clusters, pivots, vectors, farthest)


def _skew(balls: Balls, vectors: Array) -> arb:
    """A bound on ‖VᵀV − 1‖."""
    return balls.norm((balls.matrix(vectors.T).gram() - balls.identity(vectors.shape[1])).ravel())


def _interval(balls: Balls, image: Array, vectors: Array, centre: arb) -> arb:
    """μ ± r of the lemma, for the span of `vectors`, with r ≥ ‖GV − μV‖."""
    radius = balls.norm((image - vectors * centre).ravel())
    if vectors.shape[1] > 1:
        require(_skew(balls, vectors) < 0.25, "vectors are not independent")
        radius *= 2
    require(radius < centre / 4, "an eigenvalue is not resolved")
    return arb(centre, radius.abs_upper())


def _rest_bound(balls: Balls, matrix: Array, vectors: Array, values: Array, cut: arb) -> arb:
    """A number below the cut that no further eigenvalue exceeds.

    Lemma. The rest of the trace is one. So is t, if t − G + B is positive definite for some B whose rank is the
    number of eigenvalues found.
    """
    rest, threshold = matrix.diagonal().sum() - values.sum(), values[0] * cut
    if rest < threshold / 2:
        return rest.abs_upper()
    if not rest.rad() < threshold / 4:
        raise Unproved(
            "the smallest eigenvalues are not resolved", magnitude(rest.rad()) - magnitude(threshold) + 4
        )
    lifted = balls.matmul(vectors * (2 * balls.midpoints(values)), vectors.T) - matrix
    for halvings in range(balls.bits.bit_length()):
        bound = (threshold * (1 - arb(2) ** -(2**halvings))).lower()
        with suppress(Unproved):
            enclose_inverse_cholesky(balls, lifted + balls.identity(len(matrix)) * bound)
            return bound
    raise Unproved("further eigenvalues are not proved to lie below the cut")


def canonical_basis(balls: Balls, vectors: Array, distance: arb) -> tuple[Array, list[int]]:
    """The projections of the unit vectors onto a space, made orthonormal in order, and which unit vectors they are.

    `vectors` span a space within δ = `distance` of it. The basis is the Cholesky factor of the projector P, and
    ‖P − VVᵀ‖ ≤ ‖VᵀV − 1‖ + 3δ.
    """
    size, dimension = vectors.shape
    projector = balls.give_or_take(balls.matrix(vectors).gram(), _skew(balls, vectors) + 3 * distance)
    least = 1 / (balls.pi * size)  # the remaining trace is at least 1, so some pivot exceeds this
    basis = balls.full((size, dimension), 0)
    pivots: list[int] = []
    for row in range(size):
        pivot = projector[row, row] - balls.dot(basis[row], basis[row])
        if len(pivots) < dimension and not pivot < least:
            require(pivot > least, "an eigenspace is not resolved")
            basis[:, len(pivots)] = (projector[:, row] - balls.matmul(basis, basis[row])) / pivot.sqrt()
            pivots.append(row)
    return basis, pivots
