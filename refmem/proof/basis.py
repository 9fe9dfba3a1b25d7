"""The signs of the basis functions, and the functions that extend them past the rank."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, ZERO, each
from refmem.arithmetic.convert import magnitude

from . import Unproved, require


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
    """The sign of a function's first non-zero entry, its sign changes, and the ω of the last."""

    first_sign: int
    changes: int
    last_zero: arb
    rests_on_zeros: bool


def oscillation(function: Array, omega: Array, negligible: Callable[[int], arb]) -> Oscillation:
    """An entry of unknown sign is harmless between opposite signs; elsewhere it must be below `negligible(row)`."""
    signs = (function > ZERO).astype(int)
    signs[signs == 0] = -(function[signs == 0] < ZERO).astype(int)
    padded = np.concatenate([[0], signs, [0]])
    zeros = np.flatnonzero((signs == 0) & (padded[:-2] * padded[2:] >= 0))
    for row in zeros:
        if not abs(function[row]) < (limit := negligible(int(row))):
            raise Unproved("a sign is not known", max(magnitude(function[row].rad()) - magnitude(limit), 1))
    signed = np.flatnonzero(signs)
    require(len(signed), "a function has no entry of known sign")
    flips = signed[1:][np.diff(signs[signed]) != 0]
    if not len(flips):
        return Oscillation(int(signs[signed[0]]), 0, omega[0], len(zeros) > 0)
    after = flips[-1]
    left, right = function[after - 1], function[after]
    zero = omega[after - 1] + (omega[after] - omega[after - 1]) * left / (left - right)
    if not signs[after - 1] and signs[after - 2]:
        zero += UNIT_BALL * (omega[after - 1] - omega[after - 2]) * left / function[after - 2]
    return Oscillation(int(signs[signed[0]]), len(flips), zero, len(zeros) > 0)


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
