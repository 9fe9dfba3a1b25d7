"""G(0) + G(β) is the same in all samples of many Monte Carlo codes. That is kept, as a constraint."""

from fractions import Fraction
from typing import Any

from refmem.problem.data import Data
from refmem.problem.expression import Expression, parse
from refmem.problem.kernel import Kernel
from refmem.problem.model import Constraint
from refmem.problem.numbers import approximate, exact, spell

_END_TOLERANCE = 1e-6  # of β: the last τ may have been rounded when it was printed
# Of the variance that the sum would have if the two ends were independent; what is left is rounding.
_NEGLIGIBLE_VARIANCE = Fraction(1, 10**4)


def keep_sum_rule(
    data: Data, kernel: Kernel, constraints: tuple[Constraint, ...]
) -> tuple[Data, tuple[Constraint, ...]]:
    """Constrain the norm if G(0) + G(β) has no variance, or so little that `eigenvalue_cut` drops it.

    The fermionic kernel has K(0, ω) + K(β, ω) = scale, so that sum is scale Σ w ρ. Under the constraint G(β)
    says nothing that G(0) does not; without a cut it is left out, which makes the covariance regular.
    """
    if kernel.type != "fermionic" or data.x is None or data.value is None or data.covariance is None:
        return data, constraints
    assert kernel.beta is not None
    times = [approximate(tau) / approximate(kernel.beta) for tau in data.x]
    first, last = times.index(min(times)), times.index(max(times))
    covariance: Any = data.covariance
    is_rational = all(isinstance(entry, Fraction) for row in covariance for entry in row)
    if times[first] != 0 or abs(times[last] - 1) > _END_TOLERANCE or not is_rational:
        return data, constraints
    apart = covariance[first][first] + covariance[last][last]
    variance = apart + 2 * covariance[first][last]
    trace = sum(row[index] for index, row in enumerate(covariance))
    cut = Fraction(0 if data.eigenvalue_cut is None else approximate(data.eigenvalue_cut))
    if abs(variance) > _NEGLIGIBLE_VARIANCE * apart or variance > 2 * cut * trace:
        return data, constraints
    if not any(map(_fixes_norm, constraints)):
        norm = f"(({spell(data.value[first])}) + ({spell(data.value[last])}))/({spell(kernel.scale)})"
        constraints = (*constraints, Constraint(parse("1", "constraint"), exact(norm, "data.value")))
    if not cut:
        kept = [row for row in range(len(data)) if row != last]
        data = Data(
            [data.x[row] for row in kept],
            [data.value[row] for row in kept],
            covariance=[[covariance[i][j] for j in kept] for i in kept],
            opposite_sign=data.opposite_sign,
        )
    return data, constraints


def _fixes_norm(constraint: Constraint) -> bool:
    formula = constraint.formula
    if isinstance(formula, tuple):
        return len(set(formula)) == 1
    return isinstance(formula, Expression) and isinstance(formula.tree, Fraction)
