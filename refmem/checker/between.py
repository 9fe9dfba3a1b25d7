"""That a function is not negative between the nodes either."""

from functools import lru_cache

from flint import arb, arb_mat, arb_poly, ctx, fmpq, fmpq_poly

from .balls import Vector, adjoint, apply, require
from .continuum import Continuum


@lru_cache(maxsize=2)
def _legendre_to_powers(order: int, bits: int) -> arb_mat:
    return arb_mat([[fmpq_poly.legendre_p(k)[power] for power in range(order)] for k in range(order)])


def require_non_negative(dual: Continuum, values: Vector, sizes: Vector) -> None:
    """For a function with these values at the nodes, which is analytic and at most `sizes` on each panel's E(5).

    By the lemma of `Continuum._fields`, its Legendre series is within (n² + 1) e(1) of it on the panel,
    where |P_k| ≤ 1.
    """
    n = dual.problem.order
    for panel, far in enumerate(sizes):
        series = apply(dual.to_legendre, values[panel * n : (panel + 1) * n])
        error = far * (n * n + 1) * fmpq(5, 2) / 5**n + sum(a.rad() for a in series)
        powers = adjoint(_legendre_to_powers(n, ctx.prec), [a.mid() for a in series])
        require(is_at_least(arb_poly(powers), error.upper()), "the multipliers may exceed the observable")


def is_at_least(p: arb_poly, floor: arb, depth: int = 0) -> bool:
    """Whether p ≥ floor is proved on [−1, 1], if need be on each half.

    Lemma. With p = Σ c_k t^k, p is at least c₀ − Σ|c_k|. It is monotone if |c₁| > Σ_{k>1} k|c_k|. And with
    m = 2c₂ − Σ_{k>2} k(k − 1)|c_k| > 0, it is at least p(t) − p′(t)²/2m for any t of [−1, 1], or p(t) at an end
    where it falls.
    """
    c = [*p.coeffs(), *[arb(0)] * 3]
    sizes = list(enumerate(map(abs, c)))
    if c[0] - sum(size for _, size in sizes[1:]) >= floor:
        return True
    if not c[0] > floor or 2 * depth > ctx.prec:
        return False
    if abs(c[1]) > sum(k * size for k, size in sizes[2:]):
        return bool(p(-c[1].sgn()) >= floor)
    curvature = 2 * c[2] - sum(k * (k - 1) * size for k, size in sizes[3:])
    if not curvature > abs(c[2]):
        return all(is_at_least(p(arb_poly([side / 2, 0.5])), floor, depth + 1) for side in (-1, 1))
    t, slope = arb(0), p.derivative()
    for _ in range(ctx.prec.bit_length() + 2):  # Newton's method only has to find a good t
        t = max(arb(-1), min(arb(1), (t - slope(t) / slope.derivative()(t)).mid()))
    is_at_end = abs(t) == 1 and t * slope(t) < 0
    return bool(p(t) - (0 if is_at_end else slope(t) * slope(t) / (2 * curvature)) >= floor)
