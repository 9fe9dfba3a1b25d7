"""The proved answer that an audit compares with: the stored one where there is one."""

import os
from typing import TypeAlias

import refmem
from refmem.files.catalogue import Case, locate
from refmem.files.disk import MANIFEST
from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem
from refmem.reference.result import Result

Source: TypeAlias = Problem | Result | str | os.PathLike[str]

# Enough for the gap in Q, which is the square of an error of 16 digits.
DIGITS = 34


def truth_of(source: Source, kind: str, digits: int = DIGITS) -> Result:
    """A "basis" or "spectrum" of at least that many digits. A sample stands for its limit."""
    if not isinstance(source, Problem | Result):
        path = locate(source)
        stored = (path / MANIFEST).is_file() and Case.read(path).kind in (kind, "sample")
        source = refmem.load_result(path) if stored else refmem.load(path)
    compute = refmem.svd if kind == "basis" else refmem.solve
    if isinstance(source, Result):
        if (source.kind, kind) == ("sample", "spectrum"):
            compute = refmem.sampling_limit
        if source.kind == kind and source.digits >= digits:
            return source
        source = source.problem
    truth: Result = compute(source.replace(digits=digits))
    return truth


def describe(problem: Problem) -> str:
    low, high = (approximate(problem.omega.values[end]) for end in (0, -1))
    kernel = f"{problem.kernel.type} kernel, {problem.rows} data" if problem.kernel else "no data"
    return f"{kernel}, {len(problem.omega)} frequencies from {low:g} to {high:g}"
