"""The real ana_cont and TRIQS maxent on many settings. Each test is skipped unless its code is installed."""

from importlib.util import find_spec

import numpy as np
import peers
import pytest
from mock_runs import judged
from programs import mock

from refmem import InputError
from refmem.backends.codes import code_of
from refmem.backends.codes.base import Source
from refmem.report.run import audit_run

pytestmark = pytest.mark.filterwarnings("ignore")
needs_ana_cont = pytest.mark.skipif(not find_spec("ana_cont"), reason="ana_cont is not installed")
needs_triqs = pytest.mark.skipif(not find_spec("triqs_maxent"), reason="TRIQS maxent is not installed")

FERMI, MATSUBARA = {"kernel": "fermionic"}, {"kernel": "fermionic-matsubara"}
BOSON = {"kernel": "bosonic-matsubara"}
# The kernel_mode, the mock data, the settings, and words that the findings must have.
ANA_CONT = {
    "time": ("time_fermionic", FERMI, {}, "Approximated"),
    "warm time": ("time_fermionic", FERMI | {"beta": 2}, {"fit_position": 2}, "2 times the one given"),
    "symmetric time": ("time_fermionic_phsym", {"kernel": "fermionic-symmetric"}, {}, "Multiply it by 10"),
    "bosonic time": ("time_bosonic", {"kernel": "bosonic", "scale": 0.5}, {}, "σ/10"),
    "frequency": ("freq_fermionic", MATSUBARA, {"alpha_determination": "classic"}, ""),
    "historic": (
        "freq_fermionic",
        MATSUBARA,
        {"alpha_determination": "historic", "optimizer": "scipy_lm"},
        "",
    ),
    "bryan": ("freq_bosonic", BOSON, {"alpha_determination": "bryan"}, ""),
    "symmetric frequency": ("freq_fermionic_phsym", {"kernel": "fermionic-matsubara-symmetric"}, {}, ""),
    "offdiag": ("freq_fermionic", MATSUBARA | {"weight": -0.45}, {"offdiag": True}, ""),
    "preblur": ("freq_fermionic", MATSUBARA, {"preblur": True, "blur_width": 0.3}, ""),
    "bosonic preblur": ("freq_bosonic", BOSON, {"preblur": True, "blur_width": 0.2}, ""),
    "covariance": ("time_fermionic", FERMI | {"correlation": 0.5}, {}, "Approximated"),
    "complex covariance": ("freq_fermionic", MATSUBARA | {"correlation": 0.5}, {}, ""),
}


@needs_ana_cont
@pytest.mark.parametrize("case", ANA_CONT)
def test_ana_cont(case):
    mode, data, settings, words = ANA_CONT[case]
    omega = np.linspace(-5 * mode.endswith("fermionic"), 5, 51)
    found = judged(*peers.run_ana_cont(mock(**data), mode, omega, **settings), words=words)
    assert found["error"] < 1e-5 and (found["alpha_error"] or 0) < 1e-3


def prepared(solver, p):
    maxent = peers.load_triqs()
    solver.omega, solver.alpha_mesh = maxent.HyperbolicOmegaMesh(-5, 5, 40), maxent.LogAlphaMesh(0.01, 1e3, 9)
    return peers.prepare_triqs(solver, p)


@needs_triqs
@pytest.mark.parametrize("cost", ["normal", "bryan", "plusminus"])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_triqs_with_every_analyzer(cost, correlation):
    solver = peers.load_triqs().TauMaxEnt(cost_function=cost, probability="normal")
    found = judged(prepared(solver, mock("fermionic", -1, correlation=correlation)).run())
    assert max(found["error"], *found["other_errors"].values()) < 1e-4
    assert len(found["other_errors"]) == 4 and found["alpha_error"] == 0


@needs_triqs
def test_triqs_with_preblur_and_an_average_by_integration():
    maxent = peers.load_triqs()
    solver = maxent.TauMaxEnt(probability="normal", analyzers=[maxent.BryanAnalyzer(True)])
    prepared(solver, mock("fermionic", -1))
    solver.A_of_H, solver.K = maxent.PreblurA_of_H(0.3, solver.omega), maxent.PreblurKernel(solver.K, 0.3)
    result = solver.run()
    assert judged(result)["error"] < 1e-4
    with pytest.raises(InputError, match="preblur, whose width it does not save"):
        audit_run(result.data)


@needs_triqs
def test_triqs_rules_with_other_settings_are_not_judged():
    maxent = peers.load_triqs()
    analyzers = [maxent.LineFitAnalyzer(1), maxent.Chi2CurvatureAnalyzer(1.0), maxent.ClassicAnalyzer()]
    probability = maxent.NormalLogProbability(log_prior_alpha=lambda alpha: 0)
    solver = maxent.TauMaxEnt(probability=probability, analyzers=analyzers)
    audit = audit_run(prepared(solver, mock("fermionic", -1)).run())
    assert audit.rule is None and sum(text.startswith("Not judged") for text in audit.findings) == 3


@needs_triqs
@pytest.mark.parametrize("method", ["ElementwiseMaxEnt", "PoormanMaxEnt"])
def test_triqs_matrix_in_memory_and_as_saved(method):
    p, off = mock("fermionic", -1), mock("fermionic", -0.2, weight=-0.45).data
    solver = prepared(getattr(peers.load_triqs(), method)(), p)
    solver.set_G_tau_data(p.x, np.array([[p.data, off], [off, p.data]]))
    result = solver.run()
    with pytest.raises(InputError, match="--select: 0,0, 0,1, 1,1"):
        audit_run(result)
    for element in ("0,0", "0,1"):
        own, saved = judged(result, select=element), judged(result.data, select=element, error=p.error)
        assert own["error"] < 1e-4 and saved["error"] == pytest.approx(own["error"], abs=1e-11)


@needs_triqs
def test_triqs_fits_other_data_once_its_covariance_is_set_twice():
    maxent, p = peers.load_triqs(), mock("fermionic", -1, correlation=0.5)
    solver = prepared(maxent.TauMaxEnt(), p)
    solver.alpha_mesh = maxent.LogAlphaMesh(1e7, 1e9, 6)
    for is_wrong in (False, True):
        findings = code_of(Source(objects=[solver.run()])).read().findings
        assert any(text.startswith("Wrong basis") for text in findings) == is_wrong
        solver.set_cov(p.covariance)


@needs_ana_cont
def test_ana_cont_with_a_singular_covariance():
    p = mock("fermionic", correlation=0.5, beta=2)
    variances, vectors = np.linalg.eigh(p.covariance)
    variances[0] *= -1
    left = peers.run_ana_cont(
        p, "time_fermionic", np.linspace(-5, 5, 51), cov=vectors * variances @ vectors.T
    )
    assert judged(*left, words="Altered")["error"] < 1e-5
