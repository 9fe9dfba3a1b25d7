"""The default models that have a name: sums of peaks, each of which stands for its formula."""

from fractions import Fraction
from functools import reduce
from typing import Any

from refmem import limits
from refmem.errors import InputError, check_choice

from .lists import numbers
from .numbers import Exact, combine, exact, is_list, positive, spell

PEAK_KEYS = ("type", "position", "width", "weight")
# Of u = (ω − position)/width. The width is the standard deviation, or the half width at half height.
_SHAPES = {"gaussian": "exp(-{u}^2/2)", "lorentzian": "1/(1 + {u}^2)"}
_MOST_PEAKS = 20


def peaks_formula(shape: Any, position: Any, width: Any, weight: Any) -> tuple[str, Exact]:
    """A formula whose peaks have areas in proportion to their weights, and the sum of those. By default it is 1."""
    if shape is None:
        raise InputError(f"model.type: is missing; peaks are {' or '.join(map(repr, _SHAPES))}")
    check_choice(shape, _SHAPES, "model.type")
    if width is None:
        raise InputError(f'model.width: is missing; a "{shape}" model needs it')
    given = {"position": 0 if position is None else position, "width": width, "weight": weight}
    lists = {
        key: numbers(value, f"model.{key}", _MOST_PEAKS) for key, value in given.items() if is_list(value)
    }
    count, *others = {len(values) for values in lists.values()} or {1}
    if others or not count:
        lengths = ", ".join(f"{len(values)} for {key}" for key, values in lists.items())
        raise InputError(f"model: the lists need one entry for each peak, but have {lengths}")
    if weight is None:
        given["weight"] = Fraction(1, count)
    positions, widths, weights = (
        [read(value, f"model.{key}") for value in lists.get(key, [given[key]] * count)]
        for key, read in (("position", exact), ("width", positive), ("weight", positive))
    )
    terms = [
        _SHAPES[shape].format(u=f"((omega - {_term(centre)})/{_term(size)})")
        + f"*{_term(area)}/{_term(size)}"
        for centre, size, area in zip(positions, widths, weights, strict=True)
    ]
    if len(formula := " + ".join(terms)) > limits.EXPRESSION_LENGTH:
        raise InputError(
            "model: the peaks' numbers are too long for one formula; give short decimals, in quotes"
        )
    return formula, reduce(lambda a, b: combine(a, "+", b, "model.weight"), weights)


def _term(number: Exact) -> str:
    text = spell(number)
    return text if text.replace(".", "").isdigit() else f"({text})"
