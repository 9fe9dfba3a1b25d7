"""Arrays of balls that share one exponent and one radius, without a Python object for each entry.

There is no working precision: a result keeps the limbs that its radius leaves meaningful.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import Array
from .products import BASE, CARRIED, LIMB, PRODUCTS, WHOLE, carried, matrix_product, product

_SMALL_LIMB = 8  # if the first limb is below this, the second counts for the size
_GUARD_BITS = 2  # limbs are kept down to this far below the radius
_UPWARDS = 1e-5  # covers the rounding of logarithms up to `LARGEST_EXPONENT`, and terms below 2⁻²⁰ of a sum
LARGEST_EXPONENT = 10**8


def log_sum(*logarithms: float) -> float:
    """At least log₂ Σ 2^logarithm. Every radius passes through here, where a NaN would later count as none."""
    if not sum(logarithms) < math.inf:
        raise OverflowError("a radius is not finite")
    largest = max(logarithms)
    if largest == -math.inf:
        return largest
    return largest + math.log2(sum([2.0 ** (term - largest) for term in logarithms])) + _UPWARDS


class LimbArray:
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
                self.limbs, self.top, self.height = carried(self.limbs, self.height), self.top + 2, CARRIED
            self._size = self._trim()
        return self._size

    @property
    def bound(self) -> float:
        """No point of any ball exceeds 2^bound."""
        return log_sum(self.size, self.radius)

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

    def blurred(self, radius: float) -> "LimbArray":
        """Wider by 2^radius, so that what follows from it takes fewer limbs."""
        return LimbArray(self.limbs, self.top, log_sum(self.radius, radius), self.height)

    def midpoints(self) -> "LimbArray":
        _ = self.size
        return LimbArray(self.limbs, self.top, -math.inf)

    # What numpy's arrays do.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.limbs.shape[1:]  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return self.shape[0]

    def _view(self, limbs: Array, same_entries: bool = True) -> "LimbArray":
        view = LimbArray(limbs, self.top, self.radius, self.height)
        view._size = self._size if same_entries else None
        return view

    def __getitem__(self, index: Any) -> "LimbArray":
        limbs = self.limbs[(slice(None), *np.index_exp[index])]
        # Gathering puts an entry's limbs side by side, which no product can use.
        return self._view(
            limbs if np.may_share_memory(limbs, self.limbs) else np.ascontiguousarray(limbs), False
        )

    @property
    def T(self) -> "LimbArray":
        """Of a stack of matrices, each one's transpose."""
        return self if self.limbs.ndim < 3 else self._view(self.limbs.swapaxes(-1, -2))

    def reshape(self, *shape: int) -> "LimbArray":
        return self._view(self.limbs.reshape(len(self.limbs), *shape))

    def signed(self, signs: Array | int) -> "LimbArray":
        """Times ±1 or 0, entry by entry."""
        return self._view(self.limbs * signs)

    def __add__(self, other: "LimbArray") -> "LimbArray":
        if self.height + other.height > WHOLE:
            _ = self.size, other.size
        shape = self.shape if self.shape == other.shape else np.broadcast_shapes(self.shape, other.shape)
        total, places = _aligned((self, other), shape, log_sum(self.radius, other.radius))
        for place, limbs in places:
            place += limbs.reshape(len(limbs), *(1,) * (place.ndim - limbs.ndim), *limbs.shape[1:])
        total.height = self.height + other.height
        return total

    def __neg__(self) -> "LimbArray":
        return self.signed(-1)

    def __sub__(self, other: "LimbArray") -> "LimbArray":
        return self + -other

    def sum(self, axis: int) -> "LimbArray":
        count = self.shape[axis]
        if self.height * count > WHOLE:
            _ = self.size
        radius = log_sum(self.radius + math.log2(count))
        return LimbArray(self.limbs.sum(axis + 1), self.top, radius, self.height * count)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return concatenate(*arguments, **keywords) if function is np.concatenate else NotImplemented

    def __mul__(self, other: "LimbArray") -> "LimbArray":
        length, pairs, radius = _plan(self, other, 1)
        return LimbArray(
            product(self.limbs, other.limbs, length), self.top + other.top, radius, pairs * CARRIED**2
        )

    def __matmul__(self, matrix: "LimbArray") -> "LimbArray":
        """One or several rows times a matrix, or two stacks of those, in as many pieces as keep the sums exact."""
        *stack, inner, _ = matrix.shape
        length, pairs, radius = _plan(self, matrix, inner)
        rows, terms = self.limbs.reshape(len(self.limbs), *stack, -1, inner), min(PRODUCTS // pairs, inner)

        def piece(start: int) -> LimbArray:
            part = slice(start, start + terms)
            limbs = matrix_product(rows[..., part], matrix.limbs[..., part, :], length)
            return LimbArray(limbs, self.top + matrix.top, -math.inf, pairs * terms * CARRIED**2)

        total = sum(map(piece, range(terms, inner, terms)), piece(0))
        return total.blurred(radius).reshape(*self.shape[:-1], -1)


def _plan(left: LimbArray, right: LimbArray, terms: int) -> tuple[int, int, float]:
    """For a sum of `terms` products: its limbs, the most pairs that meet in one, and its radius without the rest."""
    first, second = left.size, right.size
    spread = math.log2(terms)
    radius = log_sum(first + right.radius, left.radius + second, left.radius + right.radius) + spread
    pairs, whole = min(len(left.limbs), len(right.limbs)), len(left.limbs) + len(right.limbs) - 1
    if max(first, second, radius) > LARGEST_EXPONENT or pairs > PRODUCTS:
        raise OverflowError("a product is past the range of limbs")
    if radius == -math.inf:
        return whole, pairs, radius
    radius = max(radius, -LARGEST_EXPONENT)
    # All limbs from k on are together below 2^(leading − k·LIMB).
    leading = (left.top + right.top + 2) * LIMB - 1.9 + math.log2(pairs) + spread
    length = max(math.ceil((leading - radius) / LIMB), 1)
    if length >= whole:
        return whole, pairs, radius
    return length, min(pairs, length), log_sum(radius, leading - length * LIMB)


def _aligned(
    parts: Sequence[LimbArray], shape: tuple[int, ...], radius: float
) -> tuple[LimbArray, list[tuple[Array, Array]]]:
    """Zeros that reach over the limbs of all parts, and each part's place in them with its limbs.

    Limbs that lie four or more below the radius are left out; rounding the radius upwards covers them.
    """
    top, bottom = max([part.top for part in parts]), min([part.top - len(part.limbs) for part in parts])
    length = top - bottom if radius == -math.inf else max(top - max(bottom, int(radius // LIMB) - 4), 1)
    limbs = np.zeros((length, *shape))
    places = [limbs[min(top - part.top, length) :][: len(part.limbs)] for part in parts]
    pairs = [(place, part.limbs[: len(place)]) for place, part in zip(places, parts, strict=True)]
    return LimbArray(limbs, top, log_sum(radius)), pairs


def concatenate(parts: Sequence[LimbArray], axis: int = 0) -> LimbArray:
    starts = np.cumsum([0, *(part.shape[axis] for part in parts)])
    shape = (*parts[0].shape[:axis], int(starts[-1]), *parts[0].shape[axis + 1 :])
    filled = [index for index, part in enumerate(parts) if part.size > -math.inf] or [0]
    whole, places = _aligned([parts[index] for index in filled], shape, max([part.radius for part in parts]))
    for index, (place, limbs) in zip(filled, places, strict=True):
        place.swapaxes(0, axis + 1)[starts[index] : starts[index + 1]] = limbs.swapaxes(0, axis + 1)
    return whole
