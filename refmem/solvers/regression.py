"""The v that minimises φ = Σ s (f − Aᵀv)² + ‖v_data‖², from which the variance of an observable follows."""

import numpy as np

from refmem.arithmetic import Array
from refmem.arithmetic.convert import magnitude
from refmem.numerics.dual import Dual

from . import Stalled
from .face import largest
from .reduced import Reduced

_LEAST_GAIN_BITS = 8  # of the squared gradient, in a step


def regressions(dual: Dual, reduced: Reduced, spreads: Array, functions: Array) -> Array:
    """A v for each f, by iterative refinement: the gradient is that of `dual`, and the steps those of `reduced`."""
    fine, rough, midpoints = dual.arithmetic, reduced.arithmetic, dual.arithmetic.midpoints
    with rough:
        try:
            hessian = reduced.hessian(rough.array(spreads), rough.number(1))
        except ArithmeticError:
            raise Stalled("the posterior's curvature is not resolved") from None
    damping, found = dual.damping(fine.number(1)), []
    for function in functions:
        v, rest, last, first = fine.full(len(damping), 0), midpoints(function), np.inf, -np.inf
        for _ in range(fine.bits // _LEAST_GAIN_BITS):
            gradient = midpoints(dual.operator.apply(spreads * rest) - damping * v)
            excess, value = map(
                magnitude,
                (fine.dot(gradient, gradient), fine.dot(spreads * rest, rest) + fine.dot(damping * v, v)),
            )
            first = max(first, value)
            if excess <= value - fine.bits or not excess < last - _LEAST_GAIN_BITS:
                break
            unit, last = largest(fine, gradient), excess
            with rough:
                inside, outside = reduced.split(rough.array(gradient / unit))
                step = reduced.join(hessian.solve(inside), outside)
            v = midpoints(v + fine.array(step) * unit)
            rest = midpoints(function - dual.operator.adjoint(v))
        # A variance that is zero, as where a constraint fixes f, has no digits to lose.
        if rough is not fine and not (excess <= value - 0.75 * fine.bits or value < first - 1.5 * fine.bits):
            raise Stalled("the posterior's curvature is past the reach of this arithmetic")
        found.append(v)
    return np.array(found)
