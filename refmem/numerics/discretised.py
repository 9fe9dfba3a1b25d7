"""A problem's arrays in one arithmetic."""

from contextlib import suppress

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator
from refmem.arithmetic.limbs.convert import ThroughLimbs
from refmem.problem.entropy import Entropy
from refmem.problem.lists import evaluate
from refmem.problem.problem import Problem

from .dual import Dual
from .entropy import Formulas
from .noise import Noise
from .operators import Diagonal, Difference, Mapped, Product, Stack, Whitened
from .preblur import blur_of

_MOST_BALLS = 30_000


class Discretised:
    """`kernel` and `constraints` act on w h, where h is the hidden spectrum; without preblur that is ρ.

    The dual's unknowns are u = h/m, or for a signed spectrum u₊ followed by u₋.
    """

    def __init__(self, problem: Problem, arithmetic: Arithmetic, noise: Noise) -> None:
        self.arithmetic = arithmetic
        self.problem, self.noise, self.whitener = problem, noise, noise.whitener
        self.omega = problem.omega.points(arithmetic)
        self.weights = problem.omega.quadrature(arithmetic, self.omega)
        self.model = problem.model_values(arithmetic, self.weights)
        self.blur = blur_of(problem, arithmetic)
        self.kernel, self.constraints = self.blur.kernel(), self.blur.constraints()
        self.data = evaluate((problem.data and problem.data.value) or (), arithmetic)
        whitened, self._whitened = self.whitener.apply(self.data), Whitened(noise.for_kernel, self.kernel)
        operator: Operator = self._whitened
        if problem.constraints:
            operator = Stack(operator, arithmetic.matrix(self.constraints), len(whitened))
        values = evaluate(tuple(constraint.value for constraint in problem.constraints), arithmetic)
        self.dual = dual_of(arithmetic, operator, whitened, values, problem.entropy, self.weights, self.model)
        for array in (self.omega, self.weights, self.model, self.data, self.dual.target, self.dual.measure):
            array.flags.writeable = False  # solvers and proofs both read them

    def hidden(self, unknowns: Array) -> Array:
        return hidden_of(self.problem.entropy, self.model, unknowns)

    def fit(self, hidden: Array) -> Array:
        """K w h in balls, for which a large kernel is not given a ball for each entry."""
        masses = self.weights * hidden
        if len(self.data) * len(masses) > _MOST_BALLS and self.arithmetic.finite(masses).all():
            with suppress(OverflowError):
                return ThroughLimbs(self._whitened.limb_kernel).apply(masses)
        return np.asarray(self.kernel.apply(masses))

    def rho(self, unknowns: Array) -> Array:
        return self.blur.spectrum(self.hidden(unknowns))

    def on_masses(self, rows: Array) -> Array:
        """Rows that act on w ρ, as rows that act on the dual's masses."""
        hidden = self.arithmetic.matrix(self.blur.on_hidden(rows))
        return np.asarray(_on_masses(hidden, self.problem.entropy, self.model).dense())

    def unknowns(self, ratio: Array) -> Array:
        """Those of greatest entropy that give this h/m."""
        kind = self.problem.entropy.kind
        if not kind.is_signed:
            return ratio
        total = kind.total(self.arithmetic, ratio)
        return np.asarray(np.concatenate([total + ratio, total - ratio]) / 2)

    def balanced(self, unknowns: Array) -> Array:
        """Those of greatest entropy that give the same spectrum. A mean of signed optima is not among them."""
        return (
            self.unknowns(Difference().apply(unknowns)) if self.problem.entropy.kind.is_signed else unknowns
        )

    def unwhitened(self, multipliers: Array) -> Array:
        """y = Wᵀz for the data's rows, followed by the constraints' multipliers."""
        rows = self.dual.data_rows
        return np.concatenate([self.whitener.adjoint(multipliers[:rows]), multipliers[rows:]])

    def whitened(self, multipliers: Array) -> Array:
        """The way back: z = W C y."""
        data, constraints = np.split(multipliers, [len(self.data)])
        return np.concatenate([self.whitener.apply(self.noise.covariance.apply(data)), constraints])

    def misfit(self, residuals: Array) -> Array:
        """W⁻¹r = C Wᵀr, if C is not cut. Unlike K w h − D, this does not cancel."""
        return np.asarray(self.noise.covariance.apply(self.whitener.adjoint(residuals)))


def dual_of(
    arithmetic: Arithmetic,
    rows: Operator,
    data: Array,
    values: Array,
    entropy: Entropy,
    weights: Array,
    model: Array,
) -> Dual:
    """`rows` turns w h into the whitened `data`, followed by the constraints' `values`."""
    measure = np.tile(entropy.kind.measure(weights, model), 1 + entropy.kind.is_signed)
    rows = _on_masses(rows, entropy, model)
    target = np.concatenate([data, values])
    return Dual(arithmetic, rows, target, len(data), measure, Formulas(entropy.eta, arithmetic))


def _on_masses(rows: Operator, entropy: Entropy, model: Array) -> Operator:
    """Rows that act on w h, as rows that act on the dual's masses."""
    if (gain := entropy.kind.gain(model)) is not None:
        rows = Product(rows, Diagonal(gain))
    return Mapped(rows, Difference()) if entropy.kind.is_signed else rows


def hidden_of(entropy: Entropy, model: Array, unknowns: Array) -> Array:
    return np.asarray(model * (Difference().apply(unknowns) if entropy.kind.is_signed else unknowns))
