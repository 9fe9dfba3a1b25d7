"""The rules of TRIQS maxent, against that code itself. tools/peers.py says how to install it."""

import importlib.util
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import workloads

import refmem
from refmem.methods.inputs import float_inputs

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triqs_maxent"), reason="needs TRIQS maxent")

ANALYZERS = {
    "linefit": "LineFitAnalyzer",
    "curvature": "Chi2CurvatureAnalyzer",
    "entropy": "EntropyAnalyzer",
    "likeliest": "ClassicAnalyzer",
}
MESHES = {"its own": None, "wide": np.geomspace(1e3, 1e-2, 27), "uneven": np.linspace(4, 0.2, 20) ** 3}


@pytest.fixture
def maxent(monkeypatch):
    if "triqs" not in sys.modules and importlib.util.find_spec("triqs") is None:
        for name in ("triqs", "triqs.gfs", "triqs.utility", "triqs.utility.mpi"):
            monkeypatch.setitem(sys.modules, name, MagicMock())
    return importlib.import_module("triqs_maxent")


@pytest.mark.parametrize("mesh", MESHES)
@pytest.mark.parametrize(("rows", "seed", "error"), [(21, 1, "1e-3"), (41, 2, "1e-2"), (31, 3, "3e-3")])
def test_it_picks_the_same_points(maxent, rows, seed, error, mesh):
    peaks = [refmem.Gaussian(-1, "0.5", "0.45"), refmem.Gaussian("1.5", "0.4", "0.55")]
    problem = refmem.mock_data(workloads.two_peaks(rows, 41, digits=10), peaks, absolute=error, seed=seed)
    inputs, loop = float_inputs(problem), maxent.MaxEntLoop("bryan", probability="normal", interactive=False)
    loop.logtaker.verbose, omega = maxent.VerbosityFlags.Quiet, maxent.DataOmegaMesh(inputs.omega)
    loop.K = maxent.DataKernel(np.arange(rows), omega, inputs.kernel)
    loop.G, loop.err, loop.D = inputs.data, inputs.error, maxent.DataDefaultModel(inputs.model, omega)
    if MESHES[mesh] is not None:
        loop.alpha_mesh = maxent.DataAlphaMesh(MESHES[mesh])
    theirs = loop.run()

    def ours(rule, **keys):
        return refmem.solve(problem.replace(alpha=refmem.Alpha(rule=rule, grid=list(theirs.alpha), **keys)))

    for rule, analyzer in ANALYZERS.items():
        index = theirs.analyzer_results[analyzer]["alpha_index"]
        assert float(ours(rule).alpha) == pytest.approx(theirs.alpha[index]), rule
    average = theirs.analyzer_results["BryanAnalyzer"]["A_out"]
    assert ours("bryan", measure="sum").rho.float64 == pytest.approx(average, abs=1e-4 * average.max())
