"""Mock data: the exact transform of a model spectrum, plus noise that has the same digits on any machine."""

import random
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from refmem import limits
from refmem.arithmetic import Array, Balls
from refmem.errors import InputError
from refmem.methods.rounding import proved_table
from refmem.numerics.kernel import kernel_operator
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.lists import evaluate, numbers
from refmem.problem.numbers import CHECK_BITS, Exact, approximate, compare, exact, is_list, value_of, whole
from refmem.problem.problem import Problem
from refmem.problem.tables import table
from refmem.results.table import Table

from .peaks import Delta, Gaussian

Peaks: TypeAlias = Gaussian | Delta | Iterable[Gaussian | Delta]
Rounding: TypeAlias = Callable[[Callable[[Balls], Array]], Array]


def model_spectrum(problem: Problem, peaks: Peaks) -> Table:
    """The spectrum of `peaks` on the problem's grid.

    A delta peak is shared between its two neighbouring points, so that its weight and position are kept. One
    outside the grid is left out.
    """
    gaussians, deltas = _sorted(peaks)
    grid = problem.omega.values

    def rho(balls: Balls) -> Array:
        omega, masses = problem.omega.points(balls), balls.full(len(grid), 0)
        for delta in deltas:
            position, weight = value_of(delta.position, balls), value_of(delta.weight, balls)
            right = int((omega < position).sum())
            if right < len(grid) and compare(grid[right], delta.position) == 0:
                masses[right] += weight
            elif 0 < right < len(grid):
                share = (position - omega[right - 1]) / (omega[right] - omega[right - 1])
                masses[right - 1] += weight * (1 - share)
                masses[right] += weight * share
        return np.asarray(_smooth_part(balls, gaussians, omega) + masses / problem.omega.quadrature(balls))

    return proved_table(rho, problem.digits, "the model spectrum")


def mock_data(
    problem: Problem,
    peaks: Peaks,
    *,
    absolute: Any = 0,
    relative: Any = 0,
    correlation: Any = 0,
    covariance: Any = None,
    seed: int | None = 0,
    digits: int | None = None,
    doubles: bool = False,
    grid: Any = None,
) -> Problem:
    """The problem with the data of `peaks` at its points: `problem.data` needs only `x` or `n`.

    Delta peaks enter where they are; Gaussians are summed on the problem's grid, or on `grid`. The errors are
    σ² = absolute² + (relative·|D|)², each a number or one a point, and points k apart have the `correlation`
    to the power k. A `covariance` may be given in their place. With `seed=None` the errors are stated but no
    noise is added. Numbers are rounded to `digits` (by default the problem's), or to the nearest `doubles`.
    """
    if problem.data is None or problem.kernel is None:
        raise InputError("data: mock data need a kernel and points; give the problem data=Data(x)")
    gaussians, deltas = _sorted(peaks)
    digits = problem.digits if digits is None else whole(digits, "digits", 1, limits.DIGITS)
    summed_on = problem if grid is None else Problem(problem.kernel, grid, problem.data)

    def rounded(formula: Callable[[Balls], Array]) -> Array:
        result = proved_table(formula, digits, "the mock data")
        source = result.float64 if doubles else result.text
        return np.asarray(np.frompyfunc(lambda entry: exact(entry, "mock data"), 1, 1)(source))

    def transform(balls: Balls) -> Array:
        masses = _smooth_part(balls, gaussians, summed_on.omega.points(balls))
        smooth = kernel_operator(summed_on, balls).apply(masses * summed_on.omega.quadrature(balls))
        return np.asarray(smooth + _transform_of_deltas(balls, problem, deltas))

    error = _errors(problem, transform, rounded, absolute, relative)
    correlation = exact(correlation, "correlation")
    if covariance is not None:
        if error is not None or compare(correlation):
            raise InputError("covariance: give it alone, without absolute, relative or correlation")
        given = Data(problem.x, [0] * problem.rows, covariance=table(covariance, "covariance"))
        covariance = rounded(given.covariance_matrix) if doubles else given.covariance
    elif compare(correlation):
        error, covariance = None, _correlated(problem, error, correlation, rounded)
    noisy = seed is not None and (error is not None or covariance is not None)
    seed = whole(seed or 0, "seed", 0, 2**63 - 1)

    def values(balls: Balls) -> Array:
        if not noisy:
            return transform(balls)
        deviates = _normal_deviates(balls, problem.rows, seed)
        if error is not None:
            return np.asarray(transform(balls) + balls.array(error) * deviates)
        matrix = np.array([evaluate(tuple(row), balls) for row in covariance])
        return np.asarray(transform(balls) + balls.matmul(_cholesky(balls, matrix), deviates))

    points = problem.data
    return problem.replace(data=Data(points.x, rounded(values), error, n=points.n, covariance=covariance))


def _sorted(peaks: Any) -> tuple[list[Gaussian], list[Delta]]:
    peaks = list(peaks) if is_list(peaks) else [peaks]
    if not peaks or not all(isinstance(peak, Gaussian | Delta) for peak in peaks):
        raise InputError(
            "peaks: expected a list of refmem.Gaussian and refmem.Delta, such as tj_hole() gives"
        )
    return [p for p in peaks if isinstance(p, Gaussian)], [p for p in peaks if isinstance(p, Delta)]


def _smooth_part(balls: Balls, gaussians: list[Gaussian], omega: Array) -> Array:
    return sum((peak.evaluate(balls, omega) for peak in gaussians), balls.full(len(omega), 0))


def _transform_of_deltas(balls: Balls, problem: Problem, deltas: list[Delta]) -> Array:
    total = balls.full(problem.rows, 0)
    for delta in deltas:
        if problem.kernel is not None and problem.kernel.matrix is not None:
            hits = [compare(omega, delta.position) == 0 for omega in problem.omega.values]
            if not any(hits):
                raise InputError(
                    f"peaks: a matrix kernel has no column at ω = {approximate(delta.position):g}; "
                    "move the delta peak to a grid point"
                )
            column = kernel_operator(problem, balls).dense()[:, hits.index(True)]
        else:
            alone = Problem(problem.kernel, Grid((delta.position,), (Fraction(1),)), problem.data)
            column = kernel_operator(alone, balls).dense()[:, 0]
        total += column * value_of(delta.weight, balls)
    return total


def _errors(
    problem: Problem, transform: Callable[[Balls], Array], rounded: Rounding, absolute: Any, relative: Any
) -> Array | None:
    """σ for each real datum, or None without noise. |D| is the modulus of a complex point."""
    points = len(problem.x)
    parts = problem.rows // points
    levels = []
    for name, given in (("absolute", absolute), ("relative", relative)):
        level = tuple(numbers(given if is_list(given) else [given] * points, name))
        if len(level) not in (points, problem.rows) or any(compare(entry) < 0 for entry in level):
            raise InputError(
                f"{name}: expected a number, or one for each of the {points} points, not below 0"
            )
        levels.append(level * (problem.rows // len(level)))
    if not any(compare(entry) for level in levels for entry in level):
        return None

    def sigma(balls: Balls) -> Array:
        floor, share = (evaluate(level, balls) for level in levels)
        data = transform(balls).reshape(parts, points)
        return np.asarray(balls.sqrt(floor * floor + share * share * np.tile((data * data).sum(0), parts)))

    error = rounded(sigma)
    if not error.all():
        row = int(np.argmin(error != 0)) % points + 1
        raise InputError(f"absolute: the error of point {row} would be zero; give it a positive one")
    return error


def _correlated(problem: Problem, error: Array | None, correlation: Exact, rounded: Rounding) -> Array:
    """C_ij = σ_i σ_j r^|i − j|; real and imaginary parts are independent."""
    if error is None or not (compare(correlation, -1) > 0 > compare(correlation, 1)):
        raise InputError("correlation: must lie between −1 and 1, and needs absolute or relative errors")
    if problem.rows > limits.COVARIANCE_ROWS:
        raise InputError(
            f"correlation: a covariance has at most {limits.COVARIANCE_ROWS} rows; thin the points"
        )
    part, point = np.indices((problem.rows // len(problem.x), len(problem.x))).reshape(2, -1)

    def covariance(balls: Balls) -> Array:
        ratio, sigma = value_of(correlation, balls), balls.array(error)
        powers = np.array([ratio**distance for distance in range(len(problem.x))])
        shape = np.where(part[:, None] == part, powers[abs(point[:, None] - point)], balls.number(0))
        return np.asarray(sigma[:, None] * sigma * shape)

    return rounded(covariance)


def _normal_deviates(balls: Balls, count: int, seed: int) -> Array:
    """Box–Muller, exactly, on `random.Random(seed).random()`, whose sequence Python promises to keep."""
    generator = random.Random(seed)
    radial, angular = balls.array([Fraction(generator.random()) for _ in range(2 * count)]).reshape(-1, 2).T
    radius = balls.sqrt(balls.log(1 - radial) * -2)
    return np.asarray(radius * balls.function("cos")(angular * (2 * balls.pi)))


def _cholesky(balls: Balls, matrix: Array) -> Array:
    """An enclosure of the lower triangular L with L Lᵀ = C; NaN if the bits do not suffice."""
    factor = balls.full(matrix.shape, 0)
    for j in range(len(matrix)):
        column = matrix[j:, j] - balls.matmul(factor[j:, :j], factor[j, :j]) if j else matrix[:, 0]
        if column[0] <= 0 or (not column[0] > 0 and balls.bits > 8 * CHECK_BITS):
            fault = "is not positive definite" if column[0] <= 0 else "could not be told from a singular one"
            raise InputError(f"covariance: {fault} (row {j + 1}); raise its diagonal")
        factor[j:, j] = column / balls.sqrt(column[0])
    return factor
