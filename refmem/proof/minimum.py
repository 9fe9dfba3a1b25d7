"""A strict local minimum of a smooth function."""

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky
from refmem.numerics.objectives import Objective

from . import Unproved, require


def enclose_minimum(objective: Objective, guess: Array) -> Array:
    """Lemma. Let x = guess + Wᵀv for a lower triangular W, r = 3‖Wg‖, and J = ±1 with −1 for the multipliers.

    If ‖WHWᵀ − J‖ < 1/2 for all ‖v‖ ≤ r, then v − JWg maps that ball into itself and contracts, so g has one zero
    there. The leading block of H is positive definite, so that zero is a strict minimum under the constraints.
    """
    balls = objective.arithmetic
    assert isinstance(balls, Balls)
    centre = balls.array(guess)
    try:
        factor = inverse_cholesky(
            balls, balls.midpoints(objective.hessian(centre)), negative=objective.constraints
        )
    except NotPositive:
        raise Unproved("the Hessian is not that of a minimum") from None
    whitener = balls.matrix(factor)
    radius = 3 * balls.norm(whitener.apply(objective.gradient(centre)))
    box: Array = balls.give_or_take(centre, abs(factor).sum(axis=0) * radius)
    whitened = whitener.apply(whitener.apply(objective.hessian(box)).T)
    defect = whitened - balls.identity(len(box)) * objective.signs(len(box))
    require(balls.norm(defect.ravel()) < 0.5, "no strict local minimum is proved")
    return box
