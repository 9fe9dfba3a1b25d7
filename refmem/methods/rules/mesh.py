"""Rules that pick one point of a mesh of α, and prove that it strictly beats the others."""

import dataclasses
from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.decimals import target_bits
from refmem.errors import NoAnswer
from refmem.problem.numbers import Numbers, Range, compare, evaluate
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum

from ..answer import EDGE_NOTE, Answer, at_optimum, touches_edge
from ..precision import require_digits, until_proved
from ..scan import along_grid
from ..workspace import Workspace
from .base import Rule, curve

_TIE_BITS = 600  # beyond the printed digits; points that these do not part are taken to tie


@dataclasses.dataclass(frozen=True)
class Mesh:
    """The optima from the largest α downwards. With `is_rough`, a costly score need only have a few digits."""

    balls: Balls
    optima: list[Optimum]
    is_rough: bool

    @cached_property
    def alphas(self) -> Array:
        return np.array([optimum.alpha for optimum in self.optima])

    @cached_property
    def log_alphas(self) -> Array:
        return np.array([alpha.log_base(10) for alpha in self.alphas])

    @cached_property
    def log_chi2(self) -> Array:
        return np.array([optimum.chi2.log_base(10) for optimum in self.optima])


@dataclasses.dataclass(frozen=True)
class Winner:
    """Its place in a Mesh, and whether it is at the "upper" or "lower" end of those that the rule can judge."""

    index: int
    end: str | None


def strictly_greatest(scores: Mapping[int, arb]) -> Winner:
    require(all(score.is_finite() for score in scores.values()), "a point of the mesh has no finite score")
    best = max(scores, key=lambda index: scores[index].mid())
    require(
        all(scores[best] > score for index, score in scores.items() if index != best),
        "two points of the mesh are not told apart",
    )
    return Winner(best, {min(scores): "upper", max(scores): "lower"}.get(best))


class MeshRule(Rule):
    """The optimum at one α of `grid`. The default grid is that of the code which defines the rule."""

    least_points: ClassVar[int] = 2

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = self.given_grid or self.default_grid()
        self.record(grid=self.grid)
        self._first: tuple[Answer, int] | None = None

    def default_grid(self) -> Numbers:
        """That of TRIQS maxent, unless the rule is another code's."""
        rows = self.workspace.data_rows
        return Range(Fraction(rows, 10_000), 20 * rows, 20, "log")

    @abstractmethod
    def winner(self, mesh: Mesh) -> Winner:
        """Raise Unproved unless it wins strictly. It is called inside `mesh.balls`."""

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        if certify:
            return until_proved(partial(self._compared, True), accuracy)[0]
        if self._first is None:
            self._first = until_proved(partial(self._compared, False), accuracy)
            return self._first[0]
        # The mesh is settled, and only the winner needs more digits.
        first, index = self._first
        closer = at_optimum(self.workspace, self.workspace.optimum(self.grid[index], accuracy))
        return _with_extras(closer, first)

    def _compared(self, certify: bool, accuracy: int) -> tuple[Answer, int]:
        """The answer, and the winner's place in `grid`."""
        digits = self.problem.digits
        found = along_grid(self.workspace, self.grid, accuracy, certify, lambda optimum: optimum)
        is_assumed = any([touches_edge(optimum, digits) for optimum in found])  # noqa: C419
        places = range(len(found))[:: compare(self.grid[0], self.grid[-1])]
        with Balls(max(optimum.dual.arithmetic.bits for optimum in found)) as balls:
            tables = curve(evaluate(self.grid, balls), found)
            require_digits(tables, digits)
            try:
                winner = self._winner(Mesh(balls, [found[place] for place in places], True))
            except Unproved as failure:
                if certify or accuracy < target_bits(digits) + _TIE_BITS:
                    raise Unproved(failure.reason) from None
                raise NoAnswer(
                    f"alpha.rule: no strict winner was found on alpha.grid, as {failure.reason} (the model's χ² is "
                    f"{float(self.workspace.model_chi2()):.6g}); choose another grid or rule, or give alpha.value"
                ) from None
        index = places[winner.index]
        notes = self.at_end(winner.end, found[index].alpha) if winner.end else ()
        answer = dataclasses.replace(
            at_optimum(self.workspace, found[index]),
            problem=self.problem,
            status="assumed" if is_assumed else "proved",
            tables=tables,
            notes=(EDGE_NOTE,) * is_assumed + notes,
            certificate={"multipliers": [list(optimum.certificate) for optimum in found]},
        )
        return answer, index

    def _winner(self, rough: Mesh) -> Winner:
        try:
            return self.winner(rough)
        except Unproved:
            return self.winner(dataclasses.replace(rough, is_rough=False))


def _with_extras(answer: Answer, other: Answer) -> Answer:
    return dataclasses.replace(
        answer, problem=other.problem, status=other.status, tables=other.tables, notes=other.notes
    )
