"""The proved answer that an audit compares with: the stored one where there is one."""

import os
from collections.abc import Callable
from typing import TypeAlias

from refmem.files.catalogue import Case, locate
from refmem.files.disk import MANIFEST
from refmem.files.problem_reader import load
from refmem.files.results import load_result
from refmem.problem.problem import Problem
from refmem.reference.basis import svd
from refmem.reference.result import Result
from refmem.reference.spectrum import solve
from refmem.sampling.exact import sampling_limit

Source: TypeAlias = Problem | Result | str | os.PathLike[str]

# Enough for the gap in Q, which is the square of an error of 16 digits.
DIGITS = 34


def truth_of(source: Source, kind: str, digits: int = DIGITS) -> Result:
    """A "basis" or "spectrum" of at least that many digits. A sample stands for its limit."""
    if not isinstance(source, Problem | Result):
        path = locate(source)
        stored = (path / MANIFEST).is_file() and Case.read(path).kind in (kind, "sample")
        source = load_result(path) if stored else load(path)
    compute: Callable[[Problem], Result] = svd if kind == "basis" else solve
    if isinstance(source, Result):
        if (source.kind, kind) == ("sample", "spectrum"):
            compute = sampling_limit
        if source.kind == kind and source.digits >= digits:
            return source
        source = source.problem
    return compute(source.replace(digits=digits))
