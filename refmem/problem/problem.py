"""A whole problem: exact, checked and immutable."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from refmem import limits
from refmem.arithmetic import Arithmetic, Array
from refmem.errors import InputError, check_choice

from .checks import check_constraints, check_data, check_model, check_observables
from .data import Data
from .display import shown
from .entropy import Entropy
from .function import Function, FunctionLike
from .grid import Grid
from .kernel import Kernel, beta_in
from .lists import Numbers, Range, is_even
from .matrix import Matrix
from .model import Constraint, Model
from .numbers import Exact, Number, RowsLike, assign, compare, exact, is_list, positive, spell, whole
from .observable import Observable
from .preblur import Preblur
from .sampling import Sampling
from .settings import Alpha, Search

ModelLike: TypeAlias = Model | FunctionLike | Iterable[Number]

DEFAULT_FLOOR = Fraction(1, 10**100)


@dataclass(frozen=True, init=False)
class Problem:
    """An exact statement of a problem. Its fields are the tables of docs/problem-file.md, and cannot be changed.

    Most fields also take a plain value in place of the object, such as an array for `omega` or a number for
    `alpha`; docs/python.md lists these. `models` are the default models that `compare_models` tries.
    """

    kernel: Kernel | None
    omega: Grid
    data: Data | None
    model: Model
    constraints: tuple[Constraint, ...]
    entropy: Entropy
    alpha: Alpha | None
    search: Search
    sampling: Sampling
    digits: int
    floor: Exact
    description: str
    difficulty: str
    models: tuple[Model, ...]
    preblur: Preblur | None
    observables: tuple[Observable, ...]
    matrix: Matrix | None

    def __init__(
        self,
        kernel: Kernel | str | Function | RowsLike | None = None,
        omega: Grid | Iterable[Number] | None = None,
        data: Data | None = None,
        model: ModelLike = Model(),
        constraints: Iterable[Constraint | tuple[FunctionLike | Iterable[Number], Number]] = (),
        entropy: Entropy | str = Entropy(),
        alpha: Alpha | Number | None = None,
        search: Search | str = Search(),
        sampling: Sampling = Sampling(),
        digits: int = 50,
        floor: Number = DEFAULT_FLOOR,
        description: str = "",
        difficulty: str = "",
        models: Iterable[ModelLike] = (),
        preblur: Preblur | Number | None = None,
        observables: Iterable[Observable | FunctionLike | Iterable[Number]] = (),
        matrix: Matrix | None = None,
    ) -> None:
        if omega is None:
            raise InputError("omega: a problem needs a frequency grid, with min, max and count")
        if not (data is None or isinstance(data, Data)):
            raise InputError("data: expected refmem.Data(x, value, error)")
        if isinstance(observables, str) or not isinstance(observables, Iterable):
            raise InputError('observables: expected a list, such as ["omega^2"]')
        if not isinstance(description, str):
            raise InputError("description: expected text")
        if difficulty != "":
            check_choice(difficulty, ("easy", "medium", "hard"), "difficulty")
        assign(
            self,
            kernel=_kernel(kernel),
            omega=omega if isinstance(omega, Grid) else Grid(omega),
            data=data,
            model=_model(model),
            constraints=tuple(c if isinstance(c, Constraint) else Constraint(*c) for c in constraints),
            entropy=entropy if isinstance(entropy, Entropy) else Entropy(entropy),
            alpha=_alpha(alpha),
            search=search if isinstance(search, Search) else Search(search),
            sampling=sampling,
            digits=whole(digits, "digits", 1, limits.DIGITS),
            floor=positive(floor, "floor"),
            description=description,
            difficulty=difficulty,
            models=tuple(map(_model, models)),
            preblur=preblur if preblur is None or isinstance(preblur, Preblur) else Preblur(preblur),
            observables=tuple(o if isinstance(o, Observable) else Observable(o) for o in observables),
            matrix=matrix,
        )
        self._check()

    def _check(self) -> None:
        grid, kernel, digits = self.omega, self.kernel, self.digits
        if (
            compare(self.floor, Fraction(10) ** limits.SMALLEST_FLOOR_EXPONENT) < 0
            or compare(self.floor, 1) >= 0
        ):
            raise InputError(f"floor: must be at least 1e{limits.SMALLEST_FLOOR_EXPONENT} and below 1")
        if self.data is not None:
            if kernel is None:
                raise InputError("kernel: data need a kernel; set kernel.type")
            check_data(self.data, self.x, kernel, grid, digits)
        if self.search.count > len(grid):
            raise InputError(
                f"search.size: a grid of {len(grid)} points has room for at most {len(grid)} functions"
            )
        if len(self.models) > limits.MODELS:
            raise InputError(f"models: there may be at most {limits.MODELS}")
        for index, model in enumerate([self.model, *self.models]):
            check_model(model, f"model {index}" if index else "model", kernel, grid, digits)
        check_constraints(self.constraints, kernel, grid, digits)
        check_observables(self.observables, kernel, grid, digits)
        if self.matrix is not None:
            self.matrix.check(kernel, self.data)
        if self.preblur is not None:
            self.preblur.check(kernel, grid, bool(self.constraints))

    __repr__ = shown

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
        if self.kernel.beta is None or self.kernel.kind.axis != "matsubara":
            raise InputError("data.n: Matsubara indices need a Matsubara kernel and kernel.beta")
        multiples = tuple(Fraction(2 * n + self.kernel.kind.is_fermionic) for n in self.data.n or ())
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
        formulas = [self.model.formula, *(part.formula for part in self.constraints + self.observables)]
        return any(map(callable, [self.kernel and self.kernel.formula, *formulas]))

    def model_values(self, arithmetic: Arithmetic, weights: Array | None = None) -> Array:
        return self.model.evaluate(arithmetic, self.omega, beta_in(self.kernel, arithmetic), weights)

    def constraint_rows(self, arithmetic: Arithmetic) -> Array:
        """c_k(ω_l)."""
        rows = arithmetic.full((len(self.constraints), len(self.omega)), 0)
        for index, constraint in enumerate(self.constraints):
            rows[index] = constraint.evaluate(
                arithmetic, self.omega.points(arithmetic), beta_in(self.kernel, arithmetic)
            )
        return rows

    @cached_property
    def single_observables(self) -> list[Observable]:
        """One for each row of a result."""
        return [single for observable in self.observables for single in observable.singles]

    @property
    def observable_labels(self) -> list[str]:
        return [observable.label for observable in self.single_observables]

    def observable_rows(self, arithmetic: Arithmetic) -> Array:
        """f_k(ω_l)."""
        beta = beta_in(self.kernel, arithmetic)
        return np.concatenate([each.on_grid(arithmetic, self.omega, beta) for each in self.observables])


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
