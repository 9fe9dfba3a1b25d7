"""The leading eigenvalues and eigenvectors of a symmetric matrix G, from approximate eigenvectors."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from flint import arb, arb_mat, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly

from .balls import Undecided, Vector, diagonal, dot, norm, require, whitener, widen


@dataclass
class Cluster:
    """As many eigenvalues as `guesses` has columns lie in `value`.

    The projector onto their eigenvectors differs from V Vᵀ, with V the guesses, by at most `error`. A single guess
    has unit length, and is within `error` of a unit eigenvector.
    """

    value: arb
    guesses: arb_mat
    error: arb


def clusters(matrix: arb_mat, groups: list[list[list[Any]]], cut: Any = 0) -> list[Cluster]:
    """The largest eigenvalues. All others are proved to lie below `cut` times the first, if G ≥ 0 or none are left.

    Lemma. If ‖(G − μ)x‖ ≤ r‖x‖ on a space of dimension m, then m eigenvalues lie within r of μ. If all other
    eigenvalues are at least `gap` from μ, each unit x of that space is within δ = r/gap of their eigenvectors' span.
    """
    units = [list(map(_unit, group)) for group in groups]
    images = iter((arb_mat([vector for group in units for vector in group]) * matrix.transpose()).tolist())
    found = [_interval(group, [next(images) for _ in group]) for group in units]
    require(all(upper.value > lower.value for upper, lower in pairwise(found)), "eigenvalues overlap")
    bounds = [cluster.value for cluster in found]
    if sum(map(len, groups)) < matrix.nrows():
        bounds.append(_rest_bound(matrix, found, found[0].value * cut))
        require(bounds[-1] < bounds[-2], "an eigenvalue lies at the cut")
    for k, cluster in enumerate(found):
        others = bounds[max(k - 1, 0) : k] + bounds[k + 1 : k + 2]
        distance = sum((cluster.value.rad() / abs(cluster.value.mid() - other) for other in others), arb(0))
        require(distance < 0.125, "an eigenvalue is too near its neighbour")
        cluster.error += 3 * distance
    return found


def _interval(vectors: list[Vector], images: list[Vector]) -> Cluster:
    """Where ‖VᵀV − 1‖ < 1/2, no x = Vc is shorter than c/2. So r = 2‖GV − μV‖."""
    guesses = arb_mat(vectors).transpose()
    skew = norm((guesses.transpose() * guesses - diagonal([1] * len(vectors))).entries())
    require(skew < 0.5, "the certificate's vectors are not independent")
    centre = dot(vectors[0], images[0]).mid()
    residuals = arb_mat(images).transpose() - guesses * centre
    return Cluster(arb(centre, 2 * norm(residuals.entries())), guesses, skew)


def _unit(texts: list[Any]) -> Vector:
    vector = [arb(entry).mid() for entry in texts]
    length = dot(vector, vector).sqrt()
    return [entry / length for entry in vector]


def _rest_bound(matrix: arb_mat, found: list[Cluster], threshold: arb) -> arb:
    """A number below `threshold` that no further eigenvalue exceeds.

    Lemma. For G ≥ 0 the rest of the trace is one. So is t, if t − G + B is positive definite for some B whose rank
    is the number of eigenvalues found.
    """
    rest = (matrix.trace() - sum(cluster.value * cluster.guesses.ncols() for cluster in found)).upper()
    if rest < threshold / 2:
        return rest
    lifted = sum((c.guesses * c.guesses.transpose() * (2 * c.value.mid()) for c in found), -matrix)
    for halvings in range(ctx.prec.bit_length()):
        bound = (threshold * (1 - arb(2) ** -(2**halvings))).lower()
        try:
            whitener(lifted + diagonal([bound] * matrix.nrows()))
            return bound
        except Undecided:
            continue
    raise Undecided("further eigenvalues are not proved to lie below the cut")


def _factors(matrix: fmpq_mat) -> list[fmpq_poly]:
    """The distinct irreducible factors of the characteristic polynomial. FLINT's `minpoly` can be wrong."""
    return [factor for factor, _ in matrix.charpoly().factor()[1]]


def minimal_polynomial(matrix: fmpq_mat | None, value: arb) -> fmpq_poly:
    """Of the eigenvalue in `value`, which this proves to be the only one there, however often it is repeated."""
    require(matrix is not None, "two numbers are not told apart, and the matrix is not rational")
    assert matrix is not None
    near = [factor for factor in _factors(matrix) if 0 in arb_poly(factor)(value)]
    require(len(near) == 1 and arb_poly(near[0].derivative())(value) != 0, "an eigenvalue is not isolated")
    return near[0]


def require_kept(matrix: fmpq_mat | None, value: arb, largest: arb, cut: Any) -> None:
    """The eigenvalue is above `cut` times the largest, or exactly equal to it."""
    if not value > largest * cut:
        require(isinstance(cut, fmpq) and not value < largest * cut, "an eigenvalue is not above the cut")
        stretched = minimal_polynomial(matrix, value.union(largest * cut))(fmpq_poly([0, cut]))
        require(stretched % minimal_polynomial(matrix, largest) == 0, "an eigenvalue lies at the cut")


def canonical_vectors(cluster: Cluster) -> tuple[list[Vector], list[int]]:
    """The projections of the unit vectors onto an eigenspace, made orthonormal in order, and which unit vectors.

    They are the columns of the projector's Cholesky factor. A unit vector whose new part has a square below 1/(πn)
    is passed over.
    """
    size, least = cluster.guesses.nrows(), 1 / (arb.pi() * cluster.guesses.nrows())
    projector = cluster.guesses * cluster.guesses.transpose()
    vectors: list[Vector] = []
    pivots = []
    for row in range(size):
        known = [sum(v[i] * v[row] for v in vectors) for i in range(size)]
        new = [widen(projector[i, row], cluster.error) - known[i] for i in range(size)]
        if not new[row] < least:
            require(new[row] > least, "an eigenspace is not resolved")
            vectors.append([entry / new[row].sqrt() for entry in new])
            pivots.append(row)
    return vectors, pivots


def exact_vector(matrix: fmpq_mat, value: arb, pivots: list[int]) -> tuple[list[fmpq_poly], fmpq_poly]:
    """A multiple of the last canonical vector with these pivots, as polynomials in λ, and λ's minimal polynomial.

    With p the minimal polynomial of G, the projector is a multiple of p(G)/(G − λ) = Σ_k G^k Σ_{j>k} p_j λ^(j−k−1).
    The vector is the combination of its pivot columns that vanishes at the earlier pivots.
    """
    size, modulus = matrix.nrows(), minimal_polynomial(matrix, value)
    whole = math.prod(_factors(matrix), start=fmpq_poly([1]))
    vectors: list[list[fmpq_poly]] = []
    for pivot in pivots:
        vector, power = [fmpq_poly()] * size, fmpq_mat(size, 1, [int(i == pivot) for i in range(size)])
        for k in range(whole.degree()):
            vector = [entry + whole.right_shift(k + 1) * power[i, 0] for i, entry in enumerate(vector)]
            power = matrix * power
        for earlier, row in zip(vectors, pivots, strict=False):
            vector = [(a - b * vector[row]) % modulus for a, b in zip(vector, earlier, strict=True)]
        inverse = vector[pivot].xgcd(modulus)[1]
        vectors.append([entry * inverse % modulus for entry in vector])
    return vectors[-1], modulus
