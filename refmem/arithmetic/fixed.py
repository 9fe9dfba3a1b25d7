"""Arrays of fixed-point balls, cut into limbs so short that numpy and BLAS multiply them without rounding.

Every limb is a whole number, and no sum of products of limbs is allowed to pass 2⁵³. All float64 operations on
them are therefore exact, in whatever order a BLAS does them (Ozaki et al., 2012). There is no working precision:
a result keeps the limbs that its radius leaves meaningful.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .base import Array

LIMB = 21  # bits
BASE = 2.0**LIMB
CARRIED = BASE / 2 + 2**12  # no limb exceeds this once carries are done
WHOLE = 2.0**53 - 2.0**33  # the largest limb, with room for a carry
_PRODUCTS = int(WHOLE / CARRIED**2)  # how many products of limbs can be summed
_ONE_PASS = 2.0**33  # lower limbs are carried in one pass
_SMALL_LIMB = 8  # if the first limb is below this, the second counts for the size
_GROUP = 3000  # as many numbers are worth a call of their own
_SHORT_SUM = 32  # terms
_GUARD_BITS = 2  # limbs are kept down to this far below the radius
_UPWARDS = 1e-5  # covers the rounding of logarithms up to `LARGEST_EXPONENT`, and terms below 2⁻²⁰ of a sum
LARGEST_EXPONENT = 10**8


def log_sum(*logarithms: float) -> float:
    """At least log₂ Σ 2^logarithm."""
    largest = max(logarithms)
    if largest == -math.inf:
        return largest
    return largest + math.log2(sum([2.0 ** (term - largest) for term in logarithms])) + _UPWARDS


class Fixed:
    """The balls Σ_k limbs[k] BASE^(top − k) ± 2^radius, where no limb exceeds `height`.

    It behaves as an array of shape limbs.shape[1:]. Sizes and radii are logarithms, and common to all entries.
    """

    __slots__ = ("_size", "height", "limbs", "radius", "top")
    __array_ufunc__ = None

    def __init__(self, limbs: Array, top: int, radius: float, height: float = CARRIED) -> None:
        self.limbs, self.top, self.radius, self.height = limbs, top, radius, height
        self._size: float | None = None

    @property
    def size(self) -> float:
        """No midpoint exceeds 2^size. Asking for it brings the limbs into their shortest form."""
        if self._size is None:
            if self.height > CARRIED:
                self._carry()
            self._size = self._trim()
        return self._size

    @property
    def bound(self) -> float:
        """No point of any ball exceeds 2^bound."""
        return log_sum(self.size, self.radius)

    def _carry(self) -> None:
        """Short limbs pass their carries on all at once, twice; long ones once, in turn from the last."""
        limbs = np.empty((len(self.limbs) + 2, *self.shape))
        limbs[:2], limbs[2:] = 0, self.limbs
        if limbs[0].size < _GROUP:
            passes = [(limbs[:-1], limbs[1:])] * (1 if self.height < _ONE_PASS else 2)
        else:
            passes = list(pairwise(limbs))[::-1]
        carries = np.empty_like(passes[0][0])
        for upper, lower in passes:
            upper += np.rint(np.multiply(lower, 1 / BASE, out=carries), out=carries)
            carries *= BASE
            lower -= carries
        self.limbs, self.top, self.height = limbs, self.top + 2, CARRIED

    def _trim(self) -> float:
        limbs = self.limbs
        if self.radius > -math.inf:
            kept = max(self.top - int((self.radius - _GUARD_BITS) // LIMB) + 1, 1)
            if kept < len(limbs):
                limbs = limbs[:kept]
                self.radius = log_sum(self.radius, (self.top - kept + 1) * LIMB - 0.9)
        for first, limb in enumerate(limbs):
            if largest := abs(limb).max(initial=0):
                self.limbs, self.top = limbs[first:], self.top - first
                if largest < _SMALL_LIMB and len(self.limbs) > 1:
                    largest = abs(limb + self.limbs[1] / BASE).max() - 0.5
                return math.log2(largest + 0.51) + self.top * LIMB + _UPWARDS
        self.limbs = limbs[:1]
        return -math.inf

    def blurred(self, radius: float) -> "Fixed":
        """Wider by 2^radius, so that what follows from it takes fewer limbs."""
        return Fixed(self.limbs, self.top, log_sum(self.radius, radius), self.height)

    def midpoints(self) -> "Fixed":
        _ = self.size
        return Fixed(self.limbs, self.top, -math.inf)

    # What numpy's arrays do.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.limbs.shape[1:]  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return self.shape[0]

    def _view(self, limbs: Array, same_entries: bool = True) -> "Fixed":
        view = Fixed(limbs, self.top, self.radius, self.height)
        view._size = self._size if same_entries else None
        return view

    def __getitem__(self, index: Any) -> "Fixed":
        return self._view(self.limbs[(slice(None), *np.index_exp[index])], False)

    @property
    def T(self) -> "Fixed":
        return self if self.limbs.ndim < 3 else self._view(self.limbs.swapaxes(1, 2))

    def reshape(self, *shape: int) -> "Fixed":
        return self._view(self.limbs.reshape(len(self.limbs), *shape))

    def signed(self, signs: Array | int) -> "Fixed":
        """Times ±1 or 0, entry by entry."""
        return self._view(self.limbs * signs)

    def __add__(self, other: "Fixed") -> "Fixed":
        if self.height + other.height > WHOLE:
            _ = self.size, other.size
        shape = self.shape if self.shape == other.shape else np.broadcast_shapes(self.shape, other.shape)
        total, places = _aligned((self, other), shape, log_sum(self.radius, other.radius))
        for place, limbs in places:
            place += limbs.reshape(len(limbs), *(1,) * (place.ndim - limbs.ndim), *limbs.shape[1:])
        total.height = self.height + other.height
        return total

    def __sub__(self, other: "Fixed") -> "Fixed":
        return self + other.signed(-1)

    def sum(self, axis: int) -> "Fixed":
        count = self.shape[axis]
        if self.height * count > WHOLE:
            _ = self.size
        radius = log_sum(self.radius + math.log2(count))
        return Fixed(self.limbs.sum(axis + 1), self.top, radius, self.height * count)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return concatenate(*arguments, **keywords) if function is np.concatenate else NotImplemented

    def __mul__(self, other: "Fixed") -> "Fixed":
        length, radius = _plan(self, other, 1)
        short, long = sorted((self.limbs[:length], other.limbs[:length]), key=len)
        # shifted[k, j] is the limb of `long` that meets limb j of `short`, from the last, in limb k.
        padded = np.zeros((length + len(short) - 1, *long.shape[1:]))
        padded[len(short) - 1 :][: len(long)] = long
        shape, strides = (length, len(short), *long.shape[1:]), (padded.strides[0], *padded.strides)
        shifted = np.ndarray(shape, float, padded, 0, strides)
        limbs = np.empty((length, *np.broadcast_shapes(self.shape, other.shape)))
        group = _GROUP // limbs[0].size + 1
        for start in range(0, length, group):
            rows, met = slice(start, start + group), slice(-start - group, None)
            np.einsum("kj...,j...->k...", shifted[rows, met], short[::-1][met], out=limbs[rows])
        return Fixed(limbs, self.top + other.top, radius, len(short) * CARRIED**2)

    def __matmul__(self, matrix: "Fixed") -> "Fixed":
        """One or several rows times a matrix."""
        inner, count = matrix.shape
        length, radius = _plan(self, matrix, inner)
        rows, columns = (
            self.limbs[:length].reshape(min(length, len(self.limbs)), -1, inner),
            matrix.limbs[:length],
        )
        pairs, product = min(len(rows), len(columns)), None
        multiply = _side_by_side if inner <= _SHORT_SUM < rows.shape[1] else _limb_by_limb
        for start in range(0, inner, _PRODUCTS // pairs):
            part = slice(start, start + _PRODUCTS // pairs)
            limbs = multiply(rows[..., part], columns[:, part], length).reshape(
                length, *self.shape[:-1], count
            )
            piece = Fixed(
                limbs, self.top + matrix.top, -math.inf, pairs * rows[..., part].shape[2] * CARRIED**2
            )
            product = piece if product is None else product + piece
        assert product is not None
        product.radius = radius
        return product


def _limb_by_limb(rows: Array, matrix: Array, length: int) -> Array:
    """The first limbs of a product, with one pass over the matrix."""
    rows, limbs = np.ascontiguousarray(rows), np.zeros((length, rows.shape[1], matrix.shape[2]))
    for k, limb in enumerate(matrix):
        term = rows[: length - k].reshape(-1, len(limb)) @ limb
        limbs[k : k + len(rows)] += term.reshape(-1, *limbs.shape[1:])
    return limbs


def _side_by_side(rows: Array, matrix: Array, length: int) -> Array:
    """The same with one pass over the result: BLAS sums over the pairs of limbs as well."""
    inner, limbs = rows.shape[2], np.empty((length, rows.shape[1], matrix.shape[2]))
    left, right = rows[::-1].swapaxes(0, 1).reshape(rows.shape[1], -1), matrix.reshape(-1, matrix.shape[2])
    for k in range(length):
        first, last, offset = max(k - len(rows) + 1, 0), min(k + 1, len(matrix)), len(rows) - 1 - k
        np.matmul(
            left[:, (first + offset) * inner : (last + offset) * inner],
            right[first * inner : last * inner],
            out=limbs[k],
        )
    return limbs


def _plan(left: Fixed, right: Fixed, terms: int) -> tuple[int, float]:
    """The number of limbs of a sum of `terms` products, and its radius with the lower limbs left out."""
    first, second = left.size, right.size
    spread = math.log2(terms)
    radius = log_sum(first + right.radius, left.radius + second, left.radius + right.radius) + spread
    if max(first, second, radius) > LARGEST_EXPONENT:
        raise OverflowError("a product is past the range of fixed-point numbers")
    counts = len(left.limbs), len(right.limbs)
    assert min(counts) <= _PRODUCTS
    whole = sum(counts) - 1
    if radius == -math.inf:
        return whole, radius
    radius = max(radius, -LARGEST_EXPONENT)
    # All limbs from k on are together below 2^(leading − k·LIMB).
    leading = (left.top + right.top + 2) * LIMB - 1.9 + math.log2(min(counts)) + spread
    length = max(math.ceil((leading - radius) / LIMB), 1)
    return (whole, radius) if length >= whole else (length, log_sum(radius, leading - length * LIMB))


def _aligned(
    parts: Sequence[Fixed], shape: tuple[int, ...], radius: float
) -> tuple[Fixed, list[tuple[Array, Array]]]:
    """Zeros that reach over the limbs of all parts, and each part's place in them with its limbs.

    Limbs that lie four or more below the radius are left out; rounding the radius upwards covers them.
    """
    top, bottom = max([part.top for part in parts]), min([part.top - len(part.limbs) for part in parts])
    length = top - bottom if radius == -math.inf else max(top - max(bottom, int(radius // LIMB) - 4), 1)
    limbs = np.zeros((length, *shape))
    places = [limbs[min(top - part.top, length) :][: len(part.limbs)] for part in parts]
    pairs = [(place, part.limbs[: len(place)]) for place, part in zip(places, parts, strict=True)]
    return Fixed(limbs, top, log_sum(radius)), pairs


def concatenate(parts: Sequence[Fixed], axis: int = 0) -> Fixed:
    starts = np.cumsum([0, *(part.shape[axis] for part in parts)])
    shape = (*parts[0].shape[:axis], int(starts[-1]), *parts[0].shape[axis + 1 :])
    filled = [index for index, part in enumerate(parts) if part.size > -math.inf] or [0]
    whole, places = _aligned([parts[index] for index in filled], shape, max([part.radius for part in parts]))
    for index, (place, limbs) in zip(filled, places, strict=True):
        place.swapaxes(0, axis + 1)[starts[index] : starts[index + 1]] = limbs.swapaxes(0, axis + 1)
    return whole
