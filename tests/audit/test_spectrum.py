"""Known faults are planted in a backend, and the audit must blame the right one."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

import refmem
from refmem import Data, Gaussian, Kernel, Problem, Range, Search
from refmem.arithmetic import DOUBLE
from refmem.audit.shapes import peaks
from refmem.backends.bryan import Bryan
from refmem.backends.spectrum import bryan, dual_newton, extended, fourier
from refmem.backends.svd import gesdd


@pytest.fixture(scope="module")
def truth():
    problem = Problem(
        Kernel("fermionic", beta=6), Range(-4, 4, 49), Data(Range(0, 6, 13)), alpha=4, digits=34
    )
    spectrum = [Gaussian(-1.5, 0.4, 0.4), Gaussian(1, 0.5, 0.6)]
    return refmem.solve(refmem.mock_data(problem, spectrum, relative=0.003, absolute=0.001))


def entry(truth, code, **options):
    audit = refmem.audit_spectrum(truth, {"code": code}, **options)
    return json.loads(json.dumps(audit.as_json(), allow_nan=False))["backends"]["code"]


def cut(p, rank):
    left, values, right = np.linalg.svd(p.kernel, full_matrices=False)
    return replace(p, kernel=left[:, :rank] * values[:rank] @ right[:rank])


def test_a_sound_code_is_left_with_rounding(truth):
    found = entry(truth, lambda p: dual_newton(p))
    assert found["cause"] == "rounding" and found["digits"] >= 11 and abs(found["gap"]) < 1e-18
    assert 0 < found["blame"]["rounding"] < 1e-12


def test_the_measures_follow_their_definitions(truth):
    p, true = refmem.Oracle(truth).inputs, truth.rho.float64
    rho = true * (1 + 0.01 * np.cos(7 * p.omega))
    chi2 = np.sum(((p.kernel @ (p.weights * rho) - p.data) / p.error) ** 2)
    q = p.alpha * p.weights @ (rho - p.model - rho * np.log(rho / p.model)) - chi2 / 2
    found = entry(truth, rho)
    assert found["error"] == pytest.approx(abs(rho - true).max() / true.max())
    assert found["l1"] == pytest.approx(p.weights @ abs(rho - true) / (p.weights @ true))
    assert found["chi2"] == pytest.approx(chi2) and found["gap"] == pytest.approx(float(truth.q) - q)
    assert found["digits"] == 2 and found["cause"] == "unexplained"


@pytest.mark.parametrize("rank", [4, 7, 11])
def test_an_svd_cut(truth, rank):
    found = entry(truth, lambda p: bryan(cut(p, rank)))
    assert (found["cause"], found["cut_rank"], found["convention"]) == ("cut", rank, None)
    assert found["blame"]["optimiser"] < 1e-10


def test_a_cut_of_the_whitened_kernel(truth):
    errors = np.geomspace(1e-3, 1, 13)
    uneven = truth.problem.replace(data=replace(truth.problem.data, error=errors))

    def code(p):
        whitened = replace(p, kernel=p.kernel / errors[:, None], data=p.data / errors, error=errors**0)
        return bryan(cut(whitened, 4))

    found = entry(uneven, code)
    assert (found["cause"], found["cut_rank"]) == ("cut", 4) and found["blame"]["optimiser"] < 1e-10


@pytest.mark.parametrize("steps", [2, 4, 6])
def test_an_early_stop(truth, steps):
    def hasty(p):
        kernel = p.kernel / p.error[:, None]
        search = Bryan(DOUBLE, kernel, p.data / p.error, p.weights * p.model, gesdd(kernel))
        assert not search.search(p.alpha, steps)
        return search.x / p.weights

    found = entry(truth, hasty)
    assert (found["cause"], found["cut_rank"], found["convention"]) == ("optimiser", None, None)


CONVENTIONS = [
    ("α times N", lambda p: bryan(replace(p, alpha=13 * p.alpha))),
    ("χ² without the half", lambda p: bryan(replace(p, error=p.error / math.sqrt(2)))),
    ("a factor on α", lambda p: bryan(replace(p, alpha=3.7 * p.alpha))),
    ("a factor on α", lambda p: bryan(replace(p, alpha=0.003 * p.alpha))),
    ("weights folded into ρ", lambda p: bryan(p) * p.weights),
    ("weights folded into ρ", lambda p: bryan(replace(p, weights=p.weights**0))),
    ("the model times β", lambda p: bryan(replace(p, model=6 * p.model))),
    ("the kernel's sign", lambda p: bryan(replace(p, data=-p.data))),
    ("ρ's sign", lambda p: -bryan(p)),
    ("ω reversed", lambda p: bryan(replace(p, kernel=p.kernel[:, ::-1]))),
    ("a factor on ρ", lambda p: math.pi * bryan(p)),
]


@pytest.mark.parametrize(("name", "code"), CONVENTIONS)
def test_a_convention_is_named(truth, name, code):
    found = entry(truth, code)
    assert (found["cause"], found["convention"]) == ("convention", name)
    assert found["blame"]["optimiser"] < 1e-8


def test_a_convention_and_a_cut_together(truth):
    found = entry(truth, lambda p: bryan(replace(cut(p, 10), alpha=13 * p.alpha)))
    assert (found["convention"], found["cut_rank"]) == ("α times N", 10)


def test_a_search_space(truth):
    space = Search("fourier", 7)
    found = entry(truth, lambda p: (fourier if space.space == "fourier" else extended)(p, space), space=space)
    assert found["cause"] == "space" and found["blame"]["optimiser"] < 1e-4 * found["error"]


def test_a_full_search_against_a_restricted_truth(truth):
    found = entry(truth.problem.replace(search=Search("fourier", 7)), truth.rho.float64)
    assert (found["cause"], found["convention"]) == ("space", None) and found["gap"] < 0


def test_the_own_fourier_search_declares_its_space(truth):
    audit = refmem.audit_spectrum(truth, "fourier", space=Search("fourier", 9))
    assert audit.backends["fourier"].blame.cause == "space"


def test_failures_are_findings_and_the_audit_goes_on(truth):
    codes = {
        "raises": lambda p: 1 / 0,
        "nan": lambda p: p.model * np.nan,
        "short": lambda p: p.data,
        "ok": "bryan",
    }
    audit = refmem.audit_spectrum(truth, codes)
    assert "ZeroDivisionError" in audit.failures["raises"] and "nan" in audit.failures["nan"]
    assert audit.short_of(6) == ["raises", "nan", "short"]
    entries = audit.as_json()["backends"]
    assert entries["nan"]["error"] is None and entries["nan"].keys() == entries["ok"].keys()


@pytest.mark.parametrize("value", [0.0, -1.0, 1e300])
def test_absurd_spectra_are_reported(truth, value):
    audit = refmem.audit_spectrum(truth, {"code": np.full(49, value)})
    assert audit.backends["code"].digits == 0 and math.isnan(audit.backends["code"].gap) == (value < 0)
    assert "code: 0 correct digits" in audit.html()


@pytest.mark.parametrize(("bias", "consistent"), [(0, True), (8, False)])
def test_error_bars(truth, bias, consistent):
    errors = np.full(49, 1e-3)
    rho = truth.rho.float64 + errors * np.random.default_rng(0).normal(size=49)
    rho[30] += bias * errors[30]
    bars = entry(truth, (rho, errors))["error_bars"]
    assert bars["consistent"] is consistent
    assert 0.7 < bars["rms"] < 1.3 if consistent else bars["worst_omega"] == 1


def test_what_a_function_returns_beside_rho_is_no_error_bar(truth):
    assert "shape (2, 49)" in entry(truth, lambda p: (1.2 * bryan(p), p.model))["failure"]


@pytest.mark.parametrize(
    "changes",
    [
        {"entropy": "br"},
        {"entropy": refmem.Entropy("renyi", 2)},
        {"constraints": [("1", 1)]},
        {"alpha": "historic"},
        {"data": None},
    ],
)
def test_other_kinds_of_problem(truth, changes):
    audit = refmem.audit_spectrum(truth.problem.replace(**changes), ["dual-newton", "interior-point"])
    assert audit.floor < 1e-11 and audit.short_of(7) == []


def test_peaks_of_two_gaussians():
    omega = np.linspace(-5, 5, 501)
    left, right = peaks(
        omega, np.exp(-(((omega + 2.013) / 0.3) ** 2) / 2) + 2 * np.exp(-((omega - 2) ** 2) / 0.02)
    )
    fwhm = math.sqrt(8 * math.log(2))
    assert (left.position, right.position) == pytest.approx((-2.013, 2), abs=1e-4)
    assert (left.width, right.width) == pytest.approx((0.3 * fwhm, 0.1 * fwhm), rel=0.005)


def test_an_empty_spectrum_is_not_laid_to_the_sign_alone(truth):
    assert "wrote no answer" in refmem.audit_spectrum(truth, {"code": np.zeros(49)}).verdict()[0]
