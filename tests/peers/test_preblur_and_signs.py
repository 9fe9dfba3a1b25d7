"""Against the codes that define them, where those are installed; tools/peers.py says how."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import workloads

import refmem
from refmem.methods.inputs import float_inputs

LADDER = 10.0 ** np.arange(8, 0, -1)


def miss(found, result):
    error = abs(found - result.rho.float64).max() / abs(result.rho.float64).max()
    print(f"off by {error:.1e}")
    return error


@pytest.mark.parametrize(
    ("kernel", "fields"),
    [
        ("fermionic-matsubara", {"preblur": refmem.Preblur("0.1313", "ana_cont")}),
        ("bosonic-matsubara", {"preblur": refmem.Preblur("0.1313", "ana_cont")}),
        ("fermionic-matsubara", {"entropy": "plus-minus"}),
        ("fermionic-matsubara", {"entropy": "plus-minus", "preblur": refmem.Preblur("0.1313", "ana_cont")}),
    ],
)
def test_ana_cont(monkeypatch, kernel, fields):
    solvers = pytest.importorskip("ana_cont.solvers")
    monkeypatch.setattr(np, "trapz", np.trapezoid, raising=False)
    problem = workloads.two_peaks(12, 81, kernel, digits=17, **fields)
    p, is_complex = float_inputs(problem), problem.kernel.is_complex
    solver = solvers.MaxentSolverSVD(
        p.x,
        p.omega,
        p.data[:12] + 1j * p.data[12:] if is_complex else p.data,
        kernel_mode="freq_fermionic" if is_complex else "freq_bosonic",
        model=p.model,
        stdev=p.error[:12],
        offdiag="entropy" in fields,
        preblur="preblur" in fields,
        blur_width=0.1313 * ("preblur" in fields),
        verbose=False,
    )
    start = np.zeros(solver.n_sv)
    for alpha in LADDER:
        start = (end := solver.maxent_optimization(alpha, start)).u_opt
    assert miss(end.A_opt, refmem.solve(problem)) < 1e-7


@pytest.mark.parametrize("fields", [{"preblur": "0.3"}, {"entropy": "plus-minus"}])
def test_triqs(monkeypatch, fields):
    for name in ("triqs", "triqs.gfs", "triqs.utility", "triqs.utility.mpi"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    maxent = pytest.importorskip("triqs_maxent")
    problem = workloads.uneven(workloads.two_peaks(21, 81, digits=17, **fields), omega=True)
    p = float_inputs(problem)
    cost = "plusminus" if "entropy" in fields else "normal"
    run = maxent.TauMaxEnt(cost_function=cost, scale_alpha=None, analyzers=[], interactive=False)
    run.set_verbosity(maxent.VerbosityFlags.Quiet)
    run.set_G_tau_data(p.x, -p.data)
    run.set_error(p.error)
    run.omega, run.alpha_mesh = maxent.DataOmegaMesh(p.omega), maxent.DataAlphaMesh(LADDER)
    run.D = maxent.DataDefaultModel(p.model, run.omega)
    if "preblur" in fields:
        run.A_of_H, run.K = maxent.PreblurA_of_H(b=0.3, omega=run.omega), maxent.PreblurKernel(K=run.K, b=0.3)
    assert miss(run.run().A[-1], refmem.solve(problem)) < 1e-5
