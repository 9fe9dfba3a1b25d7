"""The entropies, and the spectrum that each makes of a field."""

from typing import Any

from flint import arb

from .balls import Vector, dot, require, times
from .formulas import number
from .problem import Problem

_ORDERS = {"shannon": 1, "gk": 0, "br": 0}


class Entropy:
    """S = Σ μ s(u) with u = ρ/m and s(u) = (u^η − 1 − η(u − 1))/(η(1 − η)), or its limit at η = 0 or 1.

    μ = w m, except that Burnier and Rothkopf have μ = w. The optimum has −s′(u) = g f, where f is the field
    Aᵀz and g = w m/μ.
    """

    def __init__(self, problem: Problem) -> None:
        table = problem.document.get("entropy", {})
        name = table.get("type", "shannon")
        self.order = number(table["order"] if name in ("renyi", "tsallis") else _ORDERS[name])
        require(self.order >= 0, "the order of the entropy is negative")
        self.model_mass = times(problem.weights, problem.model)
        self.measure = problem.weights if name == "br" else self.model_mass
        self.gains = problem.model if name == "br" else [arb(1)] * len(problem.model)

    def log_ratio(self, field: Vector) -> Vector:
        """ln u = ln(1 + (η − 1) g f)/(η − 1). For η > 1, u is zero where that argument is not positive."""
        excess, logarithms = self.order - 1, []
        for slope in times(self.gains, field):
            if excess > 0 and excess * slope <= -1:
                logarithms.append(arb.neg_inf())
                continue
            require(excess * slope > -1, "the field may lie at the edge of the entropy's domain, or past it")
            logarithms.append(slope if excess == 0 else (excess * slope).log1p() / excess)
        return logarithms

    def mass(self, log_ratio: Vector) -> Vector:
        """x = w ρ."""
        return times(self.model_mass, (value.exp() for value in log_ratio))

    def curvature(self, log_ratio: Vector) -> Vector:
        """h = dx/df = w m g u^(2 − η)."""
        powers = [(value * (2 - self.order)).exp() if value.is_finite() else arb(0) for value in log_ratio]
        return times(times(self.model_mass, self.gains), powers)

    def total(self, log_ratio: Vector) -> arb:
        return dot(self.measure, map(self._density, log_ratio))

    def _density(self, log_ratio: arb) -> arb:
        """s(u), in whichever of two forms does not divide by a small η or 1 − η."""

        def box_cox(power: Any) -> arb:
            """(u^power − 1)/power."""
            return log_ratio if power == 0 else (log_ratio * power).expm1() / power

        ratio = log_ratio.exp()
        if 2 * self.order < 1:
            return (ratio - 1 - box_cox(self.order)) / (self.order - 1)
        return (ratio - 1 - ratio * box_cox(self.order - 1)) / self.order
