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
from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.errors import NoAnswer
from refmem.problem.lists import Numbers, Range, evaluate
from refmem.problem.numbers import compare
from refmem.proof import Unproved, require
from refmem.proof.optimum import Optimum

from ..answer import EDGE_NOTE, Answer, any_touches_edge, at_optimum
from ..precision import require_digits, until_proved
from ..scan import along_grid
from ..workspace import Workspace
from .base import Rule, curve
from .knee import places_of, short_decimal, stretched

_BELOW_KNEE = 1  # decades, for the middle of a mesh that is moved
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


@dataclasses.dataclass(frozen=True)
class _Choice:
    """The winner, by its place in `grid`, and what the result keeps of the other points."""

    index: int
    end: str | None
    optimum: Optimum
    tables: dict[str, Enclosure]
    multipliers: list[list[str]]
    is_assumed: bool
    notes: tuple[str, ...] = ()


def strictly_greatest(scores: Mapping[int, arb]) -> Winner:
    require(all(score.is_finite() for score in scores.values()), "a point of the mesh has no finite score")
    best = max(scores, key=lambda index: scores[index].mid())
    require(
        all(scores[best] > score for index, score in scores.items() if index != best),
        "two points of the mesh are not told apart",
    )
    return Winner(best, {min(scores): "upper", max(scores): "lower"}.get(best))


class MeshRule(Rule):
    """The optimum at one α of `grid`.

    The default grid is that of the code which defines the rule. If the answer on it is plainly an artefact of where it
    lies, it is moved to the knee of χ².
    """

    least_points: ClassVar[int] = 2
    seeks_knee: ClassVar[bool] = True  # so a winner far from the knee is an artefact

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = self.given_grid or self.default_grid()
        self._settled: _Choice | None = None

    def default_grid(self) -> Numbers:
        """That of TRIQS maxent, unless the rule is another code's."""
        rows = self.workspace.data_rows
        return Range(Fraction(rows, 10_000), 20 * rows, 20, "log")

    @abstractmethod
    def winner(self, mesh: Mesh) -> Winner:
        """Raise Unproved unless it wins strictly. It is called inside `mesh.balls`."""

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        if self._settled is None:
            choice = self._settled = self._settle(accuracy, certify)
            self.record(grid=self.grid)
        elif certify:
            choice = dataclasses.replace(self._compare(True, accuracy), notes=self._settled.notes)
        else:  # only the winner needs more digits
            closer = self.workspace.optimum(self.grid[self._settled.index], accuracy)
            choice = dataclasses.replace(self._settled, optimum=closer)
        return dataclasses.replace(
            at_optimum(self.workspace, choice.optimum),
            problem=self.problem,
            status="assumed" if choice.is_assumed else "proved",
            tables=choice.tables,
            notes=(EDGE_NOTE,) * choice.is_assumed + choice.notes,
            certificate={"multipliers": choice.multipliers},
        )

    def _settle(self, accuracy: int, certify: bool) -> _Choice:
        """The choice on the given grid, or on a default one that does not spoil it."""
        compared = partial(until_proved, partial(self._compare, certify), accuracy)
        if self.given_grid:
            choice = compared()
            note = f"The rule's best point is at or near the {choice.end} end of alpha.grid, and may lie beyond it."
            return dataclasses.replace(choice, notes=(note,) * bool(choice.end))
        if self.seeks_knee:
            self.knee()  # which refuses if there is none
        if not (fault := self._fault(choice := compared())):
            return choice
        shift = round(self.knee() - _BELOW_KNEE - places_of(self.grid).mean())
        if shift and isinstance(self.grid, Range):
            note = f"On the rule's usual mesh {fault}, so alpha.grid is that mesh times 1e{shift}."
            self.grid = stretched(self.grid, shift, shift)
            if not (fault := self._fault(choice := compared())):
                return dataclasses.replace(choice, notes=(note,))
        raise NoAnswer(
            f"alpha.rule: none was found, as on a mesh around the knee of χ² (α = {short_decimal(self.knee(), 1)}) "
            f'{fault}; take rule = "chi2kink", or give alpha.grid to have this rule\'s pick all the same'
        )

    def _fault(self, choice: _Choice) -> str | None:
        (place,) = places_of((self.grid[choice.index],))
        if choice.end:
            return f"the best point, α = {short_decimal(place, 3)}, is at the {choice.end} end"
        if self.seeks_knee and self.rough_curve.misses_knee(place):
            return f"the best point, α = {short_decimal(place, 3)}, is far from the knee"
        return None

    def _compare(self, certify: bool, accuracy: int) -> _Choice:
        digits = self.problem.digits
        found = along_grid(self.workspace, self.grid, accuracy, certify, lambda optimum: optimum)
        is_assumed = any_touches_edge(found, digits)
        falling = range(len(found))[:: compare(self.grid[0], self.grid[-1])]
        with Balls(max(optimum.dual.arithmetic.bits for optimum in found)) as balls:
            tables = curve(evaluate(self.grid, balls), found)
            require_digits(tables, digits)
            try:
                winner = self._winner(Mesh(balls, [found[index] for index in falling], is_rough=True))
            except Unproved as failure:
                if accuracy < target_bits(digits) + _TIE_BITS:
                    raise Unproved(failure.reason) from None
                raise NoAnswer(
                    f"alpha.rule: no strict winner was found on alpha.grid, as {failure.reason} (the model's χ² is "
                    f"{float(self.workspace.model_chi2()):.6g}); choose another grid or rule, or give alpha.value"
                ) from None
        index, multipliers = falling[winner.index], [list(optimum.certificate) for optimum in found]
        return _Choice(index, winner.end, found[index], tables, multipliers, is_assumed)

    def _winner(self, rough: Mesh) -> Winner:
        try:
            return self.winner(rough)
        except Unproved:
            return self.winner(dataclasses.replace(rough, is_rough=False))
