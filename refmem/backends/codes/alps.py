"""ALPS Maxent (CQMP/Maxent)"""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.files.sheet import Sheet
from refmem.files.tables import read_table
from refmem.methods.inputs import float_inputs
from refmem.problem.data import Data
from refmem.problem.grid import Grid, trapezoid
from refmem.problem.kernel import Kernel
from refmem.problem.model import Model
from refmem.problem.numbers import Range, whole
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from .base import Code, Run, Source, distance
from .reading import Settings, block, doubles, small_texts, words_of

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
_OUTPUT = re.compile(r"(.*)\.(?:maxspec\.dat|out\.h5)")
# By DATASPACE and KERNEL: our kernel and its scale.
_KERNELS = {
    ("time", "fermionic"): ("fermionic", -1),
    ("time", "bosonic"): ("bosonic", 0.5),
    ("time", "tzero"): ("laplace", -1),
    ("legendre", "fermionic"): ("legendre", -1),
    ("legendre", "bosonic"): ("legendre", -1),
    ("frequency", "fermionic"): ("fermionic-matsubara", 1),
    ("frequency", "bosonic"): ("bosonic-matsubara-plus", 1),
    ("frequency", "anomalous"): ("anomalous-matsubara", 1),
}
_SYMMETRIC_KERNELS = {
    ("frequency", "fermionic"): ("fermionic-matsubara-im", 1),
    ("frequency", "bosonic"): ("bosonic-matsubara", 1),
    ("frequency", "anomalous"): ("anomalous-matsubara-symmetric", 1),
}
# Our spacing, and our key for its parameter and theirs.
_GRIDS: dict[str, tuple[str, dict[str, str]]] = {
    "linear": ("uniform", {}),
    "lorentzian": ("lorentzian", {"cut": "CUT"}),
    "half lorentzian": ("half-lorentzian", {"cut": "CUT"}),
    "quadratic": ("quadratic", {"spread": "SPREAD"}),
    "log": ("symmetric-log", {"innermost": "LOG_MIN"}),
}
_GAUSSIAN, _LORENTZIAN = "exp(-((omega - {})/{})^2/2)", "1/(1 + ((omega - {})/{})^2)"
# Up to a factor. Capitals are its parameters.
_MODELS = {
    "gaussian": _GAUSSIAN.format(0, "SIGMA"),
    "shiftedgaussian": _GAUSSIAN.format("SHIFT", "SIGMA"),
    "doublegaussian": " + ".join(_GAUSSIAN.format(place, "SIGMA") for place in ("SHIFT", "(-SHIFT)")),
    "twogaussians": f"NORM1/SIGMA1*{_GAUSSIAN.format('SHIFT1', 'SIGMA1')} "
    f"+ (1 - NORM1)/SIGMA2*{_GAUSSIAN.format('SHIFT2', 'SIGMA2')}",
    "lorentzian": _LORENTZIAN.format(0, "GAMMA"),
    "shiftedlorentzian": _LORENTZIAN.format("SHIFT", "GAMMA"),
    "doublelorentzian": " + ".join(_LORENTZIAN.format(place, "GAMMA") for place in ("SHIFT", "(-SHIFT)")),
    "twolorentzians": " + ".join(f"{_LORENTZIAN.format(f'SHIFT{k}', f'GAMMA{k}')}/GAMMA{k}" for k in (1, 2)),
    "linearriseexpdecay": "omega*exp(-LAMBDA*omega)",
    "quadraticriseexpdecay": "omega^2*exp(-LAMBDA*omega)",
}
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
        return bool(source.files("*.maxspec.dat") or source.files("*.out.out.h5"))

    def read(self) -> Run:
        names = {match[1] for path in self.source.files("*") if (match := _OUTPUT.fullmatch(path.name))}
        self.base = self.source.choose(sorted(names))
        self.settings = settings = self._settings()
        if unknown := [
            key for key in settings.given if key not in _DEFAULTS and not _OTHER_KEYS.fullmatch(key)
        ]:
            self.findings.append(f"Ignored: {', '.join(unknown[:9])}, which it does not know as a parameter.")
        if not (norm := settings.number("NORM")):
            raise InputError(f"{settings.path}: NORM must not be zero")
        sign, kernel, grid = 1 if norm > 0 else -1, self._kernel(norm), self._grid()
        data, count = self._data(kernel)
        omega, spectra, (alphas, probability), *printed_model = self._outputs()
        self.confirm("the grid of ω in its output", omega, grid.points(DOUBLE), _PRINTED)
        factor = Fraction(count, 2) / abs(norm)
        ends = (settings.number(key) * factor for key in ("ALPHA_MAX", "ALPHA_MIN"))
        mesh = Range(next(ends), next(ends), settings.count("N_ALPHA", 2, limits.ALPHA_POINTS), "log")
        self.confirm("its list of α", alphas * float(factor), mesh.evaluate(DOUBLE), _PRINTED)
        best = int(probability.argmax())
        problem = Problem(kernel, grid, data, self._model(grid, abs(norm)), alpha=mesh[best])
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
            curve,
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

    def _kernel(self, norm: Fraction) -> Kernel:
        settings = self.settings
        key = settings["DATASPACE"].lower(), settings["KERNEL"].lower()
        if key not in _KERNELS:
            known = ", ".join(map(" ".join, _KERNELS))
            raise self.not_modelled(
                f"DATASPACE={key[0][:20]} with KERNEL={key[1][:20]}", f"refmem has {known}"
            )
        is_symmetric = settings.flag("PARTICLE_HOLE_SYMMETRY")
        if is_symmetric and key not in _SYMMETRIC_KERNELS:
            self.findings.append(
                f"Ignored: PARTICLE_HOLE_SYMMETRY, which does nothing with DATASPACE={key[0]}."
            )
        if key == ("legendre", "bosonic"):
            self.findings.append(
                "Ignored: KERNEL=bosonic. Legendre data are always fitted with the fermionic kernel."
            )
        name, scale = (_KERNELS | _SYMMETRIC_KERNELS if is_symmetric else _KERNELS)[key]
        return Kernel(name, settings.number("BETA"), scale if norm > 0 else -scale)

    def _grid(self) -> Grid:
        settings, name = self.settings, self.settings["FREQUENCY_GRID"].lower()
        count, high = settings.count("NFREQ", 2, limits.GRID_POINTS), settings.number("OMEGA_MAX")
        if name not in _GRIDS:
            raise self.not_modelled(f"FREQUENCY_GRID={name[:20]}", f"use one of {', '.join(_GRIDS)}")
        if name == "log" and count % 2:
            raise self.not_modelled(
                "an odd NFREQ on the log grid, which then passes OMEGA_MAX,", "make it even"
            )
        low, (spacing, keys) = (
            settings.number("OMEGA_MIN") if "OMEGA_MIN" in settings else -high,
            _GRIDS[name],
        )
        shape: dict[str, Any] = {ours: settings.number(theirs) for ours, theirs in keys.items()}
        return Grid(Range(low, high, count, spacing, cells=True, **shape))

    def _model(self, grid: Grid, norm: Fraction) -> Model:
        settings, omega = self.settings, grid.points(DOUBLE)
        name = settings["DEFAULT_MODEL"].lower().replace(" ", "")
        if name == "flat":
            return Model(norm=norm)
        if name in _MODELS:
            return Model(
                re.sub(r"[A-Z]+\d?", lambda key: f"({settings.number(key[0])})", _MODELS[name]), norm=norm
            )
        if name == "generaldoublegaussian":
            shift, width, weight = (float(settings.number(key)) for key in ("SHIFT", "SIGMA", "BOSE_NORM"))
            peaks = np.exp(-(((omega + shift * (omega <= 0)) / width) ** 2) / 2)
            return Model(values=np.where(omega > 0, 1, weight) * peaks, norm=norm)
        if not (path := self.source.folder / settings["DEFAULT_MODEL"]).is_file():
            raise self.not_modelled(f"DEFAULT_MODEL={name[:40]}", "if it is a file, put it in the folder")
        return Model(values=np.interp(omega, *doubles(words_of(path), 0, 1)), norm=norm)

    def _data(self, kernel: Kernel) -> tuple[Data, int]:
        """And the number of real data that it counts."""
        settings, parts = self.settings, 1 + kernel.is_complex
        count = settings.count("NDAT", 4, 2 * limits.DATA_POINTS)
        points, has_covariance = count // parts, bool(settings["COVARIANCE_MATRIX"])
        labels: Sequence[Fraction] = ()
        covariance = None
        path = self.source.folder / settings["DATA"]
        if not settings["DATA"]:
            value, error = (self._listed(key, count) for key in ("X", "SIGMA"))
        elif settings.flag("DATA_IN_HDF5"):
            value = _dataset(path, "Data", count)
            error = () if has_covariance else _dataset(path, "Error", count)
            covariance = _dataset(path, "Covariance", count**2) if has_covariance else None
        else:
            rows = _stream(path, 1 + 2 * parts)
            if len(rows) > points:
                self.findings.append(
                    f"Left out: NDAT takes only {points} of the {len(rows)} rows of {path.name}."
                )
            rows = block(rows, 0, points, 3)
            labels = rows.column(0)
            value, error = (sum(rows.numbers(range(first, 1 + 2 * parts, 2)), ()) for first in (1, 2))
            covariance = self._covariance(count) if has_covariance else None
        # It alternates real and imaginary parts.
        order = [row for part in range(parts) for row in range(part, points * parts, parts)]
        where = self._points(kernel, labels, points)
        value = [value[row] for row in order]
        if covariance is None:
            return Data(
                value=value, error=[abs(error[row]) for row in order], opposite_sign=True, **where
            ), count
        # Its eigensolver reads the lower triangle.
        matrix = [[covariance[max(i, j) * count + min(i, j)] for j in order] for i in order]
        variances, least = (
            np.linalg.eigvalsh(np.array(matrix, float)),
            settings.number("CM_EIGENVALUE_CUTOFF"),
        )
        if dropped := int(np.count_nonzero(variances <= float(least))):
            where["eigenvalue_cut"] = f"{float(least) / variances[-1]:.6g}"
            self.findings.append(
                f"Left out: {dropped} of the covariance's {count} directions, whose variance is under "
                f"CM_EIGENVALUE_CUTOFF = {float(least):g}. Those are the most precise data."
            )
        return Data(value=value, covariance=matrix, opposite_sign=True, **where), count - dropped

    def _listed(self, key: str, count: int) -> Sequence[Fraction]:
        return [self.settings.number(f"{key}_{row}") for row in range(count)]

    def _points(self, kernel: Kernel, labels: Sequence[Fraction], count: int) -> dict[str, Any]:
        """Only in time does it read the first column."""
        space, indices = self.settings["DATASPACE"].lower(), np.arange(count)
        if space == "time":
            return {"x": labels if labels and "TAU_0" not in self.settings else self._listed("TAU", count)}
        frequencies = (2 * indices + kernel.kind.is_fermionic) * np.pi / float(self.settings.number("BETA"))
        if (
            labels
            and min(distance(np.array(labels, float), meant) for meant in (indices, frequencies)) > 1e-4
        ):
            self.findings.append(
                "Ignored: the first column of the data. It takes the rows as number 0, 1, 2, … in turn."
            )
        return {"n" if space == "frequency" else "x": range(count)}

    def _covariance(self, count: int) -> Sequence[Fraction]:
        rows = _stream(self.source.folder / self.settings["COVARIANCE_MATRIX"], 3)
        entries = {
            (whole(i, rows.place(row), 0, 10**9), whole(j, rows.place(row), 0, 10**9)): entry
            for row, (i, j, entry) in enumerate(rows.numbers())
        }
        if not all((i, j) in entries for i in range(count) for j in range(i + 1)):
            raise self.not_modelled(
                "a COVARIANCE_MATRIX with gaps, which it leaves unset,", "list every entry"
            )
        return [entries.get((i, j), Fraction(0)) for i in range(count) for j in range(count)]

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


def _stream(path: Path, width: int) -> Sheet:
    """It reads numbers one after another, whatever the lines."""
    sheet = words_of(path)
    words = [(word, line) for row, line in zip(sheet.rows, sheet.lines, strict=True) for word in row]
    starts = range(0, len(words) - width + 1, width)
    rows = [[word for word, _ in words[start : start + width]] for start in starts]
    return Sheet(path, "", rows, [words[start][1] for start in starts])


def _dataset(path: Path, name: str, count: int) -> Sequence[Fraction]:
    return block(read_table(path, dataset=name), 0, count, 1).column(0)
