"""The settings of the average spectrum method."""

from dataclasses import dataclass
from fractions import Fraction

from refmem import limits
from refmem.errors import check_choice

from .numbers import Exact, assign, positive, whole


@dataclass(frozen=True)
class Sampling:
    """The average spectrum method: what varies, among how many delta functions."""

    vary: str = "both"
    count: int = 256
    shape: Exact = Fraction(1)
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice(self.vary, ("both", "weights", "positions"), "sampling.vary")
        assign(
            self,
            count=whole(self.count, "sampling.count", 2, limits.GRID_POINTS),
            shape=positive(self.shape, "sampling.shape"),
            seed=whole(self.seed, "sampling.seed", 0, 2**63 - 1),
        )
