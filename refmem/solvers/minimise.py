"""Local minima of functions that are not convex."""

import math

import numpy as np

from refmem.arithmetic import DOUBLE, Array, Scalar
from refmem.arithmetic.convert import magnitude, to_float
from refmem.arithmetic.linalg import NotPositive, inverse_cholesky
from refmem.numerics.objectives import LogisticFit, Objective, Span, SpanPoint
from refmem.progress import report

from . import Stalled
from .linear import factorise

_POLISH_SETBACKS = 4
_SETTLED = 1e-13
_REJECTIONS = 30
_MULTIPLIER_ROUNDS = 5


def polish(objective: Objective, start: Array) -> Array:
    """Newton's method from near a minimum, down to the rounding noise; the Hessian is renewed as needed."""
    arithmetic = objective.arithmetic
    point, factor = arithmetic.midpoints(arithmetic.array(start)), None
    last, setbacks = math.inf, 0
    while setbacks < _POLISH_SETBACKS:
        fresh = factor is None
        if factor is None:
            hessian = arithmetic.midpoints(objective.hessian(point))
            factor = arithmetic.matrix(inverse_cholesky(arithmetic, hessian, negative=objective.constraints))
        whitened = arithmetic.midpoints(factor.apply(arithmetic.midpoints(objective.gradient(point))))
        size = magnitude(arithmetic.norm(whitened))
        if size == math.inf:
            break
        # Towards a minimum with a coordinate of exactly zero, the gradient falls for ever.
        if not -4 * arithmetic.bits < size < last - 1:
            if size < -arithmetic.bits / 3:
                return point  # type: ignore[no-any-return]
            setbacks += fresh
        point = arithmetic.midpoints(point - factor.adjoint(whitened * objective.signs(len(point))))
        if not size < last - arithmetic.bits / 8 or last == math.inf:
            factor = None
        last = size
    raise Stalled("Newton's method finds no strict minimum")


def fit_logistic(x: Array, y: Array) -> Array:
    """(a, b, c, d) in doubles, from a start that is read off the curve."""
    from scipy.optimize import least_squares

    order = np.argsort(x)
    x, y = x[order], y[order]
    rise = y[-1] - y[0]
    start = [y[0], rise, np.interp(y[0] + rise / 2, y, x), 4 * np.gradient(y, x).max() / max(rise, 1e-300)]
    with DOUBLE:
        curve = LogisticFit(DOUBLE, x, y)
        fit = least_squares(curve.residuals, start, curve.jacobian, method="lm", xtol=1e-14, ftol=1e-14)
    return np.asarray(fit.x)


def _trust(span: Span, field: Array, masses: Array) -> Array:
    """The metric for changes of a: Bryan's, x, and enough at dead points that a step cannot revive them unseen."""
    depth = abs(field) + 1
    return np.asarray(span.arithmetic.midpoints(masses + masses.sum() / len(masses) / (depth * depth)))


def project(span: Span, field: Array, masses: Array) -> Array:
    """The coefficients that come nearest to a given spectrum."""
    arithmetic, metric = span.arithmetic, _trust(span, field, masses)
    normal = factorise(arithmetic.matrix(span.functions.entries.T), metric, arithmetic.number(0), 0)
    return normal.solve(span.functions.adjoint(metric * field))


def descend(span: Span, start: Array, steps: int) -> SpanPoint:
    """Levenberg–Marquardt with geodesic acceleration (Transtrum and Sethna, 2012), for at most `steps` steps."""
    arithmetic = span.arithmetic
    point = span.at(start)
    if not arithmetic.finite(point.cost):
        raise Stalled("the start is outside the range of this arithmetic")
    damping = arithmetic.midpoints(span.alpha + point.cost / span.dual.measure.sum())
    quiet = 0
    for step in range(steps):
        report(f"search space at {arithmetic.bits} bits: step {step + 1}, Q = {-to_float(point.cost):.10g}")
        for _ in range(_REJECTIONS):
            trial = _step(span, point, damping)
            if trial is not None:
                break
            damping = damping * 4
        else:
            break
        damping = arithmetic.midpoints(damping / 3)
        quiet = quiet + 1 if point.cost - trial.cost < point.cost * _SETTLED else 0
        point = trial
        if quiet > 3:
            break
    return point


def descend_constrained(span: Span, start: Array, steps: int) -> tuple[Array, Scalar]:
    """The method of multipliers around `descend`: the coefficients followed by the shift, and −Q there."""
    shift = span.shift
    for _ in range(_MULTIPLIER_ROUNDS if span.constraints else 1):
        span = span.shifted(shift)
        point = descend(span, start, steps)
        start, shift = point.coefficients, span.arithmetic.midpoints(point.residuals[span.dual.data_rows :])
    return np.concatenate([start, shift]), point.cost - span.arithmetic.dot(span.shift, span.shift) / 2


def _step(span: Span, point: SpanPoint, damping: Scalar) -> SpanPoint | None:
    """The better of a Gauss–Newton and a Newton step, if either lowers the cost."""
    arithmetic, functions = span.arithmetic, span.functions
    midpoints = arithmetic.midpoints
    jacobian, force = midpoints(span.jacobian(point)), midpoints(span.force(point))
    metric = point.masses * span.alpha + _trust(span, point.field, point.masses) * damping
    stacked = arithmetic.matrix(np.concatenate([functions.entries, jacobian]).T)
    try:
        normal = factorise(
            stacked, np.concatenate([metric, arithmetic.full(len(jacobian), 1)]), damping * 0, 0
        )
    except NotPositive:
        return None
    gradient = functions.adjoint(force)
    velocities = [-normal.solve(gradient)]
    whitener = arithmetic.matrix(normal.inverse_factor())
    exact = whitener.apply(whitener.apply(span.weighted_gram(force)).T) + arithmetic.identity(len(gradient))
    try:
        factor = arithmetic.matrix(arithmetic.matmul(inverse_cholesky(arithmetic, exact), whitener.entries))
        velocities.append(midpoints(-factor.adjoint(factor.apply(gradient))))
    except NotPositive:
        pass
    best = None
    for velocity in velocities:
        # The straight step leaves the curved valley of χ²; its unforeseen residuals lead back into it.
        straight = span.at(midpoints(point.coefficients + velocity))
        surprise = midpoints(straight.residuals - point.residuals - arithmetic.matmul(jacobian, velocity))
        bent = span.at(
            midpoints(straight.coefficients - normal.solve(arithmetic.matmul(jacobian.T, surprise)))
        )
        for trial in (straight, bent):
            if trial.cost < (best or point).cost:
                best = trial
    return best
