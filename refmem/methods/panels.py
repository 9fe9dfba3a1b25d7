"""The first panels for a continuous spectrum: those on which its kernel, model and constraints are tame."""

import math
from fractions import Fraction
from functools import cmp_to_key

import numpy as np

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import upper_bound
from refmem.arithmetic.boxes import Boxes, boxes, sizes
from refmem.errors import InputError
from refmem.numerics.nodes import FLAT, Rescaled
from refmem.numerics.off_axis import formula_off_axis, rows_off_axis
from refmem.numerics.quadrature import Panels
from refmem.problem.expression import Expression
from refmem.problem.kernel import beta_in
from refmem.problem.model import Model
from refmem.problem.numbers import approximate, compare, value_of
from refmem.problem.problem import Problem
from refmem.proof.continuum import observable_sizes
from refmem.proof.quadrature import BOUND_BITS, FAR, NEAR, integration_errors, surroundings

from .rules import is_average

BITS_A_NODE = 2 * math.log2(NEAR)

_GROWTH = 256  # off the axis, over the largest value on it
_MOST_HALVINGS = 48
_PIECES = 32  # of a panel, on each of which the model is proved positive


def order_for(bits: float) -> int:
    return 8 * max(math.ceil(bits / BITS_A_NODE / 8), 2)


def check_continuous(problem: Problem) -> None:
    """Refuse what has no proof off the grid."""
    entropy = problem.entropy
    refused = {
        "preblur": problem.preblur is not None,
        "search": problem.search.is_restricted,
        f'entropy: "{entropy.type}" of an order above 1, whose spectrum has kinks,': compare(entropy.eta, 1)
        > 0,
    }
    if entropy.kind.is_signed and is_average(problem):
        raise InputError(
            f'alpha.rule: an average of "{entropy.type}" spectra needs a grid; remove omega.continuous'
        )
    for name, is_given in refused.items():
        if is_given:
            lead = name if ":" in name else f"{name}:"
            raise InputError(f"{lead} needs a grid; remove it or omega.continuous")


def first_panels(problem: Problem, order: int) -> Panels:
    low, high = problem.omega.window
    cuts = {Fraction(0), *(end for observable in problem.observables for end in observable.range or ())}
    inner = sorted(
        (cut for cut in cuts if compare(low, cut) < 0 < compare(high, cut)), key=cmp_to_key(compare)
    )
    panels = Panels((low, *inner, high), order)
    for _ in range(_MOST_HALVINGS):
        wild = _wild(problem, panels)
        if not any(chosen.any() for chosen in wild.values()):
            return panels
        if len(panels) * order > limits.SPECTRUM_NODES:
            break
        panels = panels.halved(np.any(list(wild.values()), axis=0))
    name, chosen = next((name, chosen) for name, chosen in _wild(problem, panels).items() if chosen.any())
    place = min(map(approximate, panels.edges[chosen.argmax() :][:2]), key=abs)
    raise InputError(
        f"{name} near ω = {round(place, 12) + 0:.6g}, as omega.continuous needs; look for a "
        "pole, a root, a kink or a very steep slope there, or use a grid"
    )


def _wild(problem: Problem, panels: Panels) -> dict[str, Array]:
    """For each fault, the panels that have it."""
    with Boxes(BOUND_BITS) as arithmetic:
        (centres, halves), steps = panels.spans(arithmetic), np.arange(1 - _PIECES, _PIECES, 2) / _PIECES
        points = centres[:, None] + halves[:, None] * arithmetic.array(steps)
        far = rows_off_axis(problem, surroundings(panels, FAR), arithmetic)
        real = rows_off_axis(problem, boxes(points[:, [0, -1]].ravel(), 0, 0), arithmetic)
        names = (f'kernel: the "{problem.kernel and problem.kernel.type}" kernel', "constraint:", "model:")
        wild, parts = {}, list(zip(names, far, real, strict=True))
        if smooth := [observable for observable in problem.observables if observable.range is None]:
            bounds, beta = (
                observable_sizes(smooth, problem.kernel, panels),
                beta_in(problem.kernel, arithmetic),
            )
            values = [f.at(Balls(BOUND_BITS), points[:, [0, -1]].ravel(), beta) for f in smooth]
            parts.append(("observable:", bounds, np.concatenate(values)))
        for name, off, on in parts:
            off, on = np.atleast_2d(sizes(off)), np.atleast_2d(sizes(on))
            is_tame = (off <= on.max(axis=1)[:, None] * _GROWTH) & arithmetic.finite(off)
            wild[f"{name} cannot be bounded off the real axis"] = ~is_tame.all(axis=0)
        pieces = boxes(points, halves[:, None] * (1.05 / _PIECES), 0)
        model = formula_off_axis(problem.model.formula or FLAT, "model", problem.kernel, pieces, arithmetic)
        is_positive = np.frompyfunc(lambda box: box.real > 0, 1, 1)(model).astype(bool)
        return wild | {"model: is not proved positive": ~is_positive.all(axis=1)}


def normalised(problem: Problem, panels: Panels) -> Model:
    """The model with its norm as an integral, so that it is the same function on any grid."""
    shape = problem.model.formula or FLAT
    assert isinstance(shape, Expression)
    if problem.model.norm is None:
        return problem.model
    with Boxes(BOUND_BITS) as arithmetic:
        values = formula_off_axis(shape, "model", problem.kernel, surroundings(panels, NEAR), arithmetic)
        error = upper_bound(integration_errors(panels, values)) * len(panels)
    with Balls(4 * panels.order + BOUND_BITS) as balls:
        nodes, weights = panels.rule(balls)
        total = (weights * shape.evaluate(balls, omega=nodes, beta=beta_in(problem.kernel, balls))).sum()
        factor = value_of(problem.model.norm, balls) / balls.give_or_take(total, error * (shape != FLAT))
    return Model(Rescaled(shape.text, shape.tree, factor))
