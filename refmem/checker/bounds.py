"""The least f·x over the masses x = wρ ≥ 0 that meet the constraints and have χ² ≤ limit.

A and t are as in `optimum`. The certificate of an end has a spectrum of a few peaks, which bounds it from above, and
either multipliers, which bound it from below, or a ray along which it falls without end.
"""

from flint import arb, arb_mat

from .balls import Vector, adjoint, apply, dot, minus, norm, require, scaled, tabulate, whitener
from .between import require_non_negative
from .continuum import Continuum
from .observables import far_sizes, on_grid, value_at
from .optimum import Dual
from .problem import Problem, Table


def meeting(rows: arb_mat, values: Vector, masses: list[str]) -> Vector:
    """Balls around an x > 0 with C x = values exactly, near the masses x̃.

    Lemma. If C diag(x̃) Cᵀ μ = values − C x̃, then x = x̃ (1 + Cᵀμ) will do. A row of zeros with the value zero is met.
    """
    x = [arb(text) for text in masses]
    missed = minus(values, apply(rows, x))
    if not all(miss == 0 for miss in missed):
        kept = [k for k, row in enumerate(rows.tolist()) if not all(c == 0 for c in [*row, values[k]])]
        c = tabulate(len(kept), len(x), lambda k, j: rows[kept[k], j])
        factor = whitener(scaled(c, x) * c.transpose())
        shares = adjoint(factor * c, apply(factor, [missed[k] for k in kept]))
        x = [mass * (1 + share) for mass, share in zip(x, shares, strict=True)]
    require(all(mass > 0 for mass in x), "a mass is not positive")
    return x


def _at(matrices: list[arb_mat], points: list[int]) -> arb_mat:
    """Those columns of the matrices, one above the other."""
    rows = [[matrix[i, point] for point in points] for matrix in matrices for i in range(matrix.nrows())]
    return tabulate(len(rows), len(points), lambda i, j: rows[i][j])


def attained(dual: Dual, f: Vector, limit: arb, points: list[int], masses: list[str]) -> arb:
    """f·x, for a spectrum that is proved to fit."""
    x = meeting(_at([dual.constraints], points), dual.target[dual.rows :], masses)
    residuals = minus(apply(_at([dual.kernel], points), x), dual.target[: dual.rows])
    require(dot(residuals, residuals) <= limit, "a spectrum is not proved to fit")
    return dot((f[point] for point in points), x)


def attained_anywhere(dual: Continuum, table: Table, limit: arb, proof: Table) -> arb:
    """The same for peaks anywhere in the window: they are the points of a grid of their own."""
    count, (low, *_, high) = len(proof["omega"]), dual.problem.edges
    points = {"values": proof["omega"] or [0], "weights": [1] * (count or 1)}
    peaks = Dual(Problem(dual.problem.document | {"omega": points}), proof)
    places = peaks.problem.omega[:count]
    require(all(low <= place <= high for place in places), "a peak lies outside the window")
    f = [value_at(dual.problem, table, place) for place in places]
    return attained(peaks, f, limit, list(range(count)), proof["masses"])


def end(dual: Dual, table: Table, sign: int, limit: arb, proof: Table) -> arb:
    """The least value of the observable, or for the `sign` −1 its greatest, which is minus the least of −f.

    Lemma (weak duality). If Aᵀz ≤ f, every x that fits has f·x ≥ z·Ax ≥ z·t − ‖z_data‖ √limit.

    Lemma. If d ≥ 0, A d = 0 and f·d < 0, then x + s d fits for every s > 0, and f·x has no least value.
    """
    f = on_grid(dual.problem, table)
    if isinstance(dual, Continuum):
        reached = attained_anywhere(dual, table, limit, proof)
    else:
        reached = attained(dual, f, limit, proof["points"], proof["masses"])
    f = [sign * value for value in f]
    if "ray" in proof and not isinstance(dual, Continuum):
        points = proof["ray"]["points"]
        # Whitening would spoil an exact cancellation, and is needed only where it drops rows.
        rows = _at(
            [dual.kernel if dual.rows < len(dual.data) else dual.problem.kernel, dual.constraints], points
        )
        ray = meeting(rows, [arb(0)] * rows.nrows(), proof["ray"]["masses"])
        require(dot((f[point] for point in points), ray) < 0, "the observable does not fall along the ray")
        return sign * arb.neg_inf()
    z = dual.guess(proof["multipliers"])
    slack = minus(f, dual.adjoint(z))
    if isinstance(dual, Continuum):
        sizes = zip(
            far_sizes(dual.problem, table), apply(dual.sizes.transpose(), list(map(abs, z))), strict=True
        )
        require_non_negative(dual, slack, [a + b for a, b in sizes])
    else:
        require(all(value >= 0 for value in slack), "the multipliers exceed the observable")
    return reached.union(sign * (dot(z, dual.target) - norm(z[: dual.rows]) * limit.sqrt()))
