"""The window, the norm and the attainable χ² of a problem, from least squares with ρ ≥ 0 in doubles.

The best non-negative fit is a few poles. They have the data's moments, and show how far the spectrum must reach.
"""

import bisect
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.numerics.kernel import operator_at
from refmem.problem.grid import trapezoid
from refmem.problem.lists import Range, evaluate
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem

_NODES = 80  # on each side of zero, from which a fit starts
_REFINEMENTS, _RESTARTS = 16, 12
_ROUND_NUMBERS = ("1", "1.5", "2", "2.5", "3", "4", "5", "6", "8")
_INTERVALS = (400, 800, 1600, 3200)
_CONSTRAINT_WEIGHT = 1e3  # times that of the best datum


@dataclass(frozen=True)
class Poles:
    omega: Array
    weights: Array
    constant: float  # added to the real parts
    chi2: float


class Survey:
    """Fits to the data of a problem, whose own grid plays no part."""

    def __init__(self, problem: Problem) -> None:
        assert problem.kernel is not None and problem.data is not None
        self.kernel, self.points, data = problem.kernel, problem.x, problem.data
        self.norms = [approximate(constraint.value) for constraint in problem.constraints]
        self.scales = data.inverse_deviations(DOUBLE)
        self.rotation = None
        if data.covariance is not None:
            variances, vectors = np.linalg.eigh(
                data.covariance_matrix(DOUBLE) * self.scales * self.scales[:, None]
            )
            kept = variances > 1e-12 * variances[-1]
            self.rotation = (vectors[:, kept] / np.sqrt(variances[kept])).T
        self.target = self._whiten(evaluate(data.value or (), DOUBLE)[:, None])[:, 0]
        self.rows = len(self.target)
        x = np.unique(abs(evaluate(self.points, DOUBLE)))
        if len(x) < 2:
            raise InputError("one point is too few to start a problem from")
        # The data resolve nothing below `low`, and see nothing move above `high`.
        self.low, self.high = 0.2 / x[-1], 20 / np.diff(x).min()
        self.resolved = 3 / np.diff(x).min()  # beyond this |ω|, they show little but the weight
        if self.kernel.kind.axis == "matsubara":
            self.low, self.high, self.resolved = 0.1 * x[x > 0][0], 100 * x[-1], x[-1]
        if self.kernel.kind.axis == "order":  # P_l has its first zero at τ ≈ 1.5 β/l²
            beta = approximate(self.kernel.beta or Fraction(1))
            self.low, self.resolved = 0.2 / beta, (x[-1] + 2) ** 2 / beta
            self.high = 10 * self.resolved
        if not (1e-100 < self.low < self.high < 1e100 and 0 < abs(self.target).max(initial=0) < 1e100):
            raise InputError(
                "the points, values or errors are zero or too extreme to survey; change the units"
            )
        self.is_one_sided = self.kernel.kind.is_one_sided
        self.has_pole = bool(self.kernel.kind.pole_at_zero(has_zero_x=False))
        self.length_near_zero = np.linalg.norm(self._columns(np.array([10 * self.low])))

    def _whiten(self, columns: Array) -> Array:
        scaled = columns * self.scales[:, None]
        return np.asarray(scaled if self.rotation is None else self.rotation @ scaled)

    def _real_parts(self) -> Array:
        """The column of a constant."""
        return self._whiten((np.arange(len(self.scales)) < len(self.points))[:, None] * 1.0)

    def _columns(self, omega: Array) -> Array:
        grid = tuple(map(Fraction, omega.tolist()))
        columns = self._whiten(operator_at(self.kernel, DOUBLE, self.points, grid).dense())
        if not np.isfinite(columns).all():
            raise InputError(f"the {self.kernel.type} kernel is not finite at these points; check --kernel")
        return columns

    def _solve(self, omega: Array, sign: int, has_constant: bool) -> Poles:
        from scipy.optimize import nnls

        columns, target = sign * self._columns(omega), self.target
        system = np.hstack([self._real_parts()[:, : int(has_constant)], columns, target[:, None]])
        for norm in self.norms:
            row = [*[0] * has_constant, *np.ones(len(omega)), sign * norm]
            system = np.vstack([system, np.array(row) * _CONSTRAINT_WEIGHT * self.scales.max()])
        # The constant has either sign, so it takes up the first row of the triangle whatever the poles do.
        triangle = np.asarray(np.linalg.qr(system, mode="r"))
        rest = triangle[int(has_constant) :, int(has_constant) :]
        lengths = np.linalg.norm(rest[:, :-1], axis=0) + 1e-100
        try:
            scaled, residual = nnls(rest[:, :-1] / lengths, rest[:, -1], maxiter=100 * len(omega))
        except RuntimeError:  # it did not converge; the fit is then no evidence for anything
            scaled, residual = np.zeros(len(omega)), np.linalg.norm(rest[:, -1])
        weights = scaled / lengths
        constant = (triangle[0, -1] - triangle[0, 1:-1] @ weights) / triangle[0, 0] if has_constant else 0
        # Where a kernel vanishes at ω = 0, a pole may have any weight. Count what the data see of it.
        seen = np.minimum(2 * np.linalg.norm(columns, axis=0) / self.length_near_zero, 1)
        weights = weights * np.where(abs(omega) < 10 * self.low, seen, 1)
        return Poles(omega[weights > 0], weights[weights > 0], float(constant), float(residual) ** 2)

    def fit(self, reach: float, sign: int = 1, has_constant: bool = False, step: float = 0) -> Poles:
        """The best poles with |ω| ≤ reach, at multiples of `step` if there is one."""
        top = math.asinh(reach / self.low)
        bottom = 0 if self.is_one_sided else -top
        nodes = np.linspace(bottom, top, _NODES * (2 - self.is_one_sided) + 1)
        least = (step or self.low / 10) if self.has_pole else self.low * math.sinh(bottom)

        def improved(poles: Poles, spacing: float, more: Any = ()) -> Poles:
            """With new places at this spacing around the poles."""
            places = np.arcsinh(poles.omega / self.low) + spacing * np.arange(-2, 3)[:, None]
            omega = self.low * np.sinh(np.append(places, more).clip(bottom, top))
            if step:
                omega = (np.round(omega / step) + np.array([[-1], [0], [1]]) * bool(spacing)) * step
            found = self._solve(np.unique(omega.clip(least, reach)), sign, has_constant)
            return min(found, poles, key=lambda fit: fit.chi2)

        # Refining cannot carry a pole far, so a poor fit is offered all the nodes again, until that gains little.
        best = Poles(np.zeros(0), np.zeros(0), 0, math.inf)
        for _ in range(_RESTARTS):
            start, best = best.chi2, improved(best, 0, nodes)
            for halvings in range(1, _REFINEMENTS * bool(len(best.omega))):
                last, best = best.chi2, improved(best, top / _NODES / 2**halvings)
                if last - best.chi2 < 0.1 and (start == math.inf or best.chi2 < self.rows or step):
                    break
            if best.chi2 < 2 * self.rows or best.chi2 > 0.9 * start:
                break
        return best

    def signed_fit(self, grid: Range, weight: float, has_constant: bool) -> Poles:
        """Least squares on the grid, with poles of either sign that are held to about a tenth of `weight` each."""
        top, step = math.asinh(approximate(grid.max) / self.low), step_of(grid)
        nodes = np.round(self.low * np.sinh(np.linspace(-top, top, 2 * _NODES + 1)) / step) * step
        omega = np.unique(nodes.clip(approximate(grid.min), None))
        columns = np.hstack([self._columns(omega), self._real_parts()[:, : int(has_constant)]])
        ridge = np.eye(len(omega), columns.shape[1]) * 10 / weight
        fit = np.linalg.lstsq(np.vstack([columns, ridge]), np.pad(self.target, (0, len(omega))), rcond=None)[
            0
        ]
        chi2 = float(np.sum((columns @ fit - self.target) ** 2))
        return Poles(omega, fit[: len(omega)], float(fit[len(omega) :].sum()), chi2)

    def tolerated(self, best: Poles) -> float:
        """The χ² of a fit that is about as good. Far from N, the errors do not measure the noise, so allow more."""
        return best.chi2 + min(10, self.rows / 4) + 0.15 * abs(best.chi2 - self.rows)

    def misfit(self, poles: Poles) -> float:
        """The share of the data that the poles leave unexplained."""
        return math.sqrt(poles.chi2 / (self.target @ self.target))

    def narrowest(self, best: Poles, sign: int, has_constant: bool) -> tuple[float, Poles]:
        """The least reach that fits about as well as `best`, and that fit."""
        reaches = [
            float(reach)
            for reach in _ladder(10 * self.low, max(abs(best.omega).max(initial=0), 10 * self.low))
        ]
        fits = {len(reaches) - 1: best}

        def suffices(index: int) -> bool:
            fits[index] = self.fit(reaches[index], sign, has_constant)
            return fits[index].chi2 <= self.tolerated(best)

        index = bisect.bisect_left(range(len(reaches) - 1), True, key=suffices)
        return reaches[index], fits[index]

    def window(self, reach: float, sign: int, has_constant: bool) -> Fraction:
        """A spectrum reaches further than the poles that stand for it: allow four standard deviations.

        The moments are those of poles with room to spare, since the least reach squeezes them.
        """
        poles = self.fit(2 * reach, sign, has_constant)
        moments = [poles.weights @ poles.omega**power / (poles.weights.sum() + 1e-300) for power in (1, 2)]
        deviation = math.sqrt(abs(moments[1] - moments[0] ** 2))
        wanted = min(max(abs(moments[0]) + 4 * deviation, 1.5 * reach), 3 * reach)
        return _ladder(wanted, wanted)[0]

    def grid(self, window: Fraction, sign: int, has_constant: bool) -> tuple[Range, Poles]:
        """The coarsest even grid that fits about as well as poles anywhere in the window, and its best fit."""
        free = self.fit(float(window), sign, has_constant)
        for intervals in _INTERVALS:
            step = window * (2 - self.is_one_sided) / intervals
            poles = self.fit(float(window), sign, has_constant, float(step))
            if poles.chi2 <= self.tolerated(free) or 2 * intervals * self.rows > limits.KERNEL_ENTRIES / 10:
                break
        if self.has_pole:
            return Range(step, window, intervals), poles
        return Range(0 if self.is_one_sided else -window, window, intervals + 1), poles

    def flat_chi2(self, grid: Range, sign: int, norm: float, constant: float) -> float:
        """Of the flat model."""
        omega = evaluate(grid, DOUBLE)[:: len(grid) // 200]
        real_parts = self._real_parts()[:, 0] * constant
        residuals = (
            sign * norm * self._columns(omega) @ trapezoid(omega, DOUBLE) / np.ptp(omega)
            + real_parts
            - self.target
        )
        return float(residuals @ residuals)


def step_of(grid: Range) -> float:
    return (approximate(grid.max) - approximate(grid.min)) / (len(grid) - 1)


def _ladder(least: float, most: float) -> list[Fraction]:
    """The round numbers from `least` up to the first that is not below `most`."""
    decades = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 2)
    numbers = [Fraction(digits) * Fraction(10) ** decade for decade in decades for digits in _ROUND_NUMBERS]
    numbers = [number for number in numbers if number >= least * (1 - 1e-12)]
    return numbers[: 1 + sum(number < most * (1 - 1e-12) for number in numbers)]
