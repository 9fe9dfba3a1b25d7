"""The spectrum over all functions on the window: the usual solvers, rules and proofs, on Gauss–Legendre nodes.

Where the rule's error is too large for the accuracy that a proof is asked for, the work starts again on finer panels.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from flint import arb

from refmem import limits
from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, each
from refmem.arithmetic.boxes import sizes
from refmem.arithmetic.convert import magnitude
from refmem.errors import GaveUp, InputError, NoAnswer
from refmem.numerics.discretised import Discretised
from refmem.numerics.nodes import grid_of
from refmem.numerics.quadrature import Panels
from refmem.problem.kernel import beta_in
from refmem.problem.numbers import Exact, approximate, spell
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.proof.continuum import Surroundings, observable_sizes
from refmem.proof.optimum import Optimum
from refmem.proof.quadrature import BOUND_BITS, FAR, NEAR, gauss_error
from refmem.solvers.optimum import Guess

from .answer import Answer
from .certificate import Certificate
from .observables import with_sums
from .panels import BITS_A_NODE, check_continuous, first_panels, normalised, order_for
from .workspace import Workspace, as_ball

Found = TypeVar("Found")

_USUAL_LOSS_BITS = 72  # between the rule's error and that of the spectrum
_SPARE_BITS = 24
_ALLOWED_GROWTH = (8, 16, 32, 64, 128)  # bits by which the spectrum may grow off a panel that is not halved
_MOST_HALVINGS = 2
_PHASE = 1.2  # radians, for a mean of optima
_MOST_STARTS = 60


class TooCoarse(Exception):
    def __init__(self, finer: Panels, place: float) -> None:
        self.finer, self.place = finer, place


def on_fine_nodes(
    problem: Problem, arithmetic: str, accuracy: int, work: Callable[["OnNodes"], Found]
) -> Found:
    check_continuous(problem)
    panels, place = first_panels(problem, order_for(accuracy + _USUAL_LOSS_BITS)), None
    for _ in range(_MOST_STARTS):
        count = len(panels) * panels.order
        if count > min(limits.SPECTRUM_NODES, limits.KERNEL_ENTRIES // max(problem.rows, 1)):
            break
        report(f"on {count} nodes")
        try:
            return work(OnNodes(problem, panels, arithmetic))
        except TooCoarse as failure:
            panels, place = failure.finer, failure.place
        except NoAnswer as failure:
            # That there is none on the nodes does not prove that there is none.
            raise GaveUp(f"no continuous spectrum was found; on a grid of {count} nodes, {failure}") from None
    if place is None:
        raise InputError(
            f"omega.continuous: would take {count:,} nodes, which is past the limit; lower digits"
        )
    raise GaveUp(
        f"omega.continuous: no spectrum was proved with up to {count:,} nodes, as it is too sharp near "
        f"ω = {place:.6g}, and may have a delta peak there; raise α, or use a grid"
    )


class OnNodes(Workspace):
    """Its `problem` is the discrete one on the nodes, but its optima are those of the continuous problem."""

    def __init__(self, problem: Problem, panels: Panels, arithmetic: str) -> None:
        self.stated, self.panels, self._accuracy, self._ceiling = problem, panels, 0, 0
        super().__init__(
            problem.replace(
                omega=grid_of(panels), model=normalised(problem, panels), models=(), observables=()
            ),
            arithmetic,
        )
        self._surroundings: Surroundings | None = None

    def guess(self, alpha: Exact | arb, accuracy: int, ceiling: int = 0) -> Guess:
        self._accuracy, self._ceiling = accuracy, max(self._ceiling, accuracy, ceiling)
        return super().guess(alpha, accuracy, ceiling)

    def guesses(self, alphas: list[arb], accuracy: int, for_chi2: bool = False) -> Iterator[Guess]:
        """The least α has the sharpest spectrum, and is tried first, so that no other is found in vain."""
        guess = self.guess(min(alphas), accuracy)
        self._field(guess, min(alphas))
        for guess in super().guesses(alphas, accuracy):
            self._accuracy = accuracy
            yield guess

    def surroundings(self, bits: int) -> Surroundings:
        """In balls that resolve the last terms of a panel's Legendre series."""
        if self._surroundings is None or self._surroundings.arrays.arithmetic.bits < bits:
            bits = max(bits, BOUND_BITS * math.ceil(2 * self.panels.order / BOUND_BITS + 1))
            self._surroundings = Surroundings(self.arrays(Balls(bits)), self.panels)
        return self._surroundings

    def prove(self, guess: Guess, alpha: Exact | arb, slack: Array | None = None) -> Optimum:
        around, centre = (
            self.surroundings(guess.bits),
            each("mid")(Balls(guess.bits).array(guess.multipliers)),
        )
        field = self._field(guess, alpha)
        slack = 2 * around.slack(around.errors(around.widened(field, centre, centre)))
        optimum = super().prove(guess, alpha, slack * UNIT_BALL)
        return around.confirmed(optimum, sizes(slack), around.widened(field, centre, optimum.multipliers))

    def _field(self, guess: Guess, alpha: Exact | arb) -> Array:
        """Raises TooCoarse unless the rule's error should move the field by less than the accuracy asked for."""
        around, order = self.surroundings(guess.bits), self.panels.order
        centre = each("mid")(Balls(guess.bits).array(guess.multipliers))
        values, field = around.field(centre)
        errors = around.errors(around.widened(field, centre, centre))
        with Balls(BOUND_BITS):
            # The series' remainder must be small before its boxes say anything of the spectrum.
            remainder = max(magnitude(around.far(centre).max()), 0) + 2 * math.log2(order) + 6
            mass = magnitude(around.arrays.dual.masses(values).sum())
            reach = magnitude(around.kernel.max(axis=1).sum() + arb(0)) if len(around.kernel) else -math.inf
            loss = max(2 * reach + mass - magnitude(as_ball(alpha, 64)), 0) + math.log2(len(self.panels))
            growth = _bits(errors.mass) - mass - magnitude(gauss_error(order, arb(NEAR)))
        least_order = 8 * math.ceil(remainder / math.log2(FAR / NEAR) / 8)
        growth[_bits(errors.entropy + errors.curvature) == math.inf] = math.inf
        if order < least_order:
            raise self._too_coarse(np.zeros(len(growth)), growth, least_order)
        if self._accuracy + loss + growth.max() < order * BITS_A_NODE:
            return field
        bits = self._ceiling + loss + _SPARE_BITS

        def finer(allowed: int) -> tuple[Array, int]:
            """Halving a panel about halves the bits by which the spectrum grows off it."""
            halvings = np.clip(np.ceil(np.log2(np.clip(growth / allowed, 1, 1e9)) / 2), 0, _MOST_HALVINGS)
            halvings[growth == math.inf] = 1
            return halvings, max(order_for(bits + min(allowed, growth.max())), least_order)

        halvings, order = min(map(finer, _ALLOWED_GROWTH), key=lambda pair: (2 ** pair[0]).sum() * pair[1])
        raise self._too_coarse(halvings, growth, max(order, self.panels.order))

    def _too_coarse(self, halvings: Array, growth: Array, order: int) -> TooCoarse:
        narrowest = np.lexsort((-growth, np.where(halvings, self.panels.spans(DOUBLE)[1], np.inf)))[0]
        finer = replace(self.panels.halved(halvings), order=order)
        return TooCoarse(finer, approximate(self.panels.edges[narrowest]))

    def tabulated(self, answer: Answer) -> Answer:
        """The same at the points of the problem as it was stated."""
        nodes, around, entropy = answer.arrays, self.surroundings(0), answer.entropy
        weights, optima = (np.array(part) for part in zip(*answer.optima, strict=True))
        stated = self.stated.replace(alpha=answer.problem.alpha)
        with nodes.arithmetic as balls:
            arrays = Discretised(stated.replace(model=self.problem.model), balls, nodes.noise)
            fields = [arrays.dual.operator.adjoint(optimum.multipliers) for optimum in optima]
            ratio = weights @ np.array([arrays.dual.entropy.ratio(field) for field in fields])
            log_ratio = arrays.dual.entropy.log_ratio(fields[0]) if len(optima) == 1 else balls.log(ratio)
            if len(optima) > 1:
                entropy = balls.give_or_take(entropy, self._mean_entropy_error(answer))
            if stated.observables:
                rows = [f.at(balls, nodes.omega, beta_in(stated.kernel, balls)) for f in stated.observables]
                errors_of = partial(
                    around.observable_errors, observable_sizes(stated.observables, stated.kernel, self.panels)
                )
                answer = with_sums(stated, self, answer, np.concatenate(rows), errors_of)
            fit = None
            if stated.data is not None and stated.data.covariance is not None:
                errors = weights @ np.array([around.errors(optimum.off_axis).mass for optimum in optima])
                fit = nodes.kernel.apply(nodes.weights * nodes.hidden(answer.ratio))
                fit = balls.give_or_take(fit, (around.bare * errors).sum(axis=1))
        return replace(
            answer, arrays=arrays, problem=stated, ratio=ratio, log_ratio=log_ratio, entropy=entropy, fit=fit
        )

    def _mean_entropy_error(self, answer: Answer) -> arb:
        from scipy.special import softmax

        errors = self.surroundings(0).mean_entropy_errors(answer.optima)
        if (is_steep := _bits(errors) == math.inf).any():
            # The phases of the optima that weigh most must stay well within a right angle.
            logs = np.array(
                [self.surroundings(0).formulas.log_ratio(o.off_axis[0]) for _, o in answer.optima]
            )
            shares = np.array([[magnitude(weight) * math.log(2)] for weight, _ in answer.optima])
            shares = softmax(shares + logs.astype(complex).real, axis=0)
            phases = (shares * np.frompyfunc(lambda box: float(box.imag.abs_upper()), 1, 1)(logs)).sum(axis=0)
            halvings = (
                np.clip(np.ceil(np.log2(np.maximum(phases.astype(float) / _PHASE, 2))), 1, 4) * is_steep
            )
            raise self._too_coarse(halvings, halvings, self.panels.order)
        return errors.sum()

    def completed(self, certificate: Certificate) -> Certificate:
        panels = {"edges": list(map(spell, self.panels.edges[1:-1])), "order": self.panels.order}
        return super().completed(certificate) | panels


def _bits(bounds: Array) -> Array:
    return np.array(list(map(magnitude, bounds)))
