"""Between a matrix problem and the ordinary problems of its elements."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from refmem.errors import InputError
from refmem.problem.data import Data
from refmem.problem.matrix import Element, Matrix, describe, hermitian_part, positions
from refmem.problem.model import Constraint, Model
from refmem.problem.numbers import Number, spell
from refmem.problem.problem import Problem

from .spectrum import solve


def matrix_problem(problem: Problem, values: Any, error: Any, floor: Number | None = None) -> Problem:
    """The problem for the data `values[point, i, j]`, at the points of `problem.data`.

    `error` is a number, a number for each point, or an array like `values`.
    """
    points, kernel = problem.data, problem.kernel
    if points is None or kernel is None:
        raise InputError("matrix_problem: the problem needs a kernel, and its points as refmem.Data(x)")
    values, error = np.asarray(values), np.asarray(error)
    if values.ndim != 3 or values.shape[:2] != (len(points), values.shape[2]):
        raise InputError(f"values: has the shape {values.shape}, and not ({len(points)}, size, size)")
    if error.shape not in ((), values.shape[:1], values.shape):
        raise InputError(f"error: has the shape {error.shape}; give one, one a point, or one a value")

    def function(i: int, j: int) -> Data:
        errors = error[:, i, j] if error.ndim == 3 else error
        return Data(points.x, values[:, i, j].tolist(), errors.tolist(), n=points.n)

    size = values.shape[1]
    parts = {position: hermitian_part(function, position, kernel) for position in positions(size)}
    elements = [Element((i, j), data, part) for (i, j, part), data in parts.items() if data is not None]
    return problem.replace(data=Data(points.x, n=points.n), matrix=Matrix(size, elements, floor))


def matrix_of(problem: Problem) -> Matrix:
    if problem.matrix is None:
        raise InputError("matrix: the problem has none; add [matrix], or see refmem.matrix_problem")
    return problem.matrix


def element_problem(problem: Problem, row: int, column: int, part: str = "re") -> Problem:
    """One element of a matrix problem as an ordinary problem. `part` is "re" or "im".

    The model of an off-diagonal element comes from the two diagonal spectra, so those are solved first.
    """
    elements = matrix_of(problem).elements
    found = [element for element in elements if element.position == (row, column, part)]
    if not found:
        listed = ", ".join(describe(element.position) for element in elements)
        raise InputError(f"matrix: has no data for the part {part!r} of [{row}, {column}], but for {listed}")

    def diagonal(i: int) -> list[str]:
        return list(solve(element_problem(problem, i, i)).rho.text)

    return as_problem(problem, found[0], diagonal)


def as_problem(problem: Problem, element: Element, diagonal: Callable[[int], Sequence[str]]) -> Problem:
    """`diagonal(i)` gives the printed decimals of ρ_ii. A constraint's value stands for that times the identity."""
    defaults: dict[str, Any] = {}
    if not element.is_diagonal:
        (i, j), floor = element.index, matrix_of(problem).floor
        defaults = {
            "model": element.model or _geometric_mean(diagonal(i), diagonal(j), floor),
            "entropy": "plus-minus",
            "constraints": [Constraint(constraint.formula, 0) for constraint in problem.constraints],
        }
    own = {key: getattr(element, key) for key in ("model", "alpha", "entropy") if getattr(element, key)}
    return problem.replace(matrix=None, data=element.data, **(defaults | own))


def _geometric_mean(first: Sequence[str], second: Sequence[str], floor: Any) -> Model:
    """√|ρ_ii ρ_jj| + floor, exactly. The default floor lies twelve decades below the two peaks."""
    decades = sum(max(Decimal(text).adjusted() for text in texts) for texts in (first, second))
    added = f"1e{decades // 2 - 12}" if floor is None else f"({spell(floor)})"
    pairs = zip(first, second, strict=True)
    return Model(values=[f"sqrt({a.lstrip('-')}*{b.lstrip('-')})+{added}" for a, b in pairs])
