"""ACFlow's MaxEnt solver, run from a TOML file."""

import re
import tomllib
from fractions import Fraction
from typing import Any

import numpy as np

from refmem import limits
from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.lists import Range
from refmem.problem.model import Model
from refmem.problem.preblur import Preblur
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from .base import Code, Run, Source, distance
from .reading import Settings, block, doubles, small_texts, words_of

# By ktype, and by whether the data are in frequency.
_KERNELS = {
    ("fermi", False): ("fermionic", 1),
    ("fermi", True): ("fermionic-matsubara", 1),
    ("boson", False): ("bosonic-full", 1),
    ("boson", True): ("bosonic-matsubara-full", 1),
    ("bsymm", False): ("bosonic", 1),
    ("bsymm", True): ("bosonic-matsubara", -2),
}
_GAUSSIAN, _LORENTZIAN = "exp(-((omega - {})/{{0}})^2)", "1/({{0}}^2 + (omega - {})^2)"
# In the width, the one position, and the two positions.
_MODELS = {
    f"{count}{name}": " + ".join(shape.format(place) for place in places)
    for name, shape in (("gauss", _GAUSSIAN), ("lorentz", _LORENTZIAN))
    for count, places in (("", ["0"]), ("1", ["{1}"]), ("2", ["{2}", "{3}"]))
} | {"risedecay": "omega^2*exp(-{0}*omega)"}
_CHOICES = {
    "solver": ("MaxEnt",),
    "ktype": ("fermi", "boson", "bsymm"),
    "grid": ("ftime", "fpart", "btime", "bpart", "ffreq", "ffrag", "bfreq", "bfrag"),
    "mesh": ("linear", "tangent", "lorentz", "halflorentz"),
    "mtype": ("flat", "file", *_MODELS),
    "method": ("chi2kink", "historic", "classic", "bryan"),
    "stype": ("sj", "br"),
}
_KEYS = re.compile(
    "finput|ngrid|nmesh|wmax|wmin|beta|offdiag|fwrite|pmodel.?|pmesh.?|exclude.*|nalph|alpha|ratio|blur"
)
_PRINTED = 1e-11  # it prints twelve decimals


class Acflow(Code):
    name, title, leaves = "acflow", "ACFlow", "a TOML file with [BASE], the data, Aout.data and chi2.data"

    @staticmethod
    def recognises(source: Source) -> bool:
        return bool(source.files("Aout.data") or (source.files("err.out") and source.files("*.toml")))

    def read(self) -> Run:
        if not self.source.files("Aout.data"):
            raise InputError(f"{self.source}: ACFlow failed and wrote no spectrum; err.out says why")
        self.settings = settings = self._settings()
        folder, method, blur = self.source.folder, settings["method"], settings.number("blur")
        is_frequency = "fr" in settings["grid"]
        name, scale = _KERNELS[settings["ktype"], is_frequency]
        kernel, grid = Kernel(name, settings.number("beta"), scale), self._grid()
        is_blurred = blur > 0 and is_frequency and settings["ktype"] != "boson"
        if is_blurred and settings["mesh"] != "linear":
            grid = Grid(grid.points(DOUBLE))  # shifting the formula of each point would take minutes
        entropies = ("shannon", "plus-minus") if settings["stype"] == "sj" else ("br", "br-plus-minus")
        problem = Problem(
            kernel,
            grid,
            self._data(kernel),
            self._model(len(grid)),
            entropy=entropies[settings.flag("offdiag")],
            preblur=Preblur(blur, "acflow") if is_blurred else None,
        )
        omega, printed = doubles(words_of(folder / "Aout.data"), 0, 1)
        self._confirm_decimals("the grid of ω in Aout.data", omega, grid.points(DOUBLE))
        model = doubles(words_of(folder / "model.data"), 1)[0]
        self._confirm_decimals("the model in model.data", model, problem.model_values(DOUBLE))
        rho = printed if is_blurred or blur <= 0 else self._before_blur(printed)
        alphas, chi2 = 10 ** doubles(words_of(folder / "chi2.data"), 0, 1)
        first, ratio = settings.number("alpha"), settings.number("ratio")
        mesh = Range(first, f"{first}/({ratio})^{len(alphas) - 1}", len(alphas), "log")
        self.confirm("the list of α in chi2.data", np.log(alphas), np.log(mesh.evaluate(DOUBLE)), 1e-9)
        if any(key.startswith("exclude") for key in settings):
            self.findings.append("Ignored: exclude, which the MaxEnt solver does not read.")
        found: dict[str, Any] = {
            "curve": (alphas, chi2),
            "printed": (omega, printed),
            "findings": self.findings,
        }
        if method == "bryan":
            return Run(
                "Aout.data", problem.replace(alpha=Alpha(rule=method, grid=mesh, prior="alpha")), rho, **found
            )
        rule = Alpha(rule=method, grid=mesh if method == "chi2kink" else None)
        alpha, last_chi2 = self._logged(chi2)
        return Run("Aout.data", problem.replace(alpha=alpha), rho, rule, chi2=last_chi2, **found)

    def _settings(self) -> Settings:
        texts = {path: text for path, text in small_texts(self.source) if re.search(r"^\[BASE\]", text, re.M)}
        if len(texts) != 1 and self.source.path not in texts:
            raise InputError(
                f"{self.source}: has {len(texts)} TOML files with a table [BASE]; name that of the run in place of "
                "FOLDER, or write one with the settings of the Julia script"
            )
        path = self.source.path if self.source.path in texts else next(iter(texts))
        try:
            tables = tomllib.loads(texts[path])
            pairs = [pair for name in ("BASE", "MaxEnt") for pair in tables.get(name, {}).items()]
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"{path}: is not TOML as ACFlow reads it: {error}") from None
        given = {key: str(value) for key, value in pairs if not isinstance(value, list)}
        given |= {
            f"{key}{k}": str(one)
            for key, value in pairs
            if isinstance(value, list)
            for k, one in enumerate(value)
        }
        settings = Settings(path, given, {})
        for key, choices in _CHOICES.items():
            if settings[key] not in choices:
                raise self.not_modelled(f'{key} = "{settings[key][:20]}"', f"refmem has {', '.join(choices)}")
        for key in given:
            if key not in _CHOICES and not _KEYS.fullmatch(key):
                raise self.not_modelled(f"{key[:40]}, a key that ACFlow 2.2 lacks, perhaps", "run without it")
        return settings

    def _grid(self) -> Grid:
        settings, mesh = self.settings, self.settings["mesh"]
        low, high, count = (
            settings.number("wmin"),
            settings.number("wmax"),
            settings.count("nmesh", 2, limits.GRID_POINTS),
        )
        if mesh == "linear":
            return Grid(Range(low, high, count))
        if mesh == "halflorentz" and low:
            self.findings.append(f"Ignored: wmin is {float(low):g}, but the mesh halflorentz starts at 0.")
            low = Fraction(0)
        cut = settings.number("pmesh0") if "pmesh0" in settings and "pmesh1" not in settings else None
        if mesh == "tangent" and cut:
            cut = Fraction(1, 2) - 1 / cut
        spacing = {"tangent": "tangent", "lorentz": "lorentzian", "halflorentz": "half-lorentzian"}[mesh]
        return Grid(Range(low, high, count, spacing, cut=cut))

    def _model(self, count: int) -> Model:
        settings, name = self.settings, self.settings["mtype"]
        if name == "file":
            return Model(
                values=block(words_of(self.source.folder / "model.inp"), 0, count, 2).column(1), norm=1
            )
        given = [settings.number(key) for key in map("pmodel{}".format, range(4)) if key in settings]
        # How many there are decides what they mean.
        places = {1: (0,), 2: (0, 1), 3: (0, 2, 3)}.get(len(given), ())
        values = dict(enumerate(map(Fraction, (2, 2, -2, 2)))) | dict(zip(places, given, strict=False))
        if len(given) > 1 and f"{{{len(given) - 1}}}" not in _MODELS.get(name, ""):
            self.findings.append(
                f'Ignored: the positions in pmodel, since mtype = "{name}" takes another number of them.'
            )
        return (
            Model()
            if name == "flat"
            else Model(_MODELS[name].format(*map("({})".format, values.values())), norm=1)
        )

    def _data(self, kernel: Kernel) -> Data:
        table = words_of(self.source.folder / self.settings["finput"])
        rows = block(table, 0, self.settings.count("ngrid", 1, limits.DATA_POINTS), 3 + kernel.is_complex)
        if len(rows) < len(table):
            self.findings.append(
                f"Left out: ngrid takes only {len(rows)} of the {len(table)} rows of the data."
            )
        if not kernel.is_complex:
            return Data(rows.column(0), rows.column(1), list(map(abs, rows.column(2))), opposite_sign=True)
        errors = rows.column(3) + rows.column(4 if min(map(len, rows.rows)) > 4 else 3)
        return Data(
            rows.column(0), rows.column(1) + rows.column(2), list(map(abs, errors)), opposite_sign=True
        )

    def _confirm_decimals(self, what: str, printed: Array, rebuilt: Array) -> None:
        self.confirm(what, printed, rebuilt, _PRINTED * (1 + 1 / abs(rebuilt).max()))

    def _before_blur(self, printed: Array) -> Array:
        """With this kernel it blurs the output alone, and Gout.data has what it found."""
        if self.settings["ktype"] != "fermi" or self.settings["method"] == "bryan":
            raise self.not_modelled(
                "blur, which with this kernel smooths the output alone,", "set blur = -1.0"
            )
        rho: Array = (
            -doubles(block(words_of(self.source.folder / "Gout.data"), 0, len(printed), 3), 2)[0] / np.pi
        )
        self.findings.append(
            f"Broadened: in time, blur is no preblur. It smooths Aout.data after the fit, by "
            f"{distance(printed, rho):.2g} of the peak. The audit takes the spectrum from Gout.data."
        )
        return rho

    def _logged(self, curve: Array) -> tuple[str | None, float | None]:
        """Its α and χ², from a saved log whose scan is that of chi2.data."""
        for _, text in small_texts(self.source):
            alpha = re.findall(r"Optimized α : (\d+\.\d+(?:e-?\d+)?)", text)
            chi2 = np.array(re.findall(r"χ² = (\d\.\d+e[+-]\d+)", text), float)
            if len(alpha) == 1 and len(chi2) > len(curve) and np.allclose(chi2[: len(curve)], curve, 1e-4, 0):
                return alpha[0], chi2[-1]
        return None, None
