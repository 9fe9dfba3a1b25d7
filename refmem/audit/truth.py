"""The proved answer that an audit compares with: the stored one where there is one."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

from refmem.errors import InputError
from refmem.files.catalogue import Case
from refmem.files.disk import MANIFEST
from refmem.files.locations import locate
from refmem.files.problem_reader import load
from refmem.files.results import load_result
from refmem.methods.basis import svd
from refmem.methods.spectrum import solve
from refmem.problem.grid import Grid
from refmem.problem.problem import Problem
from refmem.results.basis import BasisResult
from refmem.results.result import Kind, Result
from refmem.results.sample import SampleResult
from refmem.results.spectrum import SpectrumResult
from refmem.sampling.exact import sampling_limit

Source: TypeAlias = Problem | Result | str | os.PathLike[str]

# Enough for the gap in Q, which is the square of an error of 16 digits.
DIGITS = 34


def true_basis(source: Source, digits: int = DIGITS) -> BasisResult:
    """With at least that many digits."""
    opened = _opened(source, BasisResult)
    if problem_of(opened).omega.continuous:
        raise InputError("omega.continuous: this needs the basis of a matrix; remove it, and data.continuous")
    return _at_least(opened, BasisResult, svd, digits)


def true_spectrum(source: Source, digits: int = DIGITS, **changes: Any) -> SpectrumResult:
    """With at least that many digits, and with `changes` to the problem. A sample stands for its limit.

    Codes work on a grid, so of a continuous problem it is the answer on that problem's points.
    """
    opened = _opened(source, SpectrumResult)
    if (grid := problem_of(opened).omega).continuous:
        changes = {"omega": Grid(grid.values, grid.weights)} | changes
    compute = sampling_limit if isinstance(opened, SampleResult) else solve
    return _at_least(
        problem_of(opened).replace(**changes) if changes else opened, SpectrumResult, compute, digits
    )


def problem_of(source: Source) -> Problem:
    return (
        source
        if isinstance(source, Problem)
        else source.problem
        if isinstance(source, Result)
        else load(source)
    )


def _opened(source: Source, kind: type[Result]) -> Problem | Result:
    if isinstance(source, Problem | Result):
        return source
    path = locate(source)
    is_of_use = (path / MANIFEST).is_file() and Case.read(path).kind in (kind.kind, SampleResult.kind)
    return load_result(path) if is_of_use else load(path)


def _at_least(
    source: Problem | Result, kind: type[Kind], compute: Callable[[Problem], Kind], digits: int
) -> Kind:
    if isinstance(source, kind) and source.digits >= digits:
        return source
    return compute(problem_of(source).replace(digits=digits))
