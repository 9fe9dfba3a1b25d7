"""ALPS Maxent (CQMP/Maxent)"""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

from refmem import limits
from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.files.tables import read_table
from refmem.methods.inputs import float_inputs
from refmem.problem.grid import trapezoid
from refmem.problem.lists import Range
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from ..base import Code, Run, Source, distance
from ..reading import Settings, block, doubles, holds, small_texts, words_of
from .statement import Statement

_DEFAULTS = dict(
    pair.split("=")
    for pair in """DATA= COVARIANCE_MATRIX= BASENAME= DATA_IN_HDF5=0 CM_EIGENVALUE_CUTOFF=1e-10 NORM=1 N_ALPHA=60
    ALPHA_MIN=0.01 ALPHA_MAX=20 OMEGA_MAX=10 NFREQ=1000 FREQUENCY_GRID=lorentzian CUT=0.01 SPREAD=4 LOG_MIN=1e-4
    DEFAULT_MODEL=flat NORM1=0.5 SHIFT=0 SHIFT1=0 DATASPACE=time KERNEL=fermionic PARTICLE_HOLE_SYMMETRY=0""".split()  # noqa: SIM905
)
_OTHER_KEYS = re.compile(
    r"BETA|NDAT|OMEGA_MIN|TEXT_OUTPUT|VERBOSE|SELF|MAX_IT|BACKCONTINUE|GENERATE_ERR|MODEL_RUNS|SHIFT2|LAMBDA"
    r"|BOSE_NORM|(SIGMA|GAMMA)[12]?|(X|SIGMA|TAU|RUN)_\d+"
)
_SETTING = re.compile(r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^;#\n]*))""", re.M)
_PRINTED = 2e-9  # its ten digits


class Alps(Code):
    name, title, leaves = (
        "alps",
        "ALPS Maxent",
        "a parameter file, the data, and NAME.maxspec.dat or NAME.out.h5",
    )
    takes = ("select",)

    @staticmethod
    def recognises(source: Source) -> bool:
        return bool(_bases(source))

    def read(self) -> Run:
        self.base = self.source.choose(_bases(self.source))
        settings = self._settings()
        stated = Statement(self, settings)
        if unknown := [
            key for key in settings.given if key not in _DEFAULTS and not _OTHER_KEYS.fullmatch(key)
        ]:
            self.findings.append(f"Ignored: {', '.join(unknown[:9])}, which it does not know as a parameter.")
        if not (norm := settings.number("NORM")):
            raise InputError(f"{settings.path}: NORM must not be zero")
        sign, kernel, grid = 1 if norm > 0 else -1, stated.kernel(norm), stated.grid()
        data, count = stated.data(kernel)
        omega, spectra, (alphas, probability), *printed_model = self._outputs()
        self.confirm("the grid of ω in its output", omega, grid.points(DOUBLE), _PRINTED)
        factor = Fraction(count, 2) / abs(norm)
        ends = (settings.number(key) * factor for key in ("ALPHA_MAX", "ALPHA_MIN"))
        mesh = Range(next(ends), next(ends), settings.count("N_ALPHA", 2, limits.ALPHA_POINTS), "log")
        self.confirm("its list of α", alphas * float(factor), mesh.evaluate(DOUBLE), _PRINTED)
        best = int(probability.argmax())
        problem = Problem(kernel, grid, data, stated.model(grid, abs(norm)), alpha=mesh[best])
        for model in printed_model:
            self.confirm("the model in its output", sign * model, problem.model_values(DOUBLE), _PRINTED)
        if best in (0, len(mesh) - 1):
            key = "ALPHA_MIN" if best else "ALPHA_MAX"
            self.findings.append(
                f"At the edge: its likeliest α is {key}, so the range of α cuts the choice short."
            )
        self._check_bose(omega, spectra)
        rho = sign * spectra.pop("maxspec")
        self._check_back(problem, rho)
        curve = next((doubles(words_of(path), 1)[0] for path in self._files("chi2.dat")), None)
        if curve is not None:
            self.confirm("the length of its chi2.dat", len(curve), len(mesh), 0)
        rules = {"avspec": "alps_average", "chispec": "alps_chi2"}
        return Run(
            f"{self.base}.maxspec",
            problem,
            rho,
            Alpha(rule="alps_likeliest", grid=mesh),
            None if curve is None else (mesh.evaluate(DOUBLE), curve),
            chi2=None if curve is None else curve[best],
            others={name: (Alpha(rule=rules[name], grid=mesh), sign * one) for name, one in spectra.items()},
            findings=self.findings,
            if_borne_out=[
                f"Rescaled: its files give α = {alphas[best]:.6g}, but it solved at {float(factor):g} times that "
                f"(N/2 for N data, over NORM). Its probability of α lacks the N/2, so maxspec and avspec are not "
                "the classic and Bryan spectra of the literature."
            ],
        )

    def _files(self, ending: str) -> list[Path]:
        return [path for path in [self.source.folder / f"{self.base}.{ending}"] if path.exists()]

    def _settings(self) -> Settings:
        """Those whose output has our name. With MODEL_RUNS, that name ends in the model's."""
        found = []
        for path, text in small_texts(self.source):
            given = {key: "".join(value).strip() for key, *value in _SETTING.findall(text)}
            base = given.get("BASENAME") or f"{path.name.partition('.')[0]}.out"
            models = {f"{base}.{value}": value for key, value in given.items() if key.startswith("RUN_")}
            if "NDAT" in given and self.base in (base, *models):
                model = {"DEFAULT_MODEL": models[self.base]} if self.base in models else {}
                found.append(Settings(path, given | model, _DEFAULTS))
        named = [settings for settings in found if settings.path == self.source.path] or found
        if not named:
            raise InputError(
                f"{self.source}: no parameter file here sets NDAT and writes {self.base}; put it back"
            )
        if any(settings != named[0] for settings in named):
            paths = " and ".join(settings.path.name for settings in named)
            raise InputError(
                f"{self.source}: {paths} all write {self.base}; name the right one in place of FOLDER"
            )
        return named[0]

    def _outputs(self) -> tuple[Any, ...]:
        """ω, the spectra by name, α with its probability, and the model if it is printed."""
        if not self._files("maxspec.dat"):
            path = self.source.folder / f"{self.base}.out.h5"
            names = ("omega", "maximum", "average", "chi")
            omega, *three = doubles(
                read_table(path, dataset=[f"spectrum/{name}" for name in names]), 0, 1, 2, 3
            )
            curve = doubles(read_table(path, dataset=["alpha/values", "alpha/probability"]), 0, 1)
            return omega, dict(zip(("maxspec", "avspec", "chispec"), three, strict=True)), curve
        omega, rho, model = doubles(words_of(self._files("maxspec.dat")[0]), 0, 1, 2)
        spectra = {
            name: doubles(block(words_of(path), 0, len(omega), 2), 1)[0]
            for name in ("avspec", "chispec")
            for path in self._files(f"{name}.dat")
        }
        curve = doubles(words_of(self.source.folder / f"{self.base}.prob.dat"), 0, 1)
        return omega, {"maxspec": rho} | spectra, curve, model

    def _check_bose(self, omega: Array, spectra: dict[str, Array]) -> None:
        for path in self._files("maxspec_bose.dat") if "avspec" in spectra else ():
            values = doubles(words_of(path), 1)[0]
            if (
                distance(values, omega * spectra["avspec"])
                < _PRINTED
                < distance(values, omega * spectra["maxspec"])
            ):
                self.findings.append(f"Mislabelled: {path.name} holds ω times avspec, not ω times maxspec.")

    def _check_back(self, problem: Problem, rho: Array) -> None:
        """The file that is meant to show the fit."""
        for path in self._files("maxspec_back.dat"):
            p = float_inputs(problem)
            back = doubles(words_of(path), *range(1, 1 + len(p.data) // len(p.x))).ravel()
            if back.shape != p.data.shape or p.covariance is not None:
                self.findings.append(
                    f"Mislabelled: {path.name} is in the eigenbasis of the covariance, not at the data."
                )
            elif (miss := (abs(back - p.kernel @ (p.weights * rho)) / p.error).max()) > 0.5:
                is_trapezoid = distance(back, p.kernel @ (trapezoid(p.omega, DOUBLE) * rho)) < 1e-6
                self.findings.append(
                    f"Not the fit: {path.name} is up to {miss:.3g} standard errors from what maxspec gives"
                    + ", since it integrates by the trapezoid rule where the fit has cells" * is_trapezoid
                    + "."
                )


def _bases(source: Source) -> list[str]:
    """The names of its runs. Other programs of ALPS also write a NAME.out.h5."""
    paths = source.files("*.maxspec.dat") + [
        path for path in source.files("*.out.h5") if holds(path, b"probability")
    ]
    return sorted({path.name.rsplit(".", 2)[0] for path in paths})
