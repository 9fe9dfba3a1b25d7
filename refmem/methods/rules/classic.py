"""The classic rule, and the search for all of its roots."""

import dataclasses
import math
from functools import cached_property, partial

from flint import arb

from refmem.arithmetic import Balls
from refmem.arithmetic.convert import magnitude, to_float
from refmem.errors import NoAnswer
from refmem.proof import Unproved
from refmem.proof.optimum import Optimum
from refmem.solvers.reduced import RoughOptimum

from ..answer import Answer
from ..bayesian import Bayesian
from ..precision import until_proved
from ..workspace import Workspace
from .knee import least_chi2, short_decimal
from .root import DECADE, RootRule

_LINEAR = 1e-5
_MOST_STEPS = 150  # each way
_JUMP = 1e-3  # f is further from zero than this where it only jumps across
# In ln of the evidence: how far below the best root's it must have fallen for the walk to end, going down and up.
_HOPELESS_BELOW, _HOPELESS_ABOVE = 30, 1000


@dataclasses.dataclass(frozen=True)
class _Sample:
    """What the search sees at one α. `good` is Σ λ/(α + λ), `structure` −2αS and `volume` ½ Σ ln(1 + λ/α)."""

    log_alpha: float
    value: float
    good: float
    structure: float
    volume: float
    chi2: float
    largest_pull: float  # of the data on ln ρ

    @property
    def q(self) -> float:
        return -(self.structure + self.chi2) / 2


class Classic(RootRule):
    """−2αS = Σ λ/(α + λ). Of several roots, the one of greatest evidence Q − ½ Σ ln(1 + λ/α) is taken."""

    name = "classic"
    _latest: _Sample  # what `estimate` last saw

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.bayesian = Bayesian(workspace)
        workspace.optimiser.prefer_limbs()

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        answer, ((_, best), *others) = super().__call__(accuracy, certify), self._ranked
        low, high = map(_spell, self._survey[1])
        rivals = [
            {"alpha": _spell(root), "log_evidence": float(f"{level - best:.4g}")} for root, level in others
        ]
        listed = ", ".join(f"α ≈ {rival['alpha']} ({rival['log_evidence']:g})" for rival in rivals)
        found = (
            f"also found {listed}; in brackets is ln of the evidence over this one's"
            if rivals
            else "found no other"
        )
        note = f"The search for roots of the classic rule went from α = {low} to {high}, and {found}."
        details = {"searched": [low, high], "other_roots": rivals}
        return dataclasses.replace(answer, notes=(*answer.notes, note), details=details)

    def enclose(self, optimum: Optimum, bits: int) -> arb:
        good: arb = self.bayesian.sums(optimum, bits, will_rise=True)[0]
        return (-2 * optimum.alpha * optimum.entropy / good).log()

    def estimate(self, rough: RoughOptimum) -> float:
        self._latest = self._sample(rough)
        return self._latest.value

    def search(self) -> float:
        return self._ranked[0][0]

    def _sample(self, rough: RoughOptimum) -> _Sample:
        """Where either side would cancel to nothing, its leading term stands in."""
        reduced, point, alpha = rough.reduced, rough.point, rough.alpha
        dual, curvature = reduced.dual, reduced.dual.curvature(point.field, point.masses)
        structure, rows = (
            2 * dual.entropy_at(point.field, dual.entropy.ratio(point.field)) * alpha,
            dual.data_rows,
        )
        if abs(point.field).max() < _LINEAR:
            structure = curvature @ (point.field * point.field) * alpha
        good, volume = curvature @ reduced.squares / alpha, 0.0
        if good > _LINEAR:
            factor = reduced.hessian(curvature, alpha).inverse_factor()[:rows]
            good = rows - (factor * factor).sum() * alpha
            volume = -sum(magnitude(pivot * pivot * alpha) for pivot in factor.diagonal()) * math.log(2) / 2
        pull = abs(point.multipliers[:rows] @ reduced.matrix.entries[:rows]).max()
        balance = magnitude(structure) - magnitude(good) if magnitude(structure) > -math.inf else -math.inf
        return _Sample(
            magnitude(alpha) * math.log(2),
            min(max(balance, -1e3), 1e3) * math.log(2),
            *(
                abs(to_float(x))
                for x in (good, structure, volume, reduced.chi2(point.multipliers, alpha), pull)
            ),
        )

    @cached_property
    def _survey(self) -> tuple[list[float], tuple[float, float]]:
        """ln α at each root that a walk down and up from the model's own scale meets, and at the walk's ends."""
        start = (1 + self.workspace.natural_decade) * DECADE
        least, roots, ends, best = least_chi2(self.visit(start)[0])[0], [], [], -math.inf
        for direction in (-1, 1):
            place, here = start, self._sample_at(start)
            for _ in range(_MOST_STEPS):
                # f changes by less than about 2 for each unit of ln α. Whole steps keep the places reproducible.
                before, previous = here, place
                place += direction * DECADE / 4 * max(1, int(abs(here.value)))
                here = self._sample_at(place)
                if (before.value < 0) != (here.value < 0):
                    root = self._sample_at(self.root_between(previous, place))
                    if abs(root.value) < _JUMP:
                        roots.append(root.log_alpha)
                        best = max(best, root.q - root.volume)
                if self.problem.constraints and _is_frozen(here, before):
                    least = max(least, here.chi2)  # under constraints, its estimate falls a little short
                if self._is_top(here, best) if direction > 0 else _is_bottom(here, before, best, least):
                    break
            ends.append(place)
        return roots, (ends[0], ends[1])

    def _sample_at(self, log_alpha: float) -> _Sample:
        self.visit(log_alpha)
        return self._latest

    def _is_top(self, here: _Sample, best: float) -> bool:
        """Q, which bounds the evidence, only falls as α rises. And once the data hardly move the spectrum, both sides
        fall as 1/α, unless constraints keep S from zero."""
        if here.q < best - _HOPELESS_ABOVE:
            return True
        is_linear = here.good < 1e-3 and here.largest_pull < 1e-2
        return is_linear and (here.value > 0 or not self.workspace.constraints_bend_model)

    @cached_property
    def _ranked(self) -> list[tuple[float, float]]:
        """ln α and ln of the evidence at each root, the likeliest first."""
        roots, (low, high) = self._survey
        if not roots:
            fits = self._sample_at(high).value < 0
            cause = (
                "the evidence rises with α, as when the model already fits the data; take it as the spectrum"
            )
            raise NoAnswer(
                f"alpha.rule: no root of the classic rule was found from α = {_spell(low)} to {_spell(high)}: "
                f"{cause if fits else 'check the sign of the data'}, or give alpha.value "
                "(for Bryan's average, alpha.grid)"
            )
        if len(roots) == 1:
            return [(roots[0], 0.0)]
        levels = [until_proved(partial(self._evidence, root), 64) for root in roots]
        with Balls(64):
            relative = [float(level - max(levels)) for level in levels]
        return sorted(zip(roots, relative, strict=True), key=lambda root: -root[1])

    def _evidence(self, log_alpha: float, accuracy: int) -> arb:
        """In balls, since Q may be far larger than the differences between roots."""
        with Balls(64):
            alpha = arb(log_alpha).exp().mid()
        optimum = self.workspace.optimum(alpha, accuracy)
        with optimum.dual.arithmetic:
            level = self.bayesian.evidence(optimum)
        if not level.rad() < 1e-12:
            raise Unproved("the evidence is not enclosed", magnitude(level.rad()) + 40)
        return level.mid()


def _is_frozen(here: _Sample, before: _Sample) -> bool:
    """χ² has not moved over three decades of α, in which the entropy has counted for nothing."""
    is_idle = max(here.structure, before.structure) < 1e-3 * here.good
    return (
        is_idle and before.log_alpha - here.log_alpha > 3 * DECADE and here.chi2 > before.chi2 * (1 - 1e-13)
    )


def _is_bottom(here: _Sample, before: _Sample, best: float, least: float) -> bool:
    """At any lower α, −2αS is at most its present value plus what χ² can still gain, and Q at most −least χ²/2."""
    gain = max(here.chi2 * (1 - 1e-9) - least, 0)
    if gain + here.structure < here.good / 2 or -least / 2 - here.volume < best - _HOPELESS_BELOW:
        return True
    return gain < 1e-6 and here.good <= min(before.good, 1e-6)  # the spectrum is vanishing


def _spell(log_alpha: float) -> str:
    return short_decimal(log_alpha / DECADE, 4)
