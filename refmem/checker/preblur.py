"""Preblur: the entropy sees a hidden spectrum h. g is the Gaussian whose standard deviation b is the width."""

from bisect import bisect
from functools import cached_property
from itertools import pairwise
from typing import Any

from flint import arb, arb_mat, fmpq

from .balls import Vector, apply, require, scaled, tabulate, times, widen
from .formulas import number
from .problem import Problem


class Blur:
    def __init__(self, problem: Problem) -> None:
        table = problem.document.get("preblur")
        self.problem, self.form = problem, table.get("form", "triqs") if table else None
        self.width = number(table["width"]) if table else 1
        require(
            self.width > 0 and self.form in (None, "triqs", "ana_cont", "acflow"), "the preblur is not known"
        )

    @cached_property
    def _gaussian(self) -> tuple[arb_mat, Vector]:
        """G_jl = g(ω_j − ω_l) up to a factor, and G w."""
        x = [omega / self.width for omega in self.problem.omega]
        matrix = tabulate(len(x), len(x), lambda i, j: ((x[i] - x[j]) * (x[j] - x[i]) / 2).exp())
        return matrix, apply(matrix, self.problem.weights)

    def _terms(self) -> list[tuple[Any, arb]]:
        """201 shifts t_k from −5b to 5b, each with c_k, which is g(t_k) times Simpson's weight."""
        shifts, simpson = [fmpq(k, 20) for k in range(-100, 101)], [1, *[4, 2] * 99, 4, 1]
        heights = [arb(-t * t / 2).exp() / (2 * arb.pi()).sqrt() for t in shifts]
        return [(t * self.width, g * s / 60) for t, g, s in zip(shifts, heights, simpson, strict=True)]

    def on_hidden(self, rows: arb_mat) -> arb_mat:
        """Rows that act on w ρ, as rows that act on w h."""
        if self.form is None or not rows.nrows():
            return rows
        require(self.form == "triqs", "this form of preblur takes no constraints")
        matrix, sums = self._gaussian
        return scaled(rows, [w / total for w, total in zip(self.problem.weights, sums, strict=True)]) * matrix

    @cached_property
    def kernel(self) -> arb_mat:
        """From w h to the data. The forms with a spline have Σ c_k K(x, ω + t_k)."""
        if self.form in (None, "triqs") or not self.problem.data:
            return self.on_hidden(self.problem.kernel)
        require("matrix" not in self.problem.document["kernel"], "a matrix has no values between the points")
        total = self.problem.kernel * 0
        for shift, weight in self._terms():
            moved = Problem(self.problem.document)
            moved.grid = [point + shift for point in moved.grid]
            moved.omega = [arb(point) for point in moved.grid]
            total += moved.kernel * weight
        return total

    def spectrum(self, hidden: Vector) -> Vector:
        """TRIQS has ρ = G w h / G w. The others have ρ = Σ c_k H(ω + t_k), for a cubic spline H through h."""
        if self.form is None:
            return hidden
        if self.form == "triqs":
            matrix, sums = self._gaussian
            return times(apply(matrix, times(self.problem.weights, hidden)), (1 / total for total in sums))
        knots = grid = self.problem.grid
        require(grid[0] >= 0 or grid[0] < 0, "the sign of the first ω is not known")
        if grid[0] >= 0:
            knots, hidden = [-point for point in grid[:0:-1]] + grid, hidden[:0:-1] + hidden
        spline, terms = (
            Spline([arb(point) for point in knots], hidden, self.form == "ana_cont"),
            self._terms(),
        )

        def counts(point: Any, shift: Any) -> bool:
            """ana_cont's spline is zero outside its knots."""
            if self.form == "acflow" or shift == 0 or knots[0] <= point + shift <= knots[-1]:
                return True
            require(
                point + shift < knots[0] or point + shift > knots[-1], "a point may lie at the spline's end"
            )
            return False

        return [sum(c * spline(arb(point + t)) for t, c in terms if counts(point, t)) for point in grid]


class Spline:
    """At each end the third derivative has no jump ("not a knot"), or else H″ is −1/2 of its neighbour's."""

    def __init__(self, knots: Vector, values: Vector, is_not_a_knot: bool) -> None:
        steps = [b - a for a, b in pairwise(knots)]
        require(all(h > 0 for h in steps), "the grid does not rise")
        slopes = [(b - a) / h for (a, b), h in zip(pairwise(values), steps, strict=True)]
        size = len(knots)
        system, sides = arb_mat(size, size), arb_mat(size, 1)
        for k in range(1, size - 1):
            system[k, k - 1], system[k, k], system[k, k + 1] = (
                steps[k - 1],
                2 * (steps[k - 1] + steps[k]),
                steps[k],
            )
            sides[k, 0] = 6 * (slopes[k] - slopes[k - 1])
        for end, way, (h, g) in ((0, 1, steps[:2]), (size - 1, -1, steps[:-3:-1])):
            for k, entry in enumerate((g, -g - h, h) if is_not_a_knot else (2, 1)):
                system[end, end + k * way] = entry
        bends = system.solve(sides, True).entries()
        self.knots, self.centres = knots, [knot.mid() for knot in knots[1:-1]]
        self.cubics = [
            (y, slope - h * (2 * a + b) / 6, a / 2, (b - a) / (6 * h))
            for y, slope, h, (a, b) in zip(values, slopes, steps, pairwise(bends), strict=False)
        ]
        self.jumps = 2 * sum(abs(cubic[3]) for cubic in self.cubics)
        self.radius = max(knot.rad() for knot in knots)

    def __call__(self, x: arb) -> arb:
        """If x lies ε past the piece that its midpoint is in, the cubics there differ by their jump times ε³."""
        piece = bisect(self.centres, x.mid())
        (a, b, c, d), t = self.cubics[piece], x - self.knots[piece]
        return widen(a + t * (b + t * (c + t * d)), self.jumps * (x.rad() + self.radius) ** 3)
