"""A whole problem: exact, checked and immutable."""

import dataclasses
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from refmem import limits
from refmem.arithmetic import Arithmetic, Array, Operator
from refmem.errors import InputError, check_choice

from .checks import check_problem
from .data import Data
from .entropy import Entropy
from .grid import Grid
from .kernel import FERMIONIC_MATSUBARA, MATSUBARA, Kernel
from .model import Constraint, Model
from .numbers import (
    Exact,
    Numbers,
    Range,
    assign,
    compare,
    exact,
    is_even,
    is_list,
    positive,
    spell,
    whole,
)
from .sampling import Sampling
from .settings import Alpha, Search

DEFAULT_FLOOR = Fraction(1, 10**100)


@dataclass(frozen=True)
class Problem:
    """The fields are the tables of the problem file.

    Plain values stand for the obvious object: a kernel's name, matrix or mpmath function; an array of ω; a
    model's formula, function or array; an entropy's name; α or a rule's name; (formula, value) constraints.
    """

    kernel: Kernel | None = None
    omega: Grid = None  # type: ignore[assignment]  # required, but second in the file
    data: Data | None = None
    model: Model = field(default_factory=Model)
    constraints: tuple[Constraint, ...] = ()
    entropy: Entropy = field(default_factory=Entropy)
    alpha: Alpha | None = None
    search: Search = field(default_factory=Search)
    sampling: Sampling = field(default_factory=Sampling)
    digits: int = 50
    floor: Exact = DEFAULT_FLOOR
    description: str = ""
    difficulty: str = ""
    models: tuple[Model, ...] = ()  # the alternatives that `compare_models` tries

    def __post_init__(self) -> None:
        if self.omega is None:
            raise InputError("omega: a problem needs a frequency grid, with min, max and count")
        if not (self.data is None or isinstance(self.data, Data)):
            raise InputError("data: expected refmem.Data(x, value, error)")
        if not isinstance(self.description, str):
            raise InputError("description: expected text")
        if self.difficulty != "":
            check_choice(self.difficulty, ("easy", "medium", "hard"), "difficulty")
        assign(
            self,
            models=tuple(map(_model, self.models)),
            kernel=_kernel(self.kernel),
            omega=self.omega if isinstance(self.omega, Grid) else Grid(self.omega),
            model=_model(self.model),
            constraints=tuple(c if isinstance(c, Constraint) else Constraint(*c) for c in self.constraints),
            entropy=self.entropy if isinstance(self.entropy, Entropy) else Entropy(self.entropy),
            alpha=_alpha(self.alpha),
            search=self.search if isinstance(self.search, Search) else Search(self.search),
            digits=whole(self.digits, "digits", 1, limits.DIGITS),
            floor=positive(self.floor, "floor"),
        )
        if (
            compare(self.floor, Fraction(10) ** limits.SMALLEST_FLOOR_EXPONENT) < 0
            or compare(self.floor, 1) >= 0
        ):
            raise InputError(f"floor: must be at least 1e{limits.SMALLEST_FLOOR_EXPONENT} and below 1")
        check_problem(self)

    def replace(self, **changes: Any) -> Self:
        """The same problem with some fields changed."""
        return dataclasses.replace(self, **changes)

    @cached_property
    def x(self) -> Numbers:
        """The data's points, with Matsubara indices turned into frequencies."""
        if self.data is None or self.kernel is None:
            return ()
        if self.data.x is not None:
            return self.data.x
        if self.kernel.beta is None or self.kernel.type not in MATSUBARA:
            raise InputError("data.n: Matsubara indices need a Matsubara kernel and kernel.beta")
        multiples = tuple(
            Fraction(2 * n + (self.kernel.type in FERMIONIC_MATSUBARA)) for n in self.data.n or ()
        )
        unit = f"pi/({spell(self.kernel.beta)})"

        def frequency(multiple: Fraction) -> Exact:
            return exact(f"{multiple}*{unit}", "data.n") if multiple else multiple

        # Zero must be exact, which the ends of a range are.
        if is_even(multiples) and 0 not in multiples[1:]:
            return Range(frequency(multiples[0]), frequency(multiples[-1]), len(multiples))
        return tuple(map(frequency, multiples))

    @property
    def rows(self) -> int:
        """The number of real data."""
        return len(self.x) * (2 if self.kernel is not None and self.kernel.is_complex else 1)

    @property
    def is_estimated(self) -> bool:
        """Whether it holds a user's mpmath function, which cannot be enclosed."""
        formulas = [self.model.formula, *(constraint.formula for constraint in self.constraints)]
        return any(map(callable, [self.kernel and self.kernel.formula, *formulas]))

    def kernel_operator(self, arithmetic: Arithmetic) -> Operator:
        """The bare kernel; without data it has no rows."""
        if self.kernel is None or self.data is None:
            return arithmetic.matrix(arithmetic.full((0, len(self.omega)), 0))
        return self.kernel.operator(arithmetic, self.x, self.omega.values)

    def model_values(self, arithmetic: Arithmetic) -> Array:
        return self.model.evaluate(arithmetic, self.omega, self._beta(arithmetic))

    def constraint_rows(self, arithmetic: Arithmetic) -> Array:
        """c_k(ω_l)."""
        rows = arithmetic.full((len(self.constraints), len(self.omega)), 0)
        for index, constraint in enumerate(self.constraints):
            rows[index] = constraint.evaluate(
                arithmetic, self.omega.points(arithmetic), self._beta(arithmetic)
            )
        return rows

    def _beta(self, arithmetic: Arithmetic) -> Any:
        return (self.kernel or Kernel("laplace")).beta_in(arithmetic)


def _kernel(given: Any) -> Kernel | None:
    if given is None or isinstance(given, Kernel):
        return given
    if isinstance(given, str):
        return Kernel(given)
    return Kernel("formula", formula=given) if callable(given) else Kernel("matrix", matrix=given)


def _model(given: Any) -> Model:
    if isinstance(given, Model):
        return given
    return Model(values=given) if is_list(given) else Model(formula=given)


def _alpha(given: Any) -> Alpha | None:
    if given is None or isinstance(given, Alpha):
        return given
    is_rule = isinstance(given, str) and given.isidentifier() and given not in ("pi", "e")
    return Alpha(rule=given) if is_rule else Alpha(value=given)
