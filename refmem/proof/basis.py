"""The basis functions from the eigenvectors, their signs, and the functions that extend them past the rank."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat

from refmem.arithmetic import Array, Balls, Operator
from refmem.arithmetic.ball import UNIT_BALL, ZERO, each
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import from_balls, leading_part, to_balls

from . import require
from .eigen import Eigenpairs

_BLOCK = 12  # functions


def long_side(kernel: Operator, pairs: Eigenpairs, accuracy: int) -> LimbArray:
    """Lemma. If ‖(G − μ)x‖ ≤ δ·gap for G = KKᵀ and a unit x, then Kᵀx/√μ is within 3δ of u, for δ < 1/8.

    As gap ≤ μ, every other eigenvalue has √λ/|λ − μ| ≤ √(2μ)/gap, so the parts along the other functions are
    together at most √2 δ. The part along u is off by at most δ + δ². The kernel is in limbs,
    and no value may be repeated.
    """
    blocks = []
    for start in range(0, len(pairs.values), _BLOCK):
        values = each("mid")(pairs.values[start : start + _BLOCK])
        # The early functions lose fewer bits to cancellation.
        with Balls(accuracy + math.ceil(magnitude(pairs.values[0] / values[-1]) / 2)) as balls:
            vectors = from_balls((pairs.guesses[:, start : start + _BLOCK] / balls.sqrt(values)).T)
        blocks.append(kernel.adjoint(vectors.T).T.blurred(log_sum(magnitude(pairs.distance) + math.log2(3))))
    return concatenate(blocks).T


def sharpen_tails(
    balls: Balls, functions: Array, transposed_kernel: Array, scaled_data_vectors: Array
) -> Array:
    """Eigenvectors are enclosed in norm only; U = KᵀV/s also gives the signs where the kernel is tiny."""
    rows = ~(functions != ZERO).all(axis=1)
    sharper = functions.copy()
    product = balls.matmul(transposed_kernel[rows], scaled_data_vectors)
    sharper[rows] = np.where(each("rad")(product) < each("rad")(functions[rows]), product, functions[rows])
    return sharper


@dataclass(frozen=True)
class Oscillation:
    """The sign of a function's first non-zero entry, its sign changes, and the ω of the last.

    They hold if the function vanishes at the rows `doubtful`, whose balls hold zero and other numbers.
    """

    first_sign: int
    changes: int
    last_zero: arb
    doubtful: list[int]


def known_signs(values: Array | LimbArray) -> Array:
    """±1, or 0 where the ball holds zero."""
    if isinstance(values, LimbArray):
        leading, exponent = leading_part(values)
        return np.where(
            abs(leading) > 2.0 ** min(max(values.radius + 1 - exponent, -900), 900), np.sign(leading), 0
        ).astype(int)
    signs = (values > ZERO).astype(int)
    signs[signs == 0] = -(values[signs == 0] < ZERO).astype(int)
    return np.asarray(signs)


def oscillation(function: Array | LimbArray, omega: Array) -> Oscillation:
    """An entry of unknown sign is harmless between opposite signs: one change lies there in any case."""

    def entries(*rows: int) -> Array:
        part = function[list(rows)]
        return to_balls(part) if isinstance(part, LimbArray) else part

    signs = known_signs(function)
    padded = np.concatenate([[0], signs, [0]])
    unknown = np.flatnonzero((signs == 0) & (padded[:-2] * padded[2:] >= 0)).tolist()
    doubtful = [row for row in unknown if not entries(row)[0].is_zero()]
    signed = np.flatnonzero(signs)
    require(len(signed), "a function has no entry of known sign")
    flips = signed[1:][np.diff(signs[signed]) != 0]
    if not len(flips):
        return Oscillation(int(signs[signed[0]]), 0, omega[0], doubtful)
    after = flips[-1]
    before, left, right = entries(after - 2, after - 1, after)
    zero = omega[after - 1] + (omega[after] - omega[after - 1]) * left / (left - right)
    if not signs[after - 1] and signs[after - 2]:
        zero += UNIT_BALL * (omega[after - 1] - omega[after - 2]) * left / before
    return Oscillation(int(signs[signed[0]]), len(flips), zero, doubtful)


def extension(balls: Balls, basis: Array, count: int, resolution: arb) -> Array:
    """`count` cosine modes c_j, made orthonormal in order to U and to each other.

    The modes are orthonormal already. With b_j = Uᵀc_j and Γ = 1 − Σ_{i<j} b_i b_iᵀ, what is new in c_j is
    c_j − (U − Σ_{i<j} c_i b_iᵀ) Γ⁻¹b_j, of squared length 1 − b_jᵀΓ⁻¹b_j. A mode whose new part is shorter than
    `resolution` is passed over.
    """
    size, rank = basis.shape
    cosines = np.array([(arb(k) / (2 * size)).cos_pi() for k in range(4 * size)])
    stored = balls.matrix(basis)
    gamma = balls.identity(rank)
    kept = []
    for j in range(size):
        mode = cosines[j * (2 * np.arange(size) + 1) % (4 * size)] * (arb(2 if j else 1) / size).sqrt()
        overlap = stored.adjoint(mode)
        solved = arb_mat(gamma.tolist()).solve(arb_mat(rank, 1, overlap.tolist()), True, "precond")
        shift = balls.array(solved.entries())
        new = 1 - balls.dot(overlap, shift)
        if new < resolution * resolution:
            continue
        require(new > resolution * resolution, "a cosine mode is not resolved from the basis")
        gamma = gamma - overlap[:, None] * overlap
        kept.append((mode, overlap, shift, new.sqrt()))
        if len(kept) == count:
            break
    require(len(kept) == count, "the cosine modes do not fill the space")
    modes, overlaps, shifts, lengths = (np.array(part) for part in zip(*kept, strict=True))
    shift = shifts.T
    mixing = np.where(np.tri(count, dtype=bool), balls.identity(count), balls.matmul(overlaps, shift))
    return np.asarray((balls.matmul(modes.T, mixing) - stored.apply(shift)) / lengths)
