"""Restricted search spaces, in which ln(ρ/m) = Φb for given functions Φ. α is that of the full optimum."""

from dataclasses import replace

from flint import arb, arb_mat, fmpq

from .balls import Vector, adjoint, apply, minus, require, scaled, tabulate, times
from .basis import Basis
from .formulas import number, numbers
from .minimum import local_minimum
from .optimum import Dual, Spectrum
from .problem import Problem, Table


def fourier(problem: Problem, search: Table, size: int, certificate: Table) -> list[Vector]:
    """1, then sin and cos of 2πj(ω − ω_min)/period for j = 1, 2, …"""
    phases = [2 * arb.pi() * (w - problem.omega[0]) / number(search["period"]) for w in problem.omega]
    return [[(arb.sin if k % 2 else arb.cos)(x * ((k + 1) // 2)) for x in phases] for k in range(size)]


def svd(problem: Problem, search: Table, size: int, certificate: Table) -> list[Vector]:
    """The first `size` functions of the extended basis; for a size of 0, all down to a floor of at most 1e-100."""
    floor, given = min(fmpq(1, 10**100), problem.floor), certificate["vectors"]
    # The first few functions can be proved without the last.
    depth = number(certificate["floor"]) if 0 < size <= sum(map(len, given)) else floor
    require(not depth < floor, "the certificate's floor is below the problem's")
    basis = Basis(problem, given, depth)
    basis.extend(size, floor)
    return basis.functions[: size or None]


def restricted(dual: Dual, full: Spectrum, search: Table, certificate: Table) -> Spectrum:
    problem, space = dual.problem, {"fourier": fourier, "svd": svd}[search["space"]]
    is_plain = dual.entropy.order == 1 and not (dual.entropy.is_signed or dual.blur.form)
    require(is_plain, "a restricted space needs the Shannon entropy and no preblur")
    size = search["size"] if isinstance(search.get("size"), int) else 0
    most, constraints = min(len(dual.data), len(problem.omega)), dual.constraints.nrows()
    if space is svd and "coefficients" not in search and not constraints and not 0 < size < most:
        # The optimum has ln(ρ/m) = Kᵀy, which the singular vectors span.
        coefficients = apply(arb_mat(svd(problem, search, 0, certificate)), full.log_ratio)
        coefficients += [arb(0)] * (size - most if len(coefficients) == most else 0)
        return replace(full, arrays=full.arrays | {"coefficients": coefficients}, values={"gap": arb(0)})
    functions = arb_mat(space(problem, search, size, certificate))
    span = Span(dual, functions, full.alpha, certificate["stiffness"])
    if "coefficients" in search:
        variables, status = [arb(value) for value in numbers(search["coefficients"])], "bounded"
    else:
        variables, status = local_minimum(span.derivatives, certificate["coefficients"], constraints), "local"
    log_ratio, _, residuals = span.state(variables)
    pulls = residuals[: dual.rows] + times(variables[span.size :], span.stiffness[dual.rows :])
    arrays = full.arrays | {"coefficients": variables[: span.size]}
    multipliers, entropy = [pull / -full.alpha for pull in pulls], dual.entropy.total(log_ratio)
    found = Spectrum(full.alpha, log_ratio, multipliers, residuals[: dual.rows], entropy, arrays)
    return replace(found, values={"gap": full.q - found.q}, status=status)


class Span:
    """The augmented Lagrangian −Q + Σ_k (v_k r_k + r_k²/2), as a function of the coefficients b and the v_k.

    r_k is what constraint k misses, times a `stiffness` from the certificate. `functions` has a row for each b.
    """

    def __init__(self, dual: Dual, functions: arb_mat, alpha: arb, stiffness: list[str]) -> None:
        self.dual, self.functions, self.alpha, self.size = dual, functions, alpha, functions.nrows()
        self.stiffness = [arb(1)] * dual.rows + [arb(text) for text in stiffness]

    def state(self, variables: Vector) -> tuple[Vector, Vector, Vector]:
        """ln(ρ/m), x = w ρ, and the residuals r of the data and the constraints."""
        log_ratio = adjoint(self.functions, variables[: self.size])
        mass = self.dual.entropy.mass(log_ratio)
        return log_ratio, mass, times(self.stiffness, minus(self.dual.apply(mass), self.dual.target))

    def derivatives(self, variables: Vector) -> tuple[Vector, arb_mat]:
        rows, size = self.dual.rows, self.size
        log_ratio, mass, residuals = self.state(variables)
        pulls = [r + v for r, v in zip(residuals, [0] * rows + variables[size:], strict=True)]
        field = self.dual.adjoint(times(self.stiffness, pulls))
        force = [x * (f + self.alpha * a) for x, f, a in zip(mass, field, log_ratio, strict=True)]
        images = [self.dual.apply(times(mass, row)) for row in self.functions.tolist()]
        slopes = scaled(arb_mat(images), self.stiffness)
        bend = [f + self.alpha * x for f, x in zip(force, mass, strict=True)]
        inner = slopes * slopes.transpose() + scaled(self.functions, bend) * self.functions.transpose()

        def hessian(i: int, j: int) -> arb:
            i, j = sorted((i, j))
            return inner[i, j] if j < size else slopes[i, rows + j - size] if i < size else arb(0)

        gradient = apply(self.functions, force) + residuals[rows:]
        return gradient, tabulate(len(gradient), len(gradient), hessian)
