"""How coarsely a spectrum was stored or printed, as its values alone show it."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from refmem.arithmetic import Array

EPS, SINGLE_EPS = float(np.finfo(float).eps), float(np.finfo(np.float32).eps)
_MOST_DIGITS = 14
_LEAST_VALUES = 5  # fewer different values may be short by chance, as those of a flat model are
_CHANCE = 1e-6


@dataclass(frozen=True)
class Storage:
    """`slack` is how far storing may have moved each value. `evidence` is empty for plain doubles."""

    slack: Array
    is_single: bool
    evidence: tuple[str, ...]

    def beyond(self, deviation: Array) -> Array:
        """The part of a deviation that storing cannot account for."""
        return np.asarray(deviation - np.clip(deviation, -self.slack, self.slack))


def storage_of(rho: Array, weights: Array) -> Storage:
    """A code may divide by the weights after it has left single precision."""
    spelled = [Decimal(repr(value)).normalize() for value in rho.tolist()]
    first = np.array([value.adjusted() if value else -np.inf for value in spelled])
    last = np.array([value.as_tuple().exponent if value else np.inf for value in spelled])
    digits, slack, evidence = (first - last).max() + 1, np.zeros(len(rho)), []
    if digits <= _MOST_DIGITS and len(set(spelled)) >= _LEAST_VALUES:
        slack = 10.0 ** np.maximum(first - digits + 1, last.min()) / 2
        is_fixed = np.mean(last == last.min()) > np.mean(first - last + 1 == digits)
        evidence.append(
            f"it prints {-last.min():.0f} decimals" if is_fixed else f"it prints {digits:.0f} digits"
        )
    own_slack = np.where(rho == 0, 0, 10.0**last / 2) + 2 * EPS * abs(rho)
    if is_single := any(_are_single(rho * unit, own_slack * unit) for unit in (1, weights)):
        slack = slack + SINGLE_EPS * abs(rho)
        evidence.insert(0, "its values are float32 numbers")
    return Storage(slack, is_single, tuple(evidence))


def _are_single(values: Array, slack: Array) -> bool:
    """Whether each lies within its slack of a float32, where chance would not have it so."""
    single, different = values.astype(np.float32), np.unique(values, return_index=True)[1]
    chances = np.minimum(2 * slack / np.spacing(abs(single)), 1)[different]
    return bool((abs(single - values) <= slack).all() and chances[chances > 0].prod() < _CHANCE)
