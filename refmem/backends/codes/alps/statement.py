"""The problem that the parameters of ALPS Maxent state."""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import DOUBLE
from refmem.files.sheet import Sheet
from refmem.files.tables import read_table
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.lists import Range
from refmem.problem.model import Model
from refmem.problem.numbers import whole

from ..base import Code, distance
from ..reading import Settings, block, doubles, words_of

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


class Statement:
    def __init__(self, code: Code, settings: Settings) -> None:
        self.code, self.settings = code, settings

    def kernel(self, norm: Fraction) -> Kernel:
        settings = self.settings
        key = settings["DATASPACE"].lower(), settings["KERNEL"].lower()
        if key not in _KERNELS:
            known = ", ".join(map(" ".join, _KERNELS))
            raise self.code.not_modelled(
                f"DATASPACE={key[0][:20]} with KERNEL={key[1][:20]}", f"refmem has {known}"
            )
        is_symmetric = settings.flag("PARTICLE_HOLE_SYMMETRY")
        if is_symmetric and key not in _SYMMETRIC_KERNELS:
            self.code.findings.append(
                f"Ignored: PARTICLE_HOLE_SYMMETRY, which does nothing with DATASPACE={key[0]}."
            )
        if key == ("legendre", "bosonic"):
            self.code.findings.append(
                "Ignored: KERNEL=bosonic. Legendre data are always fitted with the fermionic kernel."
            )
        name, scale = (_KERNELS | _SYMMETRIC_KERNELS if is_symmetric else _KERNELS)[key]
        return Kernel(name, settings.number("BETA"), scale if norm > 0 else -scale)

    def grid(self) -> Grid:
        settings, name = self.settings, self.settings["FREQUENCY_GRID"].lower()
        count, high = settings.count("NFREQ", 2, limits.GRID_POINTS), settings.number("OMEGA_MAX")
        if name not in _GRIDS:
            raise self.code.not_modelled(f"FREQUENCY_GRID={name[:20]}", f"use one of {', '.join(_GRIDS)}")
        if name == "log" and count % 2:
            raise self.code.not_modelled(
                "an odd NFREQ on the log grid, which then passes OMEGA_MAX,", "make it even"
            )
        low, (spacing, keys) = (
            settings.number("OMEGA_MIN") if "OMEGA_MIN" in settings else -high,
            _GRIDS[name],
        )
        shape: dict[str, Any] = {ours: settings.number(theirs) for ours, theirs in keys.items()}
        return Grid(Range(low, high, count, spacing, cells=True, **shape))

    def model(self, grid: Grid, norm: Fraction) -> Model:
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
        if not (path := self.code.source.folder / settings["DEFAULT_MODEL"]).is_file():
            raise self.code.not_modelled(
                f"DEFAULT_MODEL={name[:40]}", "if it is a file, put it in the folder"
            )
        return Model(values=np.interp(omega, *doubles(words_of(path), 0, 1)), norm=norm)

    def data(self, kernel: Kernel) -> tuple[Data, int]:
        """And the number of real data that it counts."""
        settings, parts = self.settings, 1 + kernel.is_complex
        count = settings.count("NDAT", 4, 2 * limits.DATA_POINTS)
        points, has_covariance = count // parts, bool(settings["COVARIANCE_MATRIX"])
        labels: Sequence[Fraction] = ()
        covariance = None
        path = self.code.source.folder / settings["DATA"]
        if not settings["DATA"]:
            value, error = (self._listed(key, count) for key in ("X", "SIGMA"))
        elif settings.flag("DATA_IN_HDF5"):
            value = _dataset(path, "Data", count)
            error = () if has_covariance else _dataset(path, "Error", count)
            covariance = _dataset(path, "Covariance", count**2) if has_covariance else None
        else:
            rows = _stream(path, 1 + 2 * parts)
            if len(rows) > points:
                self.code.findings.append(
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
            self.code.findings.append(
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
            self.code.findings.append(
                "Ignored: the first column of the data. It takes the rows as number 0, 1, 2, … in turn."
            )
        return {"n" if space == "frequency" else "x": range(count)}

    def _covariance(self, count: int) -> Sequence[Fraction]:
        rows = _stream(self.code.source.folder / self.settings["COVARIANCE_MATRIX"], 3)
        entries = {
            (whole(i, rows.place(row), 0, 10**9), whole(j, rows.place(row), 0, 10**9)): entry
            for row, (i, j, entry) in enumerate(rows.numbers())
        }
        if not all((i, j) in entries for i in range(count) for j in range(i + 1)):
            raise self.code.not_modelled(
                "a COVARIANCE_MATRIX with gaps, which it leaves unset,", "list every entry"
            )
        return [entries.get((i, j), Fraction(0)) for i in range(count) for j in range(count)]


def _stream(path: Path, width: int) -> Sheet:
    """It reads numbers one after another, whatever the lines."""
    sheet = words_of(path)
    words = [(word, line) for row, line in zip(sheet.rows, sheet.lines, strict=True) for word in row]
    starts = range(0, len(words) - width + 1, width)
    rows = [[word for word, _ in words[start : start + width]] for start in starts]
    return Sheet(path, "", rows, [words[start][1] for start in starts])


def _dataset(path: Path, name: str, count: int) -> Sequence[Fraction]:
    return block(read_table(path, dataset=name), 0, count, 1).column(0)
