"""The least f·x over the masses x = wρ ≥ 0 that meet the constraints and have χ² ≤ limit.

A and t are as in `optimum`. The certificate of an end has a spectrum of a few peaks, which bounds it from above, and
either multipliers, which bound it from below, or a ray along which it falls without end.
"""

from flint import arb, arb_mat

from .balls import Vector, adjoint, apply, dot, minus, norm, require, scaled, tabulate, whitener
from .optimum import Dual
from .problem import Table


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


def attained(dual: Dual, f: Vector, limit: arb, peaks: Table) -> arb:
    """f·x, for a spectrum that is proved to fit."""
    points = peaks["points"]
    x = meeting(_at([dual.constraints], points), dual.target[dual.rows :], peaks["masses"])
    residuals = minus(apply(_at([dual.kernel], points), x), dual.target[: dual.rows])
    require(dot(residuals, residuals) <= limit, "a spectrum is not proved to fit")
    return dot((f[point] for point in points), x)


def least(dual: Dual, f: Vector, limit: arb, proof: Table) -> arb:
    """Lemma (weak duality). If Aᵀz ≤ f, every x that fits has f·x ≥ z·Ax ≥ z·t − ‖z_data‖ √limit.

    Lemma. If d ≥ 0, A d = 0 and f·d < 0, then x + s d fits for every s > 0, and f·x has no least value.
    """
    upper = attained(dual, f, limit, proof)
    if "ray" in proof:
        points = proof["ray"]["points"]
        # Whitening would spoil an exact cancellation, and is needed only where it drops rows.
        rows = _at(
            [dual.kernel if dual.rows < len(dual.data) else dual.problem.kernel, dual.constraints], points
        )
        ray = meeting(rows, [arb(0)] * rows.nrows(), proof["ray"]["masses"])
        require(dot((f[point] for point in points), ray) < 0, "the observable does not fall along the ray")
        return arb.neg_inf()
    given, count = [arb(text) for text in proof["multipliers"]], len(dual.data)
    z = dual.noise.whitened(given[:count]) + given[count:]
    require(
        all(a <= b for a, b in zip(dual.adjoint(z), f, strict=True)), "the multipliers exceed the observable"
    )
    return upper.union(dot(z, dual.target) - norm(z[: dual.rows]) * limit.sqrt())
