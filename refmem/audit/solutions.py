"""The exact solutions near one truth, for the inputs as doubles and with suspects added."""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

from refmem.arithmetic import Array
from refmem.errors import RefmemError
from refmem.methods.inputs import Inputs, float_inputs
from refmem.methods.rules import is_average
from refmem.methods.spaces import space_of
from refmem.methods.spectrum import solve
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.lists import numbers
from refmem.problem.settings import Search
from refmem.results.spectrum import SpectrumResult

from .accuracy import Target
from .linearised import Linearised
from .shapes import over_peak
from .suspects import ON_OUTPUT, Suspect, Suspects, Variant, applied, known_suspects

UNSOLVABLE = (ValueError, ArithmeticError, RefmemError)  # numpy's LinAlgError is a ValueError
_DIGITS = 20


class Solutions:
    """They are kept, so that several spectra share them. `stated` is a code without a fault."""

    def __init__(self, truth: SpectrumResult) -> None:
        self.truth, self.problem, self.rho = truth, truth.problem, truth.rho.float64
        self.hidden = _hidden(truth)
        self.inputs, self.target = float_inputs(self.problem), Target(truth)
        self.has_one_alpha = not is_average(self.problem)
        if self.inputs.alpha is None and self.has_one_alpha:
            self.inputs = replace(self.inputs, alpha=float(truth.alpha))
        self.stated = Variant(self.inputs.for_hidden(), self.problem.search, self.inputs.blur)
        self._solved: dict[Hashable, SpectrumResult | None] = {}
        self._functions: dict[Search, Array | None] = {}

    @cached_property
    def rounding_error(self) -> float:
        """The error of the exact solution for the rounded inputs."""
        rounded = self._solution(self.stated, ())
        return math.nan if rounded is None else over_peak(self.stated.output(rounded) - self.rho, self.rho)

    @cached_property
    def suspects(self) -> list[Suspect]:
        known = known_suspects(self.problem, self.inputs)
        return [suspect for suspect in known if self.has_one_alpha or suspect.part in ON_OUTPUT]

    def functions(self, search: Search) -> Array | None:
        """Those that span a search space, unless it is sure to hold the optimum."""
        if search not in self._functions:
            kind, rank = space_of(search), min(self.inputs.kernel.shape)
            is_whole = kind.holds_optimum(search, rank) and not self.problem.constraints
            self._functions[search] = (
                None if is_whole else kind.functions(self.problem.replace(search=search))
            )
        return self._functions[search]

    def expected(self, start: Variant, suspects: Suspects) -> Array | None:
        """What a code would return that is faultless but for these suspects; None if that has no answer."""
        if start.search == self.problem.search and all(suspect.part in ON_OUTPUT for suspect in suspects):
            return applied(suspects, start).output(self.hidden_of(start, ()))
        hidden = self._solution(start, suspects)
        return None if hidden is None else applied(suspects, start).output(hidden)

    def hidden_of(self, start: Variant, suspects: Suspects) -> Array:
        """The truth stands in where there is no solution."""
        solution = self._solution(start, suspects)
        return self.hidden if solution is None else solution

    def linearised(self, suspects: Suspects) -> Linearised:
        """The problem with these suspects, near its optimum."""
        result = self._result(self.stated, suspects) or self.truth
        return Linearised(applied(suspects, self.stated).inputs, _hidden(result), result.log_ratio.float64)

    def _solution(self, start: Variant, suspects: Suspects) -> Array | None:
        result = self._result(start, suspects)
        return None if result is None else _hidden(result)

    def _result(self, start: Variant, suspects: Suspects) -> SpectrumResult | None:
        """None if doubles cannot state the problem, or it has no answer."""
        changes = tuple(s for s in suspects if s.part not in (*ON_OUTPUT, "space"))
        search = applied(tuple(s for s in suspects if s.part == "space"), start).search
        key, is_own_space = (frozenset(changes), search), search == self.problem.search
        if key not in self._solved:
            self._solved[key] = None
            if self.truth.status == "bounded" and is_own_space:
                return None
            try:
                p = applied(changes, start).inputs
                # The basis of a rounded kernel spans another space, so another space keeps the exact inputs.
                fields = _fields(p) if changes or is_own_space else {}
                alpha = self.problem.alpha if p.alpha is None else p.alpha
                self._solved[key] = solve(
                    self.problem.replace(**fields, alpha=alpha, search=search, digits=_DIGITS, models=())
                )
            except UNSOLVABLE:
                pass
        return self._solved[key]


def _hidden(result: SpectrumResult) -> Array:
    return result.arrays.get("hidden", result.rho).float64


def _fields(p: Inputs) -> dict[str, Any]:
    """Those of a problem that holds exactly these doubles."""
    fields = {
        "kernel": None,
        "data": None,
        "preblur": None,
        "omega": Grid(numbers(p.omega, "omega"), numbers(p.weights, "weights")),
        "model": p.model,
        "constraints": tuple(zip(p.constraints, p.constraint_values, strict=True)),
    }
    if not len(p.data):
        return fields
    noise: dict[str, Any] = {"error": p.error} if p.covariance is None else {"covariance": p.covariance}
    data = Data(range(len(p.data)), p.data, eigenvalue_cut=p.eigenvalue_cut, opposite_sign=True, **noise)
    return fields | {"kernel": p.kernel, "data": data}
