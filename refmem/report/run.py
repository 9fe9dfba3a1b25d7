"""The report of the audit of another code's run."""

from typing import TYPE_CHECKING, Any

import numpy as np

from refmem.audit.run import RunErrors
from refmem.methods.rules import is_average

from .findings import describe, listed
from .spectrum import SpectrumAudit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST = 1e-17  # of the errors drawn


class RunAudit(RunErrors, SpectrumAudit):
    """What `audit_run` returns: a `SpectrumAudit` of the `problem` that the code solved, at the code's own α.

    `findings` are sentences on what else you must know. `rule.error` is the relative error of the code's α, and
    `rule.effect` how far that moves the spectrum; `rule` is None where α cannot be judged. `others` has the errors
    of the code's further spectra.
    """

    @property
    def title(self) -> str:
        return f"{self.code.title}, {self.run.output}: {describe(self.problem)}"

    def verdict(self) -> list[str]:
        spectrum, *remarks = super().verdict()
        others = listed([f"{name} by {error:.1e}" for name, error in self.others.items()] or [""])
        lines = [spectrum, self._on_alpha()]
        lines += [f"Under their own rules its other spectra are off, over the peak: {others}."] * bool(others)
        # Inputs that were taken from the code's own doubles have no floor to speak of.
        return lines + self.findings + (remarks if self.floor else [])

    def _on_alpha(self) -> str:
        if is_average(self.problem):
            return "It is an average over α, and is compared with the exact average over the same α."
        own = f"That is at its own α = {float(self.truth.alpha):.10g}"
        if self.rule is None:
            return f"{own}."
        exact = self.rule.exact
        rule = f"Its rule, {exact.problem.alpha and exact.problem.alpha.rule},"
        if not self.rule.error:
            return f"{own}. {rule} gives just that α in exact arithmetic."
        return (
            f"{own}. {rule} gives {float(exact.alpha):.10g} in exact arithmetic, so α is off by "
            f"{self.rule.error:.1e} of itself, which moves the spectrum by {self.rule.effect:.1e} of the peak."
        )

    def _record(self) -> dict[str, Any]:
        record, rule = super()._record(), self.rule
        record["backends"][self.code.name] |= {
            "output": self.run.output,
            "alpha": float(self.truth.alpha),
            "rule": self.run.rule and self.run.rule.rule,
            "exact_alpha": rule and float(rule.exact.alpha),
            "alpha_error": rule and rule.error,
            "alpha_effect": rule and rule.effect,
            "other_errors": self.others,
            "findings": self.findings,
        }
        return record

    def figure(self) -> "Figure":
        """The spectra, and below them what each step from the exact answer to the printed one changes."""
        from .drawing import BLUE, ORANGE, new_figure, own_style, plain, spectrum_axes

        omega, true, run = self.truth.omega.float64, self.truth.rho.float64, self.run
        height = abs(true).max()
        with own_style():
            figure = new_figure(10, 7)
            spectra, errors = figure.subplots(2, sharex=True, height_ratios=(3, 2))

            def deviation(values: Any, label: str, **style: Any) -> None:
                errors.semilogy(
                    omega, np.clip(abs(values - true) / height, _LEAST, None), label=label, **style
                )

            spectra.plot(omega, true, color="0.78", lw=6, label="exact, at its α")
            spectra.plot(omega, run.rho, color=BLUE, label=f"{plain(self.code.title)}'s spectrum")
            deviation(run.rho, "its spectrum", color=BLUE)
            if self.rule and self.rule.error:
                deviation(self.rule.exact.rho.float64, "the exact α of its rule", color="black", ls=":")
            if run.printed and (abs(np.interp(omega, *run.printed) - run.rho) > 1e-9 * height).any():
                spectra.plot(*run.printed, color=ORANGE, ls="--", label=f"{plain(run.output, 40)} as printed")
                deviation(np.interp(omega, *run.printed), "as printed", color=ORANGE, ls="--")
            # A grid may reach far past the spectrum.
            alive = np.flatnonzero(np.maximum(abs(true), abs(run.rho)) > 1e-3 * height)
            low, high = omega[max(alive[0] - 1, 0)], omega[min(alive[-1] + 1, len(omega) - 1)]
            for axes in (spectra, errors):
                spectrum_axes(axes, self.problem)
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            spectra.set(
                xlabel="",
                xlim=(max(omega[0], low - (high - low) / 4), min(omega[-1], high + (high - low) / 4)),
            )
            spectra.set_title(plain(f"{self.code.title}, {run.output}"), loc="left")
            errors.set(ylabel="error over the peak", ylim=(_LEAST, 10))
        return figure


audit_run = RunAudit.of_run
