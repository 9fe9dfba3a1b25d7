"""A primal-dual interior-point method (Mehrotra, 1992), which reaches Newton's basin from a cold start.

With a(x) = −s′(x/μ), it follows the solutions of

    A x + αJz = t,    a(x) − Aᵀz = s,    x s = τ,    x, s > 0

as τ → 0. A point whose ρ is far below τ has a large slack s, and behaves as in a linear programme.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Array, Scalar
from refmem.arithmetic.convert import magnitude, to_floats
from refmem.progress import report

from . import Stalled
from .linear import condition_bits
from .reduced import Reduced

_NEAR = 0.1
_PATIENCE = 20  # steps in which τ must fall by half
_SAFE_NOISE = 1e-3
_LEAST_CENTRING = 1e-21


@dataclass(frozen=True)
class Iterate:
    masses: Array  # x
    slack: Array
    multipliers: Array


class OutOfPrecision(Stalled):
    """Rounding has become as large as the slacks; `iterate` is still good to go on from with more bits."""

    def __init__(self, iterate: Iterate) -> None:
        super().__init__("rounding swamps the interior-point method")
        self.iterate = iterate


def cold_start(reduced: Reduced, alpha: Scalar, boost: int = 0) -> Iterate:
    """Near the central path, at a τ so large that the data and the constraints hardly matter.

    A start that is too low jams against the boundary; `boost` raises τ by that many bits.
    """
    dual, arithmetic = reduced.dual, reduced.arithmetic
    rows, count = dual.data_rows, len(dual.measure)
    data = dual.target[:rows]
    tau = (arithmetic.dot(data, data) / alpha + dual.measure.sum()) / count
    for row, value in zip(reduced.matrix.entries[rows:], dual.target[rows:], strict=True):
        tau += abs(value) / abs(row).sum()
    one, tau = arithmetic.number(1), tau * arithmetic.number(2) ** boost
    free = dual.measure + tau
    if dual.entropy.compact:
        # Here the entropy holds x down long before the barrier's own τ does.
        free = dual.measure * arithmetic.exp(arithmetic.log(free / dual.measure) / dual.entropy.eta)
    masses = arithmetic.midpoints(one / (reduced.lengths / arithmetic.sqrt(tau * alpha) + one / free))
    return Iterate(masses, arithmetic.midpoints(tau / masses), arithmetic.full(len(dual.target), 0))


class _Linearisation:
    """Newton's equations at an iterate. Changes of x and s are relative, so that doubles can hold them."""

    def __init__(self, reduced: Reduced, alpha: Scalar, iterate: Iterate) -> None:
        self.dual, self.alpha, self.iterate = reduced.dual, alpha, iterate
        dual, arithmetic = reduced.dual, reduced.arithmetic
        log_ratio = arithmetic.log(iterate.masses / dual.measure)
        self.stiffness = dual.entropy.stiffness_at(log_ratio)
        self.scale = arithmetic.midpoints(self.stiffness + iterate.slack)
        noise = reduced.noise * arithmetic.norm(iterate.multipliers[: dual.data_rows])
        if to_floats(reduced.lengths / self.scale * noise).max() > _SAFE_NOISE:
            raise OutOfPrecision(iterate)
        self.curvature = arithmetic.midpoints(iterate.masses / self.scale)
        if magnitude(self.curvature @ reduced.squares / alpha) > condition_bits(arithmetic):
            raise OutOfPrecision(iterate)
        self.hessian = reduced.hessian(self.curvature, alpha, rough=True)
        field = dual.operator.adjoint(iterate.multipliers)
        self.mismatch = arithmetic.midpoints(field - dual.entropy.field(log_ratio))

    def direction(self, shrink: Array | None = None) -> tuple[Array, Array, Array]:
        """δz, Aᵀδz and δx/x, for products x s that are to be multiplied by `shrink` (by default, zero)."""
        dual, arithmetic, iterate = self.dual, self.dual.arithmetic, self.iterate
        pull = self.mismatch if shrink is None else self.mismatch + iterate.slack * arithmetic.array(shrink)
        image = dual.operator.apply(iterate.masses + self.curvature * pull)
        step = -self.hessian.solve(dual.gradient(image, iterate.multipliers, self.alpha))
        change = arithmetic.midpoints(dual.operator.adjoint(step))
        return step, change, arithmetic.midpoints((change + pull) / self.scale)

    def longest_growth(self, rates: Array) -> float:
        """For η > 1, the stiffness grows as a power of x, and a step may raise it to e² times the scale."""
        arithmetic, entropy = self.dual.arithmetic, self.dual.entropy
        room = np.expm1(to_floats((arithmetic.log(self.scale / self.stiffness) + 2) / entropy.excess))
        return _longest_step(-rates / room, 0)


def candidates(reduced: Reduced, alpha: Scalar, iterate: Iterate) -> Iterator[Array]:
    """Follow the path, and yield multipliers whenever Newton's method looks likely to take over."""
    arithmetic = reduced.arithmetic
    history: list[float] = []
    while True:
        x, s, z = iterate.masses, iterate.slack, iterate.multipliers
        products = x * s
        tau = arithmetic.midpoints(products.sum()) / len(x)
        history.append(magnitude(tau))
        report(f"interior point at {arithmetic.bits} bits: step {len(history)}")
        stuck = len(history) > _PATIENCE and history[-1] > history[-_PATIENCE] - 1
        if stuck or not np.isfinite(history[-1]):
            raise Stalled("the interior-point method makes no progress")
        equations = _Linearisation(reduced, alpha, iterate)
        dz, change, dx = equations.direction()
        if abs(to_floats(change / equations.scale)).max() < _NEAR:
            yield arithmetic.midpoints(z + dz)
        shares, rate = to_floats(products / tau), to_floats(dx)
        reach = min(1.0, _longest_step(rate, 0), _longest_step(-1 - rate, 0))
        centring = min(
            max(np.mean(shares * (1 + reach * rate) * (1 - reach * (1 + rate))) ** 3, _LEAST_CENTRING), 1
        )
        shrink = centring / shares + reach * reach * rate * (1 + rate)
        dz, _, dx = equations.direction(shrink)
        ds = arithmetic.midpoints(arithmetic.array(shrink) - dx - 1)
        keep = min(centring ** (1 / 3), 0.01)
        # Where the entropy outweighs the barrier, its linearisation holds for a modest shrinking only.
        least = np.maximum(keep, 0.2 * to_floats(equations.stiffness / equations.scale))
        length = min(1.0, _longest_step(to_floats(dx), least), _longest_step(to_floats(ds), keep))
        if reduced.dual.entropy.compact:
            length = min(length, equations.longest_growth(to_floats(dx)))
        factor = arithmetic.number(length)
        x, s = (arithmetic.midpoints(old * (rate * factor + 1)) for old, rate in ((x, dx), (s, ds)))
        iterate = Iterate(x, s, arithmetic.midpoints(z + dz * factor))


def _longest_step(rates: Array, least: Array | float) -> float:
    """The largest t with 1 + t·rates ≥ least."""
    worst = float((-rates / (1 - least)).max())
    if np.isnan(worst):
        raise Stalled("the interior-point method left the range of numbers")
    return 1 / worst if worst > 0 else np.inf
