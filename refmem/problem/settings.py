"""The parts of a problem that choose a method. Each rule and each space checks the keys that it is given."""

from collections.abc import Iterable
from dataclasses import dataclass

from refmem import limits
from refmem.errors import InputError, check_choice

from .expression import Expression, parse
from .lists import Numbers, Range, numbers
from .numbers import Exact, Number, assign, compare, exact, positive, spell, whole


@dataclass(frozen=True, init=False)
class Alpha:
    """How α is chosen: a fixed `value`, or a `rule` with its settings. docs/alpha.md has the formulas and defaults.

    `grid` lists the α of a scan, or of a rule that compares several. `target` is the χ² that the rule aims at, and
    also the largest χ² that `bounds` allows.
    """

    value: Exact | None
    rule: str | None
    target: Exact | None
    grid: Numbers | None
    prior: Expression | None
    measure: str | None
    offset: Exact | None

    def __init__(
        self,
        value: Number | None = None,
        rule: str | None = None,
        target: Number | None = None,
        grid: Iterable[Number] | None = None,
        prior: Number | None = None,
        measure: str | None = None,
        offset: Number | None = None,
    ) -> None:
        is_open = value is None and rule is None and not (grid is None and target is None)
        if (value is None) == (rule is None) and not is_open:
            raise InputError('alpha: give either a value or a rule, such as "historic"')
        if measure is not None:
            check_choice(measure, ("trapezoid", "sum"), "alpha.measure")
        if not (prior is None or isinstance(prior, Expression)):
            text = prior if isinstance(prior, str) else spell(exact(prior, "alpha.prior"))
            prior = parse(text, "alpha.prior", ["alpha"])
        assign(
            self,
            value=None if value is None else positive(value, "alpha.value"),
            rule=rule,
            target=None if target is None else positive(target, "alpha.target"),
            grid=None if grid is None else _alpha_grid(grid),
            prior=prior,
            measure=measure,
            offset=None if offset is None else exact(offset, "alpha.offset"),
        )

    @property
    def is_chosen(self) -> bool:
        """Whether it says at which α to solve."""
        return not (self.value is None and self.rule is None and self.grid is None)


def _alpha_grid(values: object) -> Numbers:
    """Positive values of α that rise or fall throughout."""
    grid = numbers(values, "alpha.grid")
    if not 1 <= len(grid) <= limits.ALPHA_POINTS:
        raise InputError(f"alpha.grid: needs 1 to {limits.ALPHA_POINTS} values, not {len(grid)}")
    ends = (grid.min, grid.max)[: len(grid)] if isinstance(grid, Range) else grid
    checked = [positive(value, "alpha.grid") for value in ends]
    if set(map(compare, checked, checked[1:])) not in (set(), {1}, {-1}):
        raise InputError("alpha.grid: sort the values and remove repeats")
    return grid


@dataclass(frozen=True, init=False)
class Search:
    """A search space: ln(ρ/m) is restricted to the span of `size` functions of the `space` "svd" or "fourier".

    `size = "grow"` adds functions until Q rises by less than `tolerance`. If you give `coefficients`, their
    spectrum is evaluated and nothing is searched for. See docs/methods.md.
    """

    space: str
    size: int | str | None
    period: Exact | None
    tolerance: Exact | None
    coefficients: Numbers | None

    def __init__(
        self,
        space: str = "full",
        size: int | str | None = None,
        period: Number | None = None,
        tolerance: Number | None = None,
        coefficients: Iterable[Number] | None = None,
    ) -> None:
        if size is not None and size != "grow":
            size = whole(size, "search.size", 1, limits.GRID_POINTS)
        if coefficients is not None:
            coefficients = numbers(coefficients, "search.coefficients")
            if size not in (None, len(coefficients)) or not len(coefficients):
                raise InputError("search.coefficients: give one for each of the `size` functions")
            size = len(coefficients)
        if tolerance is not None and size != "grow":
            raise InputError('search.tolerance: only size = "grow" uses it; remove it')
        assign(
            self,
            space=space,
            size=size,
            period=None if period is None else positive(period, "search.period"),
            tolerance=None if tolerance is None else positive(tolerance, "search.tolerance"),
            coefficients=coefficients,
        )

    @property
    def is_restricted(self) -> bool:
        return self.space != "full"

    @property
    def count(self) -> int:
        """The size if that is a number, and otherwise zero."""
        return self.size if isinstance(self.size, int) else 0
