"""G(0) + G(β) is the same in all samples of many Monte Carlo codes. That is kept, as a constraint."""

import math
from fractions import Fraction
from typing import Any

from refmem.errors import InputError
from refmem.problem.data import Data
from refmem.problem.doubles import OfArray
from refmem.problem.expression import parse
from refmem.problem.kernel import Kernel
from refmem.problem.model import Constraint
from refmem.problem.numbers import approximate, exact, spell
from refmem.problem.tables import submatrix

_END_TOLERANCE = 1e-6  # of β: the last τ may have been rounded when it was printed
_NORM_TOLERANCE = 1e-5  # the samples may have been rounded too
# Of the variance that the sum would have if the two ends were independent; what is left is rounding.
_NEGLIGIBLE_VARIANCE = Fraction(1, 10**4)


def keep_sum_rule(
    data: Data, kernel: Kernel, constraints: tuple[Constraint, ...]
) -> tuple[Data, tuple[Constraint, ...]]:
    """Constrain the norm if G(0) + G(β) has no variance, or so little that `eigenvalue_cut` drops it.

    The fermionic kernel has K(0, ω) + K(β, ω) = scale, so that sum is scale Σ w ρ. Under the constraint G(β)
    says nothing that G(0) does not; without a cut it is left out, which makes the covariance regular.
    """
    if not kernel.kind.has_sum_rule or data.x is None or data.value is None or data.covariance is None:
        return data, constraints
    assert kernel.beta is not None
    times = [approximate(tau) / approximate(kernel.beta) for tau in data.x]
    first, last = times.index(min(times)), times.index(max(times))
    covariance: Any = data.covariance
    is_rational = all(isinstance(row, OfArray) or {*map(type, row)} == {Fraction} for row in covariance)
    if times[first] != 0 or abs(times[last] - 1) > _END_TOLERANCE or not is_rational:
        return data, constraints
    apart = covariance[first][first] + covariance[last][last]
    variance = apart + 2 * covariance[first][last]
    trace = sum(row[index] for index, row in enumerate(covariance))
    cut = Fraction(0 if data.eigenvalue_cut is None else approximate(data.eigenvalue_cut))
    if abs(variance) > _NEGLIGIBLE_VARIANCE * apart or variance > 2 * cut * trace:
        return data, constraints
    total = f"({spell(data.value[first])}) + ({spell(data.value[last])})"
    norm = exact(f"({total})/({spell(kernel.scale)})", "data.value")
    stated = [value for value in map(_stated_norm, constraints) if value is not None]
    if not stated:
        constraints = (*constraints, Constraint(parse("1", "constraint"), norm))
    elif not math.isclose(stated[0], approximate(norm), rel_tol=_NORM_TOLERANCE):
        raise InputError(
            f"constraint: sets the norm to {stated[0]:.9g}, but G(0) + G(β) sets it to {approximate(norm):.9g} in "
            "every sample; remove the constraint, or correct kernel.scale"
        )
    if not cut:
        kept = [row for row in range(len(data)) if row != last]
        data = Data(
            [data.x[row] for row in kept],
            [data.value[row] for row in kept],
            covariance=submatrix(covariance, kept),
            opposite_sign=data.opposite_sign,
        )
    return data, constraints


def _stated_norm(constraint: Constraint) -> float | None:
    """Σ w ρ, if the constraint's function is a constant."""
    formula = constraint.formula
    values = set(formula) if isinstance(formula, tuple) else {getattr(formula, "tree", None)}
    factor = values.pop()
    return (
        approximate(constraint.value) / approximate(factor)
        if not values and isinstance(factor, Fraction) and factor
        else None
    )
