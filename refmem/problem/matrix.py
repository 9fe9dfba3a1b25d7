"""A Hermitian matrix of spectra, as the real spectra that make it up."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from refmem.errors import InputError

from .data import Data
from .entropy import Entropy
from .kernel import Kernel
from .model import Model
from .numbers import Exact, Number, approximate, assign, combine, compare, positive, whole
from .settings import Alpha

# The row, the column, and "re" or "im".
Position: TypeAlias = tuple[int, int, str]

LARGEST_SIZE = 16
_HALF = Fraction(1, 2)
_NEGLIGIBLE = 5  # standard deviations, as a root mean square


def positions(size: int) -> list[Position]:
    """The diagonal, and then the real and the imaginary part of each element above it."""
    size = whole(size, "matrix.size", 1, LARGEST_SIZE)
    above = [(i, j, part) for i in range(size) for j in range(i + 1, size) for part in ("re", "im")]
    return [(i, i, "re") for i in range(size)] + above


def describe(position: Position) -> str:
    i, j, part = position
    return f"{f'{part.title()} ' * (i != j)}ρ[{i}, {j}]"


@dataclass(frozen=True)
class Element:
    """The data of one real spectrum: ρ_ii, or for i < j the real or the imaginary `part` of ρ_ij.

    A `model`, an `alpha` or an `entropy` takes the place of the one that the element would have.
    """

    index: tuple[int, int]
    data: Data
    part: str = "re"
    model: Model | None = None
    alpha: Alpha | None = None
    entropy: Entropy | None = None

    @property
    def position(self) -> Position:
        return self.index[0], self.index[1], self.part

    @property
    def is_diagonal(self) -> bool:
        return self.index[0] == self.index[1]


@dataclass(frozen=True, init=False)
class Matrix:
    """Off-diagonal parts that are not among the `elements` are zero. `floor` is added to the model of the others."""

    size: int
    elements: tuple[Element, ...]
    floor: Exact | None

    def __init__(self, size: int, elements: Iterable[Element], floor: Number | None = None) -> None:
        known, found = positions(size), {}
        for element in elements:
            if element.position not in known or element.position in found:
                raise InputError(
                    f"matrix.element: index = {list(element.index)} with part = {element.part!r} is there twice, or "
                    f'is none of {size} × {size}; count from 0, with i ≤ j, and give "im" only for i < j'
                )
            found[element.position] = element
        for position in known[:size]:
            if position not in found:
                raise InputError(
                    f"matrix: {describe(position)} has no data; add a [[matrix.element]] for it, or read the "
                    'whole matrix with data.component = [":", "i", "j"] or data.block = "ij"'
                )
        assign(
            self,
            size=size,
            elements=tuple(found[position] for position in known if position in found),
            floor=None if floor is None else positive(floor, "matrix.floor"),
        )

    def check(self, kernel: Kernel | None, points: Data | None) -> None:
        if kernel is None or points is None or points.value is not None:
            raise InputError("matrix: needs a kernel, and data that hold only the points")
        for element in self.elements:
            data, name = element.data, f"matrix, {describe(element.position)}"
            if (tuple(data.x or ()), data.n) != (tuple(points.x or ()), points.n):
                raise InputError(f"{name}: has other points than ρ[0, 0]; all elements must have the same")
            if element.entropy is not None and not (element.is_diagonal or element.entropy.kind.is_signed):
                raise InputError(f'{name}: has either sign, so its entropy must be signed, like "plus-minus"')
            if element.part == "im" and _is_folded(kernel):
                raise InputError(
                    f'{name}: is not zero, but the "{kernel.type}" kernel joins ω and −ω as only a real symmetric '
                    "matrix allows; use a kernel for the whole axis"
                )


def _is_folded(kernel: Kernel) -> bool:
    return kernel.kind.is_one_sided and kernel.kind.axis != "time"


def hermitian_part(function: Callable[[int, int], Data], position: Position, kernel: Kernel) -> Data | None:
    """The data of a part of ρ_ij from the `function` G_ij, or None if the part is zero.

    G_ij = K ρ_ij and G_ji = K ρ_ij*, so (G_ij + G_ji)/2 = K Re ρ_ij and (G_ij − G_ji)/2i = K Im ρ_ij, whether K is
    real or complex. The error is the mean of the two, which is right for copies and otherwise too large.
    """
    i, j, part = position
    upper, lower, name = function(i, j), function(j, i), "data"
    if not (upper.value and lower.value and upper.error and lower.error):
        raise InputError(
            f"{name}: needs values and errors; for a covariance or samples, give each element its own "
            "[[matrix.element]] with its data"
        )
    if any(map(compare, upper.value)) != any(map(compare, lower.value)):
        raise InputError(f"{name}: one of G[{i}, {j}] and G[{j}, {i}] is zero; store both triangles")
    count = len(upper)

    def halves(values: Any, missing: Any) -> tuple[Any, Any]:
        return values[:count], values[count:] or missing

    def mean(first: Any, sign: str, second: Any) -> list[Exact]:
        pairs = zip(first, second, strict=True)
        return [combine(combine(a, sign, b, name), "*", _HALF, name) for a, b in pairs]

    (a_re, a_im), (b_re, b_im) = (halves(data.value, [Fraction(0)] * count) for data in (upper, lower))
    errors = [
        mean(a, "+", b)
        for a, b in zip(halves(upper.error, upper.error), halves(lower.error, lower.error), strict=True)
    ]
    values = [mean(a_re, "+", b_re), mean(a_im, "+", b_im)]
    if part == "im":
        values, errors = [mean(a_im, "-", b_im), mean(b_re, "-", a_re)], errors[::-1]
    is_real = not (upper.is_complex and (kernel.is_complex or kernel.kind.is_imaginary))
    if is_real and (size := _size(values.pop(), errors.pop())) > _NEGLIGIBLE:
        raise InputError(
            f"{name}: G[{j}, {i}] is about {2 * size:.3g} errors from the conjugate of G[{i}, {j}], which it must "
            f'equal under the real "{kernel.type}" kernel; check the kernel, the errors and the order of the axes'
        )
    value, error = ([entry for half in both for entry in half] for both in (values, errors))
    is_noise = part == "im" and _is_folded(kernel) and _size(value, error) <= _NEGLIGIBLE
    if i != j and (is_noise or not any(map(compare, value))):
        return None
    return Data(upper.x, value, error, n=upper.n, opposite_sign=upper.opposite_sign)


def _size(values: list[Exact], errors: list[Exact]) -> float:
    ratios = [approximate(a) / max(approximate(b), 1e-300) for a, b in zip(values, errors, strict=True)]
    return math.hypot(*ratios) / math.sqrt(len(ratios))
