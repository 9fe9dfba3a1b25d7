"""A primal-dual interior-point method (Mehrotra, 1992), which reaches Newton's basin from a cold start.

With a(x) = −s′(x/μ), it follows the solutions of

    A x + αJz = t,    a(x) − Aᵀz = s,    x s = τ,    x, s > 0

as τ → 0. A point whose ρ is far below τ has a large slack s, and behaves as in a linear programme.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refmem.arithmetic import Array, Scalar
from refmem.arithmetic.convert import magnitude, to_float, to_floats
from refmem.progress import report

from . import Stalled
from .reduced import Reduced

_NEAR = 0.1
_PATIENCE = 40  # steps in which τ must fall by half
_SAFE_NOISE = 1e-3


@dataclass(frozen=True)
class Iterate:
    weights: Array  # x
    slack: Array
    multipliers: Array


class OutOfPrecision(Stalled):
    """Rounding has become as large as the slacks; `iterate` is still good to go on from with more bits."""

    def __init__(self, iterate: Iterate) -> None:
        super().__init__("rounding swamps the interior-point method")
        self.iterate = iterate


def cold_start(model: Reduced, alpha: Scalar) -> Iterate:
    """Near the central path, at a τ so large that the data and the constraints hardly matter."""
    dual, arithmetic = model.dual, model.arithmetic
    rows, count = dual.data_rows, len(dual.measure)
    data = dual.target[:rows]
    tau = (arithmetic.dot(data, data) / alpha + dual.measure.sum()) / count
    for row, value in zip(model.matrix.entries[rows:], dual.target[rows:], strict=True):
        tau += abs(value) / abs(row).sum()
    one = arithmetic.number(1)
    free = dual.measure + tau
    if dual.entropy.compact:
        # Here the entropy holds x down long before the barrier's own τ does.
        free = dual.measure * arithmetic.exp(arithmetic.log(free / dual.measure) / dual.entropy.eta)
    weights = arithmetic.midpoints(one / (model.lengths / arithmetic.sqrt(tau * alpha) + one / free))
    return Iterate(weights, arithmetic.midpoints(tau / weights), arithmetic.full(len(dual.target), 0))


def candidates(model: Reduced, alpha: Scalar, start: Iterate) -> Iterator[Array]:
    """Follow the path, and yield multipliers whenever Newton's method looks likely to take over."""
    dual, arithmetic = model.dual, model.arithmetic
    x, s, z = start.weights, start.slack, start.multipliers
    history: list[float] = []
    while True:
        tau = arithmetic.midpoints(x @ s) / len(x)
        history.append(magnitude(tau))
        report(f"interior point at {arithmetic.bits} bits: step {len(history)}")
        if not np.isfinite(history[-1]) or (
            len(history) > _PATIENCE and history[-1] > history[-_PATIENCE] - 1
        ):
            raise Stalled("the interior-point method makes no progress")
        log_ratio = arithmetic.log(x / dual.measure)
        wanted, stiffness = dual.entropy.field(log_ratio), dual.entropy.stiffness_at(log_ratio)
        scale = arithmetic.midpoints(stiffness + s)
        if (
            to_floats(model.lengths / scale * (model.noise * arithmetic.norm(z[: dual.data_rows]))).max()
            > _SAFE_NOISE
        ):
            raise OutOfPrecision(Iterate(x, s, z))
        curvature = arithmetic.midpoints(x / scale)
        hessian = model.hessian(curvature, alpha)
        mismatch = arithmetic.midpoints(dual.operator.adjoint(z) - wanted)

        def direction(push: Array, x: Array = x, z: Array = z) -> tuple[Array, Array, Array]:
            """δz, Aᵀδz and δx/x, if the linearised product x s is to become x · push."""
            pull = mismatch + push  # noqa: B023
            dz = -hessian.solve(dual.gradient(dual.operator.apply(x + curvature * pull), z, alpha))  # noqa: B023
            change = arithmetic.midpoints(dual.operator.adjoint(dz))
            return dz, change, arithmetic.midpoints((change + pull) / scale)  # noqa: B023

        dz, change, dx = direction(s * 0)
        if abs(to_floats(change / scale)).max() < _NEAR:
            yield arithmetic.midpoints(z + dz)
        relative = to_floats(dx)
        reach = min(1.0, _longest_step(relative, 0), _longest_step(-1 - relative, 0))
        shares = to_floats(x * s / tau)
        centring = min(np.mean(shares * (1 + reach * relative) * (1 - reach * (1 + relative))) ** 3, 1)
        goal = s * arithmetic.array(max(centring, 1e-12) / shares + reach * reach * relative * (1 + relative))
        dz, _, dx = direction(goal)
        ds = arithmetic.midpoints(goal / s - dx - 1)
        keep = min(max(centring ** (1 / 3), 1e-4), 0.01)
        # Where the entropy outweighs the barrier, its linearisation holds for a modest shrinking only.
        least = np.maximum(keep, 0.2 * to_floats(stiffness / scale))
        length = min(1.0, _longest_step(to_floats(dx), least), _longest_step(to_floats(ds), keep))
        length = arithmetic.number(to_float(length))
        x, s = (arithmetic.midpoints(old * (rate * length + 1)) for old, rate in ((x, dx), (s, ds)))
        z = arithmetic.midpoints(z + dz * length)


def _longest_step(rates: Array, least: Array | float) -> float:
    """The largest t with 1 + t·rates ≥ least."""
    worst = float((-rates / (1 - least)).max())
    if np.isnan(worst):
        raise Stalled("the interior-point method left the range of numbers")
    return 1 / worst if worst > 0 else np.inf
