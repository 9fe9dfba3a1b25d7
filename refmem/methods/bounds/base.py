"""What the search for an end of an observable's range needs, on a grid or on a window."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import Arithmetic, Array, Balls, Double, Operator
from refmem.errors import NoAnswer
from refmem.problem.numbers import Exact, approximate, value_of
from refmem.problem.problem import Problem
from refmem.proof import require
from refmem.proof.bounds import from_below
from refmem.solvers.extremal import Region

from ..certificate import Certificate, digits_for
from ..workspace import Workspace

_DOUBLE_NOISE, _DOUBLE_RESOLUTION = 2.0**-49, 2.0**-46
_NOISE_BITS = 24  # below the margin


class Ends(ABC):
    """At the optimum χ² equals its limit, and Bᵀz equals f at the peaks, which no ball could prove. So the spectrum
    and the multipliers each keep a `margin` of 2^−bits, and the end lies between what the two give.

    Call its methods inside `with` of its `balls`.
    """

    most_loss_bits: ClassVar[int]  # past which the search gives up

    def __init__(self, problem: Problem, workspace: Workspace, limit: Exact, bits: int) -> None:
        self.workspace, self.problem, self._limit = workspace, problem, limit
        with Balls(bits * 3 // 2 + 64) as self.balls:
            self.arrays = workspace.arrays(self.balls)
            self.target, self.rows = self.arrays.dual.target, self.arrays.dual.data_rows
            self.limit, self.margin = value_of(limit, self.balls), arb(2) ** -bits
            self.noise = self.margin / 2 ** (_NOISE_BITS + bits // 8)
        self.digits = digits_for(bits + bits // 3)

    @abstractmethod
    def least(self, row: int, sign: int) -> tuple[arb, Certificate]:
        """A ball around the least value of that observable times `sign`, and its proof."""

    @staticmethod
    def shared(levels: "Sequence[Ends]") -> Certificate:
        """The part of the certificate that all ends have in common."""
        return {}

    def region(self, arithmetic: Arithmetic, operator: Operator, lengths: Array) -> Region:
        """The spectra that fit with a margin, as a solver in that arithmetic sees them."""
        numbers = [self.limit * (1 - self.margin), self.noise, arb(2) ** -(arithmetic.bits * 2 // 5)]
        if isinstance(arithmetic, Double):
            numbers[1:] = arb(_DOUBLE_NOISE), arb(_DOUBLE_RESOLUTION)
        with arithmetic:
            target, lengths, (limit, noise, resolution) = (
                arithmetic.midpoints(arithmetic.array(part)) for part in (self.target, lengths, numbers)
            )
        return Region(arithmetic, operator, target, self.rows, lengths, limit, noise, resolution)

    def spelled(self, values: Iterable[arb]) -> tuple[Array, list[str]]:
        """Balls around decimals near the values, and those decimals."""
        texts = [value.mid().str(self.digits, radius=False) for value in values]
        return np.array([arb(text) for text in texts], dtype=object), texts

    def spelled_multipliers(self, multipliers: Array) -> tuple[Array, list[str]]:
        """A certificate holds y = Wᵀz, which does not depend on how the data are whitened."""
        unwhitened, texts = self.spelled(self.arrays.unwhitened(multipliers))
        return self.arrays.whitened(unwhitened), texts

    def from_below(self, multipliers: Array) -> arb:
        return from_below(self.balls, self.target, self.rows, self.limit, multipliers)

    def refusal(self, multipliers: Array, place: str) -> NoAnswer:
        """For a z with Bᵀz ≤ 0. If it bounds the observable f = 0 by a positive number, nothing fits."""
        require(self.from_below(multipliers) > 0, "it is not known whether any spectrum fits")
        least = self.balls.dot(multipliers, self.target) / self.balls.norm(multipliers[: self.rows])
        meets = " that meets the constraints" * bool(self.problem.constraints)
        return NoAnswer(
            f"alpha.target: no non-negative spectrum on this {place}{meets} has χ² ≤ {approximate(self._limit):g}, "
            f"as each is proved to have at least about {(least * least).str(6, radius=False)}; raise alpha.target, "
            f"widen the {place}, or check the errors and the kernel"
        )
