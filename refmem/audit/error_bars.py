"""The audit of error bars: a code's observables and their standard deviations, against the proved ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.methods.rules import is_average
from refmem.methods.spectrum import solve
from refmem.results.spectrum import SpectrumResult

from .digits import tolerance
from .truth import Source, true_spectrum

MATCH = 1e-3  # an error bar is seldom printed with more digits
_VARIANT_DIGITS = 8


@dataclass(frozen=True)
class BarErrors:
    """`given` has a code's value and error bar for each observable.

    A `cause` is named only if it gives every one of the code's bars, where the proved ones do not.
    """

    truth: SpectrumResult
    given: Array
    cause: str | None

    @classmethod
    def measure(cls, problem: Source, observables: Any) -> Self:
        """Compare a code's `observables`, a row of a value and its error bar for each, with the proved ones."""
        truth = true_spectrum(problem)
        if "observables" not in truth.arrays:
            raise InputError(
                "observable: the problem has none; add an [[observable]] for each of the code's bars"
            )
        try:
            given = np.array(observables, dtype=float, ndmin=2)
        except (TypeError, ValueError):
            raise InputError("observables: expected a table of numbers") from None
        if given.shape != truth.observables.shape:
            raise InputError(
                f"observables: expected {len(truth.observables)} × 2 numbers, a row of the value and its error bar "
                f"for each observable, not {' × '.join(map(str, given.shape))}"
            )

        def matches(bars: Array) -> bool:
            return bool((_errors(given[:, 1], bars, truth) <= MATCH).all())

        with DOUBLE:
            causes = () if matches(truth.observables.float64[:, 1]) else _variants(truth, given[:, 1])
            return cls(truth, given, next((cause for cause, bars in causes if matches(bars)), None))

    @property
    def errors(self) -> Array:
        """Of the values and of the bars, each relative to the true one."""
        pairs = zip(self.given.T, self.truth.observables.float64.T, strict=True)
        return np.array([_errors(given, true, self.truth) for given, true in pairs]).T

    def short_of(self, digits: float) -> list[str]:
        """The observables whose value or bar does not have that many digits."""
        is_right: Any = (self.errors <= tolerance(self.truth, digits)).all(axis=1)
        return [
            label for label, ok in zip(self.truth.problem.observable_labels, is_right, strict=True) if not ok
        ]


def _errors(given: Array, true: Array, truth: SpectrumResult) -> Array:
    """What is exactly zero is measured against the other number of its row."""
    sizes = np.where(true != 0, abs(true), abs(truth.observables.float64).max(axis=1))
    with DOUBLE:
        return np.where(given == true, 0, abs(given - true) / sizes)


def _variants(truth: SpectrumResult, given: Array) -> Iterator[tuple[str, Array]]:
    """Other conventions, each with the bars that it gives."""
    problem, bars = truth.problem, truth.observables.float64[:, 1]
    yield "they are variances, not standard deviations", bars**2
    sizes = [each.size(problem.omega) for each in problem.single_observables]
    yield "they are those of a window's mean height, not of its weight", bars / sizes
    if is_average(problem):
        parts = (solve(problem.replace(alpha=alpha, digits=_VARIANT_DIGITS)) for alpha in truth.alphas.text)
        variances = np.array([part.observables.float64[:, 1] ** 2 for part in parts])
        cause = "they average the variance over α, and leave out how the value itself moves with α"
        yield cause, np.sqrt(truth.probability.float64 @ variances)
    # One number always differs by some factor, which is no evidence.
    if np.count_nonzero(bars) > 1:
        factor = np.median(given[bars > 0] / bars[bars > 0])
        yield f"they are all {factor:.4g} times the posterior standard deviation", bars * factor
