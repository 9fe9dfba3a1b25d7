"""The audit of an SVD: where the basis loses its oscillations, along ω and along the index."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from refmem.backends import BUILT_IN, Crashed, Unusable
from refmem.backends.running import Codes, check_timeout, named, run
from refmem.methods.inputs import float_inputs
from refmem.progress import report
from refmem.results.basis import BasisResult

from .digits import tolerance
from .functions import Comparison, compare, function_count, limit_of, unpack
from .truth import Source, true_basis

_SAFE_GAP = 0.01  # of the largest singular value: even KKᵀ in single precision resolves it
_STRETCH = 0.1  # of the grid: a shorter stretch without zeros is no loss


@dataclass(frozen=True)
class BasisErrors:
    """`backends` has those that gave a basis, and `failures` says what the others did instead.

    Of those, the `crashed` ended their process or ran out of time. `limit` is the exact SVD of the kernel
    rounded to float64.
    """

    truth: BasisResult
    backends: dict[str, Comparison]
    failures: dict[str, str]
    crashed: list[str]
    limit: Comparison | None

    @classmethod
    def measure(cls, problem: Source, backends: Codes | None = None, *, timeout: float | None = None) -> Self:
        check_timeout(timeout)
        codes = named("svd", BUILT_IN["svd"] if backends is None else backends)
        truth = true_basis(problem)
        kernel = float_inputs(truth.problem).kernel
        read = partial(unpack, points=kernel.shape[1])
        comparisons, failures, crashed = {}, {}, []
        for name, code in codes.items():
            report(f"running {name}")
            try:
                comparisons[name] = compare(truth, run(code, kernel, read, timeout))
            except Unusable as failure:
                failures[name] = str(failure)
                crashed += [name] * isinstance(failure, Crashed)
        return cls(truth, comparisons, failures, crashed, limit_of(truth, kernel))

    @property
    def count(self) -> int:
        return function_count(self.truth)

    @property
    def last_zero(self) -> float:
        """Past it no true function changes sign."""
        return float(self.truth.last_zero.float64[: self.count].max())

    @property
    def quiet_share(self) -> float:
        """The share of the grid's length that lies past the last zero, if that is worth a word."""
        low, high = self.truth.omega.float64[[0, -1]]
        share = (high - self.last_zero) / (high - low) if high > low else 0
        return float(share) if share > _STRETCH else 0

    @property
    def with_limit(self) -> list[tuple[str, Comparison]]:
        return [*self.backends.items(), *([("limit", self.limit)] if self.limit else [])]

    def rounding_explains(self, found: Comparison) -> bool:
        """Whether rounding could cause the first loss: it moves a function by about ε s₁/gap (Wedin)."""
        if found.first_lost is None:
            return True
        values = self.truth.singular_values.float64
        gaps = abs(np.append(values, 0) - values[found.first_lost - 1])
        return bool(gaps[gaps > 0].min(initial=np.inf) < _SAFE_GAP * values[0] or not gaps[-1])

    def short_of(self, digits: float, functions: int | None = None) -> list[str]:
        """The backends that do not have `digits` digits in the first `functions` values and functions."""
        allowed = tolerance(self.truth, digits)
        return list(self.failures) + [
            name for name, found in self.backends.items() if found.shortfalls(allowed, functions)
        ]
