"""The ends of an observable's range over every non-negative measure on the window.

The spectrum is sought on a finite set of points. The set gains each point at which its multipliers fail on the
window, and the positions that Newton's method gives its peaks, until they fail nowhere.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, cmp_to_key
from typing import Any

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import GaveUp, InputError
from refmem.problem.lists import evaluate
from refmem.problem.numbers import Exact, compare, spell
from refmem.problem.observable import Observable
from refmem.problem.problem import Problem
from refmem.proof import Unproved, require
from refmem.proof.bounds import fitting
from refmem.solvers import Stalled
from refmem.solvers.extremal import Extremum, Peaks, Search
from refmem.solvers.moving_peaks import moved_peaks

from ..certificate import Certificate
from ..workspace import Workspace
from .base import Ends
from .curves import Curves, Slack

_EVEN_POINTS, _POINTS_PER_PANEL = 100, 6  # of the first set
_OFFSET = 5**-0.5  # of a step, so that no such point is at the end of a range
_SPARE_BITS = 64  # by which the series on a panel are better than the margin
_UNSEEN_BITS = 24  # below a formula's size, from where on small multipliers no longer shrink the margin
_VANISHING_BITS = 1_000  # the same for a Gaussian's tail
_UNFIT_LOSS = 1000  # the least χ² is proved to about one part in this


class OnWindow(Ends):
    most_loss_bits = 2_000

    def __init__(self, problem: Problem, workspace: Workspace, limit: Exact, bits: int) -> None:
        super().__init__(problem, workspace, limit, bits)
        self.rounds, window = bits, problem.omega.window
        self.edges: set[Exact] = set()
        with self.balls as balls:
            self.curves = Curves(problem, balls, 2 * ((bits + _SPARE_BITS) * 3 // 14 + 1))
            low, high = evaluate(window, balls)
            # Peaks keep this far from the ends of a range, so that it is clear on which side they are.
            self.inset = (high - low) * self.noise
            if (
                compare(window[0]) <= 0 <= compare(window[1])
                and (self.curves.at(balls.full(1, 0)) == 0).all()
            ):
                raise InputError(
                    "omega.continuous: the kernel vanishes at ω = 0, where no bound between the points can be "
                    "proved; let the window start above zero, or use a grid"
                )
            spans: list[tuple[Any, ...]] = [(low, high, _EVEN_POINTS)]
            spans += [(*evaluate(p.edges, balls), _POINTS_PER_PANEL) for p in self.curves.panels()]
            inner = [a + (b - a) * (k + _OFFSET) / count for a, b, count in spans for k in range(count)]
            self.omega = balls.midpoints(np.array([low + self.inset, high - self.inset, *inner]))
            self.columns = self._columns(self.omega)

    def _columns(self, omega: Array) -> Array:
        rows, count = self.curves.at(omega), self.problem.rows
        return np.concatenate([self.arrays.whitener.apply(rows[:count]), rows[count:]])

    def _search(self, columns: Array, last: Peaks | None = None) -> Search:
        """Doubles help only at the start: they cannot tell the later points from their neighbours."""
        lengths, regions = abs(columns).sum(axis=0), []
        for arithmetic in (self.workspace.finder(self.balls.bits), DOUBLE)[: 1 + (last is None)]:
            with arithmetic:
                operator = arithmetic.matrix(arithmetic.array(columns))
                regions.append(self.region(arithmetic, operator, lengths))
        return Search(regions[0], regions[1] if last is None else None, last)

    @cached_property
    def _inward(self) -> Array:
        direction = self._search(self.columns).inward(np.full(len(self.omega), True))
        if direction is None:
            raise GaveUp(
                "omega.continuous: no bounds were found, as some positive spectrum seems to give no signal at "
                "all; add a constraint on the norm, or use a grid"
            )
        return self.balls.array(direction)

    @cached_property
    def _nothing(self) -> Slack:
        return Slack(self.curves, Observable("0"), 1)

    def least(self, row: int, sign: int) -> tuple[arb, Certificate]:
        # Where the constraints fix the masses, Newton's peaks leave the search no room, and it gets further alone.
        with suppress(Stalled):
            return self._least(row, sign, True)
        return self._least(row, sign, False)

    def _least(self, row: int, sign: int, uses_newton: bool) -> tuple[arb, Certificate]:
        balls, inward = self.balls, self._inward
        slack = Slack(self.curves, self.problem.single_observables[row], sign)
        ends = balls.midpoints(
            evaluate(slack.observable.pieces(self.problem.omega.window), balls)
            + np.array([[self.inset], [-self.inset]])
        )
        pieces = np.array([ends[0, :-1], ends[1, 1:]])
        new = np.concatenate([pieces[0, 1:], pieces[1, :-1]])
        omega, columns, last = self.omega, self.columns, None
        least_size = self._least_size(slack)
        for _ in range(self.rounds):
            if len(new):
                omega, columns = np.concatenate([omega, new]), np.hstack([columns, self._columns(new)])
            search = self._search(columns, last)
            found = search.minimise(slack.cost(omega))
            if found.multipliers is None:
                raise Stalled("the spectra on the window seem to have no bound")
            z, is_fit = balls.array(found.multipliers), found.outcome == "least"
            if not is_fit:
                room = inward * (-self.from_below(z) / self.from_below(inward) / _UNFIT_LOSS)
            else:
                room = inward * (max(abs(z).max(), least_size) * self.margin)
            multipliers, texts = self.spelled_multipliers(z + room)
            places = (slack if is_fit else self._nothing).dips(
                *map(self.arrays.unwhitened, (multipliers, room))
            )
            if not places and not is_fit:
                raise self.refusal(multipliers, "window")
            if not places:
                attained, proof = self._attained(slack, omega, found.peaks)
                self.edges |= {panel.edges[1] for panel in slack.panels[:-1]}
                proof["multipliers"] = texts
                return self.from_below(multipliers).union(attained), proof
            new, last = np.array([_clipped(place, pieces) for place in places]), found.peaks
            if not (uses_newton and is_fit):
                continue
            with suppress(Stalled):
                positions, masses = self._polished(search, slack, omega, pieces, found)
                last = Peaks([len(omega) + len(new) + k for k in range(len(masses))], masses)
                # Close neighbours let the next multipliers be flat at each peak, where the fit leaves them free.
                gap = self.inset / self.noise.sqrt()
                near = [
                    _clipped((place + shift).mid(), pieces) for place in positions for shift in (-gap, gap)
                ]
                new = np.concatenate([new, positions, near])
        raise Stalled("the peaks of the extreme spectrum do not settle")

    def _least_size(self, slack: Slack) -> arb:
        """Multipliers below this size keep the margin that it has.

        A formula may touch zero, where it leaves no room. Otherwise only what would print as zero goes unresolved.
        """
        values = abs(slack.cost(self.omega))
        size = (values.max() / abs(self.columns).max()).mid()
        if slack.observable.range is not None:
            return arb(0)
        if slack.observable.formula is None:
            return size / 2**_VANISHING_BITS
        with suppress(Unproved):
            zero = self.balls.full(self.problem.rows + len(self.problem.constraints), 0)
            if (slack.cost(self.omega) > 0).all() and not Slack(
                self.curves, slack.observable, slack.sign
            ).dips(zero, zero):
                return arb(0)
        return size / 2**_UNSEEN_BITS

    @staticmethod
    def shared(levels: "Sequence[Ends]") -> Certificate:
        """Panels that are at least as fine as each proof's own."""
        used = [level for level in levels if isinstance(level, OnWindow)]
        edges = sorted({edge for level in used for edge in level.edges}, key=cmp_to_key(compare))
        return {"edges": list(map(spell, edges)), "order": max(level.curves.order for level in used)}

    def _polished(
        self, search: Search, slack: Slack, omega: Array, pieces: Array, found: Extremum
    ) -> tuple[Array, Array]:
        """Neighbouring peaks with a negative slack between them stand for one peak, whose position is sought."""
        balls, z = self.balls, self.balls.array(found.multipliers)

        def curves(points: Array) -> Array:
            return np.vstack([self._columns(points), slack.cost(points)])

        places, masses = self._sorted(omega, found.peaks)
        owners = np.array([_piece(place, pieces) for place in places])
        between = balls.matmul(curves((places + np.roll(places, 1)) / 2).T, np.append(-z, arb(1))) < 0
        starts = np.flatnonzero(~between | (np.diff(owners, prepend=-1) != 0))
        totals = np.add.reduceat(masses, starts)
        centres, limits = (
            balls.midpoints(np.add.reduceat(masses * places, starts) / totals),
            pieces[:, owners[starts]],
        )
        for end in limits.copy():
            is_held = abs(centres - end) < self.inset
            limits[:, is_held] = centres[is_held] = end[is_held]
        return moved_peaks(balls, search.fine, curves, (centres, balls.midpoints(totals)), limits, z)

    def _sorted(self, omega: Array, peaks: Peaks) -> tuple[Array, Array]:
        masses = self.balls.array(peaks.masses)
        places, masses = omega[peaks.points][masses > 0], masses[masses > 0]
        return places[places.argsort()], masses[places.argsort()]

    def _attained(self, slack: Slack, omega: Array, peaks: Peaks) -> tuple[arb, Certificate]:
        """f·x for a spectrum on the window that is proved to fit."""
        (places, place_texts), (guess, texts) = map(self.spelled, self._sorted(omega, peaks))
        low, high = evaluate(self.problem.omega.window, self.balls)
        require(((places > low) & (places < high)).all(), "a peak may lie outside the window")
        columns = self._columns(np.append(places, self.omega[:1]))[:, :-1]  # there may be no peak at all
        masses = fitting(self.balls, columns, self.target, self.rows, self.limit, guess)
        return self.balls.dot(slack.cost(places), masses), {"omega": place_texts, "masses": texts}


def _piece(place: arb, pieces: Array) -> int:
    return int(np.count_nonzero(pieces[1, :-1] < place))


def _clipped(place: arb, pieces: Array) -> arb:
    low, high = pieces[:, _piece(place, pieces)]
    return max(low, min(high, place))
