"""The α at the kink of χ²(α)."""

import dataclasses
from fractions import Fraction

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.arithmetic.convert import to_floats
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import NoAnswer
from refmem.numerics.objectives import LogisticFit
from refmem.problem.lists import Numbers, Range, evaluate
from refmem.problem.numbers import exact, value_of
from refmem.proof import Unproved
from refmem.proof.minimum import enclose_minimum
from refmem.solvers.minimise import fit_logistic, polish

from ..answer import EDGE_NOTE, Answer, any_touches_edge, at_optimum
from ..certificate import around, digits_for, spelled
from ..scan import along_grid, default_grid
from ..workspace import Workspace
from .base import Rule, curve
from .knee import places_of, short_decimal

_MOST_BITS = 1000  # with which a fit that does not prove is tried again
_OFFSET = Fraction(5, 2)
_MOST_POINTS = 30  # over more decades than these, χ² is costly to find and far from a logistic curve
_CLEAR = 1e10  # the largest condition number of a default fit
# The rest are in decades of α, counted from the knee.
_WINDOWS = ((3, 2), (3, 3), (2, 2), (4, 4), (2, 4), (1, 3), (6, 6))  # below and above
_AT_KNEE, _AIM = (-1, 0.3), -0.5


class Chi2Kink(Rule):
    """log₁₀α = c − offset/d, from the least-squares fit log₁₀χ² = a + b/(1 + exp(−d(log₁₀α − c)))."""

    name = "chi2kink"
    keys = ("offset",)
    least_points = 5

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid, offset = (self.given_grid, _OFFSET) if self.given_grid else self._defaults()
        self.settings = self.record(grid=self.grid, offset=offset)

    def _defaults(self) -> tuple[Numbers, Fraction]:
        """The first grid whose fit lands at the knee; failing that, a grid and an offset that do."""
        knee, fits = self.knee(), []
        grids = [default_grid(self.workspace), *(_window(knee, *reach) for reach in _WINDOWS)]
        for grid in (grid for grid in grids if len(grid) <= _MOST_POINTS):
            if (fit := self._rough_fit(grid)) is not None:
                middle, rate = fit
                if _AT_KNEE[0] < middle - _OFFSET / rate - knee < _AT_KNEE[1]:
                    return grid, _OFFSET
                fits.append((grid, Fraction(round(100 * rate * (middle - knee - _AIM)), 100)))
        if not fits:
            raise self._no_kink()
        return min(fits, key=lambda fit: abs(fit[1] - _OFFSET))

    def _rough_fit(self, grid: Numbers) -> tuple[float, float] | None:
        """c and |d|, if the fit has a clear minimum."""
        x = places_of(grid)
        y = np.array([self.rough_curve.log_chi2(place) for place in x[::-1]])[::-1]
        try:
            with DOUBLE:
                objective = LogisticFit(DOUBLE, x, y)
                fit = polish(objective, fit_logistic(x, y))
                is_clear = np.linalg.cond(objective.hessian(fit)) < _CLEAR
        except (ArithmeticError, ValueError):
            return None
        return (fit[2], abs(fit[3])) if is_clear else None

    def _check(self, place: float, usual: float) -> None:
        """The fit gives α = 10^place, and 10^usual at the usual offset; either may show that it found the knee."""
        low, high = sorted(places_of(self.grid)[[0, -1]])
        if not low <= place <= high:
            raise self._no_kink(f"the fit puts α at 10^{place:.3g}, outside alpha.grid")
        misses = self.rough_curve.misses_knee
        if misses(place) and (not low <= usual <= high or misses(usual)):
            raise self._no_kink(f"the fit puts α at 10^{place:.3g}, far from the knee")

    def _no_kink(self, cause: str = "the logistic curve has no best fit on alpha.grid") -> NoAnswer:
        knee = f"χ² leaves its plateau near α = {short_decimal(self.knee(), 1)}"
        remedy = "remove alpha.grid, or centre it there" if self.given_grid else "give that as alpha.value"
        if self.workspace.problem.alpha and self.workspace.problem.alpha.offset not in (None, _OFFSET):
            remedy += ", and remove alpha.offset"
        return NoAnswer(
            f"alpha.rule: χ² may have a kink, but none was found, as {cause}; {knee}, so {remedy}"
        )

    def _guess(self, bits: int, x: Array, y: Array) -> Array:
        with self.workspace.finder(bits) as own:
            centres = (own.midpoints(own.array(part)) for part in (x, y))
            return polish(LogisticFit(own, *centres), fit_logistic(to_floats(x), to_floats(y)))

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        workspace, digits = self.workspace, digits_for(accuracy, 10)
        found = along_grid(
            workspace, self.grid, accuracy + 48, certify, lambda optimum: optimum, for_chi2=True
        )
        is_assumed = any_touches_edge(found, self.problem.digits)
        bits = max(optimum.dual.arithmetic.bits for optimum in found)
        assert self.settings.offset is not None
        with Balls(bits) as balls:
            alphas, ln10 = evaluate(self.grid, balls), arb(10).log()
            tables = curve(alphas, found)
            x, y = balls.log(alphas) / ln10, balls.log(tables["chi2_curve"].balls) / ln10
            if not balls.finite(y).all():
                raise self._no_kink()
            try:
                guess = balls.array(self._guess(bits, x, y))
                texts = spelled(guess, digits)
                fit = enclose_minimum(LogisticFit(balls, x, y), around(texts) if certify else guess)
            except (ArithmeticError, ValueError) as failure:
                if isinstance(failure, Unproved) and accuracy < _MOST_BITS:
                    raise
                raise self._no_kink() from None
            log_alpha = fit[2] - value_of(self.settings.offset, balls) / abs(fit[3])
            self._check(float(log_alpha), float(fit[2]) - _OFFSET / abs(float(fit[3])))
            alpha = (log_alpha * ln10).exp()
        if certify:
            centre = exact(Enclosure(np.array([alpha]), "nonzero").decimals(digits)[0], "alpha")
            near = workspace.certified(centre, accuracy)
            optimum = workspace.prove_certificate(near.certificate, near.dual.arithmetic.bits, alpha)
        else:
            optimum = workspace.optimum(alpha, accuracy)
        multipliers = [list(each.certificate) for each in (*found, optimum)]
        answer = at_optimum(workspace, optimum)
        if is_assumed:
            answer = dataclasses.replace(answer, status="assumed", notes=(EDGE_NOTE,))
        return dataclasses.replace(
            answer,
            problem=self.problem,
            tables=tables | {"kink_fit": Enclosure(fit, "column")},
            certificate={"multipliers": multipliers, "kink_fit": list(texts)},
        )


def _window(knee: float, below: int, above: int) -> Range:
    """Half decades."""
    centre = Fraction(10) ** round(knee)
    return Range(centre / 10**below, centre * 10**above, 2 * (below + above) + 1, "log")
