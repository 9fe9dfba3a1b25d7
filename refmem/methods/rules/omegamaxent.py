"""The curvature rule of OmegaMaxEnt."""

import math
from fractions import Fraction

import numpy as np
from flint import arb

from refmem import limits
from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.errors import NoAnswer
from refmem.numerics.objectives import CircleFit
from refmem.problem.lists import Numbers
from refmem.problem.numbers import exact
from refmem.proof import Unproved, require
from refmem.proof.minimum import enclose_minimum
from refmem.solvers.minimise import polish

from .knee import short_decimal
from .mesh import Mesh, MeshRule, Winner, strictly_greatest

_ARC = Fraction(1, 10)  # on each side of a point
_FIRST_STEP, _LEAST_STEP = 0.2, 0.001  # in log₁₀α
_STEEP_FALL = math.log10(0.8)  # of χ² in one step, past which the step is halved
_FLAT = 0.01  # of the steepest slope
_MOST_DECADES_BELOW_KNEE = 4
_ROUGH_BITS = 128


class OmegaMaxEnt(MeshRule):
    """With x = log₁₀α/5 and y = log₁₀χ², fit a circle by least squares to each point and its neighbours, out to an
    arc length of 0.1 on each side. Take the largest signed 1/radius at or below the α of steepest slope."""

    name = "omegamaxent"
    least_points = 3

    def default_grid(self) -> Numbers:
        """Down from a thousand times Σλ of the model, until χ² has been flat for a decade below its knee."""
        curve, knee = self.rough_curve, self.knee()
        rough = curve.optimum(
            self.workspace.natural_decade + max(curve.model_height, 0) + 2
        )  # nearly the model
        with rough.reduced.arithmetic:
            dual, point = rough.reduced.dual, rough.point
            total = magnitude(dual.curvature(point.field, point.masses) @ rough.reduced.squares)
        places, step, steepest = [round(max(total * math.log10(2), knee)) + 3.0], _FIRST_STEP, 0.0
        bottom = knee - _MOST_DECADES_BELOW_KNEE
        while places[-1] > bottom:
            if len(places) == limits.ALPHA_POINTS:
                raise NoAnswer(
                    f"alpha.grid: OmegaMaxEnt's mesh would have over {len(places)} points for these data; give a "
                    f"grid around the knee of χ², which is near α = {short_decimal(knee, 1)}"
                )
            places.append(places[-1] - step)
            fall = curve.log_chi2(places[-1]) - curve.log_chi2(places[-2])
            steepest = max(steepest, -fall / step)
            if places[-1] < knee and -fall / step < _FLAT * steepest:
                bottom = max(bottom, places[-1] - 1)
            if fall < _STEEP_FALL and step >= 2 * _LEAST_STEP:
                step /= 2
        return tuple(exact(short_decimal(place, 8), "alpha.grid") for place in places)

    def winner(self, mesh: Mesh) -> Winner:
        x, y = mesh.log_alphas / 5, mesh.log_chi2
        steps, rises = np.diff(x), np.diff(y)
        arcs, slopes, curvatures = mesh.balls.sqrt(steps * steps + rises * rises), {}, {}
        for index in range(1, len(x) - 1):
            above, below = (_reach(side, mesh.balls) for side in (arcs[:index][::-1], arcs[index:]))
            if above and below:
                near = slice(index - above, index + below + 1)
                slopes[index], curvatures[index] = self._circle(x[near] - x[index], y[near] - y[index], mesh)
        if not slopes:
            raise NoAnswer(
                "alpha.grid: too short for this rule, which needs half a decade on each side of a point; widen it"
            )
        steepest = strictly_greatest(slopes).index
        winner = strictly_greatest({index: value for index, value in curvatures.items() if index >= steepest})
        # OmegaMaxEnt lowers α until it has seen the curvature fall to half its peak.
        half = curvatures[winner.index] / 2
        is_peak = half > 0 and any(curvatures[k] < half for k in range(winner.index, max(curvatures)))
        return winner if is_peak else Winner(winner.index, "lower")

    def _circle(self, x: Array, y: Array, mesh: Mesh) -> tuple[arb, arb]:
        """The slope of the circle that fits the points, as seen from the origin, and its signed curvature."""
        try:
            with DOUBLE if mesh.is_rough else self.workspace.finder(mesh.balls.bits) as own:
                fit = CircleFit(own, *(own.midpoints(own.array(part)) for part in (x, y)))
                guess = polish(fit, fit.start())
        except (ArithmeticError, np.linalg.LinAlgError):
            raise Unproved("a circle has no best fit") from None
        with Balls(_ROUGH_BITS if mesh.is_rough else mesh.balls.bits) as balls:
            a, b, c = enclose_minimum(CircleFit(balls, x, y), guess)
            return b, 2 * a / (1 + b * b - 4 * a * c).sqrt()


def _reach(arcs: Array, balls: Balls) -> int | None:
    """How many of the arcs it takes to reach the least length, if they do."""
    missing = balls.number(_ARC)
    for count, arc in enumerate(arcs, 1):
        missing -= arc
        if missing < 0:
            return count
        require(missing > 0, "the length of an arc is not told from 0.1")
    return None
