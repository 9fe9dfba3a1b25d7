"""OmegaMaxEnt. Its kernel integrates a spline, and it fits some moments along with the data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from refmem import limits
from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.files.disk import check_count
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from ..base import Code, Run, Source
from ..reading import Settings, doubles, small_texts, words_of
from .inputs import TRANSFORMED, Measured, whitened
from .spline import kernel_rows

_PREFIX = "optimal_spectral_function_"
_RESULTS = f"OmegaMaxEnt_final_result*/{_PREFIX}*tem*_alpha*.dat"
# A key ends where its explanation begins, which may hold a colon in brackets.
_SETTING = re.compile(r"^([^,:\n]+?)(?:,[^:\n]*| \([^\n]*\))?:[ \t]*([^:\n]*)$", re.M)
_DEFAULTS = {
    **{
        f"{part}(G) column in {kind} file": column
        for part, column in (("Re", "2"), ("Im", "3"))
        for kind in ("data", "error")
    },
    "value at infinite frequency": "0",
    "input directory": ".",
    "default_error_G": "1e-4",
    "default_error_M": "1e-3",
    "err_norm": "1e-4",
    "Nn_fit_fin": "300",
}
_USUAL_RULE = {"chi2_alpha_smooth_range": 0.5, "f_scale_lalpha_lchi2": 0.2}
_MOST_POINTS = 3000
_STRAY = 1e-10  # of the peak; it keeps ρ positive by a penalty alone


class OmegaMaxEnt(Code):
    name, title, leaves = "omegamaxent", "OmegaMaxEnt", "the data, beside a folder OmegaMaxEnt_final_result"
    takes = ("select",)

    @staticmethod
    def recognises(source: Source) -> bool:
        return bool(_results(source) or source.files("OmegaMaxEnt_final_result*/*"))

    def read(self) -> Run:
        if not (results := _results(self.source)):
            raise InputError(
                f"{self.source}: {self.title} found no optimal α and wrote no spectrum; its log says why"
            )
        self.path = results[self.source.choose(results)]
        tag = self.path.stem.removeprefix(_PREFIX)
        series, _, named_alpha = tag.rpartition("_alpha")
        self.settings = self._settings()
        measured = Measured(self.source.folder, self.settings)
        omega, rho = self._output(self.path.stem, 2)
        check_count(self.path, len(omega), _MOST_POINTS, "frequencies")
        grid, model = self._output(f"default_model_{series}", 2)
        self.confirm("the grid of its default model", grid, omega, 1e-12)
        frequencies, *fit = self._output(f"G_opt_{tag}", 1 + measured.parts)
        has_moments = self.path.with_name(f"moments_optimal_spectrum_{tag}.dat").exists()
        moments, reached = (
            self._output(f"moments_optimal_spectrum_{tag}", 2) if has_moments else np.zeros((2, 0))
        )
        alphas, chi2 = self._output(f"chi2_vs_alpha_{series}", 2)
        index = int(abs(alphas - float(named_alpha)).argmin())

        # The spectrum is zero at the far ends, which are no unknowns.
        inner, places = slice(1 - measured.is_half, -1), self._kept(measured, frequencies)
        kernel, moment_rows = kernel_rows(
            omega, frequencies, len(moments), measured.is_bosonic, measured.is_half
        )
        columns = np.column_stack([kernel[:, inner], measured.values[places], np.ravel(fit)])
        table = whitened(measured.covariance[np.ix_(places, places)], columns)
        miss = abs(table[:, :-2] @ rho[inner] - table[:, -1]).max()
        self.findings.append(
            "Not recorded: its kernel. The audit integrates the spline again in doubles, which gives its fit to "
            f"within {miss:.1e} standard errors."
        )
        if -_STRAY * rho.max() < rho.min() < 0:
            self.findings.append(
                f"Negative: its tails dip to {rho.min():.1e}, which the audit takes for zero."
            )
            rho = rho.clip(0)
        constraints = []
        weights = np.gradient(omega)[inner] / (2 * np.pi) * (1 + measured.is_half * (omega[inner] > 0))
        if has_moments:
            # What its χ² has beyond the data's part shows which errors it gave the moments.
            rest = chi2[index] - np.sum((table[:, -2] - table[:, -1]) ** 2)
            columns = np.column_stack([moment_rows[:, inner], moments, reached])
            tables = [
                whitened(one, columns)
                for one in measured.moment_covariances(moments, measured.lowest(frequencies))
            ]
            misses = np.nan_to_num(
                [abs(np.sum((one[:, -2] - one[:, -1]) ** 2) - rest) for one in tables], nan=np.inf
            )
            if misses.min() < 1e-6 * abs(rest) + 1e-9 * chi2[index]:
                table = np.vstack([table, tables[misses.argmin()]])
            else:
                constraints = list(zip(moment_rows[:, inner] / weights, reached, strict=True))
        data = Data(range(len(table)), table[:, -2], 1, opposite_sign=True)
        problem = Problem(
            table[:, :-2] / weights,
            Grid(omega[inner], weights),
            data,
            model[inner],
            constraints,
            alpha=alphas[index] / 2,
        )
        convention = (
            f"Rescaled: it minimises χ² − αS, so its α of {alphas[index]:.6g} is twice ours, and it integrates its "
            "spectrum with dω/2π."
        )
        run = Run(self.path.name, problem, rho[inner], findings=self.findings, if_borne_out=[convention])
        if constraints:
            self.findings.append(
                f"Not recorded: the errors of its {len(moments)} moments. The audit holds those at the values that it "
                "reached, so it cannot see a fault in them, and does not judge α."
            )
            squares = self._output(f"error_G_opt_{tag}", 0)[1:] ** 2
            return replace(run, chi2=float(squares.sum()))
        rule = self._rule(alphas / 2)
        return replace(run, rule=rule, curve=(alphas / 2, chi2) if rule else None, chi2=chi2[index])

    def _output(self, name: str, width: int) -> Array:
        """That many columns, or all."""
        sheet = words_of(self.path.with_name(f"{name}.dat"))
        return doubles(sheet, *range(width or sheet.width))

    def _settings(self) -> Settings:
        """It copies both of its parameter files beside its results."""
        texts = [
            text
            for _, text in small_texts(Source(self.path))
            if re.search("^(data file:|Nn_min,)", text, re.M)
        ]
        given = {
            key: value.strip() for text in texts for key, value in _SETTING.findall(text) if value.strip()
        }
        settings, limit = Settings(self.path.parent, given, _DEFAULTS), "value at infinite frequency"
        if settings.get(f"finite {limit}") == "yes" and not settings.number(limit):
            raise self.not_modelled(f"a finite {limit} that it has to find", "give the value")
        if "_err_" in self.path.parent.name:
            raise self.not_modelled("added noise relative error", "run without it")
        return settings

    def _kept(self, measured: Measured, frequencies: Array) -> Array:
        rows = np.flatnonzero(np.isin(measured.indices, measured.indices_of(frequencies)))
        self.confirm("the list of frequencies in G_opt", len(frequencies), len(rows), 0)
        if measured.is_time:
            self.findings.append(
                f"Transformed: it fits the Fourier transform of G(τ), which the audit takes from {TRANSFORMED}."
            )
        if measured.assumed_error:
            self.findings.append(
                f"Assumed: no errors were given, so it takes {measured.assumed_error:.3g} for each datum."
            )
        if len(rows) < len(measured.indices):
            self.findings.append(
                f"Left out: it fits {len(rows)} of the {len(measured.indices)} frequencies, up to "
                f"{frequencies[-1]:.4g}."
            )
        return measured.places(rows)

    def _rule(self, alphas: Array) -> Alpha | None:
        settings = self.settings
        changed = [
            key
            for key, usual in _USUAL_RULE.items()
            if key in settings and float(settings.number(key)) != usual
        ]
        changed += [key for key in ("maximum optimal alpha", "minimum optimal alpha") if key in settings]
        changed += ["the number of α"] * (len(alphas) > limits.ALPHA_POINTS)
        if changed:
            self.findings.append(f"Not judged: its rule for α, because of {' and '.join(changed)}.")
        return None if changed else Alpha(rule="omegamaxent", grid=alphas)


def _results(source: Source) -> dict[str, Path]:
    """By the end of their names, after the output directory if there is one."""
    return {
        str(path.parent.parent.relative_to(source.folder) / path.stem.removeprefix(_PREFIX)): path
        for pattern in (_RESULTS, f"*/{_RESULTS}")
        for path in source.files(pattern)
    }
