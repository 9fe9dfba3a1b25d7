"""The best spectrum in a restricted search space, and how far its Q falls short of the full optimum."""

import dataclasses
import math
from abc import abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Scalar
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.convert import magnitude, to_fraction
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import GaveUp, InputError
from refmem.numerics.objectives import Span
from refmem.problem.lists import Numbers, evaluate, numbers
from refmem.problem.numbers import spell
from refmem.problem.problem import Problem
from refmem.problem.settings import Search
from refmem.proof import Unproved
from refmem.proof.minimum import enclose_minimum
from refmem.solvers.minimise import descend_constrained, polish, project

from ..answer import Answer
from ..certificate import around, digits_for, spelled
from ..rules.base import Rule
from .base import Space

_DOUBLE_STEPS = 1500
_MULTIPLE_STEPS = 40
_LARGEST_DOUBLE_COEFFICIENT_BITS = 24
_PROOF_ATTEMPTS = 3


def _stiffness(full: Answer) -> list[arb]:
    """Factors that make each constraint stiffer than all the data together."""
    dual = full.arrays.dual
    if dual.data_rows == len(dual.target):
        return []
    curvatures = (dual.entries * dual.entries) @ (dual.measure * full.ratio)
    total = full.alpha + sum(curvatures[: dual.data_rows])
    # Powers of two are exact in a certificate, and do not depend on rounding errors.
    return [
        arb(2) ** round(magnitude(total / curvature) / 2 + math.pi)
        for curvature in curvatures[dual.data_rows :]
    ]


class Restricted(Space):
    """ln(ρ/m) = Φb for given functions Φ. The coefficients b are searched for only once, and then sharpened."""

    keys: ClassVar[tuple[str, ...]] = ("size", "tolerance", "coefficients")
    has_large_coefficients: ClassVar[bool] = False  # they may cancel beyond what doubles hold

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        problem, search = self.problem, self.problem.search
        if not problem.entropy.is_shannon:
            raise InputError("search.space: restricted spaces are defined for the Shannon entropy only")
        if problem.preblur is not None:
            raise InputError("search.space: preblur takes the full space; remove [search] or [preblur]")
        if problem.constraints and (search.coefficients is not None or search.size == "grow"):
            raise InputError('search: under constraints, give a number as size; not coefficients or "grow"')
        if rule.is_average:
            raise InputError(f'search.space: a restricted space needs one α, not the "{rule.name}" average')
        self.size: int = search.count
        self.given: Numbers | None = search.coefficients
        self.found: Array | None = None
        self.failures = 0
        self.stiffness: list[arb] = []

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        full = self.rule(accuracy + 32, certify)
        with Balls(full.arrays.arithmetic.bits):
            self.stiffness = self.stiffness or _stiffness(full)
            return self.restrict(full, accuracy, certify)

    @abstractmethod
    def restrict(self, full: Answer, accuracy: int, certify: bool) -> Answer:
        """The answer in this space, usually by `in_span`. It is called inside the full optimum's arithmetic."""

    def conventions(self) -> dict[str, Any]:
        """The keys of [search] for which the space has chosen a default."""
        return {}

    def in_span(self, full: Answer, functions: Array, accuracy: int, certify: bool) -> Answer:
        balls = full.arrays.arithmetic
        span = Span(full.arrays.dual, balls.matrix(functions), full.alpha, self.stiffness)
        certificate = full.certificate | {
            "stiffness": [spell(to_fraction(factor)) for factor in self.stiffness]
        }
        if self.given is None and certify:
            texts = spelled(balls.array(self._polished(full, span)), digits_for(accuracy, 20))
            certificate["coefficients"] = list(texts)
            variables, status = enclose_minimum(span, around(texts)), "local"
        elif self.given is None and (local := self._local(full, span)) is not None:
            variables, status = local, "local"
        else:
            variables, status = evaluate(self.given or (), balls), "bounded"
        return dataclasses.replace(self._answer(full, span, variables, status), certificate=certificate)

    def _polished(self, full: Answer, span: Span) -> Array:
        assert self.found is not None
        with self.workspace.finder(span.arithmetic.bits) as own:
            return polish(self._span(own, full, span.functions.entries), self.found)

    def _local(self, full: Answer, span: Span) -> Array | None:
        """Balls around a strict local optimum; failing that, the best coefficients found become the given ones."""
        if self.found is None:
            self.found = self.search(full, span.functions.entries)[0]
        try:
            guess = self._polished(full, span)
            box = enclose_minimum(span, guess)
            self.found = guess
            return box
        except ArithmeticError as failure:
            self.failures += 1
            if isinstance(failure, Unproved) and self.failures < _PROOF_ATTEMPTS:
                raise
        if self.problem.constraints:
            raise GaveUp(
                "search.space: no strict optimum that meets the constraints was found in this space; change "
                "search.size, or use the full space"
            )
        found = span.arithmetic.array(self.found)
        self.given = numbers(Enclosure(found, "column").decimals(self._exact_digits(found)), "coefficients")
        return None

    def _exact_digits(self, coefficients: Array) -> int:
        """Coefficients are written with enough digits that rounding them does not move the spectrum."""
        return max(self.problem.digits, 24 + math.ceil(max(magnitude(upper_bound(coefficients)), 0) * 0.31))

    def _span(self, arithmetic: Arithmetic, full: Answer, functions: Array) -> Span:
        matrix = arithmetic.matrix(arithmetic.midpoints(arithmetic.array(functions)))
        return Span(
            self.workspace.arrays(arithmetic).dual,
            matrix,
            arithmetic.midpoints(arithmetic.number(full.alpha)),
            self.stiffness,
        )

    def search(self, full: Answer, functions: Array) -> tuple[Array, Scalar]:
        """Descents in doubles, from the model and from the projection of the full optimum. Where the optimum's
        coefficients are too large for doubles, more bits go on from the better end and from the projection."""
        depth = max(magnitude(upper_bound(full.log_ratio)), 0)
        best = None
        with suppress(ArithmeticError):
            best = self._descents(DOUBLE, full, functions, np.zeros(functions.shape[1]), _DOUBLE_STEPS)
        if best is None or (self.has_large_coefficients and depth > _LARGEST_DOUBLE_COEFFICIENT_BITS):
            start = np.zeros(functions.shape[1]) if best is None else best[0][: functions.shape[1]]
            arithmetic = self.workspace.finder(192 + 2 * math.ceil(depth))
            best = self._descents(arithmetic, full, functions, start, _MULTIPLE_STEPS)
        return best

    def _descents(
        self, arithmetic: Arithmetic, full: Answer, functions: Array, start: Array, steps: int
    ) -> tuple[Array, Scalar]:
        with arithmetic:
            span = self._span(arithmetic, full, functions)
            ends = [descend_constrained(span, arithmetic.array(start), steps)]
            field = arithmetic.midpoints(arithmetic.array(full.log_ratio))
            with suppress(ArithmeticError):
                ends.append(
                    descend_constrained(
                        span, project(span, field, span.dual.measure * arithmetic.exp(field)), steps
                    )
                )
            return min(ends, key=lambda end: end[1])

    def _answer(self, full: Answer, span: Span, variables: Array, status: str) -> Answer:
        point, search = span.at(variables), self.problem.search
        coefficients, residuals = point.coefficients, point.residuals[: span.dual.data_rows]
        entropy = span.dual.entropy_at(point.field, point.ratio)
        shortfall = (
            full.alpha * (full.entropy - entropy)
            + (span.arithmetic.dot(residuals, residuals) - full.chi2) / 2
        )
        recorded = Search(search.space, len(coefficients), coefficients=self.given, **self.conventions())
        problem: Problem = full.problem.replace(search=recorded)
        digits = self._exact_digits(coefficients) if status == "bounded" else 0
        note = "No strict local optimum is proved: this is the spectrum of the coefficients written."
        return Answer(
            full.arrays,
            problem,
            point.ratio,
            point.field,
            np.concatenate([residuals, variables[len(coefficients) :] * span.stiffness]) / -full.alpha,
            residuals,
            full.alpha,
            entropy=entropy,
            status=status,
            values={"gap": shortfall},
            tables=full.tables | {"coefficients": Enclosure(coefficients, "column", digits)},
            notes=full.notes + (note,) * (status == "bounded"),
            details=full.details,
        )
