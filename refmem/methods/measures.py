"""Numbers that describe any given spectrum, with proved digits.

The entropies are those of probability densities: ρ and the model are first scaled to unit norm. With
I = Σ w ρ^η m^(1 − η), they all follow from the modified Tsallis entropy (I − 1)/(η(1 − η)) = Σ w m s(ρ/m).
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.errors import InputError
from refmem.numerics.entropy import Formulas
from refmem.problem.entropy import Entropy
from refmem.problem.lists import Numbers, evaluate, numbers
from refmem.problem.numbers import (
    Exact,
    check_length,
    compare,
    exact,
    is_list,
    positive,
    spell,
    value_of,
    whole,
)
from refmem.problem.problem import Problem
from refmem.results.table import to_mpf

from .precision import require_digits, until_proved
from .workspace import Workspace


def _proved(formula: Callable[[Balls], list[arb]], digits: int) -> list[Any]:
    def attempt(bits: int) -> list[Any]:
        with Balls(bits) as balls:
            values = np.array(formula(balls))
        infinite = values == arb.neg_inf()
        enclosure = Enclosure(np.where(infinite, arb(0), values))
        require_digits({"the value": enclosure}, digits)
        return [to_mpf(text) for text in np.where(infinite, "-inf", enclosure.decimals(digits))]

    return until_proved(attempt, target_bits(whole(digits, "digits", 1, limits.DIGITS)) + 64)


def _spectrum(rho: Any) -> Numbers:
    values = numbers(rho, "rho")
    for row, value in enumerate(values, 1):
        if compare(value) < 0:
            raise InputError(f"rho, entry {row}: is negative, so it has no entropy")
    return values


def _total(formulas: Formulas, measure: Array, ratio: Array) -> arb:
    density = formulas.density(ratio)
    return arb.neg_inf() if (density == arb.neg_inf()).any() else measure @ density


def assess(problem: Problem, rho: Any, alpha: Any = None) -> dict[str, Any]:
    """A dictionary with the proved `chi2`, `entropy` and `q` of any spectrum, at the problem's α or the given one.

    Only a signed entropy takes negative values. Under preblur, give the hidden spectrum.
    """
    spectrum = numbers(rho, "rho") if problem.entropy.kind.is_signed else _spectrum(rho)
    check_length(spectrum, len(problem.omega), "rho", "the grid")
    if alpha is None:
        alpha = (problem.alpha and problem.alpha.value) or (1 if problem.data is None else None)
    if alpha is None:
        raise InputError("alpha: the problem fixes no value; pass the α of its result")
    workspace, weight = Workspace(problem), positive(alpha, "alpha")

    def formula(balls: Balls) -> list[arb]:
        arrays, values = workspace.arrays(balls), evaluate(spectrum, balls)
        residuals = arrays.whitener.apply(arrays.kernel.apply(arrays.weights * values) - arrays.data)
        chi2 = balls.dot(residuals, residuals)
        entropy = _total(arrays.dual.entropy, arrays.dual.measure, arrays.unknowns(values / arrays.model))
        return [
            chi2,
            entropy,
            value_of(weight, balls) * entropy - chi2 / 2 if entropy.is_finite() else entropy,
        ]

    return dict(zip(("chi2", "entropy", "q"), _proved(formula, problem.digits), strict=True))


def _entropy(
    rho: Any, model: Any, weights: Any, order: Any, digits: int, logarithm: bool, modified: bool
) -> Any:
    spectrum, entropy = _spectrum(rho), Entropy("renyi", order)
    if not any(map(compare, spectrum)):
        raise InputError("rho: is zero everywhere, so it cannot be normalised")
    columns = []
    for name, given in (("model", model), ("weights", weights)):
        column = numbers(given if is_list(given) else [given] * len(spectrum), name)
        check_length(column, len(spectrum), name, "rho")
        columns.append(tuple(positive(value, name) for value in column))

    def formula(balls: Balls) -> list[arb]:
        density, prior, widths = (evaluate(column, balls) for column in (spectrum, *columns))
        density, prior = density / (widths @ density), prior / (widths @ prior)
        formulas = Formulas(entropy.eta, balls)
        value, eta = _total(formulas, widths * prior, density / prior), formulas.eta
        if eta == 0 and not modified:
            # The plain entropies of order 0 measure only the support.
            value = -(widths @ np.where(density == 0, prior, arb(0)))
            return [value.log1p() if logarithm else value]
        curvature = -eta * formulas.excess
        if logarithm and not curvature.is_zero():
            value = (value * curvature).log1p() / curvature
        return [value if modified else value * eta]

    return _proved(formula, digits)[0]


def shannon_entropy(rho: Any, model: Any = 1, weights: Any = 1, *, digits: int = 50) -> Any:
    """The proved value of −Σ w ρ ln(ρ/m), after ρ and the model m are scaled to unit norm."""
    return _entropy(rho, model, weights, 1, digits, logarithm=False, modified=True)


def gk_entropy(rho: Any, model: Any = 1, weights: Any = 1, *, digits: int = 50) -> Any:
    """The proved value of −Σ w m ln(m/ρ), after ρ and the model m are scaled to unit norm."""
    return _entropy(rho, model, weights, 0, digits, logarithm=False, modified=True)


def renyi_entropy(
    rho: Any, model: Any = 1, weights: Any = 1, *, order: Any, modified: bool = False, digits: int = 50
) -> Any:
    """The proved value of ln(I)/(1 − η), where η is the `order` and I = Σ w ρ^η m^(1 − η).

    ρ and the model m are first scaled to unit norm. `modified` divides the value by η, which makes it the GK
    entropy at η = 0.
    """
    return _entropy(rho, model, weights, order, digits, logarithm=True, modified=modified)


def tsallis_entropy(
    rho: Any, model: Any = 1, weights: Any = 1, *, order: Any, modified: bool = False, digits: int = 50
) -> Any:
    """The proved value of (I − 1)/(1 − η), with I and the arguments as for `renyi_entropy`."""
    return _entropy(rho, model, weights, order, digits, logarithm=False, modified=modified)


def order_for_shape(shape: Any) -> Exact:
    """The order of the Rényi entropy to which sampling with this Dirichlet shape tends: shape/(1 + shape)."""
    value = positive(shape, "shape")
    return (
        value / (1 + value) if isinstance(value, Fraction) else exact(f"1/(1 + 1/({spell(value)}))", "shape")
    )
