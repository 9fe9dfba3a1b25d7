"""The parts of a problem that choose a method: the α rule and the search space."""

from dataclasses import dataclass

from refmem import limits
from refmem.errors import InputError, check_choice

from .expression import Expression, parse
from .numbers import Exact, Numbers, Range, assign, compare, exact, numbers, positive, spell, whole

_RULE_KEYS = {
    "historic": ("target",),
    "classic": (),
    "bryan": ("prior", "measure"),
    "chi2kink": ("offset",),
}


@dataclass(frozen=True)
class Alpha:
    """A fixed `value`, or a `rule` with its conventions; docs/methods.md has the formulas and defaults.

    `grid` serves the rules "bryan" and "chi2kink", and `scan`.
    """

    value: Exact | None = None
    rule: str | None = None
    target: Exact | None = None
    grid: Numbers | None = None
    prior: Expression | None = None
    measure: str | None = None
    offset: Exact | None = None

    def __post_init__(self) -> None:
        scan = self.value is None and self.rule is None and self.grid is not None
        if (self.value is None) == (self.rule is None) and not scan:
            raise InputError(f"alpha: give either a value or a rule ({', '.join(_RULE_KEYS)})")
        if self.rule is not None:
            check_choice(self.rule, _RULE_KEYS, "alpha.rule")
        for key in ("target", "prior", "measure", "offset"):
            if getattr(self, key) is not None and key not in _RULE_KEYS.get(self.rule or "", ()):
                rules = " or ".join(rule for rule, keys in _RULE_KEYS.items() if key in keys)
                raise InputError(f"alpha.{key}: only the rule {rules} uses it; remove it or change the rule")
        for key in ("value", "target"):
            if getattr(self, key) is not None:
                assign(self, **{key: positive(getattr(self, key), f"alpha.{key}")})
        if self.offset is not None:
            assign(self, offset=exact(self.offset, "alpha.offset"))
        if self.measure is not None:
            check_choice(self.measure, ("trapezoid", "sum"), "alpha.measure")
        if self.prior is not None and not isinstance(self.prior, Expression):
            text = self.prior if isinstance(self.prior, str) else spell(exact(self.prior, "alpha.prior"))
            assign(self, prior=parse(text, "alpha.prior", ["alpha"]))
        if self.grid is not None:
            assign(
                self, grid=alpha_grid(self.grid, least={"chi2kink": 5, "bryan": 2}.get(self.rule or "", 1))
            )


def alpha_grid(values: object, least: int) -> Numbers:
    """Positive values of α that rise or fall throughout."""
    grid = numbers(values, "alpha.grid")
    if not least <= len(grid) <= limits.ALPHA_POINTS:
        raise InputError(f"alpha.grid: needs {least} to {limits.ALPHA_POINTS} values, not {len(grid)}")
    ends = (grid.min, grid.max)[: len(grid)] if isinstance(grid, Range) else grid
    checked = [positive(value, "alpha.grid") for value in ends]
    if set(map(compare, checked, checked[1:])) not in (set(), {1}, {-1}):
        raise InputError("alpha.grid: sort the values and remove repeats")
    return grid


@dataclass(frozen=True)
class Search:
    """The span to which ln(ρ/m) is restricted.

    `size = "grow"` adds functions until Q rises by less than `tolerance`. Given `coefficients` are evaluated
    as they are, with no search.
    """

    space: str = "full"
    size: int | str | None = None
    period: Exact | None = None
    tolerance: Exact | None = None
    coefficients: Numbers | None = None

    def __post_init__(self) -> None:
        check_choice(self.space, ("full", "svd", "fourier"), "search.space")
        for key in ("size", "coefficients"):
            if self.space == "full" and getattr(self, key) is not None:
                raise InputError(f'search.{key}: the full space takes none; set space = "svd" or "fourier"')
        if self.size is not None and self.size != "grow":
            assign(self, size=whole(self.size, "search.size", 1, limits.GRID_POINTS))
        if self.coefficients is not None:
            assign(self, coefficients=numbers(self.coefficients, "search.coefficients"))
            if self.size not in (None, len(self.coefficients)) or not len(self.coefficients):
                raise InputError("search.coefficients: give one for each of the `size` functions")
            assign(self, size=len(self.coefficients))
        if self.space == "fourier" and self.size is None:
            raise InputError('search.size: the Fourier space needs a number of functions, or "grow"')
        if self.period is not None:
            if self.space != "fourier":
                raise InputError("search.period: only the Fourier space has one; remove it")
            assign(self, period=positive(self.period, "search.period"))
        if self.tolerance is not None:
            if self.size != "grow":
                raise InputError('search.tolerance: only size = "grow" uses it; remove it')
            assign(self, tolerance=positive(self.tolerance, "search.tolerance"))
