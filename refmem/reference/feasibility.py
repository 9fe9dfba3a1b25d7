"""Whether any non-negative spectrum can fit the data and meet the constraints, and if not, why."""

import dataclasses
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, each
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.linalg import inverse_cholesky
from refmem.errors import InputError, NoAnswer
from refmem.problem.dual import Discretised, Dual
from refmem.problem.entropy import Formulas
from refmem.problem.expression import Expression
from refmem.problem.numbers import evaluate
from refmem.problem.operators import Diagonal, Product
from refmem.problem.problem import Problem
from refmem.proof.infeasible import chi2_lower_bound
from refmem.solvers.optimum import Optimiser

_CHECK_BITS = 640
_DEPENDENT = 1e-60  # the part of a constraint that is new, relative to its length
_ROUNDS = 12
_SIGNIFICANT = 5  # standard deviations


def check_sign(problem: Problem, arrays: Discretised) -> None:
    """Refuse data that mostly have the sign that no non-negative spectrum gives them."""
    assert problem.data is not None
    with DOUBLE:
        kernel = arrays.kernel.dense()
        signs = (kernel.min(axis=1) >= 0).astype(float) - (kernel.max(axis=1) <= 0)
        pulls = signs * arrays.data * problem.data.inverse_deviations(DOUBLE)
        against, along = (pulls[pulls < 0] ** 2).sum(), (pulls[pulls > 0] ** 2).sum()
    if against > 4 * along and against > _SIGNIFICANT**2 * np.count_nonzero(signs):
        raise InputError(
            "data: their sign is opposite to the kernel's, so no positive spectrum fits; change the sign of "
            "kernel.scale (scale = -1), or set data.opposite_sign = true if this is meant"
        )


def _names(problem: Problem, indices: list[int]) -> str:
    formulas = [problem.constraints[index].formula for index in indices]
    labels = [f' ("{formula.text[:40]}")' if isinstance(formula, Expression) else "" for formula in formulas]
    listed = " and ".join(f"{index + 1}{label}" for index, label in zip(indices, labels, strict=True))
    return f"constraint{'s' * (len(indices) > 1)} {listed}"


def _constraint_arrays(problem: Problem, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """The constraints' rows and values, scaled to rows of unit length."""
    rows = problem.constraint_rows(arithmetic)
    lengths = arithmetic.sqrt((rows * rows).sum(axis=1))
    for index in np.flatnonzero(~(lengths > 0)):
        raise InputError(f"{_names(problem, [int(index)])} is zero on the whole grid; remove it")
    return rows / lengths[:, None], evaluate(
        tuple(c.value for c in problem.constraints), arithmetic
    ) / lengths


def check_independent(problem: Problem) -> None:
    """Name constraints whose functions depend on each other: their values repeat or contradict."""
    if not problem.constraints:
        return
    with Balls(_CHECK_BITS) as balls:
        rows, values = _constraint_arrays(problem, balls)
        gram = balls.midpoints(balls.matrix(rows).gram())
        for last in range(1, len(gram)):
            factor = inverse_cholesky(balls, gram[:last, :last])
            shares = balls.midpoints(balls.matmul(factor.T, balls.matmul(factor, gram[:last, last])))
            if (gram[last, last] - shares @ gram[:last, last]).mid() > _DEPENDENT**2:
                continue
            names = _names(problem, [*np.flatnonzero(abs(shares) > _DEPENDENT**0.5).tolist(), last])
            terms = np.append(shares * values[:last], -values[last])
            if abs(terms.sum()) > abs(terms).sum() * _DEPENDENT**0.5:
                raise NoAnswer(f"{names} contradict each other; correct or remove one")
            raise InputError(f"{names} repeat each other on this grid; remove one")


def chi2_bounds(
    duals: Callable[[Arithmetic], Dual], finder: Callable[[int], Arithmetic]
) -> Iterator[tuple[arb, arb]]:
    """Ever closer bounds on the least χ²: a proved one from below, and one that a spectrum reaches.

    With columns of equal length and a model far above any spectrum that fits, the Shannon optimum has Aᵀz < 0,
    which makes its z a certificate, and it tends to the best fit as α → 0.
    """
    with Balls(128) as balls:
        plain = duals(balls)
        reach = each("rad")(plain.operator.adjoint(np.full(len(plain.target), UNIT_BALL)))
        scales = balls.midpoints(1 / np.where(reach > 0, reach, arb(1)))
        size = balls.midpoints(balls.norm(plain.target) + 1)

    @cache
    def levelled(kind: Callable[[int], Arithmetic], bits: int) -> Dual:
        with DOUBLE if bits == DOUBLE.bits else kind(bits) as arithmetic:
            dual = duals(arithmetic)
            return dataclasses.replace(
                dual,
                operator=Product(dual.operator, Diagonal(arithmetic.array(scales))),
                measure=arithmetic.full(len(scales), size) * arithmetic.number(2) ** 100,
                entropy=Formulas(Fraction(1), arithmetic),
            )

    optimiser = Optimiser(lambda bits: levelled(finder, bits))
    for power in range(1, _ROUNDS + 1):
        with Balls(64):
            alpha = (arb(2) ** (-7 * power - power * power) / size).mid()
        guess = optimiser.solve(alpha, 20)
        dual = levelled(Balls, guess.bits)
        with dual.arithmetic as arithmetic:
            bounds = (
                chi2_lower_bound(dual, guess.multipliers),
                dual.chi2(arithmetic.array(guess.multipliers), alpha),
            )
        yield bounds


def check_feasible(problem: Problem, finder: Callable[[int], Arithmetic]) -> None:
    """Raise NoAnswer if no positive spectrum meets the constraints, naming as few of them as conflict."""
    everything = list(range(len(problem.constraints)))
    verdict = _obstacle(problem, everything, finder)
    if verdict is None:
        return
    culprits = everything
    for index in everything:
        others = [other for other in culprits if other != index]
        if others and _obstacle(problem, others, finder) == verdict:
            culprits = others
    raise NoAnswer(verdict.format(_names(problem, culprits)))


def _obstacle(problem: Problem, indices: list[int], finder: Callable[[int], Arithmetic]) -> str | None:
    """Fit the constraints as if they were data. If a positive spectrum meets them, χ² falls as α²."""

    def duals(arithmetic: Arithmetic) -> Dual:
        rows, values = (part[indices] for part in _constraint_arrays(problem, arithmetic))
        size = arithmetic.norm(values)
        target = values / size if size > 0 else values
        entropy = Formulas(Fraction(1), arithmetic)
        return Dual(arithmetic, arithmetic.matrix(rows), target, len(indices), rows[0], entropy)

    sizes = []
    for power, (lower, upper) in enumerate(chi2_bounds(duals, finder), 1):
        if lower > 0:
            return "{} cannot be met by any non-negative spectrum on this grid; correct a value or widen the grid"
        sizes.append(magnitude(upper) / 2 + 7 * power + power * power)  # log₂‖z‖
        if len(sizes) > 1 and not abs(sizes[-1] - sizes[-2]) > 1e-4:
            return None
    return (
        "{} can be met only by a spectrum that vanishes on part of the grid; relax a value or narrow the grid"
    )
