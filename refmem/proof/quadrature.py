"""Integrals with a proved error, and sums like Kᵀy between the nodes.

E(ρ) is the ellipse with foci ±1 whose half-axes add up to ρ. A function that is analytic there, and at most M, has
Chebyshev coefficients of at most 2Mρ^−k (Trefethen, Approximation Theory and Approximation Practice, theorem 8.1).

To integrate F over some `panels`, evaluate it on `surroundings(panels, NEAR)` in `Boxes`: the sum over the nodes is
then right to `integration_errors(panels, those values).sum()`. If F holds a sum f = Σ y_i K_i whose terms cancel,
take f's boxes from `near_panels`, as boxes of the single terms would lose all that cancels.
"""

from functools import lru_cache

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls, Matrix
from refmem.arithmetic.boxes import Boxes, boxes, sizes
from refmem.numerics.quadrature import Panels, gauss_rule

NEAR, FAR = 3, 5  # the ρ on which an integrand is bounded, and that on which the terms of a sum are
BOUND_BITS = 64
_SPARE = 1.05  # so that the checker's boxes, which are rounded differently, lie inside ours


def gauss_error(order: int, rho: arb) -> arb:
    """Lemma. If F is analytic on E(ρ) and at most 1, the rule with `order` nodes is off by no more than this.

    The rule is exact for odd T_k and for k < 2·order, and misses the integral of any other by less than 3.
    """
    return 6 * rho ** (-2 * order) / (1 - rho**-2)


def surroundings(panels: Panels, rho: int) -> Array:
    """For each panel, a box around its E(ρ)."""
    centres, halves = panels.spans(Balls(BOUND_BITS))
    return boxes(centres, halves * (_SPARE * (rho + 1 / rho) / 2), halves * (_SPARE * (rho - 1 / rho) / 2))


def integration_errors(panels: Panels, values: Array) -> Array:
    """For each panel, a bound on its rule's error, from the integrand's `values` on its E(NEAR).

    There may be several integrands, as rows. The bound is infinite where a value is not finite.
    """
    halves = panels.spans(Balls(BOUND_BITS))[1]
    return np.asarray(sizes(sizes(values) * halves * gauss_error(panels.order, arb(NEAR))))


@lru_cache(maxsize=8)
def _to_legendre(order: int, bits: int) -> Matrix:
    """(k + ½) w_j P_k(t_j). The recurrence widens balls by less than two bits a step."""
    with Balls(bits + 2 * order) as balls:
        nodes, weights = gauss_rule(order, balls.bits)
        rows = [weights, weights * nodes]
        for k in range(1, order - 1):
            rows.append((rows[-1] * nodes * (2 * k + 1) - rows[-2] * k) / (k + 1))
    with Balls(bits) as balls:
        return balls.matrix(np.array([row * arb(k + 0.5) for k, row in enumerate(rows)]))


def legendre_series(panels: Panels, values: Array, far: Array, rho: int = 1) -> tuple[Array, Array]:
    """Coefficients a, with a column for each panel, and radii r, such that |f − Σ a_k P_k| ≤ r on its E(ρ).

    E(1) is the panel itself, mapped to [−1, 1]. `values` are balls around f at the nodes, and `far` bounds |f| on
    each panel's E(FAR), where f is analytic.

    Lemma. Let q be f's Chebyshev series below degree n, and e(ρ) = 2M(ρ/FAR)^n/(1 − ρ/FAR). Then |f − q| ≤ e(ρ) on
    E(ρ). The rule gives q's Legendre coefficients exactly, so a_k is within (2k + 1) e(1) of them. As |P_k| ≤ ρ^k
    on E(ρ), r = (n² + 1) e(ρ) will do.
    """
    order, ratio = panels.order, arb(rho) / FAR
    bits = BOUND_BITS * (2 + order * 7 // (3 * BOUND_BITS))  # enough to resolve FAR^−order
    with Balls(bits):
        coefficients = _to_legendre(order, bits).apply(values.reshape(len(panels), order).T)
    return coefficients, far * (2 * (order**2 + 1) * ratio**order / (1 - ratio))


@lru_cache(maxsize=8)
def _legendre_at_end(order: int) -> Array:
    with Balls(BOUND_BITS):
        return np.array([(arb(NEAR**2 + 1) / (2 * NEAR)).legendre_p(k) for k in range(1, order)])


def near_panels(panels: Panels, values: Array, far: Array) -> Array:
    """For each panel, a box around all values of f on its E(NEAR). The arguments are those of `legendre_series`."""
    coefficients, radii = legendre_series(panels, values, far, NEAR)
    with Boxes(BOUND_BITS) as arithmetic:
        # P_k is largest at the end of the ellipse, as its Chebyshev coefficients are positive.
        powers = _legendre_at_end(panels.order)
        spreads = Balls(BOUND_BITS).matmul(coefficients[1:].T, powers * arb(0, 1))
        return np.asarray(arithmetic.give_or_take(coefficients[0], sizes(spreads) + radii))
