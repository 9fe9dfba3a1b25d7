"""Tables of short decimals, kept as their text and read many at a time, with no Python object for each."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.limbs.array import LimbArray
from refmem.arithmetic.limbs.convert import from_integers, to_integers
from refmem.arithmetic.limbs.products import CARRIED

from .doubles import OfArray
from .expression import parse_decimal

LONGEST = 40  # characters
_BLOCK_CELLS = 50_000
_FORM = re.compile(rb"[+-]?(?=\.?0)(0*)\.?(0*)(?:[eEdD][+-]?(0{1,3}))?")  # with every digit as 0
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_FROM_FORTRAN = bytes.maketrans(b"dD", b"ee")


class DecimalRows(OfArray[tuple[Fraction, ...]]):
    """Each row of its array is what `short_decimals` gives."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.taken(index)
        return tuple(parse_decimal(cell.decode(), "") for cell in self.array[index].tolist())


def short_decimals(cells: Sequence[str]) -> Array | None:
    """As an array of bytes that numpy can read, unless one of them is long or no decimal."""
    text = " ".join(cells).encode(errors="replace").translate(_FROM_FORTRAN)
    words, forms = text.split(b" "), set(text.translate(_DIGITS_TO_ZERO).split(b" "))
    width = max(map(len, forms))
    is_plain = len(words) == len(cells) and width <= LONGEST and all(map(_FORM.fullmatch, forms))
    return np.array(words, f"S{width}") if is_plain else None


def mantissas_and_exponents(cells: Array) -> tuple[LimbArray, Array]:
    """Whole numbers, and the power of ten that multiplies each. Raises ValueError if a cell is no decimal.

    Those that have their signs, point and exponent in the same places are read together.
    """
    text = cells.tobytes()
    forms = np.frombuffer(text.translate(_DIGITS_TO_ZERO), cells.dtype)
    characters = np.frombuffer(text, np.uint8).reshape(len(forms), -1)
    weights = from_integers([10**place for place in range(cells.itemsize)])
    limbs, exponents = np.zeros((len(weights.limbs), len(forms))), np.zeros(len(forms), int)
    unread = np.arange(len(forms))
    while len(unread):
        form = bytes(forms[unread[0]])
        if not (match := _FORM.fullmatch(form)):
            raise ValueError("a cell is not a decimal")
        is_alike = forms[unread] == form
        alike, unread = unread[is_alike], unread[~is_alike]
        # Each character's weight in each limb of the mantissa, and in the exponent.
        places, power = [*range(*match.span(1)), *range(*match.span(2))], list(range(*match.span(3)))
        table = np.zeros((cells.itemsize, len(weights.limbs) + 1))
        table[places[::-1], :-1] = weights.limbs.T[: len(places)] * (-1 if form[:1] == b"-" else 1)
        table[power[::-1], -1] = 10.0 ** np.arange(len(power)) * (-1 if b"-" in form[1:] else 1)
        read = table.T @ (characters.take(alike, axis=0) - ord("0")).T.astype(float)
        limbs[:, alike], exponents[alike] = read[:-1], read[-1] - len(match[2])
    mantissas = LimbArray(limbs, weights.top, -math.inf, 9 * LONGEST * CARRIED)
    return mantissas.reshape(*cells.shape), exponents.reshape(cells.shape)


def integers_and_exponents(cells: Array) -> tuple[Array, Array]:
    """The same, with Python's integers. Blocks of rows save memory."""
    blocks = np.array_split(cells, min(cells.size // _BLOCK_CELLS + 1, len(cells)))
    pairs = [(to_integers(whole)[0], exponents) for whole, exponents in map(mantissas_and_exponents, blocks)]
    integers, exponents = map(np.concatenate, zip(*pairs, strict=True))
    return integers, exponents


def in_unit(mantissas: LimbArray, exponents: Array, least: int) -> LimbArray:
    """Those decimals as whole multiples of 10^least."""
    scales = from_integers([10**shift for shift in range(int(exponents.max()) - least + 1)])
    return mantissas * scales[exponents - least]
