"""A strict local minimum of a smooth function, from an approximate one."""

from collections.abc import Callable

from flint import arb, arb_mat

from .balls import Vector, apply, column, diagonal, norm, require, rough_whitener, widen


def local_minimum(
    derivatives: Callable[[Vector], tuple[Vector, arb_mat]], guess: list[str], constraints: int = 0
) -> Vector:
    """`derivatives` gives the gradient g and the Hessian H. The last variables are the constraints' multipliers.

    Lemma. Let x = guess + Wᵀv for a lower triangular W, r = 3‖Wg‖, and J = ±1 with −1 for the multipliers. If
    ‖WHWᵀ − J‖ < 1/2 for all ‖v‖ ≤ r, then v − JWg maps that ball into itself and contracts, so g has one zero in it.
    The leading block of H is positive definite there, so that zero is a strict minimum under the constraints.
    """
    centre, signs = [arb(text).mid() for text in guess], [1] * (len(guess) - constraints) + [-1] * constraints
    gradient, hessian = derivatives(centre)
    factor = rough_whitener(hessian, signs)
    radius = 3 * norm(apply(factor, gradient))
    box = [widen(x, radius * norm(column(factor, k))) for k, x in enumerate(centre)]
    defect = factor * derivatives(box)[1] * factor.transpose() - diagonal(signs)
    require(norm(defect.entries()) < 0.5, "no strict local minimum is proved")
    return box
