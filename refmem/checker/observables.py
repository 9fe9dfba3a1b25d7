"""The sums Σ w f ρ, and their standard deviations in the Gaussian that has the posterior's curvature."""

from itertools import pairwise
from typing import Any

from flint import arb, arb_mat

from .balls import Vector, apply, diagonal, dot, minus, norm, require, scaled, times, whitener, widen
from .continuum import Continuum, OnNodes
from .formulas import number, numbers
from .optimum import Dual, Spectrum
from .problem import Problem, Table, trapezoid
from .quadrature import size


def singles(problem: Problem) -> list[Table]:
    """The observables, with a table of its own for each centre of a sliding window."""
    tables = problem.document["observable"]
    forms = ({"formula"}, {"values"}, {"range"}, {"centre", "width"})
    require(all(table.keys() in forms for table in tables), "an observable is not of one form")
    return [t | {"at": c} for t in tables for c in (numbers(t["centre"]) if "centre" in t else [None])]


def within(table: Table, left: Any, right: Any) -> arb:
    """1 if [left, right] lies in the range, and 0 if it has at most an end in common with it."""
    low, high = numbers(table["range"])
    is_inside = low <= left and right <= high
    require(is_inside or right <= low or high <= left, "it is not known on which side of a range's end ω is")
    return arb(int(is_inside))


def value_at(problem: Problem, table: Table, omega: Any) -> Any:
    """f at a ball; for a formula or a Gaussian, also on a complex box."""
    if "range" in table:
        require(all(omega != end for end in numbers(table["range"])), "a point lies at a range's end")
        return within(table, omega, omega)
    if "centre" not in table:
        return number(table["formula"], omega=omega, beta=problem.beta) * arb(1)
    width = arb(number(table["width"]))
    offset = (omega - table["at"]) / width
    return (-offset * offset / 2).exp() / (width * (2 * arb.pi()).sqrt())


def on_grid(problem: Problem, table: Table) -> Vector:
    """f at each point. On a grid, a range reaches 1e-9 of a step past its ends."""
    if "values" in table:
        require(not problem.is_continuous, "a table has no values off its grid")
        return problem.on_grid(table)
    if "range" not in table:
        return [value_at(problem, table, w) for w in problem.grid]
    if isinstance(problem, OnNodes):
        values = [within(table, *ends) for ends in pairwise(problem.edges) for _ in range(problem.order)]
        require(1 in values, "a range has no length within the window")
        return values + [arb(0)] * (len(problem.grid) - len(values))  # the other points have no weight
    low, high = numbers(table["range"])
    depths = [
        arb(w - low + step / 10**9).min(high - w + step / 10**9)
        for w, step in zip(problem.grid, trapezoid(problem.grid), strict=True)
    ]
    require(all(depth >= 0 or depth < 0 for depth in depths), "a point may lie at a range's end")
    return [arb(int(depth >= 0)) for depth in depths]


def far_sizes(problem: OnNodes, table: Table) -> Vector:
    """Bounds on f, continued to each panel's E(5)."""
    if "range" in table:
        return [within(table, *ends) for ends in pairwise(problem.edges)]
    return [size(value_at(problem, table, box)) for box in problem.boxes(5)]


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


def moments(dual: Dual, tables: list[Table], rows: arb_mat, optimum: Spectrum) -> tuple[Vector, Vector]:
    """The values and the variances at one α. A variance rises with each s = h/α, so the ends of s bound it.

    Lemma, for integrals. The variance is the least value of φ(v) = ∫ s (f − Aᵀv)² + ‖v_data‖², which the rule misses by
    at most ε(1 + ‖v‖²). If φ rises by m‖v − v*‖² from its minimum, with m ≥ 2ε, its least value moves by at most
    ε(1 + 2‖v*‖²), and ‖v*‖² ≤ φ(0)/m. The M of `Dual._ellipsoid` gives m.
    """
    values = apply(rows, dual.entropy.mass(optimum.log_ratio))
    spreads = [h / optimum.alpha for h in dual.entropy.curvature(optimum.log_ratio)]
    low, high = (variances(dual, rows, list(map(end, spreads))) for end in (arb.abs_lower, arb.abs_upper))
    found = list(map(arb.union, low, high))
    if isinstance(dual, Continuum):
        factor = norm(whitener(scaled(dual.constraints, spreads) * dual.constraints.transpose()).entries())
        rise = 1 / (factor * factor * (1 + 2 * dot(spreads, times(dual.lengths, dual.lengths)))).max(2)
        for k, (table, f) in enumerate(zip(tables, rows.tolist(), strict=True)):
            sizes = far_sizes(dual.problem, table)
            error = dual.gram_error(optimum, [sizes, *dual.sizes.tolist()]) / optimum.alpha
            require(2 * error < rise, "the rule's error is too large for an error bar")
            values[k] = widen(values[k], dot(sizes, dual.errors(optimum.off_axis)))
            found[k] = widen(found[k], error * (1 + 2 * dot(spreads, times(f, f)) / rise))
    return values, found


def observables(dual: Dual, found: Spectrum) -> list[Vector]:
    """The means, and the standard deviations. An average over α adds the variance of its optima's values."""
    tables = singles(dual.problem)
    rows = dual.entropy.doubled(dual.blur.on_hidden(arb_mat([on_grid(dual.problem, t) for t in tables])))
    weights, optima = zip(*(found.parts or [(arb(1), found)]), strict=True)
    values, within_parts = zip(*(moments(dual, tables, rows, optimum) for optimum in optima), strict=True)
    means, totals = (
        [dot(weights, column) for column in zip(*part, strict=True)] for part in (values, within_parts)
    )
    for weight, value in zip(weights, values, strict=True) if found.parts else ():
        totals = [
            total + weight * shift * shift for total, shift in zip(totals, minus(value, means), strict=True)
        ]
    fixed = {
        c.get("formula", 1): c["value"]
        for c in dual.problem.document.get("constraint", [])
        if "values" not in c
    }
    for k, table in enumerate(tables):
        if table.get("formula") in fixed:
            means[k], totals[k] = arb(number(fixed[table["formula"]])), arb(0)
    return [means, [total.abs_lower().sqrt().union(total.abs_upper().sqrt()) for total in totals]]
