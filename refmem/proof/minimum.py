"""A strict local minimum of a smooth function."""

from refmem.arithmetic import Array, Balls
from refmem.problem.objectives import Objective

from . import require
from .whitening import enclose_inverse_cholesky


def enclose_minimum(objective: Objective, guess: Array) -> Array:
    """Lemma. Let x = guess + Wᵀv for a regular W, and r = 5‖Wg‖.

    If ‖WHWᵀ − 1‖ < 1/2 for all ‖v‖ ≤ r, the function is strictly convex there and larger on the boundary than at
    the centre, so it has exactly one minimum inside.
    """
    balls = objective.arithmetic
    assert isinstance(balls, Balls)
    centre = balls.array(guess)
    whitener = balls.matrix(balls.midpoints(enclose_inverse_cholesky(balls, objective.hessian(centre))))
    radius = 5 * balls.norm(whitener.apply(objective.gradient(centre)))
    box: Array = balls.give_or_take(centre, abs(whitener.entries).sum(axis=0) * radius)
    whitened = whitener.apply(whitener.apply(objective.hessian(box)).T)
    require(
        balls.norm((whitened - balls.identity(len(box))).ravel()) < 0.5, "no strict local minimum is proved"
    )
    return box
