"""The expansion K(x, ω) = Σ s v(x) u(ω) of a kernel that is continuous along both axes.

Let T be the integral operator and A = TT*, whose kernel is ∫ K(x, ω) K(x′, ω) dω. Aₙ has one Gauss–Legendre rule in
t for that integral, with ω = c sinh(centre + half·t). Its eigenvalues μ are those of the matrix
√w_j ⟨K(·, ω_j), K(·, ω_k)⟩ √w_k, and its eigenvector c gives the unit eigenfunction y = Σ c_j √(w_j/μ) K(·, ω_j).
"""

import math
from collections.abc import Callable
from itertools import pairwise, product
from typing import Any

from flint import acb, arb

from .balls import Vector, column, dot, require, tabulate, times, widen
from .eigen import clusters
from .formulas import KERNELS, number, numbers
from .lanczos import guess_vectors
from .problem import Problem, Table
from .quadrature import DECAYS, decay_sizes, ends_of, gauss_error, gauss_rule, size

_HEIGHTS = (0, 0.7, 1.1, 1.28, 1.38, 1.4375)  # of the rows of boxes

Terms = list[tuple[arb, arb, arb]]  # exponentials exp(−rate·x): the rate, and the values at both ends of x


class Expansion:
    """All singular values above `floor` times the first, and their functions, with u(ω_min) > 0.

    Lemma. Let M ≥ |K|² |dω/dt| on E(ρ), and e be M times the rule's error. Then ‖A − Aₙ‖ ≤ ε = e·length, so the
    eigenvalues differ by at most ε, and ‖(A − μ)y‖ ≤ ε. With δ = ε/gap < 1/8, y is within 2δ of v in norm, and T*y/√μ
    within 3δ of u (see basis.py). Now u(ω) = ⟨K(·, ω), v⟩/s and v(x) = ⟨K(x, ·), u⟩/s, where
    ‖K(·, ω)‖² ≤ M·length/(c·half) and ‖K(x, ·)‖² ≤ 2M, and (Ay)(x) is within e√length of μy(x).

    `changes` are the pairs of nodes between which each u changes sign. By the theorem below there are no others.
    """

    def __init__(self, problem: Problem, certificate: Table) -> None:
        kernel, omega = problem.document["kernel"], problem.document["omega"]
        self.name, self.scale, self.beta = kernel["type"], number(kernel.get("scale", 1)), problem.beta
        self.window, self.times = ends_of(omega.get("values", omega)), ends_of(problem.data["x"])
        _, self.mirrored, sigma = DECAYS[self.name]
        self.length = arb(self.times[1] - self.times[0])
        unit = 3 / (
            arb(self.beta) if sigma or self.mirrored else abs(arb(self.times[0])).max(abs(self.times[1]))
        )
        low, high = (arb(end / unit).asinh() for end in self.window)
        centre, half = (high + low) / 2, (high - low) / 2
        points, weights = gauss_rule(certificate["nodes"])
        self.nodes = [unit * (centre + half * t).sinh() for t in points]
        roots = [
            (w * unit * half * (centre + half * t).cosh()).sqrt()
            for t, w in zip(points, weights, strict=True)
        ]
        self.columns = [self.terms(node) for node in self.nodes]
        rho, largest = self._strip(unit, centre, half)
        error = gauss_error(len(points), rho) * largest
        shift, cut = error * self.length, problem.floor**2

        pairs = self._eigenpairs(roots, certificate["eigenvalues"], cut / 16)
        values = [widen(value, shift) for value, _ in pairs]
        count = sum(value > values[0] * cut for value in values)
        rest = max(value.upper() for value in [*values[count:], values[0] * cut / 16 + shift])
        require(count and rest < values[0] * cut, "a singular value lies at the floor")
        gaps = [(upper - lower).lower() for upper, lower in pairwise([*values[:count], rest])]
        require(all(gap > 8 * shift for gap in gaps), "the singular values are not told apart")
        self.values, self.errors, self.data_errors = [value.sqrt() for value in values[:count]], [], []
        self.coefficients, self.changes = list[Vector](), list[list[tuple[arb, arb]]]()
        for k, (s, (_, vector)) in enumerate(zip(self.values, pairs, strict=False)):
            distance = shift / min(gaps[max(k - 1, 0) : k + 1])
            self.errors.append(2 * distance * (largest * self.length / (unit * half)).sqrt() / s)
            self.data_errors.append(
                (3 * distance * (2 * largest).sqrt() + error * self.length.sqrt() / s) / s
            )
            factor = widen(arb(1), distance)  # √μ/s is within δ of 1
            at_nodes = [widen(c / r * factor, self.errors[k]) for c, r in zip(vector, roots, strict=True)]
            signs = [
                (node, value > 0) for node, value in zip(self.nodes, at_nodes, strict=True) if value != 0
            ]
            self.changes.append([(a, b) for (a, first), (b, second) in pairwise(signs) if first != second])
            require(signs and len(self.changes[k]) == k, "a zero lies between two nodes")
            self.coefficients.append([entry if signs[0][1] else -entry for entry in times(vector, roots)])

    def _strip(self, unit: arb, centre: arb, half: arb) -> tuple[arb, arb]:
        """ρ and M, from boxes over the upper half of the ellipse. Along x, a convex bound is largest at an end."""
        reach, largest = (half * half + arb(_HEIGHTS[-1]) ** 2).sqrt(), arb(0)
        count = 2 * math.ceil(12 * float(reach))
        for k, (bottom, top) in product(range(1 - count, count, 2), pairwise(_HEIGHTS)):
            u = acb(widen(centre + reach * k / count, reach / count), arb(bottom).union(top))
            bound = max(b.upper() for b in decay_sizes(self.name, self.times, unit * u.sinh(), self.beta))
            largest = max(largest, size(bound * bound * u.cosh()))
        return (reach + _HEIGHTS[-1]) / half, largest * unit * half * self.scale**2

    def _eigenpairs(self, roots: Vector, rough: list[list[str]], cut: Any) -> list[tuple[arb, Vector]]:
        """Largest first. Where K(β − x, −ω) = K(x, ω) on a symmetric window, each vector is even or odd."""
        count, self.is_symmetric = len(roots), len(rough) == 2
        rows = [times(self.overlaps(node), roots) for node in self.nodes[: count // len(rough)]]
        if self.is_symmetric:
            require(self.name in ("fermionic", "bosonic-full") and count % 2 == 0, "the kernel has no parity")
            require(sum(self.window) == 0 and sum(self.times) == self.beta, "the window has no parity")
        pairs = []
        for parity, texts in zip([1, -1] if self.is_symmetric else [0], rough, strict=True):
            gram = tabulate(len(rows), len(rows), lambda i, j: (rows[i][j] + parity * rows[i][~j]) * roots[i])  # noqa: B023
            guesses = guess_vectors(gram, [arb(text).mid() for text in texts])
            for found in clusters(gram, [[guess] for guess in guesses], cut):
                vector = [widen(entry, found.error) for entry in column(found.guesses, 0)]
                whole = [entry / arb(2).sqrt() for entry in vector + [parity * v for v in reversed(vector)]]
                pairs.append((found.value, whole if parity else vector))
        return sorted(pairs, key=lambda pair: -pair[0].mid())

    def terms(self, omega: Any) -> Terms:
        """K(·, ω) is a multiple of exp(−ωx), or of that plus exp(−ω(β − x))."""
        w, beta = arb(omega), arb(self.beta)
        parts = [(w, *((-w * x).exp() for x in self.times))]
        parts += [(-w, *((-w * (beta - x)).exp() for x in self.times))] if self.mirrored else []
        factor = self.kernel(self.times[0], w) / sum(part[1] for part in parts)
        return [(rate, start * factor, end * factor) for rate, start, end in parts]

    def kernel(self, x: Any, omega: arb) -> arb:
        return KERNELS[self.name](arb(x), omega, arb(self.beta)) * self.scale

    def overlaps(self, omega: Any) -> Vector:
        """⟨K(·, ω), K(·, ω_j)⟩ for each node. A monotone product has its mean between its values at the ends."""

        def integral(rate: arb, start: arb, end: arb) -> arb:
            return (start - end) / rate if rate != 0 else start.union(end) * self.length

        row = self.terms(omega)
        return [
            sum(integral(r + q, a * c, b * d) for r, a, b in row for q, c, d in terms)
            for terms in self.columns
        ]

    def transforms(self, frequency: arb) -> list[acb]:
        """∫ exp(iνx) K(x, ω_j) dx for each node."""
        rate = acb(0, frequency)
        first, last = ((rate * x).exp() for x in self.times)
        return [sum((a * first - b * last) / (r - rate) for r, a, b in terms) for terms in self.columns]

    def function(self, k: int, overlaps: Vector) -> arb:
        return widen(dot(self.coefficients[k], overlaps) / self.values[k] ** 2, self.errors[k])

    def data_function(self, k: int, row: Vector, width: Any = 1) -> arb:
        """v(x) from K(x, ω_j), or an integral of v over a `width` from those of K."""
        return widen(dot(self.coefficients[k], row) / self.values[k], self.data_errors[k] * width)


def expansion(problem: Problem, certificate: Table) -> dict[str, list[Any]]:
    """Theorem (Gantmacher and Krein). These kernels are totally positive, so function k changes sign k times.

    So where k changes are seen, each holds one zero, and there is no other. A mirrored kernel is so only for ω ≥ 0, and
    as a function of |x − β/2|.
    """
    found = Expansion(problem, certificate)
    (low, high), (start, end), indices = found.window, found.times, range(len(found.values))
    if found.mirrored:
        require(low >= 0, "the kernel is not totally positive")
        end = arb(end).min(found.beta / 2)

    def zeros(name: str, value: Callable[[int, arb], arb], first: Any, last: Any, skip: int = 0) -> Vector:
        """Balls around the certificate's numbers, over each of which the function changes sign."""
        given = [first] * skip + [arb(text) for text in certificate[name]]
        radius = max(map(size, given)) / 10 ** (max(problem.digits, 17) + 1)
        balls = [widen(zero, radius) for zero in given[skip:]]
        for k, ball in enumerate(balls, skip):
            require(
                first < ball < last and value(k, ball.lower()) * value(k, ball.upper()) < 0,
                "a zero is not found",
            )
        require(
            skip or (len(balls) == indices[-1] and all(a < b for a, b in pairwise(balls))),
            "a zero is missing",
        )
        return balls

    def row(x: Any) -> Vector:
        return [found.kernel(x, node) for node in found.nodes]

    def u(k: int, omega: arb) -> arb:
        return found.function(k, found.overlaps(omega))

    last_zeros = [arb(low), *zeros("last_zero", u, low, high, skip=1)]
    require(len(last_zeros) == len(indices), "a zero is missing")
    require(all(last_zeros[k] > found.changes[k][-1][0] for k in indices[1:]), "a zero is not the last")
    overlaps, rows = [found.overlaps(w) for w in problem.omega], [row(x) for x in numbers(problem.data["x"])]
    arrays: dict[str, list[Any]] = {
        "omega": problem.omega,
        "singular_values": found.values,
        "basis": [[found.function(k, each) for each in overlaps] for k in indices],
        "data_basis": [[found.data_function(k, each) for each in rows] for k in indices],
        "sign_changes": list(indices),
        "last_zero": last_zeros,
    }
    if len(indices) > 1:
        is_odd = len(indices) == 2 and found.is_symmetric
        arrays["zeros"] = [arb(0)] if is_odd else zeros("zeros", lambda _, w: u(indices[-1], w), low, high)
        arrays["data_zeros"] = zeros("data_zeros", lambda _, x: found.data_function(-1, row(x)), start, end)
    if multiples := [2 * n + found.name.startswith("fermionic") for n in problem.data.get("matsubara", [])]:
        table = [found.transforms(multiple * arb.pi() / found.beta) for multiple in multiples]
        rows = [[z.real for z in each] for each in table] + [[z.imag for z in each] for each in table]
        arrays["matsubara_basis"] = [
            [found.data_function(k, each, found.length) for each in rows] for k in indices
        ]
        if found.is_symmetric and not any(multiples):  # an odd function has no mean
            arrays["matsubara_basis"][1::2] = [[arb(0)] * len(rows) for _ in indices[1::2]]
    return arrays
