"""For a matrix: one grid, and each element's constant, norm and target."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from refmem.methods.elements import matrix_of
from refmem.problem.lists import Range
from refmem.problem.matrix import Position, describe
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem

from .draft import Draft
from .method import Method, alpha_for, rounded_constant, settle_method
from .survey import Survey

_MOST_INTERVALS = 3200


def settle_matrix(draft: Draft, problem: Problem) -> tuple[Method, dict[Position, dict[str, Any]]]:
    """What the elements share, and the keys that each has for itself."""
    matrix = matrix_of(problem)
    problems = {part.position: problem.replace(matrix=None, data=part.data) for part in matrix.elements}
    diagonal = list(problems)[: matrix.size]

    def settled(position: Position, grid: Range | None = None) -> tuple[Method, Draft]:
        own = replace(draft, name=f"{draft.name}, {describe(position)}", data=dict(draft.data), remarks=[])
        return settle_method(own, problems[position], grid), own

    grid = _common([settled(position)[0].grid for position in diagonal])
    keys: dict[Position, dict[str, Any]] = {}
    for position in diagonal:
        method, own = settled(position, grid)
        keys[position] = {"norm": method.norm, **_own_keys(method.alpha)}
        if "subtract" in own.data.keys() - draft.data.keys():
            keys[position]["data.subtract"] = own.data["subtract"]
            del draft.reasons["data.subtract"]
        draft.remarks += [f"{describe(position)}: {remark}" for remark in own.remarks]
    is_self_energy = any("data.subtract" in own for own in keys.values())
    if is_self_energy:
        draft.remarks.append("The real parts tend to constants, as in a self-energy; each is subtracted.")
    for position in list(problems)[matrix.size :]:
        survey = Survey(problems[position])
        weight = math.sqrt(math.prod(approximate(keys[i, i, "re"]["norm"]) for i in position[:2]))
        best = survey.signed_fit(grid, weight, is_self_energy or bool(draft.data.get("subtract")))
        keys[position] = _own_keys(alpha_for(survey.rows, best.chi2, math.inf)[0])
        if best.constant:
            keys[position]["data.subtract"] = rounded_constant(survey, best)
    reason = "χ² = each element's target, or else the number of real data"
    return Method(grid, method.norm, {"rule": "historic"}, reason), keys


def _own_keys(alpha: dict[str, Any]) -> dict[str, Any]:
    return (
        {"alpha.value": alpha["value"]}
        if "value" in alpha
        else {key: alpha[key] for key in alpha.keys() - {"rule"}}
    )


def _common(grids: list[Range]) -> Range:
    """The widest window, with about the finest step."""
    widest = max(grids, key=lambda grid: approximate(grid.max))
    finest = min(approximate(grid.max) / len(grid) for grid in grids)
    intervals = min(400 * round(approximate(widest.max) / finest / 400), _MOST_INTERVALS)
    top: Any = widest.max
    if approximate(widest.min) > 0:  # the kernel has a pole at zero
        return Range(Fraction(top, intervals), top, intervals)
    return Range(widest.min, top, intervals + 1)
