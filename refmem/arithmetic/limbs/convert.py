"""Between arrays of limbs and balls or doubles."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx, fmpz_poly

from ..ball import ONE, UNIT_BALL, ZERO, Balls, upper_bound
from ..base import Array, Operator, Vector
from ..convert import magnitude
from .array import LARGEST_EXPONENT, LimbArray, log_sum
from .products import BASE, LIMB

_DOUBLE_LIMBS = 45  # as many as the range of doubles holds
POWERS = BASE ** -np.arange(float(_DOUBLE_LIMBS))
_DOUBLE_RANGE_LIMBS = 54  # from 2²⁰ down to the least subnormal
_WORD_LIMBS = 3
_WORD = fmpz_poly([2 ** (_WORD_LIMBS * LIMB)])
_PACKED = 6  # numbers in each integer that passes from FLINT to Python, as each passage is slow
_SUMMING = arb_mat([[1]] * _PACKED)


class _Layout:
    """How whole numbers of `length` limbs pass through bytes. The `bias` makes each limb positive, and each number
    `width` bytes long."""

    def __init__(self, length: int) -> None:
        self.width = width = length * LIMB // 8 + 4
        self.bias = sum(1 << (k * LIMB + LIMB - 1) for k in range(length)) + (1 << (8 * width - 1))
        self.biases = arb_mat([[arb(self.bias)] * _PACKED])
        self.packing = arb_mat([[arb((1, 8 * width * k))] for k in reversed(range(_PACKED))])
        places = np.arange(length)[::-1] * LIMB
        self._columns, self._shifts = width - 4 - places // 8, (places % 8)[:, None]

    def limbs(self, biased: Iterable[int], count: int, packed: int = 1) -> Array:
        """Of `count` numbers, of which each integer holds `packed`."""
        raw = b"".join(map(int.to_bytes, biased, repeat(self.width * packed)))
        words = np.ndarray((self.width - 3, count), ">u4", raw, 0, (1, self.width))
        return np.asarray(((words[self._columns] >> self._shifts) & (2**LIMB - 1)) - BASE / 2)


_layout = lru_cache(maxsize=64)(_Layout)


def _size(values: Array) -> float:
    """About log₂ of the largest."""
    largest = abs(values.astype(float)).max()
    return math.log2(largest) if 1e-300 < largest < 1e300 else magnitude(upper_bound(values))


def from_balls(values: Array | arb, factor: arb = ONE) -> LimbArray:
    """Enclose them times `factor`, to FLINT's current precision relative to the largest."""
    values = np.asarray(values, dtype=object)
    return _enclosed(values, factor, _size(values) + (0 if factor is ONE else magnitude(factor)))


def levelled(values: Array, largest: float) -> tuple[LimbArray, arb]:
    """The values in a unit that brings the greatest to about `largest`, and that unit.

    Numbers just below 1/2 fill their first limb. A 1 needs a further limb in front, for all entries.
    """
    size = _size(values)
    if not abs(size) < LARGEST_EXPONENT:
        return _enclosed(values, ONE, size), ZERO if size == -math.inf else ONE
    unit = arb(2 ** (size % 1) / largest) * arb((1, math.floor(size)))
    return _enclosed(values, 1 / unit, math.log2(largest)), unit


def _enclosed(values: Array, factor: arb, size: float) -> LimbArray:
    if size > LARGEST_EXPONENT:
        raise OverflowError("a number is not finite, or past the range of limbs")
    if size < -LARGEST_EXPONENT:
        return LimbArray(np.zeros((1, *values.shape)), 0, size if size == -math.inf else -LARGEST_EXPONENT)
    top, last = int((size + 2) // LIMB), int((size - ctx.prec) // LIMB)
    layout = _layout(top - last + 1)
    rows = -(-values.size // _PACKED)
    padded, ones = values.ravel().tolist() + [ZERO] * (-values.size % _PACKED), arb_mat(rows, 1, [ONE] * rows)
    # At this precision, adding the bias rounds each midpoint to a whole number.
    with Balls(8 * layout.width):
        whole = arb_mat(rows, _PACKED, padded) * (factor * arb((1, -last * LIMB))) + ones * layout.biases
    with Balls(8 * layout.width * _PACKED):
        # A sum's radius is at least that of each term.
        widest = max(map(arb.rad, (whole * _SUMMING).entries()))
        packed = map(int, map(arb.unique_fmpz, (whole.mid() * layout.packing).entries()))
    if (radius := magnitude(widest) + last * LIMB) > LARGEST_EXPONENT:
        raise OverflowError("a number is not finite")
    limbs = layout.limbs(packed, values.size, _PACKED)
    return LimbArray(limbs.reshape(-1, *values.shape), top, log_sum(radius, last * LIMB))


def power_above(exponent: float) -> arb:
    """An exact number that is at least 2^exponent."""
    if exponent == -math.inf:
        return ZERO
    return arb((math.ceil(2 ** (exponent % 1 + 10) * (1 + 1e-12)), math.floor(exponent) - 10))


def _integers(limbs: Array) -> fmpz_poly:
    """Σ_k limbs[−1 − k] BASE^k, as the vector that python-flint builds and reads fastest."""
    length = -(-len(limbs) // _WORD_LIMBS) * _WORD_LIMBS
    padded = np.zeros((length, limbs[0].size), dtype=np.int64)
    padded[length - len(limbs) :] = limbs.reshape(len(limbs), -1)
    whole = fmpz_poly()
    for words in ((padded[0::3] << 2 * LIMB) + (padded[1::3] << LIMB) + padded[2::3]).tolist():
        whole = whole * _WORD + fmpz_poly(words)
    return whole


def binary_midpoints(number: LimbArray) -> tuple[list[int], int]:
    """The midpoints in a flat list, exactly: whole numbers, and the power of two that multiplies them."""
    _, count = number.size, math.prod(number.shape)
    leading = list(map(int, _integers(number.limbs).coeffs()))  # without the zeros at the end
    return leading + [0] * (count - len(leading)), (number.top + 1 - len(number.limbs)) * LIMB


def to_integers(number: LimbArray) -> tuple[Array, int]:
    """The midpoints as an array of Python's integers, and the power of two that multiplies them, at most 0."""
    whole, exponent = binary_midpoints(number)
    array = np.array(whole, object).reshape(number.shape)
    return (array << exponent, 0) if exponent > 0 else (array, exponent)


def to_balls(number: LimbArray) -> Array:
    """Balls of FLINT's current precision that contain those of `number`."""
    _, count = number.size, math.prod(number.shape)
    scaled = arb_poly(_integers(number.limbs)) * arb(2) ** ((number.top + 1 - len(number.limbs)) * LIMB)
    if number.radius > -math.inf:
        scaled += arb_poly([UNIT_BALL * power_above(number.radius)] * count)
    leading = scaled.coeffs()  # without the zeros at the end
    return np.fromiter(leading + [ZERO] * (count - len(leading)), object, count).reshape(number.shape)


def leading_part(number: LimbArray) -> tuple[Array, int]:
    """Doubles and a power of two, whose product is the midpoints."""
    _ = number.size
    limbs = number.limbs[:_DOUBLE_LIMBS]
    return np.einsum("k,k...->...", POWERS[: len(limbs)], limbs), number.top * LIMB


def from_floats(values: Array, exponent: int, are_whole: bool = False) -> LimbArray:
    """Exact numbers that are `values` times 2^exponent, but for entries 1e250 times below the largest.

    If they `are_whole`, no limbs are spent on what follows the point.
    """
    sizes = abs(values[values != 0])
    largest, least = (sizes.max(), sizes.min()) if len(sizes) else (1, 1)
    if not largest < math.inf:
        raise OverflowError("a number is past the range of doubles")
    top = (math.frexp(largest)[1] + exponent + 1) // LIMB
    last = max(math.frexp(least)[1] - 53, 0 if are_whole else -math.inf)
    length = min(top - int(last + exponent) // LIMB + 1, _DOUBLE_LIMBS)
    limbs = np.rint(
        np.ldexp(values, exponent - top * LIMB) / POWERS[:length].reshape(-1, *(1,) * values.ndim)
    )
    limbs[1:] -= limbs[:-1] * BASE
    return LimbArray(limbs, top, -math.inf)


def from_integers(values: list[int]) -> LimbArray:
    """Exactly."""
    top = (max(max(values), -min(values)).bit_length() + 1) // LIMB
    layout = _layout(top + 1)
    return LimbArray(layout.limbs(map(layout.bias.__add__, values), len(values)), top, -math.inf)


def enclose_doubles(values: Array) -> LimbArray:
    """Finite doubles, to FLINT's current precision relative to the largest, in no more limbs than they fill."""
    size = math.frexp(max(values.max(), -values.min()))[1]
    top, last = (size + 1) // LIMB, (size - ctx.prec) // LIMB
    rest = np.ldexp(values, -top * LIMB)
    if top > 0 and not np.array_equal(np.ldexp(rest, top * LIMB), values):  # the least have underflowed
        return from_balls(Balls(ctx.prec).array(values))
    limbs, length = np.empty((min(top - last + 1, _DOUBLE_RANGE_LIMBS), *values.shape)), 0
    for length, limb in enumerate(limbs, 1):  # noqa: B007
        rest -= np.rint(rest, out=limb)
        if not rest.any():
            break
        rest *= BASE
    return LimbArray(limbs[:length], top, last * LIMB)


class LimbMatrix(Operator):
    """It maps one vector, or several as the columns of a 2-D array."""

    def __init__(self, entries: Vector) -> None:
        _ = entries.size
        self.entries = entries

    def apply(self, vector: Vector) -> Vector:
        return (vector.T @ self.entries.T).T

    def adjoint(self, vector: Vector) -> Vector:
        return (vector.T @ self.entries).T

    def dense(self) -> Vector:
        return self.entries


class ThroughLimbs(Operator):
    """An operator on limbs, as one on balls."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    def apply(self, vector: Array) -> Array:
        return to_balls(self.operator.apply(from_balls(vector)))

    def adjoint(self, vector: Array) -> Array:
        return to_balls(self.operator.adjoint(from_balls(vector)))

    def dense(self) -> Array:
        return to_balls(self.operator.dense())


def in_limbs(operator: Operator) -> Operator:
    """An operator on balls, as one on arrays of limbs."""
    return operator.for_limbs() or LimbMatrix(from_balls(operator.dense()))
