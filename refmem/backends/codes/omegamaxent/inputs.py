"""The data of an OmegaMaxEnt run on Matsubara frequencies, and the errors that it may have given the moments."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from refmem.arithmetic import Array
from refmem.files.disk import read_bytes

from ..reading import Settings, doubles, words_of

TRANSFORMED = "Fourier_transformed_data"
_MOMENTS = ("norm of spectral function", "1st moment", "2nd moment", "3rd moment")
_TAIL_TERMS, _SHORTEST_TAIL = 6, 10


def whitened(covariance: Array, rows: Array) -> Array:
    from scipy.linalg import solve_triangular

    if np.count_nonzero(covariance) == len(covariance):
        return np.asarray(rows / np.sqrt(covariance.diagonal())[:, None])
    return np.asarray(solve_triangular(np.linalg.cholesky(covariance), rows, lower=True))


class Measured:
    """All the `values` at ω_n ≥ 0, real parts first, with their `covariance` and the Matsubara `indices`.

    A half axis is for symmetric bosons, whose data are real. `assumed_error` is set if no errors were given.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.is_bosonic, self.is_time = (
            settings.get(f"{kind} data") == "yes" for kind in ("bosonic", "imaginary time")
        )
        self.is_half = self.is_bosonic and settings.number("Im(G) column in data file") <= 0
        self.parts, self.assumed_error = 2 - self.is_half, 0.0
        if self.is_time:
            x, *parts = self._table(f"{TRANSFORMED}/Fourier_transform_G.dat").T[: 1 + self.parts]
        else:
            x, *parts = self._columns("data")
            parts[0] = parts[0] - float(settings.number("value at infinite frequency"))
        side = 1 if np.count_nonzero(x >= 0) > np.count_nonzero(x < 0) else -1
        rows = np.flatnonzero(side * x >= 0)[np.argsort(abs(x[side * x >= 0]))]
        values = np.array(parts)[:, rows] * [[1], [side]][: self.parts]
        values *= -1 if self.is_bosonic and values[0].max() > 0 else 1
        covariance = self._covariance(rows, values)
        self.values, self.covariance = values.ravel(), (covariance + covariance.T) / 2
        self.indices = np.arange(len(rows)) if (x == np.rint(x)).all() else self.indices_of(abs(x[rows]))

    def lowest(self, frequencies: Array) -> float:
        """πT"""
        return float(frequencies[1] / 2 if self.is_bosonic else frequencies[0])

    def indices_of(self, frequencies: Array) -> Array:
        return np.asarray(np.rint(frequencies / self.lowest(frequencies)) // 2)

    def places(self, rows: Array) -> Array:
        """Of their real and imaginary parts."""
        return np.concatenate([rows + part * len(self.indices) for part in range(self.parts)])

    def _table(self, name: str) -> Array:
        """As text, or in Armadillo's binary form."""
        path = self.folder / self.settings["input directory"] / name
        path = path if path.exists() else self.folder / name
        if header := re.match(rb"ARMA_MAT_BIN_FN008\n(\d{1,9}) (\d{1,9})\n", content := read_bytes(path)):
            return np.frombuffer(content[header.end() :]).reshape(int(header[1]), int(header[2]), order="F")
        sheet = words_of(path)
        return doubles(sheet, *range(sheet.width)).T

    def _columns(self, kind: str) -> Array:
        """Of the data or the error file: the first, and those of the real and the imaginary part."""
        table = self._table(self.settings[f"{kind} file"]).T
        keys = [f"{part}(G) column in {kind} file" for part in ("Re", "Im")[: self.parts]]
        return table[[0, *(self.settings.count(key, 1, len(table)) - 1 for key in keys)]]

    def _covariance(self, rows: Array, values: Array) -> Array:
        settings, blocks = self.settings, 2 * self.parts - 1
        names = [settings.get(f"{parts} covariance file", "") for parts in ("re-re", "re-im", "im-im")]
        if self.is_time and ("error file" in settings or "imaginary time covariance file" in settings):
            names = [f"{TRANSFORMED}/covar_{parts}.dat" for parts in ("ReRe", "ReIm", "ImIm")]
        elif "error file" in settings:
            return np.diag(self._columns("error")[1:, rows].ravel() ** 2)
        if all(names[:blocks]):
            real, *others = (self._table(name)[: len(rows), : len(rows)] for name in names[:blocks])
            return np.block([[real, others[0]], [others[0].T, others[1]]]) if others else real
        self.assumed_error = (
            float(settings.number("default_error_G")) * abs(values[1 - self.is_bosonic]).max()
        )
        return np.diag(np.full(values.size, self.assumed_error**2))

    def moment_covariances(self, moments: Array, lowest: float) -> Iterator[Array]:
        """Each that they may have: as the settings say, or with some from a fit of G ≈ Σ M_k/(iω_n)^(k + 1).

        It does not record where that fit begins.
        """
        count, orders = len(moments), np.arange(len(moments)) + self.is_half
        variances = self._stated_errors(moments)[orders] ** 2
        yield np.diag(variances)
        is_given = [_MOMENTS[order] in self.settings or not order for order in orders]
        choices = {tuple(is_given), (is_given[0] and not self.is_bosonic, *is_given[1:])}
        x, longest = (
            (2 * self.indices + 1 - self.is_bosonic) * lowest,
            self.settings.count("Nn_fit_fin", 1, 10**6),
        )
        for start in range(2, len(x) - _SHORTEST_TAIL + 1):
            rows = np.arange(start, min(start + longest, len(x)))
            terms = (1j * x[rows, None]) ** -np.arange(1.0, _TAIL_TERMS + 1)
            design = terms.real[:, 1::2] if self.is_half else np.vstack([terms.real, terms.imag])
            places, scales = self.places(rows), abs(design).max(axis=0)
            design = whitened(self.covariance[np.ix_(places, places)], design / scales)
            fitted = (np.linalg.inv(design.T @ design) / np.outer(scales, scales))[:count, :count]
            for given in map(np.array, choices):
                yield fitted * np.outer(~given, ~given) + np.diag(variances * given)

    def _stated_errors(self, moments: Array) -> Array:
        """By order. Without an error of its own, a moment's is a share of its natural size."""
        settings = self.settings
        norm, mean, square = np.r_[abs(self.values[: self.is_bosonic]), [0] * self.is_half, moments, 0, 0][:3]
        has_spread = _MOMENTS[2 - self.is_bosonic] in settings
        spread = np.sqrt(abs(square / norm - (mean / norm) ** 2)) if has_spread else 1
        sizes = [square, norm * spread**3] if self.is_bosonic else [spread, square, spread**3]
        errors = [float(settings.number("err_norm")) * moments[0]]
        for name, size in zip(_MOMENTS[1:], sizes, strict=False):
            is_stated = f"{name} error" in settings
            errors.append(
                float(settings.number(f"{name} error" if is_stated else "default_error_M"))
                * (is_stated or size)
            )
        return np.array(errors)
