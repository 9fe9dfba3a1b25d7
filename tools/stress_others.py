"""For tools/stress.py: each function turns a drawn problem into one for another method, or declines it."""

from fractions import Fraction

import numpy as np

import refmem
from refmem.problem.numbers import approximate


def basis(rng, problem):
    search = rng.choice(["full", "full", refmem.Search("svd", rng.randint(1, len(problem.omega)))])
    return problem.replace(search=search, floor=rng.choice(["1e-100", "1e-100", "1e-20", "0.3"])), refmem.svd


def scan(rng, problem):
    low = problem.alpha.value or 1 / problem.model.norm
    return problem.replace(alpha=refmem.Alpha(grid=refmem.Range(low, low * 1000, 5, "log"))), refmem.scan


def models(rng, problem):
    shapes = [refmem.Model(shape, norm=problem.model.norm) for shape in (None, "2 + cos(omega)")]
    return problem.replace(models=shapes), refmem.compare_models


def space(rng, problem):
    search = refmem.Search(rng.choice(["svd", "fourier"]), rng.randint(1, min(len(problem.omega), 9)))
    alpha = "historic" if problem.alpha.grid else problem.alpha
    plain = problem.replace(search=search, entropy="shannon", constraints=(), alpha=alpha, preblur=None)
    return plain, refmem.solve


def cut(rng, problem):
    data = problem.data
    sigma = data.error or [Fraction(1, 1000)] * problem.rows
    rows = [[a * b * Fraction(9, 10) ** abs(i - j) for j, b in enumerate(sigma)] for i, a in enumerate(sigma)]
    options = {"covariance": data.covariance or rows, "eigenvalue_cut": rng.choice(["0.3", "1e-2", "1e-9"])}
    data = refmem.Data(data.x, data.value, n=data.n, opposite_sign=True, **options)
    return problem.replace(data=data), refmem.solve


def observables(rng, problem):
    low, high = (problem.omega.values[k] for k in sorted(rng.sample(range(len(problem.omega)), 2)))
    width = f"{(approximate(high) - approximate(low)) * rng.choice([0.1, 0.5]):.2g}"
    windows = [refmem.Observable(range=[low, high]), refmem.Observable(centre=low, width=width)]
    chosen = rng.sample(["1", "omega", "omega^2", "cos(omega)", *windows, *windows], 2)
    return problem.replace(observables=chosen), refmem.solve


def bounds(rng, problem):
    target = refmem.Alpha(target=problem.rows * rng.choice([2, 2, 3, 100, 10**8]))
    return observables(rng, problem)[0].replace(entropy="shannon", alpha=target), refmem.bounds


def matrix(rng, problem):
    """The data and a multiple of them on the diagonal, rotated."""
    data = problem.data
    if data.error is None or problem.entropy.kind.is_signed:
        return None
    values, errors = (np.array(part, dtype=float) for part in (data.value, data.error))
    if data.is_complex:
        values = values[: len(data)] + 1j * values[len(data) :]
    mixing = rng.choice([0, 0.1, -0.6])
    values = values[:, None, None] * np.array([[1, mixing], [mixing, 0.5]])
    points = problem.replace(data=refmem.Data(data.x, n=data.n), constraints=())
    return refmem.matrix_problem(points, values, errors[: len(data)]), refmem.solve_matrix


def _window(problem):
    """None unless the kernel can be bounded between the points."""
    kind = problem.kernel.kind
    if kind.given_as or kind.axis == "order" or kind.pole_at_zero(False):
        return None
    ends = [problem.omega.values[end] for end in (0, -1)]
    if all(isinstance(end, Fraction) for end in ends):
        return refmem.Grid(refmem.Range(*ends, 5), continuous=True)


def continuum(rng, problem):
    """With errors of at least a thousandth: a spectrum of sharp peaks takes very many panels."""
    data, grid = problem.data, _window(problem)
    if grid is None or data.error is None or problem.entropy.eta > 1 or problem.entropy.kind.is_signed:
        return None
    noise = max(*data.error, max(map(abs, data.value)) / 1000)
    alpha = max(problem.alpha.value or 0, 1 / problem.model.norm)
    data = refmem.Data(data.x, data.value, noise, n=data.n, opposite_sign=True)
    changes = {"entropy": "shannon", "preblur": None, "digits": min(problem.digits, 20)}
    return problem.replace(omega=grid, data=data, alpha=alpha, **changes), refmem.solve


def expansion(rng, problem):
    kernel, grid = problem.kernel, _window(problem)
    if (
        grid is None
        or kernel.kind.axis == "matsubara"
        or kernel.beta * (grid.values[-1] - grid.values[0]) > 1000
    ):
        return None
    if kernel.kind.axis == "tau" and kernel.type not in ("fermionic", "bosonic-full") and grid.values[0] < 0:
        return None  # it is the same at ω and −ω, or at x and β − x
    data, floor = (
        refmem.Data(refmem.Range(0, kernel.beta, 4), continuous=True),
        rng.choice(["1e-12", "1e-5", "0.5"]),
    )
    return refmem.Problem(kernel, grid, data, digits=min(problem.digits, 20), floor=floor), refmem.svd


_KINDS = (basis, scan, models, space, cut, observables, bounds, matrix, continuum, expansion)
OTHERS = {kind.__name__: kind for kind in _KINDS}
