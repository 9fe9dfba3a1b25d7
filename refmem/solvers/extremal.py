"""The least f·x over the masses x ≥ 0 that have χ² ≤ limit and meet the constraints, by an active set.

The optimum is a few delta peaks. As in Lawson and Hanson's method for non-negative least squares, x moves toward the
best spectrum on its present points, and gives up a point whose mass reaches zero on the way. Once it is there, it
takes up the point where f − Bᵀz is most negative. While χ² is past the limit, χ² itself is what falls.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Operator, Scalar

from . import Stalled
from .face import Face, largest

_STEPS = 2_000  # and a few more for each point of the grid
_STORED_ENTRIES = 20_000


class Unmet(Stalled):
    """No masses were found that meet the constraints."""


@dataclass(frozen=True)
class Peaks:
    """Masses at some of the grid's points. Those of a start need only be roughly right."""

    points: list[int]
    masses: Array


@dataclass(frozen=True)
class Extremum:
    """Where a search ends, by its `outcome`.

    "least": `peaks` have the least f·x, and the `multipliers` z have Bᵀz ≤ f.
    "unfit": `peaks` have the least χ², which is past the limit, and Bᵀz ≤ 0.
    "endless": any multiple of `ray` may be added to `peaks`, and lowers f·x.
    "stalled": `peaks` are the last that were found.
    """

    outcome: Literal["least", "unfit", "endless", "stalled"]
    peaks: Peaks
    multipliers: Array | None = None
    ray: Peaks | None = None


@dataclass(frozen=True)
class Region:
    """The spectra that fit. B is `operator`: `rows` rows of whitened data, over those of the constraints.

    `lengths` are the sizes of its columns, and what is below `noise` of its own scale counts as zero. A column counts
    as a sum of others if it is so within `resolution`.
    """

    arithmetic: Arithmetic
    operator: Operator
    target: Array
    rows: int
    lengths: Array
    limit: Scalar
    noise: Scalar
    resolution: Scalar
    _columns: dict[int, Array] = field(default_factory=dict)

    def columns(self, points: list[int]) -> Array:
        """As the operator gives them: in balls, they keep their radii."""
        count, known = len(self.lengths), self._columns
        if not known and (self.target.dtype != object or count * len(self.target) < _STORED_ENTRIES):
            known.update(enumerate(self.operator.dense().T))
        for point in set(points) - known.keys():
            known[point] = self.operator.apply(self.arithmetic.array((np.arange(count) == point).astype(int)))
        return np.array([known[point] for point in points], self.target.dtype).reshape(-1, len(self.target)).T

    def face(self, points: list[int]) -> Face:
        return Face(self.arithmetic, self.arithmetic.midpoints(self.columns(points)), self.rows)

    def minimise(self, cost: Array, start: Peaks, allowed: Array | None = None) -> Extremum:
        """The constraints must be independent on the points of `start`, which must meet them."""
        arithmetic, peaks = self.arithmetic, Peaks(start.points, self.arithmetic.array(start.masses))
        good, visited = peaks, set()
        try:
            for _ in range(_STEPS + 4 * len(cost)):
                face = self.face(peaks.points)
                goal, multipliers, fits = self._best_on(face, cost[peaks.points])
                goal = self._cleaned(goal, peaks.points)
                if (goal < 0).any():
                    peaks = self._moved(peaks, arithmetic.midpoints(goal - peaks.masses), goal < 0)
                    continue
                good = peaks = Peaks(peaks.points, goal)
                point = self._most_wanted(cost if fits else cost * 0, multipliers, peaks.points, allowed)
                if point is None:
                    return Extremum("least" if fits else "unfit", peaks, multipliers)
                if (key := (point, frozenset(peaks.points))) in visited:
                    break
                visited.add(key)
                peaks = Peaks([*peaks.points, point], np.append(goal, arithmetic.number(0)))
                if (idle := self._idle_direction(face, peaks.points)) is not None:
                    if not (idle < 0).any():
                        return Extremum("endless", good, ray=Peaks(peaks.points, idle))
                    peaks = self._moved(peaks, idle, idle < 0)
        except Stalled:
            pass
        return Extremum("stalled", good)

    def _best_on(self, face: Face, cost: Array) -> tuple[Array, Array, bool]:
        """x, z, and whether χ² is within the limit.

        The minimum of λ f·x + χ²/2 is x₀ + λx₁, whose residuals z₀ + λz₁ are orthogonal parts, so λ follows from
        the limit. If the constraints alone fix f·x on this face, the data have no say, and x₀ will do.
        """
        arithmetic, rows, midpoints = self.arithmetic, self.rows, self.arithmetic.midpoints
        unit = largest(arithmetic, cost)
        cost = midpoints(cost / unit)
        x, z = face.solve(np.array([self.target, self.target * 0]).T, np.array([cost * 0, cost]).T)
        room = midpoints(self.limit - arithmetic.dot(z[:rows, 0], z[:rows, 0]))
        if not room > 0:
            return x[:, 0], z[:, 0], False
        shares = face.columns[rows:] * z[rows:, 1:]
        if (abs(cost - shares.sum(axis=0)) <= self.noise * largest(arithmetic, shares)).all():
            return x[:, 0], midpoints(np.where(face.is_data, arithmetic.number(0), z[:, 1] * unit)), True
        weight = midpoints(arithmetic.sqrt(room) / arithmetic.norm(z[:rows, 1]))
        return midpoints(x[:, 0] + x[:, 1] * weight), midpoints((z[:, 0] / weight + z[:, 1]) * unit), True

    def _cleaned(self, masses: Array, points: list[int]) -> Array:
        """A mass that the constraints hold at zero must not leave for its rounding error."""
        if not self.arithmetic.finite(masses).all():
            raise Stalled("the problem is outside the range of this arithmetic")
        sizes = abs(masses) * np.array([self.arithmetic.full(len(points), 1), self.lengths[points]])
        is_felt = (sizes > sizes.sum(axis=1, keepdims=True) * self.noise).any(axis=0)
        return np.where(is_felt, masses, self.arithmetic.number(0))

    def _moved(self, peaks: Peaks, direction: Array, falling: Array) -> Peaks:
        """As far as the first mass that reaches zero, whose point is given up."""
        midpoints, candidates = self.arithmetic.midpoints, np.flatnonzero(falling)
        steps = midpoints(peaks.masses[candidates] / -direction[candidates])
        first = candidates[steps.argmin()]
        masses = np.maximum(midpoints(peaks.masses + direction * steps.min()), self.arithmetic.number(0))
        return Peaks(peaks.points[:first] + peaks.points[first + 1 :], np.delete(masses, first))

    def _most_wanted(self, cost: Array, z: Array, points: list[int], allowed: Array | None) -> int | None:
        slack, sizes = cost - self.operator.adjoint(z), abs(cost) + self.lengths * abs(z).max()
        is_wanted = self.arithmetic.midpoints(slack + sizes * self.noise) < 0
        is_wanted[points] = False
        wanted = np.flatnonzero(is_wanted if allowed is None else is_wanted & allowed)
        if not len(wanted):
            return None
        return int(wanted[self.arithmetic.midpoints(slack[wanted] / sizes[wanted]).argmin()])

    def _idle_direction(self, face: Face, points: list[int]) -> Array | None:
        """If the last point's column is a sum of the face's, the change of x that adds it and that no row sees."""
        arithmetic = self.arithmetic
        column = arithmetic.midpoints(self.columns(points[-1:]))
        x, z = face.solve(column, arithmetic.full((len(points) - 1, 1), 0))
        size = self.lengths[points[-1]] + arithmetic.dot(self.lengths[points[:-1]], abs(x[:, 0]))
        if len(points) <= len(column) and (abs(z[: self.rows]) > self.resolution * size).any():
            return None
        return self._cleaned(np.append(-x[:, 0], arithmetic.number(1)), points)

    @cached_property
    def ball(self) -> "Region":
        """The x with ‖Bx‖ ≤ 1."""
        return replace(self, target=self.target * 0, rows=len(self.target), limit=self.arithmetic.number(1))

    @cached_property
    def start(self) -> Peaks:
        """Masses that meet the constraints, on as many points as make their rows independent."""
        arithmetic, nothing, count = self.arithmetic, Peaks([], self.target[:0]), len(self.target)
        if self.rows == count:
            return nothing
        rows = self.operator.adjoint(arithmetic.identity(count)[:, self.rows :]).T
        scales = np.array([largest(arithmetic, row) for row in rows])
        rows, target = (
            arithmetic.midpoints((part.T / scales).T) for part in (rows, self.target[self.rows :])
        )
        lengths, limit = (
            arithmetic.midpoints(abs(rows).sum(axis=0)),
            (largest(arithmetic, target) * self.noise) ** 2,
        )
        alone = Region(
            arithmetic,
            arithmetic.matrix(rows),
            target,
            len(rows),
            lengths,
            limit,
            self.noise,
            self.resolution,
        )
        found = alone.minimise(arithmetic.full(len(lengths), 0), nothing)
        if found.outcome != "least":
            raise Unmet("no spectrum was found that meets the constraints")
        points = list(found.peaks.points)
        while len(points) < len(rows):
            _, rest = alone.face(points).solve(rows, arithmetic.full((len(points), len(lengths)), 0))
            points.append(int(arithmetic.midpoints(abs(rest).sum(axis=0)).argmax()))
        spare = arithmetic.full(len(points) - len(found.peaks.points), 0)
        return Peaks(points, np.concatenate([found.peaks.masses, spare]))


@dataclass
class Search:
    """The same region with many bits and, if they are of use, in doubles, which then take most of the steps.

    Each search starts where the `last` ended.
    """

    fine: Region
    rough: Region | None
    last: Peaks | None = None

    def minimise(self, cost: Array, allowed: Array | None = None) -> Extremum:
        with self.fine.arithmetic as arithmetic:
            cost = arithmetic.midpoints(arithmetic.array(cost))
            if self.rough is not None:
                with self.rough.arithmetic as doubles, suppress(Stalled):
                    scaled = doubles.array(cost / largest(arithmetic, cost))
                    self.last = self.rough.minimise(scaled, self.last or self.rough.start, allowed).peaks
            found = self.fine.minimise(cost, self.last or self.fine.start, allowed)
            if found.outcome == "stalled":
                found = self.fine.minimise(cost, self.fine.start, allowed)
        if found.outcome == "stalled":
            raise Stalled("the search for the extreme spectrum does not settle")
        self.last = found.peaks
        return found

    def inward(self, points: Array) -> Array | None:
        """A z with Bᵀz ≤ −lengths at these points, if there is one: the multipliers of the greatest Σ lengths·x."""
        search = Search(self.fine.ball, self.rough and self.rough.ball)
        return search.minimise(-self.fine.lengths, points).multipliers
