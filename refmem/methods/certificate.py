"""Certificates: the few long numbers from which the checker encloses an answer again.

Each number is the correct rounding of an exact one, so the text does not depend on how the solver got there. To learn
whether it is long enough, the proof is run again on balls around that text. If it is not, the caller's loop over
precisions asks for a longer one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from refmem.arithmetic import Array
from refmem.arithmetic.decimals import ZERO_EXPONENT, Enclosure
from refmem.problem.problem import Problem
from refmem.proof.eigen import Eigenpairs
from refmem.results.result import CERTIFIED, Kind, Result

from .precision import require_digits

Certificate: TypeAlias = dict[str, Any]

_MARGIN = 10_000  # units of the last digit, by which the checker's own bounds may be looser than ours


def digits_for(bits: float, spare_digits: int = 0) -> int:
    """In steps of ten, which rounding errors in an estimate are unlikely to cross."""
    return 10 * math.ceil((bits * math.log10(2) + spare_digits + math.pi) / 10)


def spelled(balls: Array, digits: int) -> Array:
    """Decimals whose digits count from the largest of each column. Raises Unproved if the balls are too wide."""
    enclosure = Enclosure(balls, "column", zero_exponent=ZERO_EXPONENT - digits)
    require_digits({"the certificate": enclosure}, digits)
    return enclosure.decimals(digits)


def around(texts: Array, units: int = _MARGIN) -> Array:
    """Each decimal, give or take so many units of its last digit."""

    def ball(text: str) -> arb:
        mantissa, exponent = text.split("e")
        return arb(text) + arb(0, units) * arb(10) ** (int(exponent) - len(mantissa.partition(".")[2]))

    return np.asarray(np.frompyfunc(ball, 1, 1)(texts))


def by_cluster(texts: Array, pairs: Eigenpairs) -> list[list[list[str]]]:
    """Eigenvectors as the checker reads them: a list for each eigenvalue."""
    return [texts[:, cluster].T.tolist() for cluster in pairs.clusters]


def with_certificate(
    result: Kind, method: Callable[..., Kind], now: Callable[[], Certificate] | None, **options: Any
) -> Kind:
    """Make the certificate `now`, or else when it is asked for, by running the method again.

    Most results are never saved, and keeping the solver's arrays for that case would hold on to their memory.
    """
    if result.status not in CERTIFIED:
        return result
    return replace(
        result, certificate=now().copy if now else partial(_recomputed, method, result.problem, **options)
    )


def _recomputed(method: Callable[..., Result], problem: Problem, **options: Any) -> Certificate:
    certificate = method(problem, certify=True, **options).certificate
    assert certificate is not None
    return certificate()
