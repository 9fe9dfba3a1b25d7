"""The report of a spectrum audit."""

import math
from dataclasses import asdict
from typing import Any

from refmem.audit.blame import CAUSES, Blame
from refmem.audit.digits import correct_digits
from refmem.audit.shapes import Peak, matched
from refmem.audit.spectrum import Judgement, SpectrumErrors
from refmem.results.spectrum import SpectrumResult

from .findings import Findings, Section, cell, describe, listed, spell_digits

# A backend's keys in the JSON, which one that failed has too.
_MEASURES = ("digits", "error", "fit_error", "is_negative", "worst_omega", "l1", "gap", "chi2")
_FINDINGS = ("peaks", "blame", "cause", "convention", "conventions", "cut_rank", "ruled_out", "error_bars")


def diagnosis(found: Judgement) -> str:
    """Why the spectrum is not closer, in a few sentences."""
    blame, shares = found.blame, found.blame.shares
    if not found.rho.any():
        return "It is zero everywhere: the code wrote no answer, or its kernel has the other sign."
    if blame.is_model and blame.cause != "rounding":
        return "It is the default model: the search never left its start, or its α is far too large."
    sentences = []
    for cause in CAUSES:
        named = [suspect for suspect in blame.suspects if suspect.cause == cause]
        if cause == "convention" and named:
            sentences += [f"It follows another convention, {s.name}: {s.explanation}." for s in named]
            sentences.append(f"That costs {cell(shares[cause])}.")
        elif named:
            sentences.append(f"I{named[0].explanation[1:]}, which costs {cell(shares[cause])}.")
    left = "The other" if sentences else "Its error of"
    if shares["optimiser"]:
        sentences.append(
            f"{left} {shares['optimiser']:.1e} is the optimiser's: the spectrum has the optimum's form, and "
            "stops short of it."
        )
    elif blame.ruled_out and found.error_bars:
        sentences.append(
            f"{left} {shares['unexplained']:.1e} may be bias, as of a sampler with too few delta functions, or "
            "its error bars may be too small."
        )
    elif blame.ruled_out:
        sentences.append(
            f"{left} {shares['unexplained']:.1e} is unexplained. The audit found no sign of "
            f"{listed(blame.ruled_out, 'or')}. The code may solve another problem, change its answer "
            "afterwards, or have a search whose early stop leaves no trace."
        )
    elif blame.storage:
        sentences.append(f"{'The rest' if sentences else 'That'} is rounding: {listed(blame.storage)}.")
    else:
        sentences.append(
            "The rest is rounding." if sentences else "That is about as close as float64 inputs allow."
        )
    return " ".join(sentences)


def in_brief(blame: Blame) -> str:
    """The leading cause, and what the code was found to do."""
    details = [f"rank {s.rank}" if s.rank else s.name for s in blame.suspects if s.cause != "space"]
    return blame.cause + f" ({', '.join(details)})" * bool(details)


def hidden_faults(found: Judgement, truth: SpectrumResult) -> list[str]:
    """What costs digits although the deviation over the peak height does not show it."""
    sentences = []
    if found.is_negative:
        lowest = found.rho.argmin()
        sentences.append(
            f"It is negative, down to {found.rho[lowest]:.2g} at ω = {truth.omega.float64[lowest]:.4g}. No "
            "maximum-entropy spectrum is, so none of its digits count."
        )
    if correct_digits(found.fit_error) < correct_digits(found.error):
        what = "the data or the constraints" if truth.problem.constraints else "the data"
        chi2 = f": χ² is {found.chi2:.6g} where the truth has {float(truth.chi2):.6g}"
        sentences.append(
            f"Its fit to {what} is off by {found.fit_error:.1e}, which leaves "
            f"{spell_digits(correct_digits(found.fit_error))}{chi2 * (not math.isnan(found.chi2))}."
        )
    return sentences


class SpectrumAudit(SpectrumErrors, Findings):
    """What `audit_spectrum` returns. `truth` is the proved result, and `floor` is how far rounding the inputs to
    float64 moves it.

    `backends` maps the name of each code that gave a spectrum to its measures, such as `error`, `digits` and
    `blame.cause`. `failures` says what the others did instead. `short_of(digits)` lists the codes that lack so many
    digits.
    """

    @property
    def title(self) -> str:
        return f"Spectrum audit: {describe(self.truth.problem)}"

    def verdict(self) -> list[str]:
        lines = [self._on(name, found) for name, found in self.backends.items()]
        lines += [f"{name} {failure}." for name, failure in self.failures.items()]
        if self.share is not None:
            needs = [
                f"{count:,} points for {digits} digits"
                for digits in (3, 6, 9)
                if (count := self.share.points_for(digits))
            ]
            lines.append(
                f"The errors above are the solver's, against the exact answer on its {len(self.truth.omega)} points. "
                f"The grid's share is {cell(self.share.error)} of the peak: the distance from that "
                "answer to the continuous "
                "one." + (f" An even grid needs about {listed(needs)}." if needs else "")
            )
        elif self.grid_error is not None:
            lines.append(
                f"The truth was solved on the code's own grid, with {self.truth.problem.omega.weights} weights. "
                f"Apart from the error above, that grid moves the exact answer by {cell(self.grid_error)} of the peak."
            )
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
        if self.truth.status == "bounded":
            lines.append(
                "No optimum is proved in the problem's search space. The comparison is with the best "
                "spectrum that the reference found there, and no code can pass."
            )
        elif problem.search.is_restricted:
            lines.append(f"The truth is the {self.truth.status} optimum in the problem's own search space.")
        if self.truth.status == "assumed":
            lines.append(" ".join(["The truth's digits rest on an assumption.", *self.truth.notes]))
        if problem.preblur is not None:
            lines.append(
                "The blurred spectra are compared. χ² and Q belong to the hidden spectrum, so they are not "
                "given for the codes."
            )
        return lines

    def _on(self, name: str, found: Judgement) -> str:
        words = [f"{name}: {spell_digits(found.digits)}"]
        words[0] += (
            f"; off by {found.error:.1e} of the peak at ω = {found.worst_omega:.4g}." if found.error else "."
        )
        words += hidden_faults(found, self.truth)
        if bars := found.error_bars:
            words.append(
                f"It {'agrees' if bars.consistent else 'does not agree'} with the truth within its error "
                f"bars: the largest deviation is {bars.largest:.3g} σ, at ω = {bars.worst_omega:.4g}, and "
                f"noise would stay below {bars.limit:.2g} σ."
            )
        if not (bars and bars.consistent):
            words.append(diagnosis(found))
        if found.gap < -1e-12 * abs(float(self.truth.q)) and self.truth.problem.constraints:
            words.append("Its Q is above the truth's only because it misses the constraints.")
        return " ".join(words)

    def sections(self) -> list[Section]:
        judged, true_peaks = self.backends.items(), self.true_peaks

        def peak_cells(found: list[Peak | None]) -> list[str]:
            return [f"{peak.position:.5g} | {peak.width:.4g}" if peak else "missing" for peak in found]

        sections = [
            Section(
                "The error is the largest deviation over the true peak height, and the fit is the largest "
                "relative change that the data can see. L1 is over the true weight, and the gap is the true "
                "Q minus the code's.",
                ["", "digits", "error", "fit", "L1", "gap", "χ²"],
                [["truth", "", "", "", "", "", f"{float(self.truth.chi2):.8g}"]]
                + [
                    [
                        name,
                        str(j.digits),
                        *map(cell, (j.error, j.fit_error, j.l1, j.gap)),
                        cell(j.chi2, ".8g"),
                    ]
                    for name, j in judged
                ],
            ),
            Section(
                "Where the error comes from, each share over the true peak height.",
                ["", *CAUSES, "mostly"],
                [
                    [name, *(cell(part) if part else "0" for part in j.blame.shares.values()), j.blame.cause]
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
            Section(
                "The grid's share on even grids with trapezoid weights, over the continuous spectrum's peak.",
                ["points", "share"],
                [
                    [f"{count:,}", cell(error)]
                    for count, error in (self.share.ladder if self.share else {}).items()
                ],
            ),
        ]
        return [section for section in sections if section.rows]

    def _record(self) -> dict[str, Any]:
        failed = {
            name: {"failure": why, **dict.fromkeys((*_MEASURES, *_FINDINGS)), "digits": 0}
            for name, why in self.failures.items()
        }
        values = {
            key: float(self.truth.values[key]) for key in ("alpha", "chi2", "q") if key in self.truth.values
        }
        entries = {name: self._entry(found) for name, found in self.backends.items()} | failed
        shared = {"alpha": values["alpha"], "grid_error": self.grid_error}
        return {
            "backends": {name: entry | shared for name, entry in entries.items()},
            "floor": self.floor,
            "grid": self.share
            and {
                "share": self.share.error,
                "ladder": [{"points": count, "share": error} for count, error in self.share.ladder.items()],
                "points_for_digits": {str(digits): self.share.points_for(digits) for digits in range(1, 17)},
            },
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
            "conventions": [suspect.name for suspect in blame.conventions],
            "cut_rank": blame.rank,
            "ruled_out": blame.ruled_out,
            "error_bars": found.error_bars and asdict(found.error_bars),
        }


audit_spectrum = SpectrumAudit.measure
