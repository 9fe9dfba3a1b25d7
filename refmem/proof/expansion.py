"""The singular value expansion K(x, ω) = Σ s v(x) u(ω) of an integral kernel, from that on Gauss–Legendre nodes.

A = TT* has the kernel ∫ K(x, ω) K(x′, ω) dω, and Aₙ the same with the rule for the integral. Aₙ has the eigenvalues μ
of the nodes' Gram matrix, and the unit eigenfunctions y = Σ_j c_j √(w_j/μ) K(·, ω_j), with c that matrix's vectors.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import acb, arb

from refmem.arithmetic import Array
from refmem.arithmetic.ball import UNIT_BALL, each, upper_bound
from refmem.arithmetic.boxes import Boxes, boxes, sizes
from refmem.numerics.integral_kernel import Decay, IntegralKernel, terms_of
from refmem.numerics.off_axis import kernel_off_axis

from . import require
from .quadrature import BOUND_BITS, gauss_error

_HEIGHTS = (0, 0.7, 1.1, 1.28, 1.38, 1.4375)  # of the rows of boxes in u, up to a little below π/2
_BOXES = 12  # for each unit of u


def strip_bound(kernel: IntegralKernel) -> tuple[arb, arb]:
    """A ρ, and an M ≥ |K(x, ω)|² |dω/dt| for every x and every t of E(ρ); t runs from −1 to 1 on the window.

    Boxes cover the ellipse's upper half, of which the lower is the mirror image. Along x, each exponential is largest
    at an end.
    """
    with Boxes(BOUND_BITS) as arithmetic:
        reach = (kernel.half**2 + _HEIGHTS[-1] ** 2).sqrt()
        count, heights = math.ceil(float(reach) * _BOXES), arithmetic.array(np.array(_HEIGHTS))[:, None]
        centres = (
            arithmetic.array(np.arange(1 - 2 * count, 2 * count, 2)) * (reach / (2 * count)) + kernel.centre
        )
        u = boxes(centres, reach / (2 * count), (heights[1:] - heights[:-1]) / 2)
        u = (u + (heights[1:] + heights[:-1]) * acb(0, 0.5)).ravel()
        omega = arithmetic.function("sinh")(u) * kernel.unit
        terms = terms_of(kernel_off_axis(kernel.kernel, kernel.times, omega, arithmetic))
        size = sum(sizes(term.dense()).max(axis=0) for _, term in terms)
        largest = upper_bound(size * size * sizes(arithmetic.function("cosh")(u)))
        return (reach + _HEIGHTS[-1]) / kernel.half, largest * kernel.unit * kernel.half


@dataclass(frozen=True)
class Expansion:
    """Balls around the singular values, and the means to enclose their functions anywhere.

    v(x) is within `data_errors` of Σ_j `coefficients`_j K(x, ω_j)/s. u(ω) is within `errors` of the overlap of that
    function with K(·, ω), divided by s. `at_nodes` encloses u(ω_j).
    """

    kernel: IntegralKernel
    nodes: Array
    values: Array
    coefficients: Array
    errors: Array
    data_errors: Array
    at_nodes: Array

    @cached_property
    def _decays(self) -> list[Decay]:
        return self.kernel.decays(self.nodes)

    def _overlaps(self, omega: Array) -> Array:
        return self.kernel.overlaps(self.kernel.decays(omega), self._decays)

    def functions(self, omega: Array) -> Array:
        """u, with a row for each point."""
        sums = self.kernel.balls.matmul(self._overlaps(omega), self.coefficients)
        return np.asarray(sums / self.values**2 + self.errors * UNIT_BALL)

    def each_function(self, omega: Array, indices: Array) -> Array:
        """At each point, the u of its own index."""
        sums = (self._overlaps(omega) * self.coefficients.T[indices]).sum(axis=1)
        return np.asarray(sums / self.values[indices] ** 2 + self.errors[indices] * UNIT_BALL)

    def data_functions(self, x: Array, chosen: slice = slice(None)) -> Array:
        """v, with a row for each point."""
        sums = self.kernel.balls.matmul(self.kernel.at(x, self.nodes).dense(), self.coefficients[:, chosen])
        return np.asarray(sums / self.values[chosen] + self.data_errors[chosen] * UNIT_BALL)

    def transforms(self, frequencies: Array) -> Array:
        """∫ exp(iνx) v(x) dx, with the real parts above the imaginary ones."""
        sums = self.kernel.balls.matmul(self.kernel.transforms(frequencies, self._decays), self.coefficients)
        return np.asarray(sums / self.values + self.data_errors * (self.kernel.length * UNIT_BALL))


def enclose_expansion(
    kernel: IntegralKernel, strip: tuple[arb, arb], values: Array, vectors: Array, rest: arb, cut: arb
) -> Expansion:
    """The functions whose eigenvalue is above `cut` times the first, each positive at ω_min.

    `values` and `vectors` enclose the leading eigenpairs of the Gram matrix, whose other eigenvalues are below `rest`.

    Lemma. The kernels of A and Aₙ differ by at most e, the rule's error, so ‖A − Aₙ‖ ≤ ε = e·length. The eigenvalues
    then differ by at most ε (Weyl), and ‖(A − μ)y‖ ≤ ε. With δ = ε/gap < 1/8, y is within 2δ of v in norm, and T*y/√μ
    within 3δ of u (see `long_side`). Now u(ω) = ⟨K(·, ω), v⟩/s and v(x) = ⟨K(x, ·), u⟩/s, where
    ‖K(·, ω)‖² ≤ M·length/min(dω/dt) and ‖K(x, ·)‖² ≤ 2M, and (Ay)(x) is within e√length of μy(x).

    Theorem (Gantmacher and Krein). The kernel is totally positive, so function l changes sign l times. So where l
    changes are seen, each holds one zero, and the first sign that is seen is that at ω_min.
    """
    balls, (rho, largest), (nodes, roots) = kernel.balls, strip, kernel.rule(len(vectors))
    error = gauss_error(len(nodes), rho) * largest
    shift = (error * kernel.length).upper()
    values = np.array([*values[~(values < rest)], rest.union(0)]) + shift * UNIT_BALL
    count = int(np.count_nonzero(values > values[0] * cut))
    require(0 < count < len(values), "the singular values are not resolved")
    require((values[count:] < values[0] * cut).all(), "a singular value lies at the floor")
    gaps = each("lower")(values[:count] - np.array([*values[1:count], upper_bound(values[count:])]))
    gaps[1:] = np.minimum(gaps[1:], gaps[:-1])
    require((gaps > 8 * shift).all(), "the singular values are not told apart")
    distances, singular = shift / gaps, balls.sqrt(values[:count])
    errors = 2 * distances * (largest * kernel.length / (kernel.unit * kernel.half)).sqrt() / singular
    data_errors = (3 * distances * (2 * largest).sqrt() + error * kernel.length.sqrt() / singular) / singular
    # √μ/s is within δ of 1.
    at_nodes = vectors[:, :count] / roots[:, None] * (distances * UNIT_BALL + 1) + errors * UNIT_BALL
    coefficients = vectors[:, :count] * roots[:, None]
    changes = [len(sign_changes(column)) for column in at_nodes.T]
    require(changes == list(range(count)) and (at_nodes[:, 0] != 0).any(), "a zero lies between two nodes")
    signs = np.array([1 if column[column != 0][0] > 0 else -1 for column in at_nodes.T], dtype=object)
    return Expansion(kernel, nodes, singular, coefficients * signs, errors, data_errors, at_nodes * signs)


def sign_changes(values: Array) -> Array:
    """The pairs of rows between which the balls are proved to change sign."""
    signs = (values > 0).astype(int) - (values < 0)
    known = np.flatnonzero(signs)
    flips = np.flatnonzero(np.diff(signs[known]))
    return np.array([known[flips], known[flips + 1]]).T
