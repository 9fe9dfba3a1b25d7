"""The entropies, and the spectrum that each makes of a field."""

from typing import Any

from flint import arb, arb_mat

from .balls import Vector, dot, minus, require, times
from .formulas import number
from .problem import Problem

_ORDERS = {"shannon": 1, "gk": 0, "br": 0, "plus-minus": 1, "br-plus-minus": 0}


class Entropy:
    """S = Σ μ s(u) with u = ρ/m and s(u) = (u^η − 1 − η(u − 1))/(η(1 − η)), or its limit at η = 0 or 1.

    μ = w m, except that Burnier and Rothkopf have μ = w. The optimum has −s′(u) = g f, where f is the field
    Aᵀz and g = w m/μ. A signed spectrum is ρ₊ − ρ₋ with the entropy of both, so its vectors are twice as long.
    """

    def __init__(self, problem: Problem) -> None:
        table = problem.document.get("entropy", {})
        name = table.get("type", "shannon")
        self.order = number(table["order"] if name in ("renyi", "tsallis") else _ORDERS[name])
        require(self.order >= 0, "the order of the entropy is negative")
        self.is_signed, self.is_br = name.endswith("plus-minus"), name.startswith("br")
        weights, self.model = (values * (1 + self.is_signed) for values in (problem.weights, problem.model))
        self.model_mass = times(weights, self.model)
        self.measure = weights if self.is_br else self.model_mass
        self.gains = self.model if self.is_br else [arb(1)] * len(weights)

    def doubled(self, rows: arb_mat) -> arb_mat:
        """[K, −K] for a signed spectrum."""
        entries = [entry for row in rows.tolist() for entry in (*row, *(-x for x in row if self.is_signed))]
        return arb_mat(rows.nrows(), len(self.model), entries)

    def spectrum(self, log_ratio: Vector) -> Vector:
        """ρ, or under preblur the hidden spectrum."""
        parts, half = times(self.model, (value.exp() for value in log_ratio)), len(log_ratio) // 2
        return minus(parts[:half], parts[half:]) if self.is_signed else parts

    def balanced(self, ratio: Vector) -> Vector:
        """Of all u₊ and u₋ with this difference, those of greatest entropy: s′(u₊) + s′(u₋) = 0."""
        if not self.is_signed:
            return ratio
        net = minus(ratio[: len(ratio) // 2], ratio[len(ratio) // 2 :])
        totals = [(t * t + 4).sqrt() if self.order == 1 else 1 + (t * t + 1).sqrt() for t in net]
        return [(total + sign * t) / 2 for sign in (1, -1) for total, t in zip(totals, net, strict=True)]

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
