"""Where a polynomial may fall below a floor on [−1, 1]."""

from collections.abc import Iterator
from functools import lru_cache

from flint import arb, arb_mat, arb_poly, ctx, fmpq_poly

from refmem.arithmetic import Array

_FLAT = 1024  # a piece that varies by less than its distance from the floor over this is not split


@lru_cache(maxsize=4)
def _legendre_to_powers(order: int, bits: int) -> arb_mat:
    return arb_mat([[fmpq_poly.legendre_p(k)[power] for power in range(order)] for k in range(order)])


def from_legendre(coefficients: Array) -> tuple[arb_poly, arb]:
    """A polynomial, and how far Σ a_k P_k can be from it on [−1, 1], where |P_k| ≤ 1."""
    centres = arb_mat([[each.mid() for each in coefficients]])
    powers = centres * _legendre_to_powers(len(coefficients), ctx.prec)
    return arb_poly(powers.entries()), sum((each.rad() for each in coefficients), arb(0))


def dips(polynomial: arb_poly, floor: arb, depth: int = 0) -> Iterator[arb]:
    """Points near each minimum that is not proved to be at least `floor`. If there are none, p ≥ floor on [−1, 1].

    Lemma. With p = Σ c_k t^k, p is at least c₀ − Σ|c_k|. It is monotone if |c₁| > Σ_{k>1} k|c_k|. And with
    m = 2c₂ − Σ_{k>2} k(k − 1)|c_k| > 0, it is at least p(t) − p′(t)²/2m for any t of [−1, 1], or p(t) at an end
    where it falls.
    """
    c = [*polynomial.coeffs(), *[arb(0)] * 3]
    sizes = list(enumerate(map(abs, c)))
    spread = sum(size for _, size in sizes[1:])
    if c[0] - spread >= floor:
        return
    curvature = 2 * c[2] - sum(k * (k - 1) * size for k, size in sizes[3:])
    if abs(c[1]) > sum(k * size for k, size in sizes[2:]):
        t = -c[1].sgn()
        least = polynomial(t)
    elif curvature > abs(c[2]):  # with room to spare, so that Newton's method converges
        t = _lowest(polynomial)
        slope = polynomial.derivative()(t)
        least = polynomial(t) - (0 if abs(t) == 1 and t * slope < 0 else slope * slope / (2 * curvature))
    elif spread * _FLAT > (floor - c[0]).max(floor) and 2 * depth < ctx.prec:
        for side in (-1, 1):
            half = polynomial(arb_poly([side / 2, 0.5]))
            yield from ((t + side) / 2 for t in dips(half, floor, depth + 1))
        return
    else:
        t, least = arb(0), c[0] - spread
    if not least >= floor:
        yield t


def _lowest(polynomial: arb_poly) -> arb:
    t, slope = arb(0), polynomial.derivative()
    curvature = slope.derivative()
    for _ in range(ctx.prec.bit_length() + 2):
        t = max(arb(-1), min(arb(1), (t - slope(t) / curvature(t)).mid()))
    return t
