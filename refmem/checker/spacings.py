"""The grids that have a name, as their authors define them: n numbers, to be mapped linearly onto [min, max]."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

from flint import arb, fmpq

PARAMETERS = ("cut", "spread", "innermost")


def _even(n: int) -> list[fmpq]:
    """From −1 to 1."""
    return [fmpq(2 * k, n - 1) - 1 for k in range(n)]


def _tangents(steps: list[fmpq], cut: Any) -> list[arb]:
    return [(arb.pi() * (fmpq(1, 2) - cut) * t).tan() for t in steps]


def _symmetric_log(n: int, innermost: Any) -> list[arb]:
    side = [innermost * arb(1 / (2 * innermost)) ** fmpq(k, n // 2 - 1) for k in range(n // 2)]
    return [-point for point in reversed(side)] + [arb(0)] * (n % 2) + side


SPACINGS: dict[str, Callable[..., list[Any]]] = {
    "hyperbolic": lambda n: [arb(t).sgn() * (arb(1 + t * t).sqrt() - 1) for t in _even(n)],
    "lorentzian": lambda n, cut: _tangents(_even(n), cut),
    "lorentzian-triqs": lambda n, cut: [(a + b) / 2 for a, b in pairwise(_tangents(_even(n + 1), cut))],
    "half-lorentzian": lambda n, cut: _tangents([fmpq(2 * k + 1, 2 * n - 3) for k in range(n)], cut),
    "tangent": lambda n, cut: _tangents(_even(n), cut),
    "half-tangent": lambda n, cut: _tangents([fmpq(k, n - 1) for k in range(n)], cut),
    "quadratic": lambda n, spread: [fmpq(0), *accumulate(1 + (spread - 1) * t * t for t in _even(n - 1))],
    "symmetric-log": _symmetric_log,
}
