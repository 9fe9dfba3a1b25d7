"""The report of a spectrum audit."""

import math
from dataclasses import asdict
from typing import Any

from refmem.audit.blame import CAUSES
from refmem.audit.digits import correct_digits
from refmem.audit.shapes import Peak, matched
from refmem.audit.spectrum import Judgement, SpectrumErrors
from refmem.results.spectrum import SpectrumResult

from .findings import Findings, Section, cell, describe, spell_digits

# A backend's keys in the JSON, which one that failed has too.
_MEASURES = ("digits", "error", "fit_error", "is_negative", "worst_omega", "l1", "gap", "chi2")
_FINDINGS = ("peaks", "blame", "cause", "convention", "cut_rank", "error_bars")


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
    return (
        f"No known convention or SVD cut explains it. It may be down to {culprit}, or the code may solve "
        "another problem."
    )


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
    @property
    def title(self) -> str:
        return f"Spectrum audit: {describe(self.truth.problem)}"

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


audit_spectrum = SpectrumAudit.measure
