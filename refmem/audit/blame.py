"""Where a spectrum's error comes from.

Suspects are screened in doubles. For the best set we solve again exactly, adding one cause at a time, and report
how far each moves ρ. What remains is rounding if it is small enough, the optimiser's if the spectrum has the
optimum's form, and otherwise unexplained.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.methods.spaces import space_of
from refmem.problem.settings import Search

from .form import has_form
from .linearised import NEAR_ROUNDING
from .screening import Screening
from .shapes import over_peak
from .solutions import UNSOLVABLE, Solutions
from .storage import EPS, SINGLE_EPS, Storage, storage_of
from .suspects import OTHER_SIGN, Suspect, Suspects, applied, space

CAUSES = ("rounding", "convention", "cut", "space", "optimiser", "unexplained")
_LEAST_NOISE = 1e-12  # a code's own sums can make such an error, whatever the floor
_CONFIRMATIONS = 3


@dataclass(frozen=True)
class Blame:
    """`shares` has how far each cause moves ρ, over the true peak height, or NaN if that is not known.

    `suspects` are what the code was found to do, and `storage` what its values show of their own precision.
    `ruled_out` says what was tried in vain, if a part is unexplained. `is_model` if it returned the model.
    """

    shares: dict[str, float]
    cause: str
    suspects: Suspects = ()
    storage: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    is_model: bool = False

    @property
    def conventions(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect.cause == "convention"]

    @property
    def convention(self) -> Suspect | None:
        return next(iter(self.conventions), None)

    @property
    def rank(self) -> int | None:
        return next((suspect.rank for suspect in self.suspects if suspect.rank), None)


class NearbySolutions(Solutions):
    """The solutions near one truth, and what they say about a spectrum."""

    def blame(
        self, found: Array, declared: Search | None = None, is_own: bool = False, doubt: float = 0
    ) -> Blame:
        """`declared` is where the code searches. refmem's own codes are known to solve the stated problem.

        `doubt` is how far the truth may be off, over its peak, because the code's ω were printed with few digits.
        """
        with DOUBLE:
            storage, floor = storage_of(found, self.inputs.weights), float(np.fmax(self.rounding_error, EPS))
            if doubt > _LEAST_NOISE:
                slack = storage.slack + 3 * doubt * abs(found).max()
                storage = replace(storage, slack=slack, evidence=(*storage.evidence, "its ω are rounded"))
            known: Suspects = ()
            if declared and self._restricts(declared) and not self._is_noise(found, (), storage, floor):
                known = (space(declared),)
            suspects, as_stored = known, replace(storage, is_single=False)  # float32 noise may hide a cause
            # Any problem at all gives the model at a large enough α, so the model speaks for none.
            is_model = over_peak(storage.beyond(found - self.inputs.model), self.inputs.model) < _LEAST_NOISE
            if not (is_own or found.any()):
                # Under a kernel of the other sign, the optimum is often below the smallest double.
                sign = tuple(suspect for suspect in self.suspects if suspect.name == OTHER_SIGN)
                expected = self.expected(self.stated, sign)
                suspects = known if expected is None or expected.any() else sign
            elif not (is_own or is_model or self._is_noise(found, known, as_stored, floor)):
                suspects = self._best_suspects(found, known, storage, floor)
            return replace(self._shared_out(found, suspects, storage, floor, is_own), is_model=is_model)

    def _restricts(self, search: Search) -> bool:
        is_whole = space_of(search).holds_optimum(search, min(self.inputs.kernel.shape))
        return search != self.problem.search and (self.problem.search.is_restricted or not is_whole)

    def _best_suspects(self, found: Array, known: Suspects, storage: Storage, floor: float) -> Suspects:
        """The best that screening finds, if its exact solution bears it out."""
        start, noise = applied(known, self.stated), NEAR_ROUNDING * floor
        enough = _allowed(noise, storage) + 2 * over_peak(storage.slack, found)
        screening = Screening(self, start, found, storage, max(noise, _LEAST_NOISE), enough)
        best = screening.match((), self.expected(start, ()))
        for candidate in screening.ranked()[:_CONFIRMATIONS]:
            if candidate.score < best.score - 0.1:
                confirmed = screening.match(candidate.suspects, self.expected(start, candidate.suspects))
                best = min(best, confirmed, key=lambda match: match.score)

        def with_known(suspects: Suspects) -> Suspects:
            return suspects if any(s.part == "space" for s in suspects) else (*known, *suspects)

        doubts = () if best.is_complete else map(with_known, screening.in_doubt(best))
        stopped = (suspects for suspects in doubts if self._stops_short(found, suspects, storage, floor))
        return next(stopped, with_known(best.suspects))

    def _shared_out(
        self, found: Array, suspects: Suspects, storage: Storage, floor: float, is_own: bool
    ) -> Blame:
        shares = dict.fromkeys(CAUSES, 0.0) | {"rounding": self.rounding_error}
        reached, so_far = self.stated.output(self.hidden_of(self.stated, ())), Suspects()
        for cause in CAUSES:
            if added := tuple(suspect for suspect in suspects if suspect.cause == cause):
                rho = self.expected(self.stated, so_far := so_far + added)
                shares[cause] = math.nan if rho is None else over_peak(rho - reached, self.rho)
                reached = reached if rho is None else rho
        stored = over_peak(found - reached - storage.beyond(found - reached), self.rho)
        rest = over_peak(storage.beyond(found - reached), self.rho)
        if self._is_noise(found, suspects, storage, floor):
            last = "rounding"
            stored = over_peak(found - reached, self.rho) if storage.evidence else 0
        else:
            last = (
                "optimiser" if is_own or self._stops_short(found, suspects, storage, floor) else "unexplained"
            )
            shares[last] = rest
        if stored:
            shares["rounding"] = float(np.fmax(shares["rounding"], stored))
        named = {last, *(suspect.cause for suspect in suspects), *["rounding"] * bool(stored)}
        cause = max((name for name in CAUSES if name in named), key=lambda name: np.nan_to_num(shares[name]))
        ruled_out = self._ruled_out() if last == "unexplained" else ()
        return Blame(shares, cause, suspects, storage.evidence, ruled_out)

    def _ruled_out(self) -> tuple[str, ...]:
        if not self.has_one_alpha:
            return ("rounding", "a factor on ρ", "ρ in another order")
        cuts = ("a cut of the SVD",) * bool(len(self.inputs.data))
        return ("rounding", "a known convention", *cuts, "a search that stops short")

    def _noise(self, suspects: Suspects, floor: float) -> float:
        """How far rounding may move the answer of a code with these suspects, over that answer's peak."""
        with suppress(*UNSOLVABLE):
            if suspects and self.has_one_alpha:
                floor = float(np.fmax(floor, self.linearised(suspects).noise()))
        return NEAR_ROUNDING * floor

    def _is_noise(self, found: Array, suspects: Suspects, storage: Storage, floor: float) -> bool:
        expected = self.expected(self.stated, suspects)
        if expected is None and suspects:
            return False
        expected = self.rho if expected is None else expected
        if any(suspect.fitted is not None for suspect in suspects):
            storage = replace(storage, slack=storage.slack + storage.slack.max())  # the fit has an error too
        rest, noise = storage.beyond(found - expected), _allowed(self._noise(suspects, floor), storage)
        if not over_peak(rest, expected) <= min(noise, 0.1):
            return False
        # A tail far below the peak can still ruin the fit, or be negative.
        return bool(suspects) or self.target.accuracy(expected + rest).worst <= 2 * noise

    def _stops_short(self, found: Array, suspects: Suspects, storage: Storage, floor: float) -> bool:
        if not self.has_one_alpha or self.expected(self.stated, suspects) is None or not found.any():
            return False
        variant, noise = applied(suspects, self.stated), self._noise(suspects, floor)
        slack = storage.slack * (1 + 9 * storage.is_single) + noise * abs(found).max()
        try:
            optimum = self.linearised(suspects)
            is_apart = (abs(found - variant.output(optimum.spectrum(optimum.masses))) > 5 * slack).any()
            return bool(is_apart) and has_form(variant, optimum, found, slack, self.functions(variant.search))
        except UNSOLVABLE:
            return False


def _allowed(noise: float, storage: Storage) -> float:
    """From the noise of doubles to that of the code's own arithmetic."""
    return noise * SINGLE_EPS / EPS if storage.is_single else max(noise, _LEAST_NOISE)
