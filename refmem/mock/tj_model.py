"""One hole in the t-J model in infinite dimensions, with t = 1:  G(z) = 1/(z − G(z − J/2)).

G is the resolvent of the Jacobi matrix with diagonal nJ/2 and off-diagonal 1. Let ψ be the solution of
ψ[n−1] = (ω − nJ/2) ψ[n] − ψ[n+1] that decays. The poles are the zeros of ψ[−1], with weights ψ[0]²/Σψ[n]².
"""

import math
import operator
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from refmem import limits
from refmem.arithmetic import Array, Balls, Scalar
from refmem.errors import InputError
from refmem.methods.rounding import proved_table
from refmem.problem.numbers import approximate, positive, value_of, whole

from .peaks import Delta

_LEAST_EXCHANGE, _LARGEST_EXCHANGE = 0.05, 100
_SECANT_STEPS = 40


def tj_hole(exchange: Any = 1, digits: int = 50) -> tuple[Delta, ...]:
    """The delta peaks of one hole in the t-J model at J/t = `exchange`, with `digits` proved digits.

    There are infinitely many; those left out weigh less than 10^−digits together.
    """
    exchange, digits = positive(exchange, "exchange"), whole(digits, "digits", 1, limits.DIGITS)
    if not _LEAST_EXCHANGE <= approximate(exchange) <= _LARGEST_EXCHANGE:
        raise InputError(f"exchange: must be from {_LEAST_EXCHANGE} to {_LARGEST_EXCHANGE}")
    step = approximate(exchange) / 2
    count = _decay_length(step, digits * math.log(10) / 2) + 2

    def poles(balls: Balls) -> Array:
        size = count + _decay_length(step, balls.bits * math.log(2) / 2) + math.ceil(1 / step)
        guesses = eigvalsh_tridiagonal(step * np.arange(size), np.ones(size - 1))[:count]
        exact_step = value_of(exchange, balls) / 2
        found = np.array([_pole(balls, exact_step, size, float(guess)) for guess in guesses])
        # The weights of all poles sum to 1, so this also shows that none that matters was missed.
        distinct = (found[1:, 0] > found[:-1, 0]).all()
        complete = 1 - found[:, 1].sum() < balls.number(10) ** -digits
        return found if distinct and complete else balls.full(found.shape, math.nan)

    return tuple(Delta(*row) for row in proved_table(poles, digits, "the t-J hole", "nonzero").text)


def _decay_length(step: float, logarithm: float) -> int:
    """How many sites from its centre ψ has fallen by the factor exp(−logarithm)."""
    sites = 0
    while logarithm > 0:
        sites += 1
        logarithm -= math.acosh(max(sites * step / 2, 1))
    return sites


def _pole(balls: Balls, step: Scalar, size: int, guess: float) -> tuple[Scalar, Scalar]:
    """Position and weight. The secant method finds the zero, and a change of sign proves it."""
    edge = math.ceil((guess + 2.5) / float(step))

    def boundary(omega: Scalar) -> Scalar:
        return _amplitudes(balls, step, size, edge, omega)[-1]

    radius = balls.number(2) ** -(balls.bits // 2)
    old, new = balls.number(guess + 1e-9), balls.number(guess)
    old_value = boundary(old)
    for _ in range(_SECANT_STEPS):
        value = boundary(new)
        old, new, old_value = new, (new - value.mid() * (new - old) / (value - old_value).mid()).mid(), value
        if not abs(new - old) > radius:
            break
    if not boundary(new - radius) * boundary(new + radius) < 0:
        return balls.number(math.nan), balls.number(math.nan)
    position = balls.give_or_take(new, 2 * radius)
    psi = np.array(_amplitudes(balls, step, size, edge, position)[:-1])
    # Past the last site each |ψ| is at most half of the one before.
    return position, psi[-1] * psi[-1] / balls.give_or_take(psi @ psi, psi[0] * psi[0])


def _amplitudes(balls: Balls, step: Scalar, size: int, edge: int, omega: Scalar) -> list[Scalar]:
    """ψ[size + 1], …, ψ[edge] = 1, …, ψ[−1].

    Past the edge nJ/2 − ω > 5/2, so |ψ[n]/ψ[n−1]| ≤ 1/2. Recurring on that ratio there shrinks its ball.
    """
    decays = (edge + 1) * step - omega > 2.5
    ratios = [balls.give_or_take(balls.number(0), 0.5 if decays else math.nan)]
    for site in range(size, edge, -1):
        ratios.append(1 / (omega - site * step - ratios[-1]))
    psi = [*accumulate(reversed(ratios), operator.mul, initial=balls.number(1))][::-1]
    for site in range(edge, -1, -1):
        psi.append((omega - site * step) * psi[-1] - psi[-2])
    return psi
