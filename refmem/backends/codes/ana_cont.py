"""ana_cont: an `AnalyticContinuationProblem`, and what its `solve` returned."""

import warnings
from typing import Any

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.methods.inputs import float_inputs
from refmem.problem.data import Data
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.lists import Range
from refmem.problem.preblur import Preblur
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from .base import SAME_KERNEL, Code, Run, Source, distance

_KERNELS = {
    "time_fermionic": ("fermionic", 1),
    "time_fermionic_phsym": ("fermionic-symmetric", 1),
    "time_bosonic": ("bosonic", 0.5),
    "freq_fermionic": ("fermionic-matsubara", 1),
    "freq_fermionic_phsym": ("fermionic-matsubara-symmetric", 1),
    "freq_bosonic": ("bosonic-matsubara", 1),
}


class AnaCont(Code):
    name, title = "ana_cont", "ana_cont"
    leaves = "in Python, an AnalyticContinuationProblem and then what its solve returned"

    @staticmethod
    def recognises(source: Source) -> bool:
        return len(source.objects) == 2 and hasattr(source.objects[0], "kernel_mode")

    def read(self) -> Run:
        stated, returned = self.source.objects
        result, steps = returned if isinstance(returned, tuple) else (returned, [])
        solver, mode = getattr(stated, "solver", None), stated.kernel_mode
        if not hasattr(solver, "n_sv") or getattr(result, "A_opt", None) is None:
            raise InputError(
                f"{self.source}: expected the problem and the result of solve(method='maxent_svd')"
            )
        if mode not in _KERNELS:
            raise self.not_modelled(f"kernel_mode={mode!r}", f"use one of {', '.join(_KERNELS)}")
        # In time it works in τ/β and βω.
        beta = float(stated.beta) if mode.startswith("time") else 1.0
        problem = self._problem(stated, solver, beta)
        rho = np.array(result.A_opt, float)
        remarks = [
            f"Rescaled: it takes the model per unit of βω, so the model in force is {beta:g} times the one given."
        ] * (beta != 1)
        if mode == "time_fermionic_phsym" and beta != 1:
            rho = rho * beta
            remarks.append(f"Rescaled: A_opt is the spectrum over β. Multiply it by {beta:g}.")
        if mode == "time_bosonic" and beta != 1:
            remarks.append(
                f"Rescaled: it multiplies the data by β but not their errors, which count as σ/{beta:g}."
            )
        alphas, chi2 = (np.array([getattr(step, key) for step in steps], float) for key in ("alpha", "chi2"))
        if result.alpha is None:
            if not steps:
                raise InputError(f"{self.source}: an average needs its α; pass all that solve returned")
            alpha, rule = Alpha(rule="bryan", grid=alphas, prior="alpha"), None
        else:
            alpha, rule = Alpha(result.alpha), self._rule(solver, result, alphas, chi2)
        return Run(
            "A_opt",
            problem.replace(alpha=alpha),
            rho,
            rule,
            (alphas, chi2) if (rule or alpha).grid else None,
            chi2=result.chi2,
            findings=self.findings,
            if_borne_out=remarks,
        )

    def _problem(self, stated: Any, solver: Any, beta: float) -> Problem:
        mode = stated.kernel_mode
        name, scale = _KERNELS[mode]
        unit = beta if mode == "time_bosonic" else 1.0  # of its data
        values = np.asarray(stated.im_data) / unit
        if np.iscomplexobj(solver.ucov) or (np.iscomplexobj(solver.im_data) and solver.im_data.imag.any()):
            raise self.not_modelled(
                "a complex covariance, or complex data under a real kernel,", "pass real ones"
            )
        kernel = Kernel(name, beta if mode.startswith("time") else None, scale)
        values = np.concatenate([values.real, values.imag]) if kernel.is_complex else values.real
        covariance = np.kron(np.eye(1 + kernel.is_complex), np.tril(solver.cov) + np.tril(solver.cov, -1).T)
        errors = np.sqrt(abs(covariance.diagonal())) / unit
        is_diagonal = np.count_nonzero(covariance) == len(errors)
        noise: dict[str, Any] = {"error": errors} if is_diagonal else {"covariance": covariance / unit**2}
        problem = Problem(
            kernel,
            Grid(_even_if_rounded(solver.re_axis / beta)),
            Data(
                np.minimum(solver.im_axis.real * beta, beta if kernel.beta else np.inf),
                values,
                opposite_sign=True,
                **noise,
            ),
            beta * (solver.model_plus if solver.offdiag else solver.model),
            entropy="plus-minus" if solver.offdiag else "shannon",
        )
        if solver.preblur:
            return problem.replace(preblur=Preblur(solver.kernel.blur_width, "ana_cont"))
        own = solver.kernel.original_matrix / unit
        miss = distance(
            np.concatenate([own.real, own.imag]) if kernel.is_complex else own, float_inputs(problem).kernel
        )
        if miss > SAME_KERNEL:
            self.findings.append(
                f"Approximated: its kernel is off by {miss:.1e} of the largest entry. The audit takes its matrix."
            )
        variances = np.linalg.eigvalsh(covariance)
        if is_singular := not is_diagonal and variances[0] <= len(errors) * DOUBLE.eps * variances[-1]:
            self.findings.append(
                "Altered: the covariance is singular, and it takes the eigenvalues' sizes as they come."
            )
        if miss <= SAME_KERNEL and not is_singular:
            return problem
        rotated = solver.im_data.real / unit, np.sqrt(solver.var) / unit
        data = Data(range(len(errors)), *rotated, opposite_sign=True)
        return problem.replace(kernel=solver.kernel.real_matrix() / unit, data=data)

    def _rule(self, solver: Any, result: Any, alphas: Array, chi2: Array) -> Alpha | None:
        """It does not record the rule, but each leaves its own traces."""
        if not len(alphas):
            return None
        if getattr(solver, "alpha_opt", None) == result.alpha:
            return Alpha(rule="historic" if result.convergence is None else "classic")
        if result.alpha == alphas[-1]:
            self.findings.append(
                "Unconverged: its fit of the kink failed, and it returned the last α of the scan."
            )
            return Alpha(rule="chi2kink", grid=alphas)
        ratios = np.log(alphas[:-1] / alphas[1:])
        if missing := round(ratios.sum() / ratios.min()) - len(ratios):
            self.findings.append(f"Left out: {missing} of the α of its scan, at which its search failed.")
        return Alpha(rule="chi2kink", grid=alphas, offset=_fit_position(result.alpha, alphas, chi2))


def _even_if_rounded(points: Array) -> Range | Array:
    """An exactly even grid makes the kernel far cheaper."""
    is_even = distance(points, np.linspace(points[0], points[-1], len(points))) < 4 * DOUBLE.eps
    return Range(points[0], points[-1], len(points)) if is_even else points


def _fit_position(alpha: float, alphas: Array, chi2: Array) -> str:
    """That option is not recorded either, and follows from the fit to its own curve."""
    from scipy.optimize import curve_fit
    from scipy.special import expit

    good = np.isfinite(chi2)
    with warnings.catch_warnings(action="ignore"):
        (_, _, centre, slope), _ = curve_fit(
            lambda x, a, b, c, d: a + b * expit(d * (x - c)),
            np.log10(alphas[good]),
            np.log10(chi2[good]),
            (0, 5, 2, 0),
        )
    return f"{(centre - np.log10(alpha)) * slope:.3f}"
