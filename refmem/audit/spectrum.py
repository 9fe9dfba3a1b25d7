"""The audit of spectra: how far each is from the optimum, and why."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.backends import spectrum as own
from refmem.problem.settings import Search
from refmem.progress import report
from refmem.reference.measures import assess
from refmem.reference.result import Result

from .blame import CAUSES, Blame, Inquiry
from .findings import Findings, Section, cell, correct_digits, spell_digits
from .running import Codes, Unusable, answer_of, named
from .shapes import ErrorBars, Peak, checked_spectrum, judge_error_bars, matched, over_peak, peaks
from .truth import Source, describe, truth_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A backend's keys in the JSON, which one that failed has too.
_MEASURES = ("digits", "error", "worst_omega", "l1", "gap", "chi2")
_FINDINGS = ("peaks", "blame", "cause", "convention", "cut_rank", "error_bars")


@dataclass(frozen=True)
class Judgement:
    """One spectrum against the truth. `error` is over the true peak height and `l1` over the true weight.

    `gap` is the true Q minus its Q: NaN if a negative ρ leaves it without an entropy.
    """

    rho: Array
    error: float
    worst_omega: float
    l1: float
    gap: float
    chi2: float
    peaks: list[Peak]
    blame: Blame
    errors: Array | None
    error_bars: ErrorBars | None

    @property
    def digits(self) -> int:
        return correct_digits(self.error)


def audit_spectrum(
    problem: Source, backends: Codes | None = None, *, space: Search | None = None
) -> "SpectrumAudit":
    """Compare backends with the proved spectrum of a problem, a result, a file, a folder or a golden case.

    `backends` are names or functions, or a mapping from names to those or to finished spectra: ρ, a pair
    (ρ, standard errors) or a result. By default they are all of refmem's own that can solve the problem.
    `space` says where the codes search, if not everywhere.
    """
    codes = None if backends is None else named("spectrum", backends)
    inquiry = Inquiry(truth_of(problem, "spectrum"))
    if codes is None:
        codes = named("spectrum", own.suitable(inquiry.inputs))
    judgements, failures = {}, {}
    for name, code in codes.items():
        report(f"running {name}")
        faithful = getattr(code, "__module__", "") == own.__name__
        searched = None if faithful else space
        if code is own.extended or code is own.fourier:
            usual = own.usual_space(code, inquiry.inputs)
            searched = next(s for s in (space, inquiry.problem.search, usual) if s and s.space == usual.space)
            code = partial(own.in_span, search=searched)
        try:
            judgements[name] = judge(inquiry, answer_of(code, inquiry.inputs), searched, faithful)
        except Unusable as failure:
            failures[name] = str(failure)
    return SpectrumAudit(inquiry.truth, inquiry.floor, judgements, failures)


def judge(inquiry: Inquiry, answer: Any, space: Search | None = None, faithful: bool = False) -> Judgement:
    truth, omega, weights = inquiry.truth, inquiry.inputs.omega, inquiry.inputs.weights
    if isinstance(answer, Result):
        answer = (answer.arrays.get("rho"), answer.arrays.get("rho_error"))
    is_pair = isinstance(answer, tuple) and len(answer) == 2 and hasattr(answer[0], "__len__")
    rho, errors = answer if is_pair else (answer, None)
    rho = checked_spectrum(rho, omega)
    errors = None if errors is None else checked_spectrum(errors, omega, "error bars")
    with DOUBLE:
        if rho.min() < 0:
            p = inquiry.inputs
            measures = {
                "q": math.nan,
                "chi2": np.sum(own.whitener(p).apply(p.kernel @ (weights * rho) - p.data) ** 2),
            }
        else:
            measures = assess(truth.problem, rho, truth.values["alpha"])
        deviation = rho - inquiry.rho
        return Judgement(
            rho=rho,
            error=over_peak(deviation, inquiry.rho),
            worst_omega=float(omega[abs(deviation).argmax()]),
            l1=float(weights @ abs(deviation) / (weights @ inquiry.rho)),
            gap=float(truth.q - measures["q"]),
            chi2=float(measures["chi2"]),
            peaks=peaks(omega, rho),
            errors=errors,
            error_bars=None if errors is None else judge_error_bars(omega, deviation, errors),
            blame=inquiry.blame(rho, space, faithful),
        )


def diagnosis(found: Judgement) -> str:
    """Why the spectrum is not closer, in a sentence or two."""
    blame, rest = found.blame, found.blame.shares["optimiser"]
    if blame.cause == "rounding":
        return "That is about as close as float64 inputs allow."
    if not found.rho.any():
        return "It is zero everywhere: the code wrote no answer, or its kernel has the other sign."
    reasons = []
    if blame.convention:
        reasons.append(
            f"It follows another convention, {blame.convention.name}: {blame.convention.explanation}."
        )
    if blame.rank:
        reasons.append(
            f"It cuts the SVD after {blame.rank} singular values, which costs {cell(blame.shares['cut'])}."
        )
    if blame.shares["space"] > 0:
        reasons.append(
            f"Its search space accounts for {blame.shares['space']:.1e}, going by "
            "the best spectrum that the reference finds there."
        )
    culprit = (
        "bias, as of a sampler with too few delta functions, or to error bars that are too small"
        if found.error_bars
        else "the optimiser"
    )
    if reasons:
        return " ".join([*reasons, f"That leaves {rest:.1e} to {culprit}."])
    return f"No known convention or SVD cut explains it: it is down to {culprit}."


@dataclass(frozen=True)
class SpectrumAudit(Findings):
    """`backends` has those that gave a spectrum, and `failures` says what the others did instead.

    `floor` is the error of the exact solution for the inputs rounded to float64.
    """

    truth: Result
    floor: float
    backends: dict[str, Judgement]
    failures: dict[str, str]

    @property
    def title(self) -> str:
        return f"Spectrum audit: {describe(self.truth.problem)}"

    @property
    def true_peaks(self) -> list[Peak]:
        return peaks(self.truth.omega.float64, self.truth.rho.float64)

    def short_of(self, digits: int) -> list[str]:
        """The backends that do not have that many digits."""
        return [*self.failures, *(name for name, found in self.backends.items() if found.digits < digits)]

    def verdict(self) -> list[str]:
        lines = [self._on(name, found) for name, found in self.backends.items()]
        lines += [f"{name} {failure}." for name, failure in self.failures.items()]
        if math.isnan(self.floor):
            lines.append(
                "The floor is not known: the inputs rounded to float64 have no exact solution to compare."
            )
        else:
            lines.append(
                f"Rounding the inputs to float64 moves the exact answer by {self.floor:.1e} of the peak, so "
                f"no double-precision code can count on more than {correct_digits(self.floor)} digits."
            )
        problem = self.truth.problem
        if problem.alpha and problem.alpha.rule:
            lines.append(
                f"The {problem.alpha.rule} rule gives α = {float(self.truth.alpha):.8g}; Q is taken there."
            )
        if problem.search.space != "full":
            lines.append(
                f"The truth here is the {self.truth.status} answer in the problem's own search space."
            )
        return lines

    def _on(self, name: str, found: Judgement) -> str:
        words = [f"{name}: {spell_digits(found.digits)}"]
        words[0] += (
            f"; off by {found.error:.1e} of the peak at ω = {found.worst_omega:.4g}." if found.error else "."
        )
        if bars := found.error_bars:
            words.append(
                f"It {'agrees' if bars.consistent else 'does not agree'} with the truth within its error "
                f"bars: the largest deviation is {bars.largest:.3g} σ, at ω = {bars.worst_omega:.4g}, and "
                f"noise would stay below {bars.limit:.2g} σ."
            )
        if not (bars and bars.consistent):
            words.append(diagnosis(found))
        if found.rho.min() < 0:
            words.append("It is negative in places, so it has no entropy and no Q.")
        elif found.gap < -1e-12 * abs(float(self.truth.q)) and self.truth.problem.constraints:
            words.append("Its Q is above the truth's only because it misses the constraints.")
        return " ".join(words)

    def sections(self) -> list[Section]:
        judged, true_peaks = self.backends.items(), self.true_peaks

        def peak_cells(found: list[Peak | None]) -> list[str]:
            return [f"{peak.position:.5g} | {peak.width:.4g}" if peak else "missing" for peak in found]

        sections = [
            Section(
                "The error is the largest deviation over the true peak height, L1 is over the true weight, "
                "and the gap is the true Q minus the code's.",
                ["", "digits", "error", "L1", "gap", "χ²"],
                [["truth", "", "", "", "", f"{float(self.truth.chi2):.8g}"]]
                + [
                    [name, str(j.digits), *map(cell, (j.error, j.l1, j.gap)), f"{j.chi2:.8g}"]
                    for name, j in judged
                ],
            ),
            Section(
                "Where the error comes from, each share over the true peak height.",
                ["", *CAUSES, "mostly"],
                [
                    [
                        name,
                        *(cell(share) if share else "0" for share in j.blame.shares.values()),
                        j.blame.cause,
                    ]
                    for name, j in judged
                ],
            ),
            Section(
                "Peaks: position | full width at half height.",
                ["", *(f"peak {k + 1}" for k in range(len(true_peaks))), "in all"],
                [
                    [name, *peak_cells(matched(true_peaks, found)), str(len(found))]
                    for name, found in [("truth", true_peaks), *((name, j.peaks) for name, j in judged)]
                ],
            ),
            Section(
                "Deviations in standard errors.",
                ["", "rms", "largest", "within 2 σ"],
                [
                    [name, f"{bars.rms:.3g}", f"{bars.largest:.3g}", f"{bars.within_two:.0%}"]
                    for name, j in judged
                    if (bars := j.error_bars)
                ],
            ),
        ]
        return [section for section in sections if section.rows]

    def figure(self) -> "Figure":
        from .spectrum_figure import spectra

        return spectra(self)

    def _record(self) -> dict[str, Any]:
        failed = {
            name: {"failure": why, **dict.fromkeys((*_MEASURES, *_FINDINGS)), "digits": 0}
            for name, why in self.failures.items()
        }
        values = {
            key: float(self.truth.values[key]) for key in ("alpha", "chi2", "q") if key in self.truth.values
        }
        return {
            "backends": {name: self._entry(found) for name, found in self.backends.items()} | failed,
            "floor": self.floor,
            "truth": {"status": self.truth.status, **values, "peaks": list(map(asdict, self.true_peaks))},
        }

    def _entry(self, found: Judgement) -> dict[str, Any]:
        blame = found.blame
        return {
            "failure": None,
            **{key: getattr(found, key) for key in _MEASURES},
            "peaks": [peak and asdict(peak) for peak in matched(self.true_peaks, found.peaks)],
            "blame": blame.shares,
            "cause": blame.cause,
            "convention": blame.convention and blame.convention.name,
            "cut_rank": blame.rank,
            "error_bars": found.error_bars and asdict(found.error_bars),
        }
