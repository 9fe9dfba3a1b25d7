"""Where a spectrum's error comes from.

We solve again, adding one suspected cause at a time, and report how far each moves ρ: first the rounding of
the inputs to float64, then the code's convention, its SVD cut and its search space. What remains is left to
the optimiser. Suspects are screened in float64, and only a match is solved exactly.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from refmem.arithmetic import DOUBLE, Array
from refmem.backends import Unusable
from refmem.backends.running import answer_of
from refmem.backends.spectrum import interior_point
from refmem.backends.svd import gejsv
from refmem.errors import RefmemError
from refmem.methods.inputs import Inputs, float_inputs
from refmem.methods.rules import is_average
from refmem.methods.spaces import space_of
from refmem.methods.spectrum import solve
from refmem.numerics.entropy import Formulas
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.numbers import numbers
from refmem.problem.settings import Search
from refmem.progress import report
from refmem.results.spectrum import SpectrumResult

from .accuracy import Target
from .conventions import Convention, alpha_factor, known_conventions, rho_factor
from .shapes import checked_spectrum, over_peak

CAUSES = ("rounding", "convention", "cut", "space", "optimiser")
_UNEXPLAINED = 0.03  # a suspect must account for all but this share of the error
_NEAR_ROUNDING = 30  # an error within this factor of the rounding error needs no other cause
_EPS = float(np.finfo(float).eps)
_DIGITS = 20
_HARMLESS_CUTS = 3  # a single one may be luck
_DECADES = 12  # searched for a factor on α


@dataclass(frozen=True)
class Blame:
    """`shares` has how far each cause moves ρ, over the true peak height, or NaN if that is not known."""

    shares: dict[str, float]
    cause: str
    convention: Convention | None = None
    rank: int | None = None


def _nearest(
    found: Array, start: Array, spectra: Iterable[tuple[Convention, Array | None]]
) -> Convention | None:
    """The suspect that comes nearest, if it leaves next to nothing of the way from `start`."""
    best, least = None, _UNEXPLAINED * abs(found - start).max()
    for suspect, rho in spectra:
        # Two spectra that are both tiny beside the truth need not be alike.
        if rho is not None and least > (distance := abs(found - rho).max()) <= _UNEXPLAINED * abs(rho).max():
            best, least = suspect, distance / 2  # a later suspect must do clearly better
    return best


class NearbySolutions:
    """The exact solutions near one truth, kept so that several spectra share them."""

    def __init__(self, truth: SpectrumResult) -> None:
        self.truth, self.problem, self.rho = truth, truth.problem, truth.rho.float64
        self.inputs, self.target = float_inputs(self.problem), Target(truth)
        if self.inputs.alpha is None and "alpha" in truth.values and not is_average(self.problem):
            self.inputs = replace(self.inputs, alpha=float(truth.alpha))
        self._is_restricted = self.problem.search.is_restricted
        self._solved: dict[Hashable, Array | None] = {}
        self._screened: dict[Hashable, Array | None] = {}

    @cached_property
    def _rounded(self) -> Array | None:
        return None if self.truth.status == "bounded" else self._solution(self._as_given, self.problem.search)

    @property
    def rounding_error(self) -> float:
        """The error of the exact solution for the rounded inputs."""
        return math.nan if self._rounded is None else over_peak(self._rounded - self.rho, self.rho)

    def blame(self, found: Array, space: Search | None = None, is_own: bool = False) -> Blame:
        """`space` is where the code searches. refmem's own codes have no convention or cut."""
        shares = dict.fromkeys(CAUSES, 0.0) | {"rounding": self.rounding_error}
        noise = _NEAR_ROUNDING * float(np.fmax(self.rounding_error, _EPS))
        reached = self._start

        def move_to(cause: str, rho: Array | None) -> None:
            nonlocal reached
            shares[cause] = math.nan if rho is None else over_peak(rho - reached, self.rho)
            reached = reached if rho is None else rho

        def unexplained() -> bool:
            return over_peak(found - reached, self.rho) > noise

        def explain_by(cause: str, suspects: Iterable[Convention]) -> Convention | None:
            if is_own or not unexplained():
                return None
            likeliest = _nearest(found, reached, ((suspect, self._screen(suspect)) for suspect in suspects))
            if likeliest is None or not _nearest(found, reached, [(likeliest, self._exact(likeliest))]):
                return None
            move_to(cause, self._exact(likeliest))
            return likeliest

        within_noise = not unexplained() and self.target.accuracy(found).worst <= 2 * noise
        convention = explain_by("convention", self._conventions) or explain_by(
            "convention", self._factors(found)
        )
        cut = explain_by("cut", self._cuts(convention or self._as_given, found - reached))
        if space is None and self._is_restricted and unexplained():
            full = [(self._as_given, self._exact(self._as_given, Search()))]
            space = Search() if is_own or _nearest(found, reached, full) else None
        if space is not None and self._restricts(space) and unexplained():
            move_to("space", self._exact(cut or convention or self._as_given, space))
        move_to("optimiser", found)
        cause = "rounding" if within_noise else max(CAUSES[1:], key=lambda name: np.nan_to_num(shares[name]))
        return Blame(shares, cause, convention, cut.rank if cut else None)

    @property
    def _start(self) -> Array:
        return self.rho if self._rounded is None else self._rounded

    def _restricts(self, space: Search) -> bool:
        whole = space_of(space).holds_optimum(space, min(self.inputs.kernel.shape))
        return space != self.problem.search and (self._is_restricted or not whole)

    @cached_property
    def _as_given(self) -> Convention:
        return Convention("", "", self.inputs)

    @cached_property
    def _conventions(self) -> list[Convention]:
        with DOUBLE:
            return list(known_conventions(self.inputs))

    def _screen(self, suspect: Convention) -> Array | None:
        if suspect.inputs is self.inputs:
            return suspect.view(self._start)
        if self._is_restricted:  # the screening solver knows the full space only
            return None
        if suspect.key not in self._screened:
            report(f"trying {suspect.name}")
            try:
                rho = checked_spectrum(answer_of(interior_point, suspect.inputs), self.inputs.omega)
                self._screened[suspect.key] = suspect.view(rho)
            except Unusable:
                self._screened[suspect.key] = None
        return self._screened[suspect.key]

    def _factors(self, found: Array) -> Iterator[Convention]:
        """The factor on ρ that fits best, and the factor on α that gives the same entropy."""
        p = self.inputs
        with DOUBLE:
            factor = float(found @ self.rho / (self.rho @ self.rho))
            formulas, measure = Formulas(p.entropy.eta, DOUBLE), p.entropy.kind.measure(p.weights, p.model)
        yield rho_factor(p, factor)

        def entropy(rho: Array | None) -> float:
            with DOUBLE:
                return math.nan if rho is None else float(measure @ formulas.density(rho / p.model))

        def excess(decades: float) -> float:
            return entropy(self._screen(alpha_factor(p, 10**decades))) - entropy(found)

        if p.alpha is None:
            return
        # The entropy rises with α.
        direction = 1 if entropy(self.rho) < entropy(found) else -1
        for end in range(direction, direction * _DECADES, direction * 2):
            if not (beyond := excess(end) * direction) < 0:
                break
        if beyond >= 0:
            try:
                root = brentq(excess, 0, end, xtol=1e-12, maxiter=20, disp=False)
            except ValueError:  # the float64 solver failed on the way, or is no closer to the truth
                return
            yield alpha_factor(p, 10**root)

    def _cuts(self, current: Convention, error: Array) -> Iterator[Convention]:
        """Cuts of the bare kernel, then of the kernel with each row over its datum's error."""
        errors = current.inputs.error
        yield from self._cuts_of(current, error, "bare", np.ones((len(errors), 1)))
        if len(set(errors)) > 1:
            yield from self._cuts_of(current, error, "whitened", errors[:, None])

    def _cuts_of(self, current: Convention, error: Array, form: str, units: Array) -> Iterator[Convention]:
        """The kernel in those units cut to each rank, up to where cuts do far less than the error."""
        whole = self._screen(current)
        if whole is None:
            return
        with DOUBLE:
            kernel = current.inputs.kernel / units
        try:
            vectors, values, _ = answer_of(gejsv, kernel)
        except Unusable:  # there are no data, or doubles cannot hold the kernel
            return
        harmless = 0
        for rank in range(1, np.count_nonzero(values > _EPS**2 * values.max(initial=0))):
            kept = replace(current.inputs, kernel=units * vectors[:, :rank] @ (vectors[:, :rank].T @ kernel))
            name = f"a cut of the {form} kernel after {rank} singular values"
            cut = replace(current, name=name, inputs=kept, rank=rank)
            yield cut
            rho = self._screen(cut)
            harmless += rho is not None and abs(rho - whole).max() < abs(error).max() / 10
            if harmless == _HARMLESS_CUTS:
                return

    def _exact(self, suspect: Convention, search: Search | None = None) -> Array | None:
        """What a faultless code under the convention would return."""
        is_a_view = suspect.inputs is self.inputs and search is None
        rho = self._start if is_a_view else self._solution(suspect, search or Search())
        return None if rho is None else suspect.view(rho)

    def _solution(self, suspect: Convention, search: Search) -> Array | None:
        """None if doubles cannot state the problem, or it has no answer."""
        key = suspect.key, search
        if key not in self._solved:
            p = suspect.inputs
            # The basis of a rounded kernel spans another space, so another space keeps the exact inputs.
            exact = p is self.inputs and search != self.problem.search
            alpha = self.problem.alpha if p.alpha is None else p.alpha
            try:
                changes = {} if exact else _stated(p.for_hidden())
                problem = self.problem.replace(
                    **changes, alpha=alpha, search=search, digits=_DIGITS, models=()
                )
                rho = solve(problem).rho.float64
                self._solved[key] = rho if exact or p.blur is None else p.blur @ rho
            except RefmemError:
                self._solved[key] = None
        return self._solved[key]


def _stated(p: Inputs) -> dict[str, Any]:
    """The fields of a problem that holds exactly these doubles."""
    fields = {
        "kernel": None,
        "data": None,
        "preblur": None,
        "omega": Grid(numbers(p.omega, "omega"), numbers(p.weights, "weights")),
        "model": p.model,
        "constraints": tuple(zip(p.constraints, p.constraint_values, strict=True)),
    }
    if not len(p.data):
        return fields
    noise: dict[str, Any] = {"error": p.error} if p.covariance is None else {"covariance": p.covariance}
    data = Data(range(len(p.data)), p.data, eigenvalue_cut=p.eigenvalue_cut, opposite_sign=True, **noise)
    return fields | {"kernel": p.kernel, "data": data}
