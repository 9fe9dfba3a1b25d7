"""The sums Σ w f ρ, and their standard deviations in the Gaussian that has the posterior's curvature."""

from flint import arb, arb_mat, fmpq

from .balls import Vector, apply, diagonal, dot, minus, require, scaled, times, whitener
from .formulas import number, numbers
from .optimum import Dual, Spectrum
from .problem import Problem, trapezoid


def functions(problem: Problem) -> list[Vector]:
    """Each f on the grid. A window reaches 1e-9 of a step past its ends."""
    rows, omega = [], problem.omega
    for table in problem.document["observable"]:
        if "range" in table:
            low, high = numbers(table["range"])
            pairs = zip(omega, trapezoid(omega), strict=True)
            depths = [(w - low).min(high - w) + step * fmpq(1, 10**9) for w, step in pairs]
            require(all(depth >= 0 or depth < 0 for depth in depths), "a point may lie at a window's end")
            rows.append([arb(int(depth >= 0)) for depth in depths])
        elif "centre" in table:
            rows += [
                [gaussian(w - c, number(table["width"])) for w in omega] for c in numbers(table["centre"])
            ]
        else:
            rows.append(problem.on_grid(table))
    return rows


def gaussian(offset: arb, width: arb) -> arb:
    return (-offset * offset / (2 * width * width)).exp() / (width * (2 * arb.pi()).sqrt())


def variances(dual: Dual, rows: arb_mat, spreads: Vector) -> Vector:
    """For each row f, where the masses have the inverse covariance diag(1/s) + AᵀA and keep the constraints.

    Scale f, A and the constraints c by √s, and remove from f and A their parts along the rows of c. The variance is
    then f (1 + AᵀA)⁻¹ fᵀ, which is also ‖f‖² − (A fᵀ)ᵀ (1 + A Aᵀ)⁻¹ A fᵀ.
    """
    f, a, c = (scaled(m, [s.sqrt() for s in spreads]) for m in (rows, dual.kernel, dual.constraints))
    c = whitener(c * c.transpose()) * c
    f, a = (m - m * c.transpose() * c for m in (f, a))
    if a.nrows() >= a.ncols():
        image = f * whitener(diagonal([1] * a.ncols()) + a.transpose() * a).transpose()
        return [dot(row, row) for row in image.tolist()]
    image = f * a.transpose() * whitener(diagonal([1] * a.nrows()) + a * a.transpose()).transpose()
    return [dot(p, p) - dot(q, q) for p, q in zip(f.tolist(), image.tolist(), strict=True)]


def observables(dual: Dual, found: Spectrum) -> list[Vector]:
    """The means, and the standard deviations. An average over α adds the variance of its optima's values.

    A variance rises with each s = h/α, so it lies between its values at their lower and at their upper bounds.
    """
    rows = dual.entropy.doubled(dual.blur.on_hidden(arb_mat(functions(dual.problem))))
    parts = found.parts or [(arb(1), found)]
    values = [apply(rows, dual.entropy.mass(optimum.log_ratio)) for _, optimum in parts]
    means = [dot((weight for weight, _ in parts), column) for column in zip(*values, strict=True)]
    totals = [arb(0)] * len(means)
    for (weight, optimum), value in zip(parts, values, strict=True):
        spreads = [h / optimum.alpha for h in dual.entropy.curvature(optimum.log_ratio)]
        low, high = (variances(dual, rows, list(map(end, spreads))) for end in (arb.abs_lower, arb.abs_upper))
        shifts = minus(value, means) if found.parts else [arb(0)] * len(means)
        terms = zip(totals, low, high, times(shifts, shifts), strict=True)
        totals = [total + weight * (a.union(b) + square) for total, a, b, square in terms]
    return [means, [total.abs_lower().sqrt().union(total.abs_upper().sqrt()) for total in totals]]
