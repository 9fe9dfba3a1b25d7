"""Eigenvalues and eigenvectors of a positive semidefinite matrix G, from their residuals."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude

from . import Unproved, require

# A value that cannot be told from the cut counts as above it.
_CUT_TOLERANCE = arb(1 - 1e-12 / np.pi)


@dataclass(frozen=True)
class Eigenpairs:
    """All eigenvalues from `cut` times the largest upwards; the rest are proved to be smaller than that.

    `repeated` lists the groups of values that were not told apart; their vectors span the eigenspace. The
    others are within 2δ of the unit vectors `guesses`, where δ is at most `distance`.
    """

    values: Array
    vectors: Array
    repeated: list[list[int]]
    guesses: Array
    distance: arb


def enclose_eigenpairs(
    balls: Balls, matrix: Array, values: Array, vectors: Array, cut: arb, resolution: arb
) -> Eigenpairs:
    """Lemma. If ‖(G − μ)x‖ ≤ r‖x‖ on a space of dimension m, then m eigenvalues lie within r of μ.

    Disjoint intervals thus count distinct eigenvalues, and the trace bounds those that remain. If all others are
    at least `gap` from μ, a unit x is within δ = r/gap of the eigenspace, and within 2δ of a unit eigenvector.
    Values within a relative `resolution` of each other count as repeated.
    """
    require(len(values) and values[0] > 0, "no eigenvalue stands out from zero")
    # Values far below the cut go into the remainder.
    keep = values > values[0] * cut / (1024 * len(matrix))
    values, vectors = values[keep], vectors[:, keep]
    vectors = vectors / balls.sqrt((vectors * vectors).sum(axis=0))
    image = balls.matmul(matrix, vectors)
    groups = _groups(balls, image - vectors * values, values, resolution)
    intervals = [_interval(balls, image[:, group], vectors[:, group], values[group[0]]) for group in groups]
    require(all(upper > lower for upper, lower in pairwise(intervals)), "eigenvalues overlap")
    remainder = matrix.diagonal().sum() - sum(
        len(g) * value for g, value in zip(groups, intervals, strict=True)
    )
    rest = remainder.abs_upper() if len(values) < len(matrix) else arb(0)
    threshold = intervals[0] * cut
    if not rest < threshold * _CUT_TOLERANCE:
        raise Unproved("the smallest eigenvalues are not resolved", _excess_bits(rest, threshold))

    enclosed = balls.full(len(values), 0)
    count, repeated, guesses, farthest = 0, [], vectors.copy(), arb(0)
    for index, (group, value) in enumerate(zip(groups, intervals, strict=True)):
        if value < threshold * _CUT_TOLERANCE:
            break
        require(value > threshold * _CUT_TOLERANCE, "an eigenvalue lies at the cut")
        centre = value.mid()
        neighbours = [*intervals[max(index - 1, 0) : index], *intervals[index + 1 : index + 2], rest]
        gap = min(abs(centre - other).abs_lower() for other in neighbours)
        distance = value.rad() / gap
        require(distance < 0.125, "an eigenvalue is too near its neighbour")
        enclosed[group], farthest = value, max(farthest, distance.abs_upper())
        count += len(group)
        if len(group) == 1:
            vectors[:, group] = balls.give_or_take(vectors[:, group], 2 * distance)
            continue
        if not value.rad() < centre * resolution * 4 * len(group) ** 2:
            raise Unproved("eigenvalues may be repeated", _excess_bits(value.rad(), centre * resolution))
        vectors[:, group] = _canonical_basis(balls, vectors[:, group], distance)
        repeated.append(group.tolist())
    return Eigenpairs(enclosed[:count], vectors[:, :count], repeated, guesses[:, :count], farthest)


def _excess_bits(size: arb, allowed: arb) -> float:
    return max(magnitude(size) - magnitude(allowed), 1)


def _groups(balls: Balls, residuals: Array, values: Array, resolution: arb) -> list[Array]:
    radii = balls.sqrt((residuals * residuals).sum(axis=0))
    apart = values[:-1] - values[1:] > (radii[:-1] + radii[1:]) * 1024 + values[1:] * resolution
    return np.split(np.arange(len(values)), np.flatnonzero(apart) + 1)


def _skew(balls: Balls, vectors: Array) -> arb:
    """A bound on ‖VᵀV − 1‖."""
    return balls.norm((balls.matrix(vectors.T).gram() - balls.identity(vectors.shape[1])).ravel())


def _interval(balls: Balls, image: Array, vectors: Array, guess: arb) -> arb:
    """μ ± r of the lemma, for the span of `vectors`, with r ≥ ‖GV − μV‖."""
    centre = guess.mid()
    radius = balls.norm((image - vectors * centre).ravel())
    if vectors.shape[1] > 1:
        require(_skew(balls, vectors) < 0.25, "vectors are not independent")
        radius *= 2
    require(radius < centre / 4, "an eigenvalue is not resolved")
    return arb(centre, radius.abs_upper())


def _canonical_basis(balls: Balls, vectors: Array, distance: arb) -> Array:
    """The projections of the unit vectors onto the eigenspace, made orthonormal in order.

    They are the columns of the Cholesky factor of the projector P, and ‖P − VVᵀ‖ ≤ ‖VᵀV − 1‖ + 3δ.
    """
    size, dimension = vectors.shape
    projector = balls.give_or_take(balls.matrix(vectors).gram(), _skew(balls, vectors) + 3 * distance)
    least = 1 / (balls.pi * size)  # the remaining trace is at least 1, so some pivot exceeds this
    basis = balls.full((size, dimension), 0)
    found = 0
    for row in range(size):
        pivot = projector[row, row] - balls.dot(basis[row], basis[row])
        if pivot < least:
            continue
        require(pivot > least and found < dimension, "an eigenspace is not resolved")
        basis[:, found] = (projector[:, row] - balls.matmul(basis, basis[row])) / pivot.sqrt()
        found += 1
    require(found == dimension, "an eigenspace is not resolved")
    return basis
