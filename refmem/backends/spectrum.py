"""refmem's own double-precision MaxEnt codes. They share the reference's formulas and solvers, but have only
the rounded inputs and 53 bits, and nothing checks their answers."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import numpy as np
from scipy import linalg

from refmem.arithmetic import DOUBLE, Array, Operator
from refmem.errors import InputError
from refmem.methods.inputs import Inputs
from refmem.methods.spaces.fourier import modes
from refmem.numerics.discretised import dual_of, hidden_of
from refmem.numerics.dual import Dual, Point
from refmem.numerics.objectives import Span
from refmem.numerics.operators import Diagonal
from refmem.problem.problem import Problem
from refmem.problem.settings import Search
from refmem.solvers import Stalled
from refmem.solvers.interior import OutOfPrecision, candidates, cold_start
from refmem.solvers.minimise import descend
from refmem.solvers.newton import newton
from refmem.solvers.reduced import Reduced

from . import BUILT_IN
from .bryan import Bryan, cooling
from .svd import gejsv

_NEWTON_STEPS, _SETBACKS = 150, 24
_HANDOVERS, _HANDOVER_STEPS, _RESUMPTIONS = 40, 8, 6
_SPAN_STEPS = 1000


def suitable(p: Inputs) -> list[str]:
    """The names of the backends that can solve this kind of problem."""
    if p.alpha is None and len(p.data):
        raise InputError(
            "alpha: refmem's backends solve at one α, not for an average; name a backend or a file"
        )
    return list(BUILT_IN["spectrum"] if _is_plain(p) else ("dual-newton", "interior-point"))


def _is_plain(p: Inputs) -> bool:
    return p.entropy.is_shannon and not len(p.constraints) and len(p.data) > 0


def _alpha(p: Inputs, plain: bool = False) -> float:
    if plain and not _is_plain(p):
        raise InputError("this search needs data, the Shannon entropy and no constraints")
    if p.alpha is None and len(p.data):
        raise InputError("this backend solves at one given α")
    return p.alpha or 1.0


def whitener(p: Inputs) -> Operator:
    """W with WᵀW = C⁻¹."""
    if p.covariance is None:
        return Diagonal(1 / p.error)
    if p.eigenvalue_cut is None:
        factor = linalg.cholesky(p.covariance, lower=True)
        return DOUBLE.matrix(linalg.solve_triangular(factor, np.eye(len(factor)), lower=True))
    values, vectors = linalg.eigh(p.covariance)
    kept = values >= p.eigenvalue_cut * values[-1]
    return DOUBLE.matrix((vectors[:, kept] / np.sqrt(values[kept])).T)


def float_dual(p: Inputs) -> Dual:
    whiten, p = whitener(p), p.for_hidden()
    rows = DOUBLE.matrix(np.concatenate([whiten.apply(p.kernel), p.constraints]))
    return dual_of(DOUBLE, rows, whiten.apply(p.data), p.constraint_values, p.entropy, p.weights, p.model)


def _spectrum(p: Inputs, unknowns: Array) -> Array:
    hidden = hidden_of(p.entropy, p.model, unknowns)
    return hidden if p.blur is None else np.asarray(p.blur @ hidden)


def bryan(p: Inputs) -> Array:
    """Bryan's search on all singular vectors, from the most accurate SVD that LAPACK has."""
    with DOUBLE:
        alpha, dual = _alpha(p, plain=True), float_dual(p)
        search = Bryan(DOUBLE, dual.entries, dual.target, dual.measure, gejsv(dual.entries))
        search.search(alpha)
        return _spectrum(p, search.x / dual.measure)


def _in_full_space(p: Inputs, ratio: Callable[[Reduced, float], Array]) -> Array:
    with DOUBLE:
        alpha, dual = _alpha(p), float_dual(p)
        return _spectrum(p, ratio(Reduced(dual), alpha) if len(dual.target) else np.ones(len(dual.measure)))


def _finished(reduced: Reduced, point: Point, alpha: float) -> Array:
    """One more Newton step, taken in ρ/m itself: Aᵀz cancels, so z cannot hold all its digits."""
    dual = reduced.dual
    curvature = dual.curvature(point.field, point.masses)
    hessian = reduced.hessian(curvature, alpha)
    change = dual.operator.adjoint(hessian.solve(dual.gradient(point.image, point.multipliers, alpha)))
    return np.asarray(np.maximum(point.masses - curvature * change, 0) / dual.measure)


def dual_newton(p: Inputs) -> Array:
    """Damped Newton steps on the multipliers, with α coming down from where the model fits: by smaller
    strides where the steps stall."""

    def ratio(reduced: Reduced, alpha: float) -> Array:
        dual, rows = reduced.dual, slice(reduced.dual.data_rows)
        point = dual.evaluate(np.zeros(len(dual.target)))
        ladder = cooling(alpha, (point.image - dual.target)[rows] @ dual.entries[rows])
        reached, setbacks = ladder[0] * 1e6, 0
        while ladder:
            try:
                point = newton(reduced, point.multipliers, ladder[0], _NEWTON_STEPS)
                reached = ladder.pop(0)
            except Stalled:
                if (setbacks := setbacks + 1) > _SETBACKS:
                    raise
                ladder.insert(0, math.sqrt(reached) * math.sqrt(ladder[0]))
        return _finished(reduced, point, alpha)

    return _in_full_space(p, ratio)


def interior_point(p: Inputs) -> Array:
    """A primal-dual interior-point method on x = wρ > 0, finished by Newton steps where doubles allow."""

    def ratio(reduced: Reduced, alpha: float) -> Array:
        iterate = start = cold_start(reduced, alpha)
        for _ in range(_RESUMPTIONS):
            try:
                for multipliers in islice(candidates(reduced, alpha, iterate), _HANDOVERS):
                    with suppress(Stalled):
                        return _finished(reduced, newton(reduced, multipliers, alpha, _HANDOVER_STEPS), alpha)
                raise Stalled("Newton's method never took over")
            except OutOfPrecision as stop:
                # Here the reference takes more bits, for the multipliers' sake. x itself can still improve.
                iterate, reduced.noise = stop.iterate, reduced.noise / 100
            except Stalled:
                if iterate is start:
                    raise
                break
        return np.asarray(iterate.masses / reduced.dual.measure)

    return _in_full_space(p, ratio)


def extended(p: Inputs, search: Search | None = None) -> Array:
    """Levenberg–Marquardt steps on the singular vectors and the cosine modes that extend them."""
    size, count = (search or usual_space(extended, p)).count or min(p.kernel.shape), len(p.omega)
    with DOUBLE:
        _alpha(p, plain=True)
        cosines = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(size)) / count)
        return _in_span(
            p,
            linalg.qr(np.hstack([gejsv(p.for_hidden().kernel)[2].T, cosines])[:, :size], mode="economic")[0],
        )


def fourier(p: Inputs, search: Search | None = None) -> Array:
    """Levenberg–Marquardt steps on sines and cosines."""
    grid = Problem(omega=p.omega, search=search or usual_space(fourier, p))
    with DOUBLE:
        return _in_span(p, modes(grid, grid.search.count or min(p.kernel.shape), DOUBLE))


def usual_space(backend: Callable[[Inputs], Array], p: Inputs) -> Search:
    """50 functions, as in the extended-MEM paper, or 10 more than there are data if that is more."""
    return Search("svd" if backend is extended else "fourier", min(len(p.omega), max(50, len(p.data) + 10)))


def _in_span(p: Inputs, functions: Array) -> Array:
    """The end of a descent with ln(ρ/m) in the span of these columns."""
    alpha = _alpha(p, plain=True)
    point = descend(
        Span(float_dual(p), DOUBLE.matrix(functions), alpha), np.zeros(functions.shape[1]), _SPAN_STEPS
    )
    return _spectrum(p, point.ratio)
