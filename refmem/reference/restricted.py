"""The best spectrum in a restricted search space, and how far its Q falls short of the full optimum."""

import dataclasses
import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls, Scalar
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.convert import magnitude, to_float, to_fraction
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import GaveUp, InputError
from refmem.problem.numbers import Numbers, approximate, evaluate, numbers, spell
from refmem.problem.objectives import Span
from refmem.problem.problem import Problem
from refmem.problem.settings import Search
from refmem.proof import Unproved
from refmem.proof.minimum import enclose_minimum
from refmem.solvers.minimise import descend_constrained, polish, project

from . import space
from .answer import Answer
from .certificate import around, digits_for, spelled
from .workspace import Workspace

_DOUBLE_STEPS = 1500
_MULTIPLE_STEPS = 40
_LARGEST_DOUBLE_COEFFICIENT_BITS = 24
_GROWTH_TOLERANCE = 1e-3
_PROOF_ATTEMPTS = 3
_BASIS_SPARE_BITS = 96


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


class Restricted:
    """Gives the answer at any accuracy from the full optimum, at whose α it works. It searches only once."""

    def __init__(self, workspace: Workspace, full: Callable[[int, bool], Answer]) -> None:
        problem = workspace.problem
        search = problem.search
        if problem.entropy.eta != 1:
            raise InputError("search.space: restricted spaces are defined for the Shannon entropy only")
        if problem.constraints and (search.coefficients is not None or search.size == "grow"):
            raise InputError('search: under constraints, give a number as size; not coefficients or "grow"')
        if problem.alpha is not None and problem.alpha.rule == "bryan":
            raise InputError('search.space: a restricted space needs one α, not the "bryan" average')
        self.workspace, self.problem, self.full = workspace, problem, full
        self.size = problem.search.size if isinstance(problem.search.size, int) else 0
        self.given: Numbers | None = problem.search.coefficients
        self.found: Array | None = None
        self.failures = 0
        self.stiffness: list[arb] = []

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        full, finder = self.full(accuracy + 32, certify), self.workspace.finder
        with Balls(full.arrays.arithmetic.bits) as balls:
            self.stiffness = self.stiffness or _stiffness(full)
            if self.problem.search.space == "fourier":
                self.size = self.size or self._grow(full)
                return self._in_span(full, space.fourier(self.problem, self.size, balls), accuracy, certify)
            most = min(self.problem.rows, len(self.problem.omega))
            is_whole = self.given is None and not self.problem.constraints and not 0 < self.size < most
            bits = accuracy + _BASIS_SPARE_BITS if certify else balls.bits
            basis = space.singular(self.problem, 0 if is_whole else self.size, finder, bits, certify)
            if is_whole:
                answer = self._whole(balls, full, basis.functions, most)
            else:
                answer = self._in_span(full, basis.functions, accuracy, certify)
        return dataclasses.replace(
            answer,
            status="assumed" if basis.assumptions else answer.status,
            notes=(*answer.notes, *basis.assumptions),
            certificate=answer.certificate | basis.certificate,
        )

    def _in_span(self, full: Answer, functions: Array, accuracy: int, certify: bool) -> Answer:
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

    def _whole(self, balls: Balls, full: Answer, functions: Array, most: int) -> Answer:
        """ln(ρ/m) = Kᵀy lies in the span of all `most` singular vectors, so the full optimum is this space's."""
        coefficients = balls.matmul(functions.T, full.log_ratio)
        notes = ["This space holds the range of the kernel, and with it the full optimum."]
        if len(coefficients) == most:
            coefficients = np.concatenate([coefficients, balls.full(max(self.size - most, 0), 0)])
        else:
            notes.append(
                f"Only the coefficients of the {len(coefficients)} functions above the floor are written; "
                "if the kernel's rank is higher, a lower floor gives more."
            )
        return dataclasses.replace(
            full,
            values={"gap": arb(0)},
            tables=full.tables | {"coefficients": Enclosure(coefficients, "column")},
            notes=(*full.notes, *notes),
        )

    def _local(self, full: Answer, span: Span) -> Array | None:
        """Balls around a strict local optimum; failing that, the best coefficients found become the given ones."""
        if self.found is None:
            self.found = self._search(full, span.functions.entries)[0]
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

    def _search(self, full: Answer, functions: Array) -> tuple[Array, Scalar]:
        """Descents in doubles, from the model and from the projection of the full optimum. Where the optimum's
        coefficients are too large for doubles, more bits go on from the better end and from the projection."""
        depth = max(magnitude(upper_bound(full.log_ratio)), 0)
        best = None
        with suppress(ArithmeticError):
            best = self._descents(DOUBLE, full, functions, np.zeros(functions.shape[1]), _DOUBLE_STEPS)
        if best is None or (self.problem.search.space == "svd" and depth > _LARGEST_DOUBLE_COEFFICIENT_BITS):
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

    def _grow(self, full: Answer) -> int:
        """The first odd size at which one more sine and cosine raise Q by less than the tolerance."""
        given = self.problem.search.tolerance
        tolerance = _GROWTH_TOLERANCE if given is None else approximate(given)
        size, cost = 1, math.inf
        for larger in range(1, len(self.problem.omega) + 1, 2):
            with DOUBLE:
                lower = to_float(self._search(full, space.fourier(self.problem, larger, DOUBLE))[1])
            if not cost - lower >= tolerance:
                break
            size, cost = larger, lower
        return size

    def _answer(self, full: Answer, span: Span, variables: Array, status: str) -> Answer:
        point, search = span.at(variables), self.problem.search
        coefficients, residuals = point.coefficients, point.residuals[: span.dual.data_rows]
        entropy = span.dual.entropy_at(point.field, point.ratio)
        shortfall = (
            full.alpha * (full.entropy - entropy)
            + (span.arithmetic.dot(residuals, residuals) - full.chi2) / 2
        )
        recorded = Search(
            search.space,
            len(coefficients),
            space.period(self.problem) if search.space == "fourier" else None,
            coefficients=self.given,
        )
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
