"""ana_cont, TRIQS maxent and DualPerspective as refmem backends: fixed α, Shannon entropy, refmem's conventions.

    pip install h5py Cython wheel setuptools triqs-maxent
    pip install --no-build-isolation ana-cont
    export DUAL_PERSPECTIVE=...   # a checkout of DualPerspective.jl 0.1.6; `julia` must be on the path

Each keeps its own SVD and minimiser. The first two take the trapezoid weights of their grid, so they get a grid of
whole numbers, and the true weights go into the unknown and the model: the same problem.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import MagicMock, patch

import numpy as np

from refmem.backends.bryan import cooling
from refmem.backends.spectrum import whitener

DUAL_PERSPECTIVE = os.environ.get("DUAL_PERSPECTIVE")
TOLERANCES = (1e-6, 1e-9, 1e-12, 1e-14)  # for it


def load_ana_cont():
    np.trapz = getattr(np, "trapezoid", None) or np.trapz  # it calls the name that numpy has dropped
    from ana_cont import continuation

    return continuation


def load_triqs():
    if "triqs" not in sys.modules and importlib.util.find_spec("triqs") is None:
        # It imports TRIQS for Green's function objects, which a kernel matrix does without.
        sys.modules.update(
            dict.fromkeys(["triqs", "triqs.gfs", "triqs.utility", "triqs.utility.mpi"], MagicMock())
        )
    import triqs_maxent as maxent

    return maxent


def _grid(inputs):
    """The stand-in grid, and the factor from ρ to the peer's spectrum."""
    steps = np.ones(len(inputs.omega))
    steps[[0, -1]] = 0.5
    return np.arange(len(steps), dtype=float), inputs.weights / steps


def _alphas(inputs, anneal):
    """Both document a scan of α from large to small, each search starting from the last."""
    if not anneal:
        return [inputs.alpha]
    whiten = whitener(inputs)
    misfit = whiten.apply(inputs.kernel @ (inputs.weights * inputs.model) - inputs.data)
    return cooling(inputs.alpha, misfit @ whiten.apply(inputs.kernel))


def ana_cont(inputs, *, anneal=True, optimizer="newton"):
    """`anneal=False` is the fastest where it converges."""
    load_ana_cont()
    from ana_cont import kernels, solvers

    grid, factor = _grid(inputs)
    noise = {"stdev": inputs.error} if inputs.covariance is None else {"cov": inputs.covariance}
    # It has no way to take a kernel matrix.
    with patch.object(kernels.Kernel, "kernel_matrix", return_value=inputs.kernel):
        solver = solvers.MaxentSolverSVD(
            inputs.data * 0,
            grid,
            inputs.data,
            model=inputs.model * factor,
            kernel_mode="given",
            optimizer=optimizer,
            verbose=False,
            **noise,
        )
    coefficients = np.zeros(solver.n_sv)
    for alpha in _alphas(inputs, anneal):
        end = solver.maxent_optimization(alpha, coefficients, iterfac=300)  # else scipy_lm runs for minutes
        coefficients = end.u_opt
    return end.A_opt / factor


def triqs(inputs, *, anneal=True, cost="bryan", tight=False):
    """`anneal=False` is the fastest where it converges. `tight` allows more steps, and drops the SVD cut
    and the stop on the gradient."""
    maxent = load_triqs()
    grid, factor = _grid(inputs)
    kernel, data, error = inputs.kernel, inputs.data, inputs.error
    if inputs.covariance is not None:
        kernel, data, error = whitener(inputs).apply(kernel), whitener(inputs).apply(data), np.ones(len(data))
    stop = maxent.RelativeFunctionChangeConvergenceMethod(1e-16) if tight else None
    loop = maxent.MaxEntLoop(
        cost,
        maxent.LevenbergMinimizer(stop, maxiter=3000 if tight else 1000),
        maxent.DataAlphaMesh(_alphas(inputs, anneal)),
        analyzers=[],
        G_threshold=0,
        reduce_singular_space=0 if tight else 1e-14,
        interactive=False,
        scale_alpha=None,
    )
    loop.logtaker.verbose = maxent.VerbosityFlags.Quiet
    mesh = maxent.DataOmegaMesh(grid)
    loop.K, loop.G, loop.err = maxent.DataKernel(data * 0, mesh, kernel), data, error
    loop.D = maxent.DataDefaultModel(inputs.model * factor, mesh)
    return loop.run().A[-1] / factor


def time_dual_perspective(inputs, total, tolerance, runs):
    """The spectrum, which must be told its `total` weight, and the least time of so many further runs."""
    whiten, masses = whitener(inputs), inputs.weights * inputs.model
    tables = {
        "kernel": whiten.apply(inputs.kernel).T,
        "data": whiten.apply(inputs.data),
        "model": masses / masses.sum(),
        "settings": np.array([inputs.alpha, total]),
    }
    script, source = Path(__file__).with_name("dual_perspective.jl"), Path(DUAL_PERSPECTIVE).resolve()
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.tofile(Path(folder, name))
        words = ["julia", script.resolve(), source, str(tolerance), str(runs)]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        found, seconds = (np.fromfile(Path(folder, name)) for name in ("masses", "seconds"))
    return found / inputs.weights, seconds[0]


def dual_perspective(inputs, *, total, tolerance):
    return time_dual_perspective(inputs, total, tolerance, 0)[0]


def run_ana_cont(inputs, mode, omega, **settings):
    """Through its public interface, with a flat model: the problem, and what `solve` returned."""
    rows = len(inputs.x)
    data = inputs.data if len(inputs.data) == rows else inputs.data[:rows] + 1j * inputs.data[rows:]
    problem = load_ana_cont().AnalyticContinuationProblem(inputs.x, omega, data, mode, inputs.beta)
    noise = (
        {"stdev": inputs.error[:rows]}
        if inputs.covariance is None
        else {"cov": inputs.covariance[:rows, :rows]}
    )
    usual = {
        "model": np.ones(len(omega)) / np.ptp(omega),
        "alpha_determination": "chi2kink",
        "verbose": False,
    }
    return problem, problem.solve("maxent_svd", **usual | noise | settings)


def prepare_triqs(solver, inputs):
    """Hand G(τ) to a `TauMaxEnt` or the like."""
    solver.set_verbosity(0)
    solver.set_G_tau_data(inputs.x, inputs.data)
    if inputs.covariance is None:
        solver.set_error(inputs.error)
    else:
        solver.set_cov(inputs.covariance)
    return solver


# The documented settings, of which the scoreboard takes the best for each case.
SETTINGS = {
    ana_cont: [{}, {"optimizer": "scipy_lm"}, {"anneal": False}],
    triqs: [{}, {"tight": True}, {"cost": "normal", "tight": True}],
}
