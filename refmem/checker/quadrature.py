"""Gauss–Legendre rules, and the bounds off the real axis from which their errors follow.

E(ρ) is the ellipse with foci ±1 whose half-axes add up to ρ. A function that is analytic there, and at most M, has
Chebyshev coefficients of at most 2Mρ^−k. A complex ball is a box, and one that holds a pole is not finite.
"""

from typing import Any

from flint import acb, arb

from .balls import Vector, require
from .formulas import numbers

# K = ω^p (exp(−ωx) + m exp(−ω(β − x)))/(1 + σ exp(−βω)), by (p, m, σ).
DECAYS = {
    "laplace": (0, 0, 0),
    "laplace-omega2": (2, 0, 0),
    "cosh": (0, 1, 0),
    "cosh-omega2": (2, 1, 0),
    "fermionic": (0, 0, 1),
    "fermionic-symmetric": (0, 1, 1),
    "thermal": (0, 1, -1),
    "bosonic": (1, 1, -1),
    "thermal-omega2": (2, 1, -1),
    "bosonic-full": (1, 0, -1),
}
_MOST_NODES = 10_000


def gauss_rule(order: int) -> tuple[Vector, Vector]:
    """The rising nodes on [−1, 1], and their weights."""
    if not 2 <= order <= _MOST_NODES:
        raise ValueError(f"a rule of {order} nodes")
    pairs = [arb.legendre_p_root(order, k, weight=True) for k in reversed(range(order))]
    return [node for node, _ in pairs], [weight for _, weight in pairs]


def gauss_error(order: int, rho: arb) -> arb:
    """Lemma. If F is analytic on E(ρ) and at most 1, the rule is off by no more than this.

    It is exact for odd T_k and for k < 2·order, and misses the integral of any other by less than 3.
    """
    return 6 * rho ** (-2 * order) / (1 - rho**-2)


def size(box: Any) -> arb:
    """An exact bound on the modulus. A box that is not finite has none."""
    require(acb(box).is_finite(), "a function is not bounded off the real axis")
    return acb(box).abs_upper()


def decay_sizes(name: str, xs: list[Any], w: acb, beta: Any) -> Vector:
    """For each x, a bound on |K(x, ω)| in the box w, in which K is analytic. It is a convex function of x."""
    power, mirrored, sigma = DECAYS[name]
    if sigma and w.real.mid() < 0:  # |K(β − x, −ω)| is the same, and has no large terms
        xs, w = [beta - x for x in xs], -w
    factor = size(w) ** power / (1 + sigma * (-beta * w).exp() if sigma else 1)
    if power and sigma < 0:  # the same, in a form that is finite at ω = 0
        forms = factor, size(w) ** (power - 1) * (beta * w / 2).exp() / beta / (acb(0, 0.5) * beta * w).sinc()
        factor = min((size(form) for form in forms if form.is_finite()), default=factor)
    terms = [[x, beta - x] if mirrored else [x] for x in xs]
    return [size(factor) * sum(size((-w.real * time).exp()) for time in times) for times in terms]


def ends_of(points: Any) -> Vector:
    """The window of a list of points, or of a range."""
    values = numbers([points["min"], points["max"]] if isinstance(points, dict) else points)
    low, high = (pick(values, key=lambda value: arb(value).mid()) for pick in (min, max))
    require(all(value is low or value >= low for value in values), "the window has no least point")
    require(all(value is high or value <= high for value in values), "the window has no greatest point")
    return [low, high]
