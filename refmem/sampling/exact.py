"""What any sampler of the average spectrum must reproduce: two finite cases, and the limit of large N."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb_poly, fmpq

from refmem import limits
from refmem.arithmetic import Array, Balls, Scalar
from refmem.errors import InputError, NoAnswer
from refmem.methods.rounding import proved_table
from refmem.methods.spectrum import solve
from refmem.problem.lists import Numbers, evaluate, numbers
from refmem.problem.model import Constraint
from refmem.problem.numbers import compare, exact, positive, value_of, whole
from refmem.problem.problem import Problem
from refmem.problem.sampling import Sampling
from refmem.problem.settings import Alpha
from refmem.results.spectrum import SpectrumResult

from .ensemble import Ensemble

_MOST_NODES = 48
_MOST_TERMS = 1_000_000  # bins times delta functions
_SPARE_DIGITS = 30


def mean_weights(c: Any, low: Any, high: Any, shape: int = 1) -> tuple[Fraction, ...]:
    """The exact means of weights w that have a Dirichlet distribution and satisfy low ≤ Σ c_i w_i ≤ high.

    The `shape` must be a whole number. For n weights of shape 1, the probability of Σ c w > t is the divided
    difference of (x − t)₊^(n−1) at the c_i. Multiplying their density by w_i gives 1/n of the density with c_i
    taken twice. A larger shape repeats each c_i that many times.
    """
    given: Any = (*numbers(c, "c"), exact(low, "low"), exact(high, "high"))
    if not all(isinstance(number, Fraction) for number in given):
        raise InputError("c, low and high: must be rational; give decimals in place of formulas")
    *values, low, high = (fmpq(number.numerator, number.denominator) for number in given)
    nodes = values * whole(shape, "shape", 1, _MOST_NODES)
    if not 1 <= len(nodes) <= _MOST_NODES:
        raise InputError(f"c: the number of weights times the shape must be from 1 to {_MOST_NODES}")
    if low <= min(nodes) == max(nodes) <= high:
        return (Fraction(1, len(values)),) * len(values)
    if low > high or high <= min(nodes) or low >= max(nodes):
        raise NoAnswer(
            f"Σ c w lies between {min(nodes)} and {max(nodes)}, so it has no chance of lying from {low} to "
            f"{high}; move the bounds"
        )

    def chance(points: list[Any]) -> Any:
        power = len(points) - 1
        if low == high:
            return power * _divided_difference(points, low, power - 1)
        return _divided_difference(points, low, power) - _divided_difference(points, high, power)

    total = chance(nodes) * len(values)
    means = (chance([*nodes, value]) / total for value in values)
    return tuple(Fraction(int(mean.p), int(mean.q)) for mean in means)


def _divided_difference(nodes: list[Any], knot: Any, power: int) -> Any:
    """Of (x − knot)₊^power; at repeated nodes it is a Taylor coefficient."""
    nodes = sorted(nodes)

    def taylor(x: Any, order: int) -> Any:
        return math.comb(power, order) * (x - knot) ** (power - order) if x > knot else fmpq(0)

    row = [taylor(x, 0) for x in nodes]
    for order in range(1, len(nodes)):
        row = [
            taylor(left, order) if left == right else (row[i + 1] - row[i]) / (right - left)
            for i, (left, right) in enumerate(zip(nodes, nodes[order:], strict=False))
        ]
    return row[0]


def amplitude_probability(
    amplitudes: Any, model: Any, count: int, *, vary: str = "both", shape: Any = 1, digits: int = 50
) -> Any:
    """The probability that `count` delta functions put the weights F into bins that hold the weights D of the
    model, as an mpmath number with `digits` proved digits. Both lists are scaled to sum to 1.

    Where weights vary it is a density in all but one of the F that are not zero. ln P / count tends to the
    Rényi entropy ln(Σ F^η D^(1−η))/(1 − η) of order η = shape/(1 + shape); to Shannon's for "positions";
    to shape · Σ D ln(F/D) for "weights".
    """
    settings = Sampling(vary, count, shape)
    digits = whole(digits, "digits", 1, limits.DIGITS)
    amplitudes = tuple(numbers(amplitudes, "amplitudes"))
    model = tuple(positive(entry, "model") for entry in numbers(model, "model"))
    if len(model) != len(amplitudes) or len(model) * settings.count > _MOST_TERMS:
        raise InputError(
            f"model: needs an entry for each amplitude, and at most {_MOST_TERMS} / count of them"
        )
    signs = np.array([compare(entry) for entry in amplitudes])
    if (signs < 0).any() or not signs.any():
        raise InputError("amplitudes: none may be negative, and one must be positive")
    if vary == "weights" and not signs.all():
        raise InputError("amplitudes: with fixed positions no bin is empty; give positive ones")

    def probability(balls: Balls) -> Array:
        f, d = (evaluate(entries, balls) for entries in (amplitudes, model))
        f, d, alpha = (f / f.sum())[signs > 0], (d / d.sum())[signs > 0], value_of(settings.shape, balls)
        if vary == "positions":
            filled = [n for n in _occupations(amplitudes, settings.count) if n]
            terms = (d_j**n / math.factorial(n) for d_j, n in zip(d, filled, strict=True))
            return np.array([math.prod(terms) * math.factorial(settings.count)])
        if vary == "weights":
            shapes = d * (alpha * settings.count)
            terms = (f_j ** (a - 1) * a.rgamma() for f_j, a in zip(f, shapes, strict=True))
            return np.array([math.prod(terms) * (alpha * settings.count).gamma()])
        return np.array([_sum_over_occupations(balls, f, d, settings.count, alpha)])

    return proved_table(probability, digits, "the probability", "nonzero")[0]


def _occupations(amplitudes: Numbers, count: int) -> list[int]:
    rational = [entry for entry in amplitudes if isinstance(entry, Fraction)]
    filled = [entry * count / sum(rational) for entry in rational if len(rational) == len(amplitudes)]
    if not filled or any(n.denominator != 1 for n in filled):
        raise InputError(
            f"amplitudes: equal weights give multiples of 1/{count}; list the counts in the bins"
        )
    return list(map(int, filled))


def _sum_over_occupations(balls: Balls, f: Array, d: Array, count: int, alpha: Scalar) -> Scalar:
    """Σ over n_j ≥ 1 with Σ n_j = N of the multinomial times the Dirichlet density of shapes α n_j:

    N! Γ(Nα) times the coefficient of z^N in Π_j Σ_n (D_j F_j^α z)^n / (n! Γ(nα) F_j).
    """
    factors = [balls.number(n + 1).rgamma() * (alpha * n).rgamma() for n in range(count + 1)]
    product = arb_poly([1])
    for f_j, d_j in zip(f, d, strict=True):
        base = d_j * f_j**alpha
        product *= arb_poly([factor * base**n / f_j for n, factor in enumerate(factors)])
        product = arb_poly(product.coeffs()[: count + 1])
    return product[count] / factors[count]


def sampling_limit(problem: Problem, *, arithmetic: str = "flint") -> SpectrumResult:
    """What `sample(problem)` tends to for many delta functions, proved: the spectrum of the same norm, with
    χ² within the same target, that maximises `problem.sampling.entropy`."""
    ensemble = Ensemble(problem)
    constraints = problem.constraints or (Constraint("1", problem.model.norm or _model_norm(problem)),)
    limit = problem.replace(
        constraints=constraints,
        entropy=problem.sampling.entropy,
        alpha=Alpha(rule="historic", target=ensemble.target),
    )
    if np.linalg.norm(ensemble.prior @ ensemble.grid_columns) ** 2 <= ensemble.limit:
        # The model fits already, so the data do not bind.
        limit = limit.replace(data=None, alpha=None)
    return solve(limit, arithmetic=arithmetic)


def _model_norm(problem: Problem) -> Any:
    def norm(balls: Balls) -> Array:
        return np.array([balls.dot(problem.omega.quadrature(balls), problem.model_values(balls))])

    return proved_table(norm, problem.digits + _SPARE_DIGITS, "the model's norm", "nonzero").text[0]
