"""The decomposition Kᵀ = U diag(s) Vᵀ, from approximate eigenvectors of KKᵀ or KᵀK, whichever is smaller."""

from itertools import pairwise
from operator import mul
from typing import Any

from flint import arb, arb_mat, fmpq

from .balls import Vector, adjoint, apply, column, diagonal, dot, minus, require, widen
from .eigen import canonical_vectors, clusters, exact_vector, minimal_polynomial, require_kept
from .formulas import number
from .problem import Problem


class Basis:
    """All singular values from `floor` times the first upwards, with `functions` (U) and `data_vectors` (V).

    Lemma. Let x be a unit vector with ‖(KKᵀ − μ)x‖ ≤ δ·gap. As gap ≤ μ, each other eigenvalue λ has
    √λ/|λ − μ| ≤ √(2μ)/gap. So for δ < 1/8, Kᵀx/√μ is within 3δ of the other singular vector.
    """

    def __init__(self, problem: Problem, groups: list[list[list[str]]], floor: Any) -> None:
        self.problem, self.is_tall = problem, problem.kernel.nrows() > len(problem.omega)
        kernel = problem.kernel.transpose() if self.is_tall else problem.kernel
        found = clusters(kernel * kernel.transpose(), groups, floor * floor)
        # The same in rationals, which alone can prove that two numbers are equal.
        table: Any = problem.rational_kernel
        self._table = table.transpose() if table is not None and self.is_tall else table
        self._gram = None if table is None else self._table * self._table.transpose()
        scale = arb(number(problem.document["kernel"].get("scale", 1)))
        exact = [cluster.value / (scale * scale) for cluster in found]
        require_kept(self._gram, exact[-1], exact[0], floor * floor)

        self.values, self.last_zeros, self.sign_changes = Vector(), Vector(), list[int]()
        self.functions, self.data_vectors = list[Vector](), list[Vector]()
        self.repeated, self._exact = [], []
        for cluster, eigenvalue in zip(found, exact, strict=True):
            count, value, guess = cluster.guesses.ncols(), cluster.value.sqrt(), cluster.guesses.entries()
            require(cluster.value.rad() < cluster.value.mid() / 8, "a singular value is not resolved")
            if count == 1:
                short, pivots = [[widen(entry, cluster.error) for entry in guess]], [_largest(guess)]
                error = cluster.error + 3 * cluster.value.rad() / cluster.value.mid()
                in_norm = [widen(x, error) for x in _over(adjoint(kernel, guess), cluster.value.mid().sqrt())]
                long = [_sharper(in_norm, _over(adjoint(kernel, short[0]), value))]
            else:
                minimal_polynomial(self._gram, eigenvalue)
                self.repeated.append([len(self.values) + k + 1 for k in range(count)])
                short, pivots = canonical_vectors(cluster)
                long = [_over(adjoint(kernel, vector), value) for vector in short]
            if self.is_tall:
                short = [_sharper(short[k], _over(apply(kernel, long[k]), value)) for k in range(count)]
            self.values += [value] * count
            self.functions += short if self.is_tall else long
            self.data_vectors += long if self.is_tall else short
            self._exact += [(eigenvalue, pivots[: k + 1]) for k in range(count)]
        self._orient()

    def extend(self, size: int, floor: Any) -> None:
        """Go on to `size` functions with the cosine modes c_j, made orthonormal in order to all before them.

        With b_j = Uᵀc_j and Γ = 1 − Σ_{i<j} b_i b_iᵀ, the new part of c_j is c_j − (U − Σ_{i<j} c_i b_iᵀ) Γ⁻¹b_j, and
        its square is 1 − b_jᵀΓ⁻¹b_j. A mode whose new part is shorter than 1e-50 times the floor is passed over.
        """
        count, rank = len(self.problem.omega), len(self.values)
        rest, gamma, least = arb_mat(self.functions), diagonal([1] * rank), (floor / 10**50) ** 2
        basis = arb_mat(self.functions)
        for j in range(count):
            if len(self.functions) >= size:
                break
            height = (arb(2 if j else 1) / count).sqrt()
            mode = [arb.cos_pi_fmpq(fmpq(j * (2 * k + 1), 2 * count)) * height for k in range(count)]
            overlap = arb_mat(rank, 1, apply(basis, mode))
            shift = gamma.solve(overlap, True, "precond").entries()
            new = 1 - dot(overlap.entries(), shift)
            if not new < least:
                require(new > least, "a cosine mode is not resolved from the basis")
                self.functions.append(_over(minus(mode, adjoint(rest, shift)), new.sqrt()))
                rest, gamma = rest - overlap * arb_mat([mode]), gamma - overlap * overlap.transpose()
        self._orient()

    def _orient(self) -> None:
        """Make each new function's first non-zero entry positive, and find where it changes sign."""
        omega = self.problem.omega
        for k in range(len(self.sign_changes), len(self.functions)):
            function, signs = self.functions[k], self._signs(k)
            signed = [row for row, sign in enumerate(signs) if sign]
            flips = [row for before, row in pairwise(signed) if signs[before] != signs[row]]
            zero = omega[0]
            if flips:
                row = flips[-1]
                left, right = function[row - 1], function[row]
                zero = omega[row - 1] + (omega[row] - omega[row - 1]) * left / (left - right)
                if not signs[row - 1] and signs[row - 2]:  # the zero may lie in the step before
                    zero = widen(zero, (omega[row - 1] - omega[row - 2]) * left / function[row - 2])
            self.sign_changes.append(len(flips))
            self.last_zeros.append(zero)
            for vector in [function, *self.data_vectors[k : k + 1]]:
                vector[:] = [entry * signs[signed[0]] for entry in vector]

    def _signs(self, k: int) -> list[int]:
        """±1, or 0 for an entry that is exactly zero, or whose sign cannot matter as it lies between opposite ones."""
        signs = [int(entry > 0) - int(entry < 0) for entry in self.functions[k]]
        padded = [0, *signs, 0]
        doubtful = [row for row, sign in enumerate(signs) if not sign and padded[row] * padded[row + 2] != -1]
        doubtful = [row for row in doubtful if not self.functions[k][row].is_zero()]
        if doubtful:
            require(self._gram is not None and k < len(self.values), "the sign of an entry is not known")
            vector, modulus = exact_vector(self._gram, *self._exact[k])
            for row in doubtful:
                terms = [vector[row]] if self.is_tall else map(mul, vector, column(self._table, row))
                require(sum(terms) % modulus == 0, "the sign of an entry is not known")
        return signs


def _over(vector: Vector, divisor: arb) -> Vector:
    return [entry / divisor for entry in vector]


def _largest(vector: Vector) -> int:
    return max(range(len(vector)), key=lambda row: abs(vector[row]).mid())


def _sharper(first: Vector, second: Vector) -> Vector:
    """Of two enclosures of a vector, the narrower ball for each entry."""
    return [min(pair, key=arb.rad) for pair in zip(first, second, strict=True)]
