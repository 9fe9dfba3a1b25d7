"""The audit of a continuous basis, such as sparse-ir's: in L², on nodes that follow its oscillations."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.arithmetic.convert import to_floats
from refmem.backends import BUILT_IN, Crashed, Unusable
from refmem.backends import svd as own
from refmem.backends.continuous import Nodes, on_nodes
from refmem.backends.running import Codes, check_timeout, is_finished, named, run
from refmem.methods.basis import svd
from refmem.methods.expansion import check_expansion
from refmem.numerics.kernel import operator_of
from refmem.numerics.quadrature import gauss_rule
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.kernel import beta_in
from refmem.problem.kernels.base import Arguments
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.results.basis import BasisResult
from refmem.results.table import Table

from .digits import tolerance
from .functions import Comparison, compare, unpack
from .truth import Source, problem_of

_DIGITS = 20
_SAME = 1e-4  # ratios that agree so closely are one factor
_LEADING = 4  # values, from which a factor is read


@dataclass(frozen=True)
class Factor:
    """The code's singular values over the true ones, the `formulas` that fit it, and the error that it leaves."""

    value: float
    formulas: list[str]
    error: float


@dataclass(frozen=True)
class ContinuousErrors:
    """`backends` has those that gave a basis, and `failures` says what the others did instead."""

    truth: BasisResult
    backends: dict[str, Comparison]
    failures: dict[str, str]
    crashed: list[str]

    @classmethod
    def measure(cls, problem: Source, backends: Codes | None = None, *, timeout: float | None = None) -> Self:
        """A function gets `Nodes`. Finished answers are at the problem's own points, and then so are all."""
        check_timeout(timeout)
        codes, stated = named("svd", BUILT_IN["svd"] if backends is None else backends), problem_of(problem)
        check_expansion(stated)
        assert stated.data is not None
        has_tables = any(map(is_finished, codes.values()))
        grid, nodes = _nodes(stated, has_tables)
        truth = svd(
            stated.replace(omega=grid, data=Data(stated.data.window, continuous=True), digits=_DIGITS)
        )
        if not has_tables:
            inner = {name: Table(truth.arrays[name].text[1:-1]) for name in ("omega", "basis")}
            truth = replace(truth, arrays={**truth.arrays, **inner})
        comparisons, failures, crashed = {}, {}, []
        for name, code in codes.items():
            report(f"running {name}")
            code = partial(on_nodes, code) if getattr(code, "__module__", "") == own.__name__ else code
            try:
                values, functions = run(code, nodes, partial(unpack, points=len(nodes.omega)), timeout)
                assert functions is not None
                comparisons[name] = _compare(truth, nodes.weights, values, functions)
            except Unusable as failure:
                failures[name] = str(failure)
                crashed += [name] * isinstance(failure, Crashed)
        return cls(truth, comparisons, failures, crashed)

    def factor(self, found: Comparison) -> Factor | None:
        """One factor between all of the code's leading singular values and the true ones."""
        ratios = (found.values / self.truth.singular_values.float64)[:_LEADING]
        value = float(ratios[0])
        if len(ratios) < 2 or not (
            0 < value < math.inf and abs(ratios / value - 1).max() < _SAME < abs(value - 1)
        ):
            return None
        problem = self.truth.problem
        bases = {"ω_max": max(abs(approximate(end)) for end in problem.omega.window), "2": 2.0}
        if problem.kernel is not None and problem.kernel.beta is not None:
            bases["β"] = approximate(problem.kernel.beta)
        fits = [
            [
                f"{name}^{power:g}".removesuffix("^1")
                for name, power in zip(bases, powers, strict=True)
                if power
            ]
            for powers in product(np.arange(-2, 2.5, 0.5), repeat=len(bases))
            if abs(np.dot(powers, np.log(list(bases.values()))) - math.log(value)) < 1e-6
        ]
        shortest = min(map(len, fits), default=0)
        return Factor(
            value,
            [" ".join(fit) for fit in fits if len(fit) == shortest],
            float(abs(ratios / value - 1).max()),
        )

    def short_of(self, digits: float, functions: int | None = None) -> list[str]:
        """The backends that do not have `digits` digits in the first `functions` values and functions."""
        allowed = tolerance(self.truth, digits)
        return [
            *self.failures,
            *(name for name, found in self.backends.items() if found.shortfalls(allowed, functions)),
        ]


def _compare(truth: BasisResult, weights: Array, values: Array | None, functions: Array) -> Comparison:
    """The functions become unit vectors, whose distance is that in L²."""
    true, roots = truth.basis.float64, np.sqrt(weights)[:, None]
    scale, count = roots / np.linalg.norm(roots * true, axis=0), min(true.shape[1], functions.shape[1])
    unit = replace(truth, arrays={**truth.arrays, "basis": Table((true * scale).astype(str))})
    found = compare(unit, (values, functions[:, :count] * scale[:, :count]))
    return replace(found, found=found.found / scale, target=found.target / scale)


def _crowded(low: float, high: float, unit: float, count: int) -> tuple[Array, Array]:
    """Gauss–Legendre nodes in asinh(t/unit), and their weights."""
    (points, weights), ends = map(to_floats, gauss_rule(count, 64)), np.arcsinh(np.array([low, high]) / unit)
    u, half = ends.mean() + points * (ends[1] - ends[0]) / 2, (ends[1] - ends[0]) / 2
    return unit * np.sinh(u), unit * np.cosh(u) * half * weights


def crowded_grid(problem: Problem, count: int) -> tuple[Grid, Array, Array]:
    """A grid that crowds where a basis oscillates fastest, its points but for the ends, and their weights."""
    assert problem.data is not None
    (low, high), longest = problem.omega.window, max(abs(approximate(end)) for end in problem.data.window)
    omega, weights = _crowded(approximate(low), approximate(high), 3 / longest, count)
    return Grid([low, *omega, high], continuous=True), omega, weights


def _nodes(problem: Problem, own_points: bool) -> tuple[Grid, Nodes]:
    assert problem.kernel is not None and problem.data is not None
    kernel, floor = problem.kernel, approximate(problem.floor)
    (low, high), (start, end) = (map(approximate, axis.window) for axis in (problem.omega, problem.data))
    highest, longest = max(-low, high), max(-start, end)
    # About five nodes for each function.
    count = 4 * math.ceil(0.375 * math.asinh(highest * longest / 3) * -math.log(floor) + 16)
    offsets, widths = _crowded(0, (end - start) / 2, 1 / highest, count // 2)
    x, x_weights = (
        np.concatenate([start + offsets, end - offsets[::-1]]),
        np.concatenate([widths, widths[::-1]]),
    )
    with DOUBLE:
        grid, omega, weights = crowded_grid(problem, count)
        if own_points:
            grid, omega, weights = (
                problem.omega,
                problem.omega.points(DOUBLE),
                problem.omega.quadrature(DOUBLE),
            )
        at = Arguments(DOUBLE, x, omega, beta_in(kernel, DOUBLE), kernel.formula or kernel.matrix)
        matrix = operator_of(kernel, at).dense()
    beta, scale = kernel.beta and approximate(kernel.beta), approximate(kernel.scale)
    return grid, Nodes(
        kernel.type,
        beta or None,
        scale,
        (low, high),
        (start, end),
        floor,
        omega,
        weights,
        x,
        x_weights,
        matrix,
    )


def given_count(found: Comparison) -> int:
    return int(np.count_nonzero(~np.isnan(found.errors)))


def first_wrong(found: Comparison) -> int | None:
    """The first function that the code gives and has wrong."""
    return found.first_lost if (found.first_lost or np.inf) <= given_count(found) else None
