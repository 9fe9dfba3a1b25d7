"""The settings of the average spectrum method."""

from dataclasses import dataclass
from fractions import Fraction

from refmem.errors import InputError, check_choice

from .entropy import Entropy
from .numbers import Exact, Number, approximate, assign, exact, positive, spell, whole

MOST_DELTAS = 20_000
MOST_CHAINS = 64
LEAST_DRAWS = 512
_SHAPES = (0.01, 1e6)


@dataclass(frozen=True, init=False)
class Sampling:
    """The settings of `sample`, which averages spectra of `count` delta functions that have χ² ≤ `target`.

    `vary` is "positions", "weights" or "both". Weights that vary have a Dirichlet distribution of this `shape`. The
    `chains` run until they have mixed and the noise of the average is below `noise`, or until each has made `draws`
    draws. See docs/sampling.md.
    """

    vary: str
    count: int
    shape: Exact
    seed: int
    target: Exact | None
    chains: int
    noise: Exact
    draws: int

    def __init__(
        self,
        vary: str = "both",
        count: int = 256,
        shape: Number = 1,
        seed: int = 0,
        target: Number | None = None,
        chains: int = 4,
        noise: Number = Fraction(5, 1000),
        draws: int = 100_000,
    ) -> None:
        check_choice(vary, ("both", "weights", "positions"), "sampling.vary")
        assign(
            self,
            vary=vary,
            count=whole(count, "sampling.count", 2, MOST_DELTAS),
            shape=positive(shape, "sampling.shape"),
            seed=whole(seed, "sampling.seed", 0, 2**63 - 1),
            target=None if target is None else positive(target, "sampling.target"),
            chains=whole(chains, "sampling.chains", 2, MOST_CHAINS),
            noise=positive(noise, "sampling.noise"),
            draws=whole(draws, "sampling.draws", LEAST_DRAWS, 10**9),
        )
        if not _SHAPES[0] <= approximate(self.shape) <= _SHAPES[1]:
            raise InputError(
                f"sampling.shape: must be from {_SHAPES[0]:g} to {_SHAPES[1]:g}; for equal weights "
                'set vary = "positions"'
            )

    @property
    def entropy(self) -> Entropy:
        """The entropy whose maximiser the average tends to as `count` grows."""
        if self.vary != "both":
            return Entropy("gk" if self.vary == "weights" else "shannon")
        shape = spell(self.shape)
        order = exact(f"({shape})/(1 + ({shape}))", "sampling.shape")
        return Entropy("renyi", order)
