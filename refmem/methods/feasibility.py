"""Whether any non-negative spectrum can fit the data and meet the constraints, and if not, why."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, ZERO, each
from refmem.arithmetic.convert import magnitude
from refmem.errors import InputError, NoAnswer
from refmem.numerics.discretised import Discretised
from refmem.numerics.dual import Dual
from refmem.numerics.entropy import Formulas
from refmem.numerics.operators import Diagonal, Product
from refmem.numerics.preblur import blur_of
from refmem.problem.expression import Expression
from refmem.problem.identities import expand
from refmem.problem.lists import evaluate
from refmem.problem.numbers import Exact, combine, compare
from refmem.problem.problem import Problem
from refmem.proof import Unproved
from refmem.proof.infeasible import chi2_lower_bound
from refmem.proof.whitening import enclose_inverse_cholesky
from refmem.solvers.optimum import Optimiser

_RISING_BITS = (256, 1024, 4096, 16384)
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
    rows = blur_of(problem, arithmetic).constraints()
    lengths = arithmetic.sqrt((rows * rows).sum(axis=1))
    return rows / lengths[:, None], evaluate(
        tuple(c.value for c in problem.constraints), arithmetic
    ) / lengths


def check_independent(problem: Problem) -> None:
    """Prove the constraints' functions independent on the grid, or name those that are not."""
    for bits in _RISING_BITS if problem.constraints else ():
        with Balls(bits) as balls:
            gram = balls.matrix(problem.constraint_rows(balls)).gram()
            if _is_positive(balls, gram):
                return
            if bits == _RISING_BITS[0]:
                _refuse_dependent(problem)
            elif bits == _RISING_BITS[-1]:
                last = next(k for k in range(len(gram)) if not _is_positive(balls, gram[: k + 1, : k + 1]))
                other = "a sum of those before it" if last else "zero"
                raise InputError(
                    f"{_names(problem, [last])} could not be told from {other} on this grid; remove it"
                )


def _is_positive(balls: Balls, gram: Array) -> bool:
    try:
        enclose_inverse_cholesky(balls, gram)
    except Unproved:
        return False
    return True


def _refuse_dependent(problem: Problem) -> None:
    """Raise if algebra shows a function to be a rational combination of earlier ones."""
    grid, beta = (
        list(map(expand, problem.omega.values)),
        expand((problem.kernel and problem.kernel.beta) or Fraction(0)),
    )
    terms: dict[Any, list[Any]] = defaultdict(lambda: [0] * len(problem.constraints))
    for index, constraint in enumerate(problem.constraints):
        formula: Any = constraint.formula
        if callable(formula):
            return
        values = (
            map(expand, formula)
            if isinstance(formula, tuple)
            else (expand(formula, omega=w, beta=beta) for w in grid)
        )
        for point, value in enumerate(values):
            for product, multiple in value.items():
                terms[point, product][index] = fmpq(*multiple.as_integer_ratio())
    reduced = fmpq_mat([*terms.values()] or [[0]]).rref()[0]
    last = next((k for k in range(reduced.ncols()) if k == reduced.nrows() or reduced[k, k] == 0), None)
    if last is None:
        return
    shares = {
        k: Fraction(int(reduced[k, last].p), int(reduced[k, last].q))
        for k in range(last)
        if reduced[k, last] != 0
    }
    if not shares:
        raise InputError(f"{_names(problem, [last])} is zero on the whole grid; remove it")
    implied: Exact = Fraction(0)
    for k, share in shares.items():
        implied = combine(
            implied, "+", combine(share, "*", problem.constraints[k].value, "constraint"), "constraint"
        )
    if compare(implied, problem.constraints[last].value):
        raise NoAnswer(f"{_names(problem, [*shares, last])} contradict each other; correct or remove one")
    raise InputError(f"{_names(problem, [*shares, last])} repeat each other on this grid; remove one")


def chi2_bounds(
    duals: Callable[[Arithmetic], Dual], finder: Callable[[int], Arithmetic], reached: arb = ZERO
) -> Iterator[tuple[arb, arb]]:
    """Ever closer bounds on the least χ²: a proved one from below, and one that a spectrum reaches.

    With columns of equal length and a model far above any spectrum that fits, the Shannon optimum has Aᵀz < 0,
    which makes its z a certificate, and it tends to the best fit as α → 0. Constraints may force that fit far above the
    data, which shows in a χ² that is `reached`.
    """
    with Balls(128) as balls:
        plain = duals(balls)
        reach = each("rad")(plain.operator.adjoint(np.full(len(plain.target), UNIT_BALL)))
        scales = balls.midpoints(1 / np.where(reach > 0, reach, arb(1)))
        size = max(balls.midpoints(balls.norm(plain.target) + 1), reached.sqrt().mid())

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
        "no positive spectrum was found that meets {}, which may be met only by one that vanishes on part of the "
        "grid; relax a value or narrow the grid"
    )
