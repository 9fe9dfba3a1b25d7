"""ALF's classic MaxEnt: `Max_SAC.out` with Stochastic = .false."""

import re
from fractions import Fraction
from itertools import product

import numpy as np

from refmem import limits
from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.files.sheet import Sheet
from refmem.methods.inputs import float_inputs
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.lists import Range
from refmem.problem.model import Model
from refmem.problem.numbers import whole
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from .base import Code, Run, Source, distance
from .reading import Settings, block, doubles, text_of, words_of

_SYMMETRIC = "fermionic-symmetric"
_KERNELS = dict.fromkeys(("P", "PP"), "fermionic") | dict.fromkeys(("P_PH", "PH", "PH_C"), _SYMMETRIC)
_KERNELS["T0"] = "laplace"
_FACTORS = {"PH": "1/(1 + exp(−βω))", "PP": "tanh(βω/2)/ω", "PH_C": "tanh(βω/2)/ω"}
_MOST_POINTS = 7000  # undoing the broadening takes a square matrix
_UNDOING_NOISE = 1e-13  # of the peak


class Alf(Code):
    name, title, leaves = "alf", "ALF", "g_dat, parameters, Green_cl, Data_out_cl and Max_cl_log"

    @staticmethod
    def recognises(source: Source) -> bool:
        return bool(source.files("g_dat") or source.files("Green_cl"))

    def read(self) -> Run:
        folder, settings = self.source.folder, self._settings()
        table = words_of(folder / "g_dat")
        header = block(table, 0, 1, 5)
        self.beta, self.channel = header.number(0, 2), header.rows[0][4].strip("'\"").upper()
        if self.channel not in _KERNELS:
            raise self.not_modelled(f"the channel {self.channel[:20]}", f"use one of {', '.join(_KERNELS)}")
        rows = block(table, 1, whole(header.number(0, 0), header.place(0), 1, limits.DATA_POINTS), 3)
        *kept, fit = doubles(words_of(folder / "Data_out_cl"), 0, 1, 2, 3)
        data = self._data(table, rows, np.array(kept), settings.number("N_COV") == 1)
        low, count = settings.number("OM_ST"), settings.count("NDIS", 2, _MOST_POINTS)
        if _KERNELS[self.channel] == _SYMMETRIC and low:
            self.findings.append(f"Ignored: Om_st is {float(low):g}, but channel {self.channel} starts at 0.")
            low = Fraction(0)
        if (step := (settings.number("OM_EN") - low) / count) <= 0:
            raise InputError(f"{settings.path}: Om_en must be above Om_st")
        labels, values = doubles(words_of(folder / "Green_cl"), 1, 3)
        steps = np.arange(count) + (labels[0] > low + step / 2)
        self.confirm("the ω column of Green_cl", labels, float(low) + float(step) * steps, 1e-6)

        # Data_out_cl has the fit, which tells on which grid and from which spectrum it was made.
        kernel = Kernel(_KERNELS[self.channel], self.beta, "1/pi")
        grids = [
            Grid(Range(low + k * step, low + (k + count - 1) * step, count), "rectangle") for k in (1, 0)
        ]
        matrices = [(grid, float_inputs(Problem(kernel, grid, data)).kernel * float(step)) for grid in grids]
        factor = self._factor(labels)
        shown = values / factor
        (grid, _), rho = min(
            product(matrices, (self._sharpened(labels, values, float(step)) / factor, shown)),
            key=lambda pair: distance(pair[0][1] @ pair[1], fit),
        )
        omega = grid.points(DOUBLE)
        self._describe_output(omega, rho, labels, shown)
        ends = (0, len(rows) - 1) if _KERNELS[self.channel] == "fermionic" else (0,)
        model = self._model(omega, float(step), sum(rows.number(end, 1) for end in ends))
        alpha, chi2 = self._last_step()
        problem = Problem(kernel, grid, data, model, alpha=alpha)
        used = doubles(words_of(folder / "Default_used"), 1)[0]
        rebuilt = problem.model_values(DOUBLE)
        self.confirm("the model in Default_used", used, rebuilt, 1e-7 * (1 + 1 / rebuilt.max()))
        rule = Alpha(rule="classic")
        return Run("Green_cl", problem, rho, rule, chi2=chi2, printed=(labels, shown), findings=self.findings)

    def _settings(self) -> Settings:
        path = self.source.folder / "parameters"
        text = re.sub("!.*", "", text_of(path)).upper()
        groups = " ".join(re.findall(r"&VAR_(?:ERRORS|MAX_STOCH)\b([^/]*)", text))
        given = dict(re.findall(r"\b(\w{1,40})\s*=\s*([^\s,]+)", groups))
        settings = Settings(path, given, {"STOCHASTIC": "T", "N_COV": "0"})
        if settings.flag("STOCHASTIC"):
            raise self.not_modelled(
                "Stochastic = .true.",
                "only the classic method has an exact answer, so run with Stochastic = .false.",
            )
        return settings

    def _data(self, table: Sheet, rows: Sheet, kept: Array, has_covariance: bool) -> Data:
        """The rows that Data_out_cl lists."""
        count, given = len(rows), doubles(rows, 0, 1, 2)
        chosen = [int(abs(given[0] - tau).argmin()) for tau in kept[0]]
        for printed, stated in zip(kept[: 3 - has_covariance], abs(given[:, chosen]), strict=False):
            self.confirm("the table of data in Data_out_cl", abs(printed), stated, 1e-7)
        if left := sorted(set(range(count)) - set(chosen)):
            times = ", ".join(f"{tau:g}" for tau in given[0, left[:6]]) + ", …" * (len(left) > 6)
            self.findings.append(f"Left out: it fits {len(chosen)} of the {count} data, without τ = {times}.")
        tau, value, error = (rows.select(chosen).column(column) for column in range(3))
        if has_covariance:
            flat = block(table, 1 + count, count**2, 1).column(0)
            # Its eigensolver reads the upper triangle.
            covariance = [[flat[min(i, j) * count + max(i, j)] for j in chosen] for i in chosen]
            return Data(tau, value, covariance=covariance, opposite_sign=True)
        if len(table) == 1 + count + count**2:
            self.findings.append(
                "Ignored: g_dat holds a covariance, but N_cov is not 1, so the errors count alone."
            )
        return Data(tau, value, list(map(abs, error)), opposite_sign=True)

    def _factor(self, omega: Array) -> Array:
        """What the channel's output is, over ρ."""
        half = float(self.beta) * omega / 2
        with DOUBLE:
            if self.channel == "PH":
                return np.asarray((1 + np.tanh(half)) / 2)
            if self.channel in _FACTORS:
                return np.where(abs(omega) < 1e-10, float(self.beta) / 2, np.tanh(half) / omega)
        return np.ones(len(omega))

    def _sharpened(self, omega: Array, values: Array, step: float) -> Array:
        """Green_cl sums a Lorentzian for each point, and in the symmetric channels one for its mirror image."""
        rows = omega[:, None]
        peaks = 1 / (((rows - omega) / step) ** 2 + 1)
        if _KERNELS[self.channel] == _SYMMETRIC:
            balance = np.exp(-float(self.beta) * rows) if self.channel == "PH" else 1
            peaks += balance * (omega > 1e-5) / (((rows + omega) / step) ** 2 + 1)
        sharp = np.linalg.solve(peaks / np.pi, values)
        return np.where(sharp < -_UNDOING_NOISE * sharp.max(), sharp, abs(sharp))

    def _describe_output(self, omega: Array, rho: Array, labels: Array, shown: Array) -> None:
        if abs(shift := omega[0] - labels[0]) > (omega[1] - omega[0]) / 2:
            self.findings.append(
                f"Mislabelled: the ω column of Green_cl is shifted, one step too {'low' if shift > 0 else 'high'}. "
                f"Its grid starts at {omega[0]:g} and the column at {labels[0]:g}, which misplaces ρ by up to "
                f"{distance(rho[1:], rho[:-1]):.2g} of the peak. Add {shift:g} to the column."
            )
        if rho is not shown:
            self.findings.append(
                "Broadened: Green_cl holds the spectrum broadened by a Lorentzian one step wide, which changes "
                f"it by {distance(shown, rho):.2g} of the peak. The audit undoes that."
            )
        if self.channel in _FACTORS:
            self.findings.append(
                f"Rescaled: in channel {self.channel}, Green_cl holds ρ times {_FACTORS[self.channel]}, at the "
                "printed ω. The audit divides that out."
            )

    def _model(self, omega: Array, step: float, weight: Fraction | int) -> Model:
        """A file Default is in the units of the output, and only then is it rescaled to the sum rule."""
        path, norm = self.source.folder / "Default", f"pi*{weight}"
        if not path.exists():
            return Model("1 + exp(-beta*omega)" if self.channel == "PH" else None, norm=norm)
        rows = block(words_of(path), 0, len(omega), 2)
        columns = (1, 3) if rows.rows[0][0] == "X" else (0, 1)
        labels, values = doubles(rows, *columns)
        if (offset := abs(labels - omega).max()) > step / 10:
            self.findings.append(
                f"Ignored: the ω column of Default. Its rows are taken in order, at ω up to {offset:g} away."
            )
        if self.channel in _FACTORS:
            return Model(values=values / self._factor(omega), norm=norm)
        return Model(values=rows.column(columns[1]))

    def _last_step(self) -> tuple[Fraction, float]:
        """α and χ²."""
        log = words_of(self.source.folder / "Max_cl_log")
        steps = [row for row, words in enumerate(log.rows) if words[0] == "Res:"]
        if not steps:
            raise InputError(f"{log.path}: has no line that begins with Res:; the run did not finish")
        last = block(log, steps[-1], 1, 9)
        alpha, chi2 = doubles(last, 5, 8)[:, 0]
        if any(words[0] == "Convergence" for words in log.rows[max([0, *steps[-2:-1]]) :]):
            self.findings.append("Unconverged: Max_cl_log reports a convergence problem at the last α.")
        for path in self.source.files("Info_MaxEnt_cl"):
            final = re.search(r"Final value of[^:\n]*: *(\d\.\d+E[+-]\d+)", text_of(path))
            if final and abs(float(final[1]) * alpha - 1) < 0.2 < abs(float(final[1]) / alpha - 1):
                self.findings.append(
                    f"Rescaled: Info_MaxEnt_cl gives alpha as {float(final[1]):.6g}, which is the reciprocal of "
                    f"its next estimate of α. The spectrum belongs to α = {alpha:.8g}."
                )
        return last.number(0, 5), chi2
