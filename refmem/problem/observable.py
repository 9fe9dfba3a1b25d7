"""Observables: the sums Σ w f ρ that `solve` gives with error bars, and that `bounds` confines."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Scalar
from refmem.errors import InputError

from .function import Function, FunctionLike, function, tabulate
from .grid import Grid, trapezoid
from .lists import Numbers, evaluate, numbers
from .model import VARIABLES
from .numbers import (
    CHECK_BITS,
    Exact,
    Number,
    approximate,
    assign,
    combine,
    compare,
    exact,
    is_list,
    positive,
    value_of,
)

# Of a grid step. The point 0.3 of np.linspace belongs to a window that ends at 0.3, however it was rounded.
_END_TOLERANCE = Fraction(1, 10**9)


@dataclass(frozen=True, init=False)
class Observable:
    """A quantity Σ w f(ω) ρ whose value, error bar or bounds you want. There are three ways to give f.

    A `formula` is text, an mpmath function or a list of values. `range = [a, b]` makes f 1 in that range and 0
    outside. `centre` and `width` make f a Gaussian of unit area with that standard deviation; a list of centres
    gives one observable for each.
    """

    formula: Function | tuple[Exact, ...] | None
    range: tuple[Exact, Exact] | None
    centre: Numbers | None
    width: Exact | None

    def __init__(
        self,
        formula: FunctionLike | Iterable[Number] | None = None,
        range: Iterable[Number] | None = None,
        centre: Number | Iterable[Number] | None = None,
        width: Number | None = None,
    ) -> None:
        if [formula is None, range is None, centre is None].count(False) != 1:
            raise InputError("observable: give one of formula, range = [a, b], or centre with width")
        if (centre is None) != (width is None):
            raise InputError("observable.width: goes with centre, as a Gaussian window's standard deviation")
        assign(self, formula=None, range=None, centre=None, width=None)
        if formula is not None:
            where = "observable.formula"
            given = (
                tuple(numbers(formula, where)) if is_list(formula) else function(formula, where, VARIABLES)
            )
            assign(self, formula=given)
        elif range is not None:
            ends = tuple(numbers(range, "observable.range")) if is_list(range) else ()
            if len(ends) != 2 or compare(*ends) >= 0:
                raise InputError("observable.range: expected [a, b], with a below b")
            assign(self, range=ends)
        else:
            where = "observable.centre"
            centres = numbers(centre, where) if is_list(centre) else (exact(centre, where),)
            if not len(centres):
                raise InputError(f"{where}: is empty; give at least one")
            assign(self, centre=centres, width=positive(width, "observable.width"))

    def __len__(self) -> int:
        """Its number of rows in a result."""
        return 1 if self.centre is None else len(self.centre)

    @property
    def singles(self) -> list["Observable"]:
        return (
            [self] if self.centre is None else [Observable(centre=c, width=self.width) for c in self.centre]
        )

    @property
    def label(self) -> str:
        """Of its first row."""
        if self.centre is not None and self.width is not None:
            return f"ρ near {approximate(self.centre[0]):g}, width {approximate(self.width):g}"
        if self.range is not None:
            return "weight in [{:g}, {:g}]".format(*map(approximate, self.range))
        return " ".join(getattr(self.formula, "text", "tabulated").split())[:40]

    def covers(self, grid: Grid) -> Array:
        """Which points of the grid lie in the range. What balls leave open is decided exactly."""
        assert self.range is not None
        with Balls(CHECK_BITS) as balls:
            omega, (low, high) = grid.points(balls), evaluate(self.range, balls)
            slack = trapezoid(omega, balls) * balls.number(_END_TOLERANCE)
            is_in = (omega + slack >= low) & (omega - slack <= high)
            is_out = (omega + slack < low) | (omega - slack > high)
        for row in np.flatnonzero(~(is_in | is_out)).tolist():
            before, point, after = (grid.values[min(max(row + k, 0), len(grid) - 1)] for k in (-1, 0, 1))
            reach = combine(combine(after, "-", before, "omega"), "*", _END_TOLERANCE / 2, "omega")
            left, right = (combine(point, sign, reach, "omega") for sign in "-+")
            is_in[row] = compare(right, self.range[0]) >= 0 and compare(left, self.range[1]) <= 0
        return np.asarray(is_in)

    def pieces(self, window: tuple[Exact, Exact]) -> tuple[Exact, ...]:
        """The window's ends, and between them those of the range."""
        low, high = window
        return low, *(end for end in self.range or () if compare(low, end) < 0 < compare(high, end)), high

    def size(self, grid: Grid) -> float:
        """What turns a range's weight into the mean height of ρ there; 1 for other observables."""
        if self.range is not None and grid.continuous:
            low, high = np.clip(
                list(map(approximate, self.range)), *np.array(list(map(approximate, grid.window)))
            )
            return float(high - low)
        with DOUBLE:
            return 1.0 if self.range is None else float(grid.quadrature(DOUBLE)[self.covers(grid)].sum())

    def on_grid(self, arithmetic: Arithmetic, grid: Grid, beta: Scalar) -> Array:
        """f(ω_l), with a row for each centre."""
        if self.range is not None:
            return arithmetic.array(self.covers(grid).astype(int))[None]
        if isinstance(self.formula, tuple):
            return evaluate(self.formula, arithmetic)[None]
        return self.at(arithmetic, grid.points(arithmetic), beta)

    def at(self, arithmetic: Arithmetic, omega: Array, beta: Scalar) -> Array:
        """The same at any points. Where a ball holds the end of a range, it is NaN."""
        if self.range is not None:
            low, high = evaluate(self.range, arithmetic)
            is_out, is_in = (omega < low) | (omega > high), (omega >= low) & (omega <= high)
            return arithmetic.array(np.where(is_in | is_out, is_in, np.nan))[None]
        if self.centre is None or self.width is None:
            assert not (self.formula is None or isinstance(self.formula, tuple))
            return tabulate(self.formula, arithmetic, "observable", {"omega": omega}, beta=beta)[None]
        width = value_of(self.width, arithmetic)
        offsets = (omega - evaluate(self.centre, arithmetic)[:, None]) / width
        return np.asarray(
            arithmetic.exp(offsets * offsets / -2) / (width * arithmetic.sqrt(2 * arithmetic.pi))
        )
