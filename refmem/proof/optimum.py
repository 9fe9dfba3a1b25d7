"""The exact optimum, enclosed from the gradient of the dual at any guess."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from operator import is_
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, ZERO, each
from refmem.arithmetic.limbs.convert import from_balls, power_above, to_balls
from refmem.numerics.dual import Dual
from refmem.numerics.limb_dual import LimbDual

from . import Unproved, require
from .whitening import enclose_inverse_cholesky


@dataclass(frozen=True)
class Optimum:
    """Balls around z, Aᵀz and u = ρ/m at the optimum, for every α in the ball `alpha`.

    If they were enclosed from the multipliers of a certificate, `certificate` is their text. The optimum of a
    continuous problem has bounds on what sums over its nodes miss of S and of the trace norm of A diag(h) Aᵀ, and
    boxes around its field off the real axis.
    """

    dual: Dual
    alpha: arb
    multipliers: Array
    enclose_field: Callable[[], Array]  # it waits until it is needed, as χ² does without it
    certificate: tuple[str, ...] = ()
    entropy_error: arb = ZERO
    hessian_error: arb = ZERO
    off_axis: Any = None

    @cached_property
    def field(self) -> Array:
        with self.dual.arithmetic:
            return self.enclose_field()

    @cached_property
    def ratio(self) -> Array:
        return self.dual.entropy.ratio(self.field)

    @cached_property
    def chi2(self) -> arb:
        return self.dual.chi2(self.multipliers, self.alpha)

    @cached_property
    def entropy(self) -> arb:
        return self.dual.entropy_at(self.field, self.ratio) + self.entropy_error * UNIT_BALL

    @property
    def q(self) -> arb:
        return self.alpha * self.entropy - self.chi2 / 2


class _Evaluation(NamedTuple):
    """A x and Aᵀz at the multipliers z."""

    multipliers: Array
    image: Array
    field: Callable[[], Array]


class Prover:
    """Proofs about one problem, given in balls. Call its methods inside `with` of that arithmetic.

    It takes nothing from a solver but multipliers, and evaluates the gradient there itself.
    """

    def __init__(self, dual: Dual) -> None:
        assert isinstance(dual.arithmetic, Balls)
        self.dual, self.balls = dual, dual.arithmetic
        self._anticipated: list[_Evaluation] = []

    @cached_property
    def _reach(self) -> Array:
        """Balls around how far each a_l moves when no datum's z_i moves by more than 1."""
        is_data = np.arange(len(self.dual.target)) < self.dual.data_rows
        with Balls(32):
            return np.asarray(self.dual.operator.adjoint(np.where(is_data, UNIT_BALL, ZERO)))

    def anticipate(self, guesses: Sequence[Array]) -> None:
        """Evaluate at several guesses at once, in limbs, for `optimum` to use if it is given these very numbers."""
        rows, self._anticipated = self.balls.array(guesses), []
        with suppress(OverflowError):
            point = LimbDual(self.dual).evaluate(from_balls(rows))
            fields = (partial(to_balls, point.field[row]) for row in range(len(rows)))
            self._anticipated = list(map(_Evaluation, rows, to_balls(point.image), fields))

    def _evaluate(self, multipliers: Array, uses_limbs: bool) -> _Evaluation:
        dual = self.dual
        for known in self._anticipated if uses_limbs else ():
            if all(map(is_, known.multipliers, multipliers)):
                return known
        try:
            point = (dual.lean if uses_limbs else dual).evaluate(multipliers)
        except OverflowError as failure:
            raise Unproved(str(failure)) from None
        return _Evaluation(multipliers, point.image, point.field.copy)

    def optimum(
        self, guess: Array, alpha: arb, uses_limbs: bool = False, slack: Array | None = None
    ) -> Optimum:
        """Lemma. Without constraints the dual's Hessian is at least α, so ‖z − z*‖ ≤ ‖g(z)‖/α.

        With `slack`, which are balls around zero, it holds for every target that is off by so much.
        """
        dual, balls = self.dual, self.balls
        require(alpha > 0, "α is not positive")
        multipliers = balls.array(guess)
        _, image, field = self._evaluate(multipliers, uses_limbs)
        # Limbs are faster on large kernels, but have one reach for all.
        reach = np.array([UNIT_BALL * power_above(dual.limb_reach)]) if uses_limbs else self._reach
        gradient = dual.gradient(image, multipliers, alpha)
        gradient = gradient if slack is None else gradient + slack
        require(balls.finite(gradient).all(), "the guess is outside the entropy's domain")
        if dual.data_rows < len(guess):
            return self._constrained(field(), reach, multipliers, gradient, alpha)
        distance = (balls.norm(gradient) / alpha).abs_upper()
        return Optimum(
            dual, alpha, balls.give_or_take(multipliers, distance), cache(lambda: field() + reach * distance)
        )

    def _constrained(
        self, field: Array, reach: Array, multipliers: Array, gradient: Array, alpha: arb
    ) -> Optimum:
        """Lemma. Let the curvature be at least h, B = c diag(h) cᵀ, T ≥ Σ h_l ‖A_l‖² and θ = α/(α + 2T).

        As ‖p + q‖² ≥ θ‖q‖² − θ‖p‖²/(1 − θ), the Hessian is at least M = diag(α/2, θB). If that holds within
        3‖g‖_{M⁻¹} of z in the norm of M, the dual is larger on that boundary than at z, so z* lies inside.
        """
        dual, balls, rows = self.dual, self.balls, self.dual.data_rows
        least = each("abs_lower")(dual.curvature(field, dual.masses(field))) / 2
        lengths = each("rad")(np.broadcast_to(reach, least.shape))
        theta = alpha / (alpha + 2 * balls.dot(least, lengths * lengths))
        whitener = enclose_inverse_cholesky(
            balls, balls.matmul(dual.constraint_rows * least, dual.constraint_rows.T)
        )
        data, constraints = gradient[:rows], balls.matmul(whitener, gradient[rows:])
        radius = 3 * balls.sqrt(
            2 * balls.dot(data, data) / alpha + balls.dot(constraints, constraints) / theta
        )
        data_radius = (radius * (2 / alpha).sqrt()).abs_upper()
        spread = balls.sqrt((whitener * whitener).sum(axis=0) / theta) * radius * UNIT_BALL
        field = field + reach * data_radius + balls.matmul(dual.constraint_rows.T, spread)
        box = np.concatenate([np.full(rows, data_radius * UNIT_BALL), spread])
        optimum = Optimum(dual, alpha, multipliers + box, field.copy)
        counted = least != 0
        curvature = dual.curvature(field, dual.measure * optimum.ratio)
        require(balls.finite(optimum.ratio).all(), "the enclosure leaves the entropy's domain")
        require((curvature[counted] > least[counted]).all(), "the curvature varies too much near the guess")
        return optimum
