"""The kernel, the constraints and one observable at any ω of the window, and the proof that Bᵀz ≤ f at all of them."""

from functools import cache
from itertools import pairwise

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls, Matrix
from refmem.arithmetic.boxes import Boxes, sizes
from refmem.numerics.kernel import operator_of
from refmem.numerics.off_axis import rows_off_axis
from refmem.numerics.quadrature import Panels
from refmem.problem.kernel import beta_in
from refmem.problem.kernels.base import Arguments
from refmem.problem.lists import evaluate
from refmem.problem.numbers import approximate
from refmem.problem.observable import Observable
from refmem.problem.problem import Problem
from refmem.proof import require
from refmem.proof.continuum import observable_sizes
from refmem.proof.positive import dips, from_legendre
from refmem.proof.quadrature import BOUND_BITS, FAR, legendre_series, surroundings

from ..panels import first_panels

_MOST_HALVINGS = 10
_CHECKERS_SHARE = 2**16  # by which the checker's bounds off the real axis may be looser


class Curves:
    """The unwhitened rows of B, on panels of `order` nodes. What it evaluates on a panel serves every observable."""

    def __init__(self, problem: Problem, balls: Balls, order: int) -> None:
        assert problem.kernel is not None
        self.problem, self.kernel, self.balls, self.order = problem, problem.kernel, balls, order
        self.beta = beta_in(self.kernel, balls)
        self.on_panel, self.far = cache(self._on_panel), cache(self._far)

    def at(self, omega: Array) -> Array:
        balls, problem = self.balls, self.problem
        at = Arguments(balls, evaluate(problem.x, balls), omega, self.beta, self.kernel.formula)
        constraints = [each.evaluate(balls, omega, self.beta) for each in problem.constraints]
        return np.vstack([operator_of(self.kernel, at).dense(), *constraints])

    def _on_panel(self, panel: Panels) -> tuple[Array, Matrix]:
        nodes = panel.rule(self.balls)[0]
        return nodes, self.balls.matrix(self.at(nodes))

    def _far(self, panel: Panels) -> Array:
        with Boxes(BOUND_BITS) as boxes:
            kernel, constraints, _ = rows_off_axis(self.problem, surroundings(panel, FAR), boxes)
            return np.asarray(sizes(np.concatenate([kernel, constraints])[:, 0]))

    def panels(self, *observables: Observable) -> list[Panels]:
        """The first ones, each by itself, on which B and these observables are tame."""
        return _each(first_panels(self.problem.replace(observables=observables), self.order))


def _each(panels: Panels) -> list[Panels]:
    return [Panels(pair, panels.order) for pair in pairwise(panels.edges)]


class Slack:
    """s = f − Bᵀz for one observable times `sign`. Its `panels` are halved as the proof needs."""

    def __init__(self, curves: Curves, observable: Observable, sign: int) -> None:
        self.curves, self.observable, self.sign = curves, observable, sign
        self.panels = curves.panels(observable)
        self._least_width = min(map(_width, self.panels)) / 2**_MOST_HALVINGS

    def cost(self, omega: Array) -> Array:
        """f, at points that are not the ends of a range."""
        return np.asarray(self.observable.at(self.curves.balls, omega, self.curves.beta)[0] * self.sign)

    def dips(self, multipliers: Array, room: Array) -> list[arb]:
        """Points where s may be negative. If there are none, s ≥ 0 on the whole window.

        The multipliers are unwhitened, and `room` is their part that only makes room for errors.
        """
        curves, found = self.curves, []
        waiting, self.panels = self.panels[::-1], []
        while waiting:
            panel = waiting.pop()
            nodes, rows = curves.on_panel(panel)
            far = curves.balls.dot(abs(multipliers), curves.far(panel))
            far += observable_sizes([self.observable], curves.kernel, panel)[0]
            series, (radius,) = legendre_series(panel, self.cost(nodes) - rows.adjoint(multipliers), far)
            polynomial, error = from_legendre(series[:, 0])
            floor = (radius * _CHECKERS_SHARE + error).upper()
            require(floor.is_finite(), "the slack is not bounded off the real axis")
            places = list(dips(polynomial, floor))
            if places and not (4 * floor < -rows.adjoint(room)).all():
                require(_width(panel) > self._least_width, "the slack is not resolved between the points")
                waiting += _each(panel.halved([1]))[::-1]
                continue
            (centre,), (half,) = panel.spans(curves.balls)
            found += [(centre + half * place).mid() for place in places]
            self.panels.append(panel)
        return found


def _width(panel: Panels) -> float:
    return approximate(panel.edges[1]) - approximate(panel.edges[0])
