"""Preblur as two linear maps: from the hidden spectrum h to ρ, and from its masses w h to the data.

g is the Gaussian whose standard deviation b is the preblur's width.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce
from operator import add

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Operator, Scalar
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, in_limbs
from refmem.problem.lists import evaluate, is_even
from refmem.problem.numbers import Exact, combine, compare, value_of
from refmem.problem.problem import Problem
from refmem.progress import report

from .exponentials import exponentials_in
from .kernel import arguments, kernel_operator, operator_of
from .operators import Deferred, Diagonal, Mapped, Product
from .spline import Spline
from .toeplitz import Toeplitz, distances

_SHIFTS = [Fraction(k, 20) for k in range(-100, 101)]  # in units of the width
_ROUGH_BITS = 64  # they tell most points from an end of the grid, far sooner than exact formulas do
_SMALLEST_DOUBLE = 1e-150  # below this, products would be subnormal, which is slow


class Unblurred:
    """ρ = h."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic) -> None:
        self.problem, self.arithmetic = problem, arithmetic

    def spectrum(self, hidden: Array) -> Array:
        """ρ. There may be several h, as columns."""
        return hidden

    def kernel(self) -> Operator:
        """From w h to the data."""
        return kernel_operator(self.problem, self.arithmetic)

    def constraints(self) -> Array:
        """From w h to the constraints' sums."""
        return self.on_hidden(self.problem.constraint_rows(self.arithmetic))

    def on_hidden(self, rows: Array) -> Array:
        """Rows that act on w ρ, as rows that act on w h. The forms with a spline take none."""
        return rows

    @property
    def width(self) -> Exact:
        assert self.problem.preblur is not None
        return self.problem.preblur.width


class OnGrid(Unblurred):
    """TRIQS: ρ_j = Σ_l g(ω_j − ω_l) w_l h_l / Σ_l g(ω_j − ω_l) w_l, and the data see ρ."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic) -> None:
        super().__init__(problem, arithmetic)
        omega = problem.omega.points(arithmetic) / value_of(self.width, arithmetic)
        has_one_step = is_even(problem.omega.values)
        rows, columns = (0, np.arange(len(omega))) if has_one_step else np.triu_indices(len(omega))
        offsets = omega[columns] - omega[rows]
        entries = arithmetic.exp(offsets * offsets / arithmetic.number(-2))
        if isinstance(arithmetic, Double):
            entries[entries < _SMALLEST_DOUBLE] = 0
        if has_one_step and isinstance(arithmetic, Balls):
            self.gaussian: Operator = Toeplitz(entries)
        elif has_one_step:
            self.gaussian = arithmetic.matrix(entries[distances(len(omega))])
        else:
            symmetric = np.empty((len(omega),) * 2, entries.dtype)
            symmetric[rows, columns] = symmetric[columns, rows] = entries
            self.gaussian = arithmetic.matrix(symmetric)
        self.weights = problem.omega.quadrature(arithmetic)
        self.sums = self.gaussian.apply(self.weights)

    def spectrum(self, hidden: Array) -> Array:
        return np.asarray((self.gaussian.apply((hidden.T * self.weights).T).T / self.sums).T)

    def kernel(self) -> Operator:
        bare = super().kernel()
        return (
            Mapped(Product(bare, Diagonal(self.weights / self.sums)), self.gaussian)
            if self.problem.rows
            else bare
        )

    def on_hidden(self, rows: Array) -> Array:
        return np.asarray(self.gaussian.apply((rows * self.weights / self.sums).T).T) if len(rows) else rows


class BySpline(Unblurred):
    """ana_cont: the kernel is Σ c_k K(x, ω + t_k), and ρ = Σ c_k H(ω + t_k).

    The 201 shifts t_k run from −5b to 5b, and c_k is g(t_k) times Simpson's weight. H is the not-a-knot spline
    through h, and zero outside the grid. A grid without negative ω is first mirrored, all but its first point.
    """

    def ends(self, first: Scalar, second: Scalar) -> tuple[Scalar, Scalar]:
        return 1 + first / second, -first / second

    @cached_property
    def _rough_points(self) -> Array:
        with Balls(_ROUGH_BITS) as balls:
            return self.problem.omega.points(balls)

    def covered(self, shift: Exact, is_mirrored: bool) -> slice:
        """The grid's points at which H(ω + shift) counts."""
        grid = self.problem.omega.values
        first = combine(Fraction(-1), "*", grid[-1], "omega") if is_mirrored else grid[0]

        def side_of(end: Exact) -> Callable[[int], int]:
            def side(point: int) -> int:
                with Balls(_ROUGH_BITS) as balls:
                    gap = self._rough_points[point] + value_of(shift, balls) - value_of(end, balls)
                return int(gap > 0) - int(gap < 0) or compare(_shifted(grid[point], shift), end)

            return side

        points = range(len(grid))
        return slice(
            bisect_left(points, 0, key=side_of(first)), bisect_right(points, 0, key=side_of(grid[-1]))
        )

    def _terms(self) -> Iterator[tuple[Exact, Scalar]]:
        """t_k and c_k."""
        arithmetic = self.arithmetic
        for k, shift in enumerate(_SHIFTS):
            simpson = Fraction(1 if k in (0, len(_SHIFTS) - 1) else 2 + 2 * (k % 2), 60)
            height = arithmetic.exp(arithmetic.number(-shift * shift / 2)) / arithmetic.sqrt(
                2 * arithmetic.pi
            )
            yield combine(shift, "*", self.width, "preblur.width"), height * arithmetic.number(simpson)

    def spectrum(self, hidden: Array) -> Array:
        arithmetic, total = self.arithmetic, self.arithmetic.full(hidden.shape, 0)
        knots = omega = self.problem.omega.points(arithmetic)
        if is_mirrored := compare(self.problem.omega.values[0]) >= 0:
            knots, hidden = np.concatenate([-omega[:0:-1], omega]), np.concatenate([hidden[:0:-1], hidden])
        spline = Spline(arithmetic, knots, hidden, self.ends)
        for shift, weight in self._terms():
            part = self.covered(shift, is_mirrored)
            if len(omega[part]):
                total[part] += spline(omega[part] + value_of(shift, arithmetic)) * weight
        return total

    def kernel(self) -> Operator:
        if not self.problem.rows:
            return super().kernel()
        return _ShiftedSum(self.problem, self.arithmetic, list(self._terms()))


class ByOpenSpline(BySpline):
    """ACFlow: as ana_cont, but H″ at each end is −1/2 of its neighbour's, and H goes on past the grid."""

    def ends(self, first: Scalar, second: Scalar) -> tuple[Scalar, Scalar]:
        return self.arithmetic.number(-0.5), self.arithmetic.number(0)

    def covered(self, shift: Exact, is_mirrored: bool) -> slice:
        return slice(None)


class _ShiftedSum(Deferred):
    """Σ c_k K(x, ω + t_k), whose entries are summed when they are first needed."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, terms: list[tuple[Exact, Scalar]]) -> None:
        self.problem, self.arithmetic, self.terms = problem, arithmetic, terms

    def _kernels(self) -> Iterator[tuple[Operator, Scalar]]:
        problem, arithmetic, kernel = self.problem, self.arithmetic, self.problem.kernel
        assert kernel is not None
        at = arguments(kernel, arithmetic, problem.x, problem.omega.values)
        is_even_in = is_even(problem.x), is_even(problem.omega.values)
        for k, (shift, weight) in enumerate(self.terms, 1):
            report(f"blurring the kernel at {arithmetic.bits} bits: {k} of {len(self.terms)}")
            shifted = replace(at, omega=at.omega + value_of(shift, arithmetic))
            yield operator_of(kernel, shifted, *is_even_in), weight

    @cached_property
    def _decays(self) -> bool:
        """Whether the terms are exponentials, in an arithmetic in which those cannot overflow."""
        return not isinstance(self.arithmetic, Double) and bool(exponentials_in(next(self._kernels())[0]))

    def entries(self) -> Array:
        if not self._decays:
            return np.asarray(reduce(add, (kernel.dense() * weight for kernel, weight in self._kernels())))
        # Σ c_k f(ω + t_k) exp(−(ω + t_k)x) is exp(−ωx) times the product of a matrix in x and k with one in k and ω.
        arithmetic, omega = self.arithmetic, self.problem.omega.points(self.arithmetic)
        shifts, factors = evaluate(tuple(shift for shift, _ in self.terms), arithmetic), []
        for kernel, weight in self._kernels():
            sides = exponentials_in(kernel)
            factors.append(sides[0].scaled(np.full(len(omega), weight)))
        stored = arithmetic.matrix(np.array(factors))
        terms = (
            stored.adjoint(arithmetic.exp(shifts[:, None] * -side.x)).T
            * arithmetic.exp(-side.x[:, None] * omega)
            for side in sides
        )
        return np.asarray(reduce(add, terms))

    @cached_property
    def _limbs(self) -> Operator | None:
        with self.arithmetic:
            if self._decays:
                return None
            terms = (in_limbs(kernel).dense() * from_balls(weight) for kernel, weight in self._kernels())
            return LimbMatrix(reduce(add, terms))

    def for_limbs(self) -> Operator | None:
        return self._limbs


def _shifted(point: Exact, shift: Exact) -> Exact:
    return combine(point, "+", shift, "preblur.width") if shift else point


_FORMS = {"triqs": OnGrid, "ana_cont": BySpline, "acflow": ByOpenSpline}


def blur_of(problem: Problem, arithmetic: Arithmetic) -> Unblurred:
    return (Unblurred if problem.preblur is None else _FORMS[problem.preblur.form])(problem, arithmetic)
