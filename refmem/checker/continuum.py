"""The optimum over all functions on the window, from that on the nodes of Gauss–Legendre panels.

The continuous dual has the same unknowns z, and its gradient is that on the nodes plus the rule's error e(z). Each
integrand is bounded on a box around the panel's E(3), and the rows of A on one around its E(5).
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

from flint import acb, arb, arb_mat, fmpq

from .balls import Vector, apply, dot, minus, require, tabulate, times, widen
from .formulas import number
from .optimum import Dual, Spectrum
from .problem import Problem, Table
from .quadrature import DECAYS, decay_sizes, ends_of, gauss_error, gauss_rule, size

_PIECES = 64  # of a panel, on each of which the model is proved positive


class OnNodes(Problem):
    """Its grid is the nodes, followed with weight zero by the points at which results are tabulated."""

    def __init__(self, problem: Problem, certificate: Table) -> None:
        super().__init__(problem.document)
        low, high = ends_of(self.document["omega"].get("values", self.document["omega"]))
        self.edges, self.order = [low, *map(number, certificate["edges"]), high], certificate["order"]
        self.spans = [(arb(b + a) / 2, arb(b - a) / 2) for a, b in pairwise(self.edges)]
        require(all(half > 0 for _, half in self.spans), "the panels are not in order")
        self.rule = nodes, weights = gauss_rule(self.order)
        self.weights = [half * w for _, half in self.spans for w in weights] + [arb(0)] * len(self.grid)
        self.grid = [centre + half * t for centre, half in self.spans for t in nodes] + self.grid
        self.omega = [arb(point) for point in self.grid]
        self.gauss_errors = [half * gauss_error(self.order, arb(3)) for _, half in self.spans]

    def boxes(self, rho: int) -> list[acb]:
        wide, high = fmpq(rho * rho + 1, 2 * rho), fmpq(rho * rho - 1, 2 * rho)
        return [acb(widen(centre, half * wide), widen(arb(0), half * high)) for centre, half in self.spans]

    def off_axis(self, table: Table, boxes: list[acb]) -> list[acb]:
        require("values" not in table, "a table has no values off its grid")
        return [acb(number(table.get("formula", 1), omega=box, beta=self.beta)) for box in boxes]

    @cached_property
    def model_factor(self) -> arb:
        table = self.document.get("model", {"norm": 1})
        steps = [arb(fmpq(k, _PIECES), fmpq(1, _PIECES)) for k in range(1 - _PIECES, _PIECES, 2)]
        pieces = self.off_axis(table, [acb(centre + half * t) for centre, half in self.spans for t in steps])
        is_positive = number(table.get("norm", 1)) > 0 and all(m.real > 0 for m in pieces)
        require(is_positive, "the model is not positive")
        error = dot(self.gauss_errors, map(size, self.off_axis(table, self.boxes(3))))
        return (
            number(table["norm"]) / widen(dot(self.weights, self.on_grid(table)), error)
            if "norm" in table
            else arb(1)
        )

    @cached_property
    def model(self) -> Vector:
        return [m * self.model_factor for m in self.on_grid(self.document.get("model", {}))]

    def model_sizes(self, rho: int) -> Vector:
        return [
            size(m * self.model_factor)
            for m in self.off_axis(self.document.get("model", {}), self.boxes(rho))
        ]

    @cached_property
    def kernel_sizes(self) -> arb_mat:
        """Bounds on each real row of K, continued to each panel's E(5)."""
        if not self.data:
            return arb_mat(0, len(self.spans))
        table, x = self.document["kernel"], self.x * (self.kernel.nrows() // len(self.x))

        def sizes(w: acb) -> Vector:
            if table["type"] in DECAYS:
                return decay_sizes(table["type"], x, w, self.beta)
            if table["type"] == "formula":
                return [size(number(table["formula"], x=point, omega=w, beta=self.beta)) for point in x]
            # Each part of these is ±ω, ±x, ±2x, ω² or ±xω over x² + ω², which is a constant at a boson's x = 0.
            require("matsubara" in table["type"], "the kernel has no bound off the real axis")
            return [
                arb(1)
                if p == 0 and not table["type"].startswith("fermionic")
                else (size(w) + 2 * abs(p)) * (1 + size(w)) * size(1 / (acb(0, p) - w) / (acb(0, p) + w))
                for p in x
            ]

        return arb_mat(list(map(sizes, self.boxes(5)))).transpose() * abs(arb(number(table.get("scale", 1))))


class Continuum(Dual):
    problem: OnNodes

    def __init__(self, problem: OnNodes, certificate: Table) -> None:
        super().__init__(problem, certificate)
        self.exact_target, panels, bare = self.target, len(problem.spans), problem.kernel_sizes
        require(self.entropy.order <= 1 and not self.blur.form, "this spectrum has no continuous form")
        rows = self.noise.whiten(bare * arb(0, 1)).tolist()
        rows += [
            problem.off_axis(table, problem.boxes(5)) for table in problem.document.get("constraint", [])
        ]
        self.sizes = tabulate(len(rows), panels, lambda i, p: size(rows[i][p]))
        self.models = problem.model_sizes(3)
        self.gains = problem.model_sizes(5) if self.entropy.is_br else [arb(1)] * panels
        n, (nodes, weights) = problem.order, problem.rule
        self.to_legendre = tabulate(n, n, lambda k, j: nodes[j].legendre_p(k) * weights[j] * (k + 0.5))

    def _far(self, z: Vector) -> Vector:
        return times(self.gains, apply(self.sizes.transpose(), list(map(size, z))))

    def _fields(self, z: Vector) -> list[acb]:
        """Boxes around f = g Aᵀz on each panel's E(3), through its Legendre series, in which nothing cancels.

        Lemma. Let |f| ≤ M on E(5), q be its Chebyshev series below degree n, and e(ρ) = 2M(ρ/5)^n/(1 − ρ/5). Then
        |f − q| ≤ e(ρ) on E(ρ). The rule gives q's Legendre coefficients exactly, so those of f's values are within
        (2k + 1) e(1) of them. On E(3), |P_k| ≤ P_k(5/3) ≤ 3^k, so the series is within (n² + 1) e(3) of f.
        """
        n, values, boxes = self.problem.order, times(self.entropy.gains, self.adjoint(z)), []
        peaks = [arb(fmpq(5, 3)).legendre_p(k) for k in range(1, n)]
        for p, far in enumerate(self._far(z)):
            mean, *others = apply(self.to_legendre, values[p * n : (p + 1) * n])
            spread = dot(map(abs, others), peaks) + 5 * far * (n * n + 1) * fmpq(3, 5) ** n
            boxes.append(acb(widen(mean, spread), widen(arb(0), spread)))
        return boxes

    def _log_ratios(self, fields: list[acb], shift: Vector) -> list[list[acb]]:
        """ln u for each part of the spectrum, wherever z may be within that `shift`."""
        excess, square = self.entropy.order - 1, acb(arb(0, 1), arb(0, 1))
        slopes = [f + far * square for f, far in zip(fields, self._far(shift), strict=True)]
        parts = [slopes, [-slope for slope in slopes]][: 1 + self.entropy.is_signed]
        require(
            all((excess * slope).real > -1 for part in parts for slope in part), "a pole lies near a panel"
        )
        return [
            [slope if excess == 0 else (excess * slope).log1p() / excess for slope in part] for part in parts
        ]

    def errors(self, logs: list[list[acb]], power: Any = 1) -> Vector:
        """For each panel, the rule's error for ∫ m u^power, and so for its product with any function up to 1."""
        sums = [
            sum(size((power * value.real).exp()) for value in column) for column in zip(*logs, strict=True)
        ]
        return times(times(self.problem.gauss_errors, self.models), sums)

    def _entropy_error(self, logs: list[list[acb]]) -> arb:
        """Lemma. For 0 ≤ η ≤ 1, |ds/d ln u| ≤ |ln u| max(1, |u|), and so |s| ≤ |ln u|² max(1, |u|)/2."""
        measures = [1 if self.entropy.is_br else m for m in self.models]
        bounds = ([size(value) ** 2 * (1 + size(value.real.exp())) for value in part] for part in logs)
        return sum((dot(times(self.problem.gauss_errors, measures), part) for part in bounds), arb(0))

    def optimum(self, alpha: arb, multipliers: list[str]) -> Spectrum:
        """Lemma. Let a box Z hold the nodes' optimum for every target within τ of t, and let |e| ≤ τ on Z. Then the
        map from z to the nodes' optimum for t − e(z) keeps Z, and its fixed point (Brouwer) is the continuous optimum.

        The error of A diag(h) Aᵀ has a trace norm of at most √rows times its Frobenius norm.
        """
        z = self.guess(multipliers)
        fields = self._fields(z)
        slack = [size(2 * e) for e in apply(self.sizes, self.errors(self._log_ratios(fields, minus(z, z))))]
        self.target = [widen(t, tau) for t, tau in zip(self.exact_target, slack, strict=True)]
        found = super().optimum(alpha, multipliers)
        found.off_axis = logs = self._log_ratios(fields, minus(found.multipliers, z))
        actual = apply(self.sizes, self.errors(logs))
        require(
            all(e <= tau for e, tau in zip(actual, slack, strict=True)), "the rule's error varies too much"
        )
        found.entropy = widen(found.entropy, self._entropy_error(logs))
        found.hessian_error = self.gram_error(found, self.sizes.tolist()[: self.rows]) * arb(self.rows).sqrt()
        return found

    def gram_error(self, found: Spectrum, sizes: list[Vector]) -> arb:
        """The rule's error for ∫ h aᵢ aⱼ in the Frobenius norm, for functions a of these sizes."""
        errors = times(self.errors(found.off_axis, 2 - self.entropy.order), self.gains)
        return sum((dot(times(row, row), errors) for row in sizes), arb(0))

    def mean_entropy_error(self, parts: list[tuple[arb, Spectrum]]) -> arb:
        """The logarithm of a mixture is analytic where the mixture's real part is positive."""
        require(not self.entropy.is_signed, "the mean of signed spectra has no continuous form")
        logs = []
        for panel in range(len(self.problem.spans)):
            least = largest = arb(0)
            for weight, part in parts:
                value = part.off_axis[0][panel]
                cosine = size(value.imag).min(arb.pi()).cos()
                least += weight * cosine * (value.real.lower() if cosine > 0 else value.real.upper()).exp()
                largest += weight * value.real.upper().exp()
            logs.append(acb(least.log().union(largest.log()), arb(0, 2)))
        return self._entropy_error([logs])

    def fit_errors(self, found: Spectrum) -> Vector:
        """The rule's error for ∫ K ρ."""
        parts = found.parts or [(arb(1), found)]
        errors = arb_mat([[weight for weight, _ in parts]]) * arb_mat(
            [self.errors(p.off_axis) for _, p in parts]
        )
        return apply(self.problem.kernel_sizes, errors.entries())
