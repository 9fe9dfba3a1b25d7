"""Newton's method on the dual. It is fast near the optimum, and can crawl for thousands of steps far from it."""

import numpy as np

from refmem.arithmetic import Array, Scalar
from refmem.arithmetic.convert import to_floats
from refmem.numerics.dual import Point

from . import Stalled
from .reduced import Reduced

_CONVERGED = 1e-7  # the step after such a change is at its square
_NOISE = 1e-3
_HALVINGS = 16  # in all; where more are needed, it seldom converges


def newton(reduced: Reduced, multipliers: Array, alpha: Scalar, steps: int) -> Point:
    """At most `steps` damped steps from the reduced `multipliers`."""
    dual, arithmetic = reduced.dual, reduced.arithmetic
    point = dual.evaluate(multipliers)
    gradient = dual.gradient(point.image, multipliers, alpha)
    previous, halvings = np.inf, 0
    for _ in range(steps):
        if not arithmetic.finite(gradient).all():
            break
        step = -reduced.hessian(dual.curvature(point.field, point.masses), alpha, rough=True).solve(gradient)
        change = abs(to_floats(dual.operator.adjoint(step) / dual.entropy.scale(point.field))).max()
        descent = -arithmetic.midpoints(gradient @ step)
        while halvings <= _HALVINGS:
            trial = dual.evaluate(arithmetic.midpoints(point.multipliers + step))
            gradient = dual.gradient(trial.image, trial.multipliers, alpha)
            # The slope at the end of the step shows an overshoot long after the function's value is noise.
            if arithmetic.finite(gradient).all() and (change < _NOISE or gradient @ step < descent / 2):
                break
            step, descent, halvings = step / 2, descent / 2, halvings + 1
        else:
            break
        point = trial
        if change < _CONVERGED or previous / 2 < change < _NOISE:
            return point
        previous = change
    raise Stalled("Newton's method did not converge")
