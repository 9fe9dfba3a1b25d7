"""Arrays of balls that share one exponent and one radius, without a Python object for each entry.

There is no working precision: a result keeps the limbs that its radius leaves meaningful.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import Array
from .products import BASE, CARRIED, LIMB, PRODUCTS, WHOLE, carried, matrix_product, product

_WEIGHTS = BASE ** -np.arange(5.0)  # of the limbs from which a size is read
_NO_LIMB = 0.49  # a number with a limb that is not zero has at least so much of that limb's unit
_GUARD_BITS = 2  # limbs are kept down to this far below the radius
_UPWARDS = 1e-5  # covers the rounding of logarithms up to `LARGEST_EXPONENT`, and terms below 2⁻²⁰ of a sum
LARGEST_EXPONENT = 10**8


def log_sum(*logarithms: float) -> float:
    """At least log₂ Σ 2^logarithm. Every radius passes through here, where a NaN would later count as none."""
    total = -math.inf
    for term in logarithms:
        if not term < math.inf:
            raise OverflowError("a radius is not finite")
        if term > total:
            total, term = term, total
        if term > -math.inf:
            total += math.log2(1 + 2.0 ** (term - total))
    return total + _UPWARDS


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
            self._drop_last()
            self._size = self._drop_first()
        return self._size

    @property
    def bound(self) -> float:
        """No point of any ball exceeds 2^bound."""
        return log_sum(self.size, self.radius)

    def _drop_last(self) -> float:
        """Those limbs that the radius leaves no meaning; log₂ of how far that may move a midpoint."""
        if self.radius > -math.inf:
            kept = max(self.top - int((self.radius - _GUARD_BITS) // LIMB) + 1, 1)
            if kept < len(self.limbs):
                moved = (self.top - kept + 1) * LIMB - 0.9
                self.limbs, self.radius = self.limbs[:kept], log_sum(self.radius, moved)
                return moved
        return -math.inf

    def _drop_first(self) -> float:
        """Those limbs that are zero throughout; the size."""
        limbs = self.limbs
        while True:
            head = limbs[: len(_WEIGHTS)]
            leading = _WEIGHTS[: len(head)].dot(head.reshape(len(head), -1))
            largest = abs(leading.item(abs(leading).argmax())) if len(leading) else 0
            if largest > _NO_LIMB / BASE**3 or len(head) == len(limbs):
                break
            limbs, self.top = limbs[4:], self.top - 4
        if not largest:
            self.limbs = limbs[:1]
            return -math.inf
        size = math.log2(largest + 0.51 / BASE**4 * (len(head) < len(limbs))) + _UPWARDS
        empty = max(math.ceil((math.log2(_NO_LIMB) - size) / LIMB), 0)
        self.limbs, self.top = limbs[empty:], self.top - empty
        return size + (self.top + empty) * LIMB

    def _with_radius(self, radius: float) -> "LimbArray":
        other = LimbArray(self.limbs, self.top, radius, self.height)
        if self._size is not None:
            other._size = log_sum(self._size, other._drop_last())
        return other

    def blurred(self, radius: float) -> "LimbArray":
        """Wider by 2^radius, so that what follows from it takes fewer limbs."""
        return self._with_radius(log_sum(self.radius, radius))

    def midpoints(self) -> "LimbArray":
        _ = self.size
        return self._with_radius(-math.inf)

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
        if self.height > CARRIED:
            _ = self.size  # or each part would be carried by itself
        if isinstance(index, np.ndarray) and index.dtype != bool:
            return self._view(self.limbs.take(index, axis=1), False)
        limbs = self.limbs[:, *np.index_exp[index]]
        # Gathering puts an entry's limbs side by side, which no product can use.
        return self._view(
            limbs if np.may_share_memory(limbs, self.limbs) else np.ascontiguousarray(limbs), False
        )

    @property
    def T(self) -> "LimbArray":
        """Of a stack of matrices, each one's transpose."""
        return self if self.limbs.ndim < 3 else self._view(self.limbs.swapaxes(-1, -2))

    def swapaxes(self, first: int, second: int) -> "LimbArray":
        _ = self.size
        return self._view(self.limbs.swapaxes(first + 1, second + 1))

    def reshape(self, *shape: int) -> "LimbArray":
        return self._view(self.limbs.reshape(len(self.limbs), *shape))

    def signed(self, signs: Array | int) -> "LimbArray":
        """Times ±1 or 0, entry by entry."""
        return self._view(self.limbs * signs)

    def _with(self, other: "LimbArray", operation: np.ufunc) -> "LimbArray":
        if self.height + other.height > WHOLE:
            _ = self.size, other.size
        first, second, radius = self.limbs, other.limbs, log_sum(self.radius, other.radius)
        shape = first.shape[1:]
        if shape != second.shape[1:]:
            shape = np.broadcast(first[0], second[0]).shape
            first, second = (
                part[(slice(None), *[None] * (len(shape) + 1 - part.ndim))] for part in (first, second)
            )
        top = max(self.top, other.top)
        limbs = np.zeros((_span(top, min(self.top - len(first), other.top - len(second)), radius), *shape))
        place = limbs[top - self.top : top - self.top + len(first)]
        place[...] = first[: len(place)]
        place = limbs[top - other.top : top - other.top + len(second)]
        operation(place, second[: len(place)], place)
        return LimbArray(limbs, top, radius, self.height + other.height)

    def __add__(self, other: "LimbArray") -> "LimbArray":
        return self._with(other, np.add)

    def __sub__(self, other: "LimbArray") -> "LimbArray":
        return self._with(other, np.subtract)

    def __neg__(self) -> "LimbArray":
        return self.signed(-1)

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

        def piece(start: int, radius: float = -math.inf) -> LimbArray:
            part = slice(start, start + terms)
            limbs = matrix_product(rows[..., part], matrix.limbs[..., part, :], length)
            limbs = limbs.reshape(length, *self.shape[:-1], -1)
            return LimbArray(limbs, self.top + matrix.top, radius, pairs * terms * CARRIED**2)

        return sum(map(piece, range(terms, inner, terms)), piece(0, radius))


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


def _span(top: int, bottom: int, radius: float) -> int:
    """How many limbs to keep. Rounding the radius upwards covers those that lie four or more below it."""
    return top - bottom if radius == -math.inf else max(top - max(bottom, int(radius // LIMB) - 4), 1)


def concatenate(parts: Sequence[LimbArray], axis: int = 0) -> LimbArray:
    filled = [part for part in parts if part.size > -math.inf] or parts[:1]
    top, bottom = max([part.top for part in filled]), min([part.top - len(part.limbs) for part in filled])
    radius, shape, start = log_sum(max([part.radius for part in parts])), list(parts[0].shape), 0
    shape[axis] = sum([part.shape[axis] for part in parts])
    limbs, before = np.zeros((_span(top, bottom, radius), *shape)), (slice(None),) * axis
    for part in parts:
        end = start + part.shape[axis]
        if part.size > -math.inf:
            place = limbs[slice(top - part.top, top - part.top + len(part.limbs)), *before, start:end]
            place[...] = part.limbs[: len(place)]
        start = end
    return LimbArray(limbs, top, radius)
