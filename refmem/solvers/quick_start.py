"""Newton's method on both the spectrum and the multipliers, for Shannon's entropy in doubles.

It has no line search, and so no guarantee. But it usually needs a dozen short steps, from the model or from
another α, and then spares the interior-point method.
"""

from contextlib import suppress

import numpy as np

from refmem.arithmetic import Array, Scalar

from .linear import MILD_CONDITION
from .reduced import Reduced

_STEPS = 40
_CONVERGED = 1e-7  # the step after such a change is at its square
_NOISE = 1e-3
_HOPELESS = 2.0**48
_LOG_MATTERS = np.log(1e-3)  # of the largest mass


def quick_start(reduced: Reduced, multipliers: Array, alpha: Scalar) -> tuple[Array, bool] | None:
    """Better multipliers, and whether they are as good as doubles allow; None if it finds none."""
    matrix, dual, last = reduced.matrix.entries, reduced.dual, np.inf
    damping, log_measure = np.diag(dual.damping(alpha)), np.log(dual.measure)
    log_masses = log_measure + multipliers @ matrix
    with suppress(np.linalg.LinAlgError):
        for _ in range(_STEPS):
            masses, mismatch = np.exp(log_masses), multipliers @ matrix + (log_measure - log_masses)
            weighted = matrix * masses
            gradient = weighted @ (mismatch + 1) + damping @ multipliers - dual.target
            step = np.linalg.solve(weighted @ matrix.T + damping, gradient)
            multipliers, change = multipliers - step, mismatch - step @ matrix
            largest = np.maximum.reduce(abs(change))
            if largest < _CONVERGED or last / 2 < largest < _NOISE:
                # The equations square the condition number, and may leave z wrong where the field does not show it.
                condition = masses @ reduced.squares / alpha
                is_final = (
                    largest < _CONVERGED and condition < MILD_CONDITION and len(matrix) == dual.data_rows
                )
                return (multipliers, is_final) if condition < _HOPELESS else None
            if not largest < np.inf:
                break
            # A mass may fall, or rise until it matters, exponentially. From there it rises as the linear model says.
            free = np.minimum(
                change, np.maximum(np.maximum.reduce(log_masses) + _LOG_MATTERS - log_masses, 0)
            )
            log_masses, last = log_masses + free + np.log1p(change - free), largest
    return None
