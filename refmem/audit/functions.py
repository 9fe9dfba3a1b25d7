"""A computed basis against the true one, function by function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from refmem import limits
from refmem.arithmetic import DOUBLE, Arithmetic, Array
from refmem.backends import Unusable
from refmem.backends.running import real_array
from refmem.methods.basis import svd
from refmem.problem.data import Data
from refmem.problem.kernel import Kernel
from refmem.problem.numbers import whole
from refmem.problem.problem import Problem
from refmem.results.basis import BasisResult

from .digits import correct_digits

LOST = 0.1  # in the 2-norm; also the share of the local amplitude at which a function parts from the truth


@dataclass(frozen=True)
class Comparison:
    """One entry for each true singular value; NaN for a function that the code did not give.

    `found` and `target` are the code's functions and the true ones nearest to them, a column each.
    """

    values: Array
    value_errors: Array
    errors: Array
    sign_changes: Array
    parts_at: Array
    found: Array
    target: Array

    @property
    def first_lost(self) -> int | None:
        return first_lost(self.errors)

    @property
    def digits(self) -> list[int]:
        return list(map(correct_digits, self.errors))

    @property
    def value_digits(self) -> list[int]:
        return list(map(correct_digits, self.value_errors))

    def shortfalls(self, allowed: float, functions: int | None = None) -> list[int]:
        """Which of the first `functions`, counted from 0, have a larger error in the function or its value."""
        if functions is not None:
            functions = whole(functions, "functions", 1, limits.GRID_POINTS)
        short = ~(self.errors <= allowed) | (self.value_errors > allowed)
        return np.flatnonzero(short[:functions]).tolist()


def first_lost(errors: Array) -> int | None:
    return next((k for k, error in enumerate(errors, 1) if not error <= LOST), None)


def function_count(truth: BasisResult) -> int:
    """An extended basis has more functions than singular values, and a shortened one fewer."""
    return int(min(len(truth.singular_values), truth.basis.shape[1]))


def rounded_basis(truth: BasisResult, kernel: Array, digits: int = 20) -> BasisResult:
    """The exact SVD of a rounded kernel: all that the rounding leaves for any code to find."""
    problem = truth.problem
    rounded = Kernel("matrix", matrix=kernel)
    return svd(Problem(rounded, problem.omega, Data(range(len(kernel))), digits=digits, floor=problem.floor))


def unpack(answer: Any, points: int) -> tuple[Array | None, Array]:
    """The singular values, if given, and the functions as columns."""
    if isinstance(answer, BasisResult):
        answer = (answer.singular_values, answer.basis)
    if not isinstance(answer, tuple):
        answer = (None, answer)
    if len(answer) == 3:
        left, values, right = answer
        right = real_array(right, "a basis")
        answer = (values, right.T if right.shape[1:] == (points,) else left)
    if len(answer) != 2:
        raise Unusable("gave neither (V, s, Uᵀ), as numpy.linalg.svd does, nor (singular values, basis)")
    values = None if answer[0] is None else real_array(answer[0], "a list of singular values")
    basis = real_array(answer[1], "a basis")
    if basis.ndim != 2 or len(basis) != points or (values is not None and values.ndim != 1):
        raise Unusable(
            f"gave a basis of shape {basis.shape}; expected a row for each of the {points} grid points and a "
            "column for each function, and the singular values as a flat list"
        )
    if not np.isfinite(basis).any():
        raise Unusable("gave no finite function")
    return values, basis


def nearest_truth(arithmetic: Arithmetic, true: Array, found: Array, repeated: list[list[int]]) -> Array:
    """The true functions with the signs, and the rotation within repeated values, that `found` has chosen."""
    groups = {k - 1: [index - 1 for index in group] for group in repeated for k in group}
    target = true[:, : found.shape[1]].copy()
    for k, function in enumerate(found.T):
        if k not in groups:
            target[:, k] *= -1 if function @ true[:, k] < 0 else 1
            continue
        span, taken = true[:, groups[k]], target[:, groups[k][0] : k]
        nearest = span @ (function @ span) - (taken @ (function @ taken) if taken.size else 0)
        length = arithmetic.norm(nearest)
        # A function that is mostly outside what is left of the span is lost, and claims no part of it.
        target[:, k] = nearest / length if length > 0.5 else arithmetic.number(0)
    return target


def compare(truth: BasisResult, answer: Any) -> Comparison:
    omega, true, count = truth.omega.float64, truth.basis.float64, function_count(truth)
    values, basis = unpack(answer, len(omega))
    found, found_values = np.full((len(omega), count), np.nan), np.full(count, np.nan)
    found[:, : basis.shape[1]] = basis[:, :count]
    if values is not None:
        found_values[:] = np.inf  # those that were left out are wrong, not unknown
        found_values[: len(values)] = np.nan_to_num(values[:count], nan=np.inf, posinf=np.inf)
    with DOUBLE:
        target = nearest_truth(DOUBLE, true, found, truth.repeated)
        signs = np.where((target * true[:, :count]).sum(axis=0) < 0, -1, 1)
        found, target = found * signs, target * signs
        errors = np.linalg.norm(found - target, axis=0)
        # A function of length zero has matched a target of length zero.
        errors[~found.any(axis=0)] = 1
        apart = abs(found - target) > LOST * _amplitude(target, truth.digits)
        return Comparison(
            values=found_values,
            value_errors=abs(found_values / truth.singular_values.float64[:count] - 1),
            errors=errors,
            sign_changes=np.where(np.isnan(errors), np.nan, list(map(_sign_changes, found.T))),
            parts_at=np.where(apart.any(axis=0), omega[apart.argmax(axis=0)], np.nan),
            found=found,
            target=target,
        )


def limit_of(truth: BasisResult, kernel: Array) -> Comparison | None:
    """How the exact SVD of the rounded kernel compares; None if doubles cannot hold the kernel."""
    if not (np.isfinite(kernel).all() and kernel.any()):
        return None
    return compare(truth, rounded_basis(truth, kernel))


def _amplitude(functions: Array, digits: int) -> Array:
    """An envelope that bridges the zeros and follows the tails, as far down as the truth has digits."""
    size = maximum_filter1d(abs(functions), 3, axis=0)
    rising, falling = np.maximum.accumulate(size), np.maximum.accumulate(size[::-1])[::-1]
    return np.asarray(np.maximum(np.minimum(rising, falling), 10.0 ** (2 - min(digits, 300))))


def _sign_changes(function: Array) -> int:
    return int(np.count_nonzero(np.diff(function[function != 0] > 0)))
