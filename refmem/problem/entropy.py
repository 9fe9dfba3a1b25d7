"""The entropy of a problem. Each type has its formula in entropies/."""

from dataclasses import dataclass
from fractions import Fraction

from refmem.errors import InputError, check_choice

from .entropies import ENTROPIES
from .entropies.base import EntropyKind
from .numbers import Exact, Number, assign, compare, exact

_LARGEST_ORDER = 100


@dataclass(frozen=True, init=False)
class Entropy:
    """The entropy of this `type`, from docs/methods.md. The types "renyi" and "tsallis" also take an `order`."""

    type: str
    order: Exact | None

    def __init__(self, type: str = "shannon", order: Number | None = None) -> None:
        check_choice(type, ENTROPIES, "entropy.type")
        assign(self, type=type, order=None if order is None else exact(order, "entropy.order"))
        if self.kind.order is not None and order is not None:
            raise InputError(f'entropy.order: "{type}" has a fixed order; set type = "renyi"')
        if self.kind.order is None and order is None:
            raise InputError(f'entropy.order: "{type}" needs one, such as order = 0.5')
        if compare(self.eta) < 0 or compare(self.eta, _LARGEST_ORDER) > 0:
            raise InputError(f"entropy.order: must be from 0 to {_LARGEST_ORDER}")

    @property
    def kind(self) -> EntropyKind:
        return ENTROPIES[self.type]

    @property
    def eta(self) -> Exact:
        """The order, whether the type fixes it or not."""
        return Fraction(self.kind.order or 0) if self.order is None else self.order

    @property
    def is_shannon(self) -> bool:
        return self.eta == 1 and not self.kind.is_signed
