"""The whitener of a covariance C, in limbs.

Lemma. Let W̃CW̃ᵀ = 1 + E for any square W̃, with ε = ‖E‖ < 1/4. Then C is positive definite, and
W = (1 + E)^(−1/2) W̃ has WᵀW = C⁻¹. This W is the same at every precision, for as long as W̃ is.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from flint import arb

from refmem.arithmetic import Balls, Operator, Vector
from refmem.arithmetic.convert import magnitude, whole_words
from refmem.arithmetic.limbs.array import LimbArray, concatenate, log_sum
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, from_floats, leading_part
from refmem.arithmetic.memory import limb_bytes, require_room

from . import require

_BLOCK = 128  # rows
_COPIES = 4  # of W, that a step holds at once
_MOST_BYTES = 400e6  # for entries that only save time
_SPARE_BITS = 4
_HALF, _QUARTER, _THREE = (from_floats(np.array(value), 0) for value in (0.5, 0.25, 3.0))


def _spare_bits(guess: LimbArray) -> float:
    """What the three products that make E may add to a radius."""
    return 3 * (math.log2(len(guess)) + max(guess.size, 0) + _SPARE_BITS)


def _blocks(matrix: LimbArray) -> list[slice]:
    """Of rows. A whole product would take several more copies of the matrix."""
    return [slice(start, start + _BLOCK) for start in range(0, len(matrix), _BLOCK)]


def enclose_whitener(matrix: LimbArray, guess: LimbArray, bits: float) -> tuple[LimbArray, float]:
    """W to about so many bits, and log₂ε."""
    size, matrix = len(matrix), matrix.blurred(-bits - _spare_bits(guess))
    require_room(size, size, _COPIES * limb_bytes(math.ceil(bits)), "covariance")
    identity = np.eye(size)
    defect = concatenate(
        [guess[rows] @ matrix @ guess.T - from_floats(identity[rows], 0) for rows in _blocks(guess)]
    )
    return newton_schulz(guess, defect, defect.radius), _log_norm(defect)


def newton_schulz(factor: LimbArray, defect: LimbArray, goal: float) -> LimbArray:
    """W, by as many steps as bring the defect below 2^goal.

    Lemma. With P = 1 − E/2 and E′ = P(1 + E)P − 1 = E²(E − 3)/4, W is also (1 + E′)^(−1/2) P W̃, as all of these
    commute. Here ‖E′‖ ≤ ε², and ‖(1 + E′)^(−1/2) − 1‖ ≤ ‖E′‖.
    """
    norm, spread = _log_norm(defect), math.log2(len(defect))
    require(norm < -2, "a matrix is not proved positive definite")
    while True:
        factor = concatenate([factor[rows] - (defect[rows] * _HALF) @ factor for rows in _blocks(factor)])
        if 2 * norm < goal:
            return factor.blurred(log_sum(2 * norm + factor.bound + spread / 2))
        short = defect.blurred(goal - defect.bound - spread)
        square = short @ short
        defect = (square.blurred(short.radius) @ short - square * _THREE) * _QUARTER
        norm = min(2 * norm, _log_norm(defect))


def _log_norm(matrix: LimbArray) -> float:
    values, exponent = leading_part(matrix)
    return log_sum(
        magnitude(float(np.linalg.norm(values))) + exponent, matrix.radius + math.log2(values.size) / 2
    )


class PeakedMatrix(LimbMatrix):
    """Few entries of a row of C or W are large. So their sum carries a radius, and not N times the largest."""

    def __init__(self, entries: LimbArray) -> None:
        super().__init__(entries)
        values, exponent = leading_part(entries)
        largest = max(float(abs(values).sum(axis).max()) for axis in (0, 1))
        self._norm = log_sum(magnitude(largest) + exponent, entries.radius + math.log2(len(entries)))

    def _carried(self, product: Callable[[LimbArray], LimbArray], vector: LimbArray) -> LimbArray:
        guard = max(self.entries.bound + math.log2(len(vector)) - self._norm, 0) + _SPARE_BITS
        centres = vector.midpoints()
        return product(centres.blurred(vector.radius - guard)).blurred(vector.radius + self._norm)

    def apply(self, vector: LimbArray) -> Vector:
        return self._carried(super().apply, vector)

    def adjoint(self, vector: LimbArray) -> Vector:
        return self._carried(super().adjoint, vector)


class SeriesWhitener(Operator):
    """W to about so many `bits`, for ε ≤ 2^`norm`. It spares a large W its entries, which take N³ long products."""

    def __init__(self, matrix: Operator, guess: LimbArray, norm: float, bits: float) -> None:
        self._matrix, self._guess, self._bits = matrix, guess, bits
        self._first = PeakedMatrix(guess)
        fits = len(guess) ** 2 * _COPIES * limb_bytes(math.ceil(bits)) < _MOST_BYTES
        self._credit = (
            len(guess) / 4 if fits else math.inf
        )  # so many products cost about as much as the entries
        self._shrink = norm + math.log2(len(guess)) / 2  # what E does to a vector's largest entry
        require(self._shrink < -1, "the whitener's series may not converge")

    @cached_property
    def _stored(self) -> Operator:
        return PeakedMatrix(enclose_whitener(self._matrix.dense(), self._guess, self._bits)[0])

    def dense(self) -> Vector:
        return self._stored.dense()

    def _is_overdue(self, vector: LimbArray) -> bool:
        self._credit -= (math.prod(vector.shape[1:]) + 1) / 2
        return self._credit < 0

    def apply(self, vector: LimbArray) -> Vector:
        if self._is_overdue(vector):
            return self._stored.apply(vector)
        return self._rooted(self._first.apply(vector).T).T

    def adjoint(self, vector: LimbArray) -> Vector:
        if self._is_overdue(vector):
            return self._stored.adjoint(vector)
        return self._first.adjoint(self._rooted(vector.T).T)

    def _rooted(self, rows: LimbArray) -> LimbArray:
        """Times the binomial series of (1 + E)^(−1/2), in which the terms past any one are at most twice E times it.

        The factors of E cancel, which would inflate a radius; so that is carried by the norm instead.
        """
        floor = max(rows.radius, rows.size - self._bits) - _SPARE_BITS
        total, term, orders = rows, rows, count(1)
        while (rest := term.bound + self._shrink + 1) > floor:
            order, short = next(orders), term.midpoints().blurred(floor - _spare_bits(self._guess))
            moved = short @ self._guess @ self._matrix.dense() @ self._guess.T - short
            term = moved.blurred(term.radius + self._shrink) * _ratio(order, whole_words(self._bits))
            total = total + term
        return total.blurred(rest)


@lru_cache(maxsize=64)
def _ratio(order: int, bits: int) -> LimbArray:
    """Of that coefficient of the series to the one before."""
    with Balls(bits):
        return from_balls(arb(1 - 2 * order) / (2 * order))
