"""From the optimum on Gauss–Legendre nodes to the optimum over all functions on the window.

The continuous dual has the same unknowns z, and its gradient is that on the nodes plus the rule's error e(z).

Lemma. Let a box Z hold the nodes' optimum for every target within τ of t, and let |e| ≤ τ on Z. Then z ↦ the nodes'
optimum for the target t − e(z) maps Z into itself. Its fixed point (Brouwer) is the continuous optimum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.ball import UNIT_BALL, each
from refmem.arithmetic.boxes import Boxes, sizes
from refmem.numerics.discretised import Discretised
from refmem.numerics.entropy import Formulas
from refmem.numerics.off_axis import formula_off_axis, rows_off_axis
from refmem.numerics.quadrature import Panels
from refmem.problem.kernel import Kernel
from refmem.problem.numbers import CHECK_BITS
from refmem.problem.observable import Observable

from . import require
from .optimum import Optimum
from .quadrature import BOUND_BITS, FAR, NEAR, integration_errors, near_panels, surroundings


@dataclass(frozen=True)
class Errors:
    """Bounds on the rule's error, with an entry for each panel.

    `mass` is that of ∫ μ u, and times a bound on any function, that of its integral against μ u. `curvature` is the
    same for h.
    """

    mass: Array
    curvature: Array
    entropy: Array


def observable_sizes(observables: Sequence[Observable], kernel: Kernel | None, panels: Panels) -> Array:
    """Bounds on each observable, continued to each panel's E(FAR). The ends of a range must be among the edges."""
    rows = []
    for observable in observables:
        with Boxes(BOUND_BITS) if observable.range is None else Balls(CHECK_BITS) as arithmetic:
            omega = surroundings(panels, FAR) if observable.range is None else panels.spans(arithmetic)[0]
            if observable.formula is None:
                rows.append(sizes(observable.at(arithmetic, omega, None)))
            else:
                rows.append(
                    sizes(
                        formula_off_axis(observable.formula, "observable", kernel, omega, Boxes(BOUND_BITS))
                    )[None]
                )
    return np.concatenate(rows)


class Surroundings:
    """A problem's functions off the real axis. `arrays` are those of the nodes, in balls that are narrow enough.

    `rows` bounds A, with a column for each panel. `kernel` is the data's part of that, and `bare` the same unwhitened.
    """

    def __init__(self, arrays: Discretised, panels: Panels) -> None:
        self.arrays, self.panels, problem = arrays, panels, arrays.problem
        kind = self.kind = problem.entropy.kind
        with Boxes(BOUND_BITS) as boxes:
            kernel, constraints, model = rows_off_axis(problem, surroundings(panels, FAR), boxes)
            gain = 1 if (given := kind.gain(model)) is None else given
            self.gain = sizes(boxes.full(len(panels), 1) * gain)
            self.bare = sizes(kernel * gain)
            self.kernel = sizes(arrays.whitener.apply(self.bare * UNIT_BALL)) if len(kernel) else self.bare
            self.rows = np.concatenate([self.kernel, sizes(constraints * gain)])
            near = surroundings(panels, NEAR)
            model = formula_off_axis(problem.model.formula, "model", problem.kernel, near, boxes)
            self.measure = sizes(kind.measure(boxes.full(len(panels), 1), model))
            self.formulas = Formulas(problem.entropy.eta, boxes)

    def far(self, multipliers: Array) -> Array:
        """On each panel's E(FAR), a bound on Aᵀz."""
        with Balls(BOUND_BITS):
            return np.asarray(sizes((self.rows.T * sizes(multipliers)).sum(axis=1) + arb(0)))

    def field(self, centre: Array) -> tuple[Array, Array]:
        """Aᵀz at the nodes for an exact z, and boxes around it on each panel's E(NEAR); if signed, those of ρ₊."""
        with self.arrays.arithmetic:
            values = self.arrays.dual.operator.adjoint(centre)
            return values, near_panels(self.panels, values[: len(self.arrays.omega)], self.far(centre))

    def widened(self, field: Array, centre: Array, multipliers: Array) -> Array:
        """The same for every z in the balls `multipliers`, followed by the field of ρ₋ if there is one."""
        with Boxes(BOUND_BITS) as boxes:
            field = boxes.give_or_take(field, self.far(multipliers - centre))
            return np.array([field, -field] if self.kind.is_signed else [field])

    def _integrated(self, values: Array) -> Array:
        return integration_errors(self.panels, sizes(values).sum(axis=0) * self.measure)

    def _entropy(self, log_ratio: Array, ratio: Array) -> Array:
        """Lemma. For 0 ≤ η ≤ 1, |ds/d ln u| ≤ |ln u| max(1, |u|), and so |s| ≤ |ln u|² max(1, |u|)/2."""
        return self._integrated(sizes(log_ratio) ** 2 * (sizes(ratio) + 1))

    def errors(self, fields: Array) -> Errors:
        with Boxes(BOUND_BITS) as boxes:
            log_ratio = self.formulas.log_ratio(fields)
            ratio, slopes = (boxes.exp(_real(log_ratio) * power) for power in (1, 2 - self.formulas.eta))
            return Errors(self._integrated(ratio), self._integrated(slopes), self._entropy(log_ratio, ratio))

    def slack(self, errors: Errors) -> Array:
        """|e| for each row."""
        with Balls(BOUND_BITS):
            return np.asarray(sizes((self.rows * errors.mass).sum(axis=1)))

    def confirmed(self, optimum: Optimum, slack: Array, fields: Array) -> Optimum:
        """The continuous optimum, from the nodes' for all targets within `slack`; `fields` are those of its z.

        The error of A diag(h) Aᵀ has a trace norm of at most √rows times its Frobenius norm.
        """
        errors = self.errors(fields)
        require((self.slack(errors) <= slack).all(), "the rule's error varies too much near the guess")
        with Balls(BOUND_BITS):
            lengths = (self.kernel * self.kernel).sum(axis=0)
            hessian_error = (lengths * errors.curvature).sum() * arb(len(self.kernel)).sqrt()
            return replace(
                optimum,
                entropy_error=sizes(errors.entropy.sum()),
                hessian_error=sizes(hessian_error),
                off_axis=fields,
            )

    def observable_errors(self, functions: Array, optimum: Optimum) -> tuple[Array, Array]:
        """For each f of these sizes, the rule's error for ∫ f ρ, and that for the Gram matrix of f and A under h."""
        errors = self.errors(optimum.off_axis)
        with Balls(BOUND_BITS):
            functions = functions * self.gain
            squares = functions * functions + (self.rows * self.rows).sum(axis=0)
            return (functions * errors.mass).sum(axis=1), (squares * errors.curvature).sum(axis=1)

    def mean_entropy_errors(self, optima: Sequence[tuple[arb, Optimum]]) -> Array:
        """For the entropy of a mixture of optima, whose logarithm is analytic where its real part is positive."""
        with Boxes(BOUND_BITS) as boxes:
            weights = np.array([weight for weight, _ in optima])
            logs = np.array([self.formulas.log_ratio(optimum.off_axis[0]) for _, optimum in optima])
            low, high = (each("exp")(each(end)(_real(logs))) for end in ("lower", "upper"))
            cosines = np.frompyfunc(lambda box: box.imag.abs_upper().min(arb.pi()).cos(), 1, 1)(logs)
            least = weights @ (np.where(cosines > 0, low, high) * cosines)
            largest = weights @ high
            log_size = sizes(each("log")(least)) + sizes(each("log")(largest)) + boxes.pi
            return self._entropy(log_size[None], largest[None])


_real = np.frompyfunc(lambda box: box.real if box.is_finite() else arb.nan(), 1, 1)
