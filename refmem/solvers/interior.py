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

_NEAR = 0.3
_PATIENCE, _CRAWL_PATIENCE = 50, 400  # steps in which τ must fall by half
_CRAWL = (0.02, 0.5)  # of the mean step
_SAFE_NOISE = 1e-3
_LEAST_CENTRING = 1e-21
_CORRECTORS, _LONG_ENOUGH = 2, 0.9  # so many are tried for a step that is shorter than that
_SPREAD = 3  # the factor by which they let a product x s differ from τ
_WARM_BARRIER = 0.1
_SPARE_BITS = 24
_JAMMED, _LIFT = 0.03, 1000  # two steps that are shorter than the one raise τ by the other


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
    if reduced.columns_cancel:
        # The data then do not hold x down, but the precision must. Small masses would take many steps to grow.
        room = alpha * arithmetic.number(2) ** int(condition_bits(arithmetic) - _SPARE_BITS)
        tau = arithmetic.midpoints(one / (one / tau + reduced.squares.sum() / room))
    free = dual.measure + tau
    if dual.entropy.compact:
        # Here the entropy holds x down long before the barrier's own τ does.
        free = dual.measure * arithmetic.exp(arithmetic.log(free / dual.measure) / dual.entropy.eta)
    pull = 0 if reduced.columns_cancel else reduced.lengths / arithmetic.sqrt(tau * alpha)
    masses = arithmetic.midpoints(one / (pull + one / free))
    return Iterate(masses, arithmetic.midpoints(tau / masses), arithmetic.full(len(dual.target), 0))


def warm_start(reduced: Reduced, multipliers: Array) -> Iterate:
    """From the optimum at another α, moved off the boundary by a τ that lets its masses change."""
    dual, arithmetic = reduced.dual, reduced.arithmetic
    point = dual.evaluate(multipliers)
    scale = dual.entropy.scale(point.field)
    tau = arithmetic.dot(point.masses, scale) * (_WARM_BARRIER / len(scale))
    masses = arithmetic.midpoints(point.masses + tau / scale)
    return Iterate(masses, arithmetic.midpoints(tau / masses), multipliers)


class _Linearisation:
    """Newton's equations at an iterate. Changes of x and s are relative, so that doubles can hold them."""

    def __init__(self, reduced: Reduced, alpha: Scalar, iterate: Iterate) -> None:
        self.dual, self.alpha, self.iterate = reduced.dual, alpha, iterate
        dual, arithmetic = reduced.dual, reduced.dual.arithmetic
        log_ratio = arithmetic.log(iterate.masses / dual.measure)
        self.stiffness = dual.entropy.stiffness_at(log_ratio)
        self.scale = arithmetic.midpoints(self.stiffness + iterate.slack)
        noise = arithmetic.number(
            reduced.noise * reduced.arithmetic.norm(iterate.multipliers[: dual.data_rows])
        )
        if to_floats(reduced.lengths / self.scale * noise).max() > _SAFE_NOISE:
            raise OutOfPrecision(iterate)
        self.curvature = arithmetic.midpoints(iterate.masses / self.scale)
        if magnitude(self.curvature @ reduced.squares) - magnitude(alpha) > condition_bits(
            reduced.arithmetic
        ):
            raise OutOfPrecision(iterate)
        self.hessian = reduced.hessian(self.curvature, alpha, rough=True)
        self.mismatch = arithmetic.midpoints(dual.field(iterate.multipliers) - dual.entropy.field(log_ratio))

    def direction(self, shrink: Array | None = None) -> tuple[Array, Array, Array]:
        """δz, Aᵀδz and δx/x, for products x s that are to be multiplied by `shrink` (by default, zero)."""
        dual, arithmetic, iterate = self.dual, self.dual.arithmetic, self.iterate
        pull = self.mismatch if shrink is None else self.mismatch + iterate.slack * arithmetic.array(shrink)
        image = dual.operator.apply(iterate.masses + self.curvature * pull)
        step = -self.hessian.solve(dual.gradient(image, iterate.multipliers, self.alpha))
        change = arithmetic.midpoints(dual.operator.adjoint(step))
        return step, change, arithmetic.midpoints((change + pull) / self.scale)

    def corrected_step(
        self, shrink: Array, shares: Array, centring: float
    ) -> tuple[float, Array, Array, Array]:
        """While it is short, aim anew at the products that a longer step would take far from τ (Gondzio, 1996)."""
        keep = min(centring**0.5, 0.01)
        length, _, dx, ds = best = self._step(shrink, keep)
        for _ in range(_CORRECTORS):
            if length > _LONG_ENOUGH:
                break
            hope = min(1.0, 1.5 * length + 0.2)
            products, tau = (
                shares * (1 + hope * to_floats(dx)) * (1 + hope * to_floats(ds)),
                1 + hope * (centring - 1),
            )
            lack = np.clip(products, tau / _SPREAD, tau * _SPREAD) - products
            shrink = shrink + np.maximum(lack, -tau * _SPREAD) / shares
            if not (other := self._step(shrink, keep))[0] > length:
                break
            length, _, dx, ds = best = other
        return best

    def _step(self, shrink: Array, keep: float) -> tuple[float, Array, Array, Array]:
        """How far to go along δz, δx/x and δs/s, so that no x or s falls below `keep` times itself; and those."""
        arithmetic = self.dual.arithmetic
        dz, _, dx = self.direction(shrink)
        ds, rates = arithmetic.midpoints(arithmetic.array(shrink) - dx - 1), to_floats(dx)
        # Where the entropy outweighs the barrier, its linearisation holds for a modest shrinking only.
        least = np.maximum(keep, 0.1 * to_floats(self.stiffness / self.scale))
        length = min(1.0, _longest_step(rates, least), _longest_step(to_floats(ds), keep))
        return min(length, self._longest_growth(rates) if self.dual.entropy.compact else 1), dz, dx, ds

    def _longest_growth(self, rates: Array) -> float:
        """For η > 1, the stiffness grows as a power of x, and a step may raise it to e² times the scale."""
        arithmetic, entropy = self.dual.arithmetic, self.dual.entropy
        room = np.expm1(to_floats((arithmetic.log(self.scale / self.stiffness) + 2) / entropy.excess))
        return _longest_step(-rates / room, 0)


def candidates(reduced: Reduced, alpha: Scalar, iterate: Iterate) -> Iterator[Array]:
    """Follow the path, and yield multipliers whenever Newton's method looks likely to take over."""
    precise, arithmetic = reduced.arithmetic, reduced.dual.arithmetic
    history: list[float] = []
    lengths: list[float] = []
    jams = 0
    while True:
        x, s, z = iterate.masses, iterate.slack, iterate.multipliers
        products = x * s
        tau = arithmetic.midpoints(products.sum()) / len(x)
        history.append(magnitude(tau))
        report(f"interior point at {precise.bits} bits: step {len(history)}")
        # While peaks cross the grid, short steps wear the residuals down and τ stands still.
        is_crawling = _CRAWL[0] < sum(lengths[-_PATIENCE:]) / _PATIENCE < _CRAWL[1]
        patience = _CRAWL_PATIENCE if is_crawling else _PATIENCE
        stuck = len(history) > patience and history[-1] > history[-patience] - 1
        if stuck or not np.isfinite(history[-1]):
            raise Stalled("the interior-point method makes no progress")
        equations = _Linearisation(reduced, alpha, iterate)
        dz, change, dx = equations.direction()
        if abs(to_floats(change / equations.scale)).max() < _NEAR:
            yield precise.midpoints(z + dz)
        shares, rate = to_floats(products / tau), to_floats(dx)
        reach = min(1.0, _longest_step(rate, 0), _longest_step(-1 - rate, 0))
        centring = min(
            max(np.mean(shares * (1 + reach * rate) * (1 - reach * (1 + rate))) ** 3, _LEAST_CENTRING), 1
        )
        shrink = centring / shares + reach * reach * rate * (1 + rate)
        length, dz, dx, ds = equations.corrected_step(shrink, shares, centring)
        lengths.append(length)
        factor = arithmetic.number(length)
        x, s = (arithmetic.midpoints(old * (rate * factor + 1)) for old, rate in ((x, dx), (s, ds)))
        # For η > 1, short steps are the rule, and larger masses would be far too stiff.
        if (jams := (jams + 1) * (length < _JAMMED)) > 1 and not reduced.dual.entropy.compact:
            x = arithmetic.midpoints(x + tau * _LIFT / equations.scale)
            s, jams = arithmetic.midpoints(np.maximum(s, tau * _LIFT / x)), 0
        iterate = Iterate(x, s, precise.midpoints(z + dz * precise.number(length)))


def _longest_step(rates: Array, least: Array | float) -> float:
    """The largest t with 1 + t·rates ≥ least."""
    worst = float((-rates / (1 - least)).max())
    if np.isnan(worst):
        raise Stalled("the interior-point method left the range of numbers")
    return 1 / worst if worst > 0 else np.inf
