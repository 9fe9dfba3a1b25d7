"""The spectrum that maximises Q = αS − χ²/2 at a given α, from approximate multipliers.

Let W whiten the errors: W C Wᵀ = 1. A has the rows of W K over those of the constraints, and t the whitened data
over the constraints' values. With the field f = Aᵀz and x(f) = w ρ as the entropy gives it, the optimum is the zero
of g(z) = A x + α J z − t, where J keeps the data's rows. This g is the gradient of a convex function, whose Hessian
is A diag(h) Aᵀ + αJ.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from flint import arb, arb_mat

from .balls import (
    Vector,
    adjoint,
    apply,
    column,
    diagonal,
    dot,
    minus,
    norm,
    require,
    scaled,
    tabulate,
    times,
    whitener,
    widen,
)
from .eigen import clusters, require_kept
from .entropy import Entropy
from .formulas import number, numbers
from .preblur import Blur
from .problem import Problem, Table, rational_matrix


class Errors:
    """Independent errors σ, for which W = diag(1/σ)."""

    def __init__(self, problem: Problem) -> None:
        self.deviations = problem.column("error", "re_error", "im_error")
        require(all(sigma > 0 for sigma in self.deviations), "an error is not positive")
        self.inverse_deviations = [1 / sigma for sigma in self.deviations]

    def whiten(self, matrix: arb_mat) -> arb_mat:
        return tabulate(
            matrix.nrows(), matrix.ncols(), lambda i, j: matrix[i, j] * self.inverse_deviations[i]
        )

    def whitened(self, multipliers: Vector) -> Vector:
        """The z with y = Wᵀz."""
        return times(multipliers, self.deviations)

    def multipliers(self, whitened: Vector) -> Vector:
        return times(whitened, self.inverse_deviations)


class Covariance:
    """A covariance C. If it is cut, W has a row for each eigenvalue from the cut upwards, and spans their vectors."""

    def __init__(self, problem: Problem, certificate: Table) -> None:
        rows = [[arb(entry) for entry in numbers(row)] for row in problem.data["covariance"]]
        self.matrix = arb_mat(rows)
        require(self.matrix.overlaps(self.matrix.transpose()), "the covariance is not symmetric")
        variances = [row[i] for i, row in enumerate(rows)]
        self.inverse_deviations = [arb(0) if variance <= 0 else 1 / variance.sqrt() for variance in variances]
        kept = diagonal([1] * len(rows))
        if "eigenvalue_cut" in problem.data:
            kept = self._kept(problem, certificate["eigenvectors"])
        self.factor = whitener(kept * self.matrix * kept.transpose()) * kept

    def _kept(self, problem: Problem, groups: list[list[list[str]]]) -> arb_mat:
        """Rows that enclose the projections of the certificate's vectors onto their eigenspaces."""
        require(sum(map(len, groups)) == self.matrix.nrows(), "the certificate lacks eigenvectors")
        found, cut = clusters(self.matrix, groups), number(problem.data["eigenvalue_cut"])
        kept = [cluster for cluster in found if not cluster.value < found[0].value * cut]
        require_kept(rational_matrix(problem.data["covariance"]), kept[-1].value, found[0].value, cut)
        return arb_mat([[widen(x, c.error) for x in v] for c in kept for v in c.guesses.transpose().tolist()])

    def whiten(self, matrix: arb_mat) -> arb_mat:
        return self.factor * matrix

    def whitened(self, multipliers: Vector) -> Vector:
        return apply(self.factor, apply(self.matrix, multipliers))

    def multipliers(self, whitened: Vector) -> Vector:
        return adjoint(self.factor, whitened)


@dataclass
class Spectrum:
    """Balls around α, ln(ρ/m), z, the whitened residuals W(K w ρ − D), and S; and what else its method prints."""

    alpha: arb
    log_ratio: Vector
    multipliers: Vector
    residuals: Vector
    entropy: arb
    arrays: dict[str, Vector] = field(default_factory=dict)
    values: dict[str, arb] = field(default_factory=dict)
    status: str = "proved"
    parts: list[tuple[arb, "Spectrum"]] = field(default_factory=list)  # of an average, after their weights
    hessian_error: arb = field(default_factory=arb)  # this and the next belong to continuum.py
    off_axis: list[list[Any]] = field(default_factory=list)

    @property
    def chi2(self) -> arb:
        return dot(self.residuals, self.residuals)

    @property
    def q(self) -> arb:
        return self.alpha * self.entropy - self.chi2 / 2


class Dual:
    def __init__(self, problem: Problem, certificate: Table) -> None:
        self.problem, self.entropy, count = problem, Entropy(problem), len(problem.omega)
        self.noise = Covariance(problem, certificate) if "covariance" in problem.data else Errors(problem)
        self.data = problem.column("value", "re", "im")
        self.blur = Blur(problem)
        self.kernel = self.entropy.doubled(self.noise.whiten(self.blur.kernel))
        self.rows = self.kernel.nrows()
        constraints = problem.document.get("constraint", [])
        rows = arb_mat(len(constraints), count, [c for table in constraints for c in problem.on_grid(table)])
        self.constraints = self.entropy.doubled(self.blur.on_hidden(rows))
        self.target = self.noise.whiten(arb_mat(len(self.data), 1, self.data)).entries()
        self.target += [arb(number(table["value"])) for table in constraints]

    @cached_property
    def lengths(self) -> Vector:
        """‖A_l‖ over the data's rows: how far f_l can move when z moves by 1."""
        return [norm(column(self.kernel, index)) for index in range(self.kernel.ncols())]

    def apply(self, mass: Vector) -> Vector:
        return apply(self.kernel, mass) + apply(self.constraints, mass)

    def adjoint(self, z: Vector) -> Vector:
        parts = zip(
            adjoint(self.kernel, z[: self.rows]), adjoint(self.constraints, z[self.rows :]), strict=True
        )
        return [a + b for a, b in parts]

    def guess(self, multipliers: list[str]) -> Vector:
        """An exact z. The certificate has y = Wᵀz, then the constraints' multipliers."""
        given, count = [arb(text) for text in multipliers], len(self.data)
        return [value.mid() for value in self.noise.whitened(given[:count]) + given[count:]]

    def optimum(self, alpha: arb, multipliers: list[str]) -> Spectrum:
        """The optimum for every α in the ball.

        Lemma. Without constraints the Hessian is at least α, so ‖z − z*‖ ≤ ‖g(z)‖/α.
        """
        require(alpha > 0, "α is not positive")
        z, rows = self.guess(multipliers), self.rows
        force = self.adjoint(z)
        log_ratio = self.entropy.log_ratio(force)
        gradient = minus(self.apply(self.entropy.mass(log_ratio)), self.target)
        gradient[:rows] = [g + alpha * z[i] for i, g in enumerate(gradient[:rows])]
        curvature = self.entropy.curvature(log_ratio) if len(z) > rows else []
        least = [(h / 2).lower().max(0) for h in curvature]
        while True:
            radius, spreads = (
                self._ellipsoid(alpha, gradient, least) if least else (norm(gradient) / alpha, [])
            )
            drift = adjoint(self.constraints, [widen(arb(0), spread) for spread in spreads])
            log_ratio = self.entropy.log_ratio(
                [
                    widen(f + d, length * radius)
                    for f, d, length in zip(force, drift, self.lengths, strict=True)
                ]
            )
            curvature = self.entropy.curvature(log_ratio) if least else []
            if all(bound == 0 or h > bound for bound, h in zip(least, curvature, strict=True)):
                break
            # Where the curvature may fall below its bound, try again with the bound zero.
            least = [bound if h > bound else arb(0) for bound, h in zip(least, curvature, strict=True)]
        z = [widen(value, spread) for value, spread in zip(z, [radius] * rows + spreads, strict=True)]
        residuals = [-alpha * value for value in z[:rows]]
        return Spectrum(alpha, log_ratio, z, residuals, self.entropy.total(log_ratio))

    def _ellipsoid(self, alpha: arb, gradient: Vector, least: Vector) -> tuple[arb, Vector]:
        """How far z* can be from z: in the norm of the data's rows, and in each constraint's.

        Lemma. Let h ≥ `least`, B = c diag(least) cᵀ, T ≥ Σ least_l ‖A_l‖² and θ = α/(α + 2T). Since
        ‖p + q‖² ≥ θ‖q‖² − θ‖p‖²/(1 − θ), the Hessian is at least M = diag(α/2, θB). If that holds within
        R = 3‖g‖_(M⁻¹) of z in the norm of M, the convex function is larger on that boundary than at z.
        """
        theta = alpha / (alpha + 2 * dot(least, times(self.lengths, self.lengths)))
        factor = whitener(scaled(self.constraints, least) * self.constraints.transpose())
        data, constraints = norm(gradient[: self.rows]), norm(apply(factor, gradient[self.rows :]))
        radius = 3 * (2 * data * data / alpha + constraints * constraints / theta).upper().sqrt()
        spreads = [radius * norm(column(factor, k)) / theta.sqrt() for k in range(factor.ncols())]
        return radius * (2 / alpha).sqrt(), spreads
