"""The search, in doubles, for the suspects that together account for a spectrum.

Each suspect must pay for itself: it is kept only if it brings the expected spectrum closer by a set number of
decades. We add, exchange and drop suspects, starting from the most promising sets so far.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends.svd import gejsv
from refmem.methods.spaces.fourier import modes
from refmem.problem.settings import Search
from refmem.progress import report

from .form import deblurred
from .linearised import NEAR_ROUNDING, Linearised, compressed, row_mixer
from .solutions import UNSOLVABLE, Solutions
from .storage import EPS, Storage
from .suspects import ON_OUTPUT, ON_ROWS, PARTS, Suspect, Suspects, Variant, applied, cut, factor, space

# The decades that a suspect must gain, without and with a fitted number: if an error remains, if what remains has
# the form of an early stop, and if nothing remains.
_PRICES, _PRICES_WITH_FORM, _PRICES_IF_COMPLETE = (1.5, 2.0), (1.0, 1.5), (0.5, 1.2)
_MOST_SUSPECTS, _ROUNDS, _FIT_STEPS = 3, 4, 6
_FACTORS = ("alpha", "scale", "model")
_ALPHA_FACTORS = np.logspace(-12, 12, 73)
_MOST_NOISE = 1e-6
_NUDGE = 1e-5
_HARMLESS_CUTS = 3  # a single one may be luck
_LARGEST_SPACE = 61
_ONE = np.ones(1)


@dataclass(frozen=True)
class Match:
    """`distance` is from the spectrum that a faultless code with these suspects would give."""

    suspects: Suspects
    distance: float
    is_complete: bool

    @property
    def score(self) -> float:
        return self.score_at(_PRICES_IF_COMPLETE if self.is_complete else _PRICES)

    def score_at(self, prices: tuple[float, float]) -> float:
        return math.log10(self.distance) + sum(prices[s.fitted is not None] for s in self.suspects)


class Screening:
    """`start` is the code as it is declared. Below `noise` all distances are alike, and below `enough` complete."""

    def __init__(
        self,
        nearby: Solutions,
        start: Variant,
        found: Array,
        storage: Storage,
        noise: float,
        enough: float,
    ) -> None:
        self.nearby, self.start, self.found, self.storage = nearby, start, found, storage
        self.noise, self.enough = noise, enough
        plain = nearby.expected(start, ())
        self._errors = abs(found - (nearby.rho if plain is None else plain)) / abs(found).max()
        self._matches: dict[frozenset[object], Match] = {}
        self._on_rows, self._cuts = cache(self._compressed), cache(self._cuts_of)
        self._spaces, self._deblurred = cache(space), cache(self._hidden_behind)

    def match(self, suspects: Suspects, expected: Array | None) -> Match:
        distance = math.inf if expected is None else float(self._distances(expected))
        if self.noise < distance < _MOST_NOISE and distance < self._own_noise(suspects):
            distance = self.noise
        # Free numbers can match a few values by themselves, and a sharp peak may have no more.
        free = sum(suspect.fitted is not None for suspect in suspects)
        if free and np.count_nonzero(self._errors > 3 * max(distance, self.noise)) <= 2 * free:
            distance = max(distance, self._errors.max())
        return Match(suspects, max(distance, self.noise), distance <= self.enough)

    def _own_noise(self, suspects: Suspects) -> float:
        """A problem that fits its data badly is more sensitive to rounding than the stated one."""
        with suppress(*UNSOLVABLE):
            if self.nearby.has_one_alpha:
                return NEAR_ROUNDING * self._near(suspects)[1].noise()
        return 0

    def _distances(self, expected: Array) -> Array:
        """Over the larger peak: two spectra that are both tiny beside the truth need not be alike."""
        peaks = np.maximum(abs(expected).max(axis=-1), abs(self.found).max())
        distances = abs(self.storage.beyond(self.found - expected)).max(axis=-1) + self._grain
        return np.asarray(np.fmin(distances / peaks, np.inf))

    @property
    def _grain(self) -> float:
        """To come closer than the values were stored is no gain."""
        return float(self.storage.slack.max())

    def ranked(self) -> list[Match]:
        """The best first."""
        opened: list[Match] = []
        for base in self._bases(opened):
            if not any(base is old for old in opened):
                report(f"looking for causes: round {len(opened) + 1}")
                opened.append(base)
                self._vary(base.suspects)
            while (best := self._best()).is_complete and not any(best is old for old in opened):
                opened.append(best)
                self._vary(best.suspects, is_thorough=False)  # fewer or plainer suspects may do as well
            if best.is_complete:
                break
        return sorted(self._matches.values(), key=lambda match: round(match.score, 1))

    def _best(self) -> Match:
        return min(self._matches.values(), key=lambda match: match.score)

    def _bases(self, opened: list[Match]) -> Iterator[Match]:
        """The sets to vary: none, the usual factors, the nearest suspect of each kind, then the nearest sets."""
        yield self._tried(())
        singles = [match for match in self._matches.values() if len(match.suspects) == 1]
        yield self._tried((factor("alpha", 1), factor("scale", 1)))
        singles.sort(key=_promise)
        for parts in (PARTS, ("cut",), ("space",), ("density",), ("grid",), ("weights",), ("model",)):
            yield from [match for match in singles if match.suspects[0].part in parts][:1]
        for suspect in self.nearby.suspects:
            for new in self._shown_by_field((suspect,)):
                self._tried((suspect, new))
        for _ in range(_ROUNDS):
            fresh = (match for match in self._matches.values() if not any(match is old for old in opened))
            yield min(fresh, key=_promise, default=opened[0])

    def _vary(self, base: Suspects, is_thorough: bool = True) -> None:
        def beside(new: Suspect) -> Match:
            return self._tried((*(old for old in base if old.part != new.part), new))

        for old in base:
            rest = tuple(other for other in base if other is not old)
            self._tried(rest, again=True)
            for new in self.nearby.suspects if old.fitted is not None and not is_thorough else ():
                if not _among(rest, (new.part,)):
                    self._tried((*rest, new))
        if not is_thorough:
            return
        for new in (
            *self.nearby.suspects,
            *(factor(part, 1) for part in _FACTORS),
            *self._shown_by_field(base),
        ):
            beside(new)
        uncut = self._tried(tuple(old for old in base if old.part != "cut")).distance
        for _, cuts in self._cuts(_among(base, ON_ROWS)):
            harmless = 0
            for new in cuts:
                harmless += abs(beside(new).distance - uncut) < uncut / 100
                if harmless == _HARMLESS_CUTS:
                    break

    def _tried(self, suspects: Suspects, again: bool = False) -> Match:
        """`again` fits the free numbers anew, from those given."""
        key = frozenset(s if s.fitted is None else s.part for s in suspects)
        if key not in self._matches or again:
            match = self.match(suspects, None)
            # An average over α is not the optimum of any problem, so only its output can be varied.
            is_known = self.nearby.has_one_alpha or all(s.part in ON_OUTPUT for s in suspects)
            if is_known and len(suspects) <= _MOST_SUSPECTS:
                with suppress(*UNSOLVABLE):
                    match = self.match(*self._expected(suspects))
            if key not in self._matches or match.distance < self._matches[key].distance / 2:
                self._matches[key] = match
        return self._matches[key]

    def _compressed(self, suspects: Suspects) -> Variant:
        variant = applied(suspects, self.start)
        return Variant(compressed(variant.inputs), variant.search, variant.blur)

    def _variant(self, suspects: Suspects) -> Variant:
        rest = tuple(s for s in suspects if s.part not in ON_ROWS)
        return applied(rest, self._on_rows(_among(suspects, ON_ROWS)))

    def _hidden_behind(self, suspects: Suspects) -> Array:
        variant = self._variant(suspects)
        return deblurred(
            variant,
            Linearised(variant.inputs, self.nearby.hidden, self.nearby.truth.log_ratio.float64),
            self.found,
        )

    def _near(self, suspects: Suspects) -> tuple[Variant, Linearised]:
        variant = self._variant(suspects)
        if variant.blur is None:
            return variant, Linearised(variant.inputs, variant.restored(self.found))
        fixed = tuple(s for s in _among(suspects, ON_OUTPUT) if s.fitted is None)
        scale = math.prod(s.fitted or 1 for s in _among(suspects, ("scale",)))
        return variant, Linearised(variant.inputs, self._deblurred(fixed) / scale)

    def _optima(self, suspects: Suspects) -> Callable[[Array], Array]:
        """From factors on α to the code's outputs."""
        if all(suspect.part in ON_OUTPUT for suspect in suspects):
            expected = self.nearby.expected(self.start, suspects)
            if expected is not None:
                return lambda factors: expected[None]
        variant, near = self._near(suspects)
        functions = self.nearby.functions(variant.search)
        return lambda factors: variant.output(near.optimum(factors, functions))

    def _expected(self, suspects: Suspects) -> tuple[Suspects, Array]:
        """The suspects with their numbers fitted by Gauss–Newton steps, and the output that they lead to."""
        fixed = tuple(s for s in suspects if s.fitted is None)
        free = {s.part: s.fitted for s in suspects if s.fitted is not None}

        def current(**nudges: float) -> Suspects:
            return (*fixed, *(factor(part, by * nudges.get(part, 1)) for part, by in free.items()))

        if "scale" in free:
            free["scale"] *= self._likely_scale(current())
        if "alpha" in free:
            free["alpha"] *= _ALPHA_FACTORS[self._distances(self._optima(current())(_ALPHA_FACTORS)).argmin()]
        best, least = None, math.inf
        for _ in range(_FIT_STEPS if free else 1):
            rows = self._optima(current())(np.array([1, 1 + _NUDGE]))
            distance, before = float(self._distances(rows[0])), least
            if best is None or distance < least:
                best, least = (current(), rows[0]), distance
            if not free or not distance < before * 0.8:
                break
            slopes = {"scale": rows[0], "alpha": (rows[-1] - rows[0]) / _NUDGE}
            if "model" in free:
                slopes["model"] = (self._optima(current(model=1 + _NUDGE))(_ONE)[0] - rows[0]) / _NUDGE
            matrix = np.asarray_chkfinite([slopes[part] for part in free]).T
            steps = np.linalg.lstsq(matrix, self.found - rows[0], rcond=None)[0]
            free = {
                part: by * math.exp(np.clip(s, -3, 3))
                for (part, by), s in zip(free.items(), steps, strict=True)
            }
        assert best is not None
        return best

    def _likely_scale(self, suspects: Suspects) -> float:
        """The factor by which the spectrum's own fit exceeds the data."""
        variant = self._variant(suspects)
        p, rho = variant.inputs, variant.restored(self.found)
        rows = np.concatenate([p.kernel, p.constraints]) * p.weights
        sums, wanted = rows @ rho, np.concatenate([p.data, p.constraint_values])
        return float(sums @ wanted / (wanted @ wanted) if wanted.any() else rho.sum() / p.model.sum())

    def _cuts_of(self, on_rows: Suspects) -> list[tuple[Array, list[Suspect]]]:
        """For each form of the kernel, the functions that span its rows, and its cuts by rising rank."""
        families = []
        with suppress(*UNSOLVABLE):
            p = applied(on_rows, self.start).inputs
            bare = row_mixer(p.kernel) @ p.kernel
            forms: dict[str, tuple[Array, Array | float]] = {"the kernel": (bare, 1.0)}
            if p.covariance is not None or len(set(p.error)) > 1:
                forms["the whitened kernel"] = self._on_rows(on_rows).inputs.kernel, 1.0
            if len(set(p.weights)) > 1:
                forms["the kernel times the weights"] = bare, p.weights
            for form, (kernel, weights) in forms.items() if len(p.data) and self.nearby.has_one_alpha else ():
                _, values, functions = gejsv(kernel * weights)
                ranks = range(1, np.count_nonzero(values > EPS**2 * values.max()))
                families.append(((functions / weights).T, [cut(form, functions[:r], weights) for r in ranks]))
        return families

    def _shown_by_field(self, suspects: Suspects) -> list[Suspect]:
        """The cuts and the spaces whose first few functions span the spectrum's own field."""
        problem, shown = self.nearby.problem, [self._spaces(Search())] * self.start.search.is_restricted
        families = self._cuts(_among(suspects, ON_ROWS))
        if not (families and problem.entropy.is_shannon):
            return shown
        with suppress(*UNSOLVABLE):
            near = self._near(suspects)[1]
            for functions, cuts in families:
                shown += [cuts[size - 1] for size in near.spanned_by(functions) if size <= len(cuts)]
            waves = modes(problem, min(len(self.found) // 2, _LARGEST_SPACE), DOUBLE)
            for name, functions in (("svd", families[0][0]), ("fourier", waves)) * (problem.preblur is None):
                shown += [self._spaces(Search(name, size)) for size in near.spanned_by(functions)]
        return shown

    def in_doubt(self, best: Match) -> Iterator[Suspects]:
        """Sets that an early stop could hide: those that come clearly nearer, and cuts that the field shows."""
        matches = sorted(self._matches.values(), key=lambda match: match.score_at(_PRICES_WITH_FORM))
        limit = best.score_at(_PRICES_WITH_FORM)
        yield from (match.suspects for match in matches[:2] if match.score_at(_PRICES_WITH_FORM) < limit)
        yield best.suspects
        # Only the spectrum's form can speak for these.
        plain = tuple(old for old in best.suspects if old.part not in ("cut", "space"))
        cuts = (self._tried((*plain, new)) for new in self._shown_by_field(plain) if new.part == "cut")
        yield from (m.suspects for m in cuts if m.distance < 1.5 * best.distance)
        singles = (m for m in matches if len(m.suspects) == 1 and m.suspects[0].fitted is None)
        yield from (m.suspects for m in list(singles)[:1] if m.distance < best.distance / 2)


def _among(suspects: Suspects, parts: tuple[str, ...]) -> Suspects:
    return tuple(suspect for part in parts for suspect in suspects if suspect.part == part)


def _promise(match: Match) -> float:
    """A set that lacks one suspect has not yet paid for the others, so less is asked of it."""
    return math.log10(match.distance) + 0.15 * len(match.suspects)
