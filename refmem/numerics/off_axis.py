"""Kernels and formulas, continued to boxes of complex ω. Where the result is finite, they are analytic."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import acb

from refmem.arithmetic import Array, Operator
from refmem.arithmetic.boxes import Boxes, sizes
from refmem.errors import InputError
from refmem.problem.expression import Expression, Node
from refmem.problem.function import tabulate
from refmem.problem.kernel import Kernel, beta_in
from refmem.problem.kernels.base import Arguments
from refmem.problem.lists import evaluate
from refmem.problem.problem import Problem

from .kernel import operator_of
from .nodes import FLAT


class _OffAxis(Arguments):
    """A kernel's forms for negative and for positive ω are one analytic function, so either may be chosen."""

    @property
    def is_negative(self) -> Array:
        return np.array([box.real.mid() < 0 for box in self.omega], dtype=bool)

    @property
    def bernoulli(self) -> Array:
        forms = ((t / t.expm1(), (-t / 2).exp() / (t * acb(0, 0.5)).sinc()) for t in self.exponent)
        return np.array([min(both, key=sizes) for both in forms])


def _continued(node: Node) -> Node:
    """Without the two operators that would hide a kink or a branch cut."""
    if not isinstance(node, tuple):
        return node
    name, *operands = node[0], *map(_continued, node[1:])
    if name == "Pow" and not (isinstance(operands[1], Fraction) and operands[1].denominator == 1):
        return ("exp", ("Mult", operands[1], ("log", operands[0])))
    return ("continued_abs" if name == "abs" else name, *operands)


def _analytic(formula: object, where: str) -> Expression:
    if not isinstance(formula, Expression):
        raise InputError(
            f"{where}: omega.continuous needs a formula in quotes; a table or a function cannot be bounded "
            "between its points"
        )
    return replace(formula, tree=_continued(formula.tree))


def formula_off_axis(formula: object, where: str, kernel: Kernel | None, omega: Array, boxes: Boxes) -> Array:
    """A model's or a constraint's formula. Anything else is refused, under the name `where`."""
    return tabulate(_analytic(formula, where), boxes, where, {"omega": omega}, beta=beta_in(kernel, boxes))


def kernel_off_axis(kernel: Kernel, x: Array, omega: Array, boxes: Boxes) -> Operator:
    """Its `dense()` has a row for each real datum, which is continued as a real function of ω."""
    if kernel.kind.axis == "order":
        raise InputError(
            f'kernel.type: the "{kernel.type}" kernel cannot be bounded off the real axis, as omega.continuous '
            "needs; use a fine grid"
        )
    given = _analytic(kernel.formula, f"kernel.{kernel.kind.given_as}") if kernel.kind.given_as else None
    return operator_of(kernel, _OffAxis(boxes, x, omega, beta_in(kernel, boxes), given))


def rows_off_axis(problem: Problem, omega: Array, boxes: Boxes) -> tuple[Array, Array, Array]:
    """The kernel's rows, the constraints' rows, and the model before it is given its norm."""
    kernel = boxes.full((0, len(omega)), 0)
    if problem.data is not None and problem.kernel is not None:
        kernel = kernel_off_axis(problem.kernel, evaluate(problem.x, boxes), omega, boxes).dense()
    rows = [
        formula_off_axis(c.formula, "constraint", problem.kernel, omega, boxes) for c in problem.constraints
    ]
    shape = problem.model.formula or problem.model.values or FLAT
    model = formula_off_axis(shape, "model", problem.kernel, omega, boxes)
    return kernel, np.array(rows, dtype=object).reshape(-1, len(omega)), model
