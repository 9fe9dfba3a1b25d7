"""Spectra on the code's own ω, at its own α, and along a scan."""

import json

import numpy as np
import pytest

import refmem
from refmem import Range
from refmem.cli import main


@pytest.fixture
def audit(mild, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    refmem.save_problem(mild, "problem.toml")

    def run(*words):
        assert main(["audit", "spectrum", "problem.toml", "--file", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def write(result, form="%.17g"):
    np.savetxt("rho.txt", np.column_stack([result.omega, result.rho.float64]), fmt=form)
    return "rho.txt"


def test_the_grids_share_is_apart(audit, mild):
    stated, own = refmem.solve(mild), refmem.solve(mild.replace(omega=Range(-5, 5, 21)))
    share = abs(own.rho.float64 - stated.rho.float64[::2]).max() / stated.rho.float64.max()
    found = audit(write(own))["backends"]["file"]
    assert found["digits"] == 16 and found["grid_error"] == pytest.approx(share) and share > 1e-4
    assert audit(write(stated))["backends"]["file"]["grid_error"] is None


@pytest.mark.parametrize("omega", [Range(-4, 4, 58), np.sinh(np.linspace(-2.2, 2.2, 50))])
def test_printed_points_are_no_fault(audit, mild, omega):
    own = refmem.solve(mild.replace(omega=omega, alpha="2.5"))
    found = audit(write(own, "%.6g"), "--alpha", "2.5")["backends"]["file"]
    assert (found["cause"], found["alpha"]) == ("rounding", 2.5) and found["digits"] >= 4


def test_points_that_are_printed_a_step_too_low(audit, mild):
    result = refmem.solve(mild)
    np.savetxt("rho.txt", np.column_stack([result.omega.float64 - 0.25, result.rho]))
    assert "takes the kernel one step above each stated ω" in audit("rho.txt")["verdict"][0]


def test_a_scan(audit, mild):
    scan = refmem.scan(mild.replace(omega=Range(-5, 5, 31)), [1, 10, 100])
    refmem.save(scan, "scan")
    assert [entry["backends"]["file"]["digits"] for entry in audit("scan")["scan"]] == [16] * 3
    np.savetxt("rho.txt", np.column_stack([scan.omega, scan.rho.float64]))
    np.savetxt("alphas.txt", [1, 20, 100])
    found = [entry["backends"]["file"] for entry in audit("rho.txt", "--alphas", "alphas.txt")["scan"]]
    assert [(f["alpha"], f["convention"]) for f in found] == [
        (1, None),
        (20, "χ² without the half"),
        (100, None),
    ]


def test_a_listed_model_is_not_guessed_on_another_grid(mild):
    with pytest.raises(refmem.InputError, match=r"model\.values: is a list"):
        refmem.audit_spectrum(mild.replace(model=np.ones(41)), {"code": np.ones(3)}, omega=[-1, 0, 1])


def test_an_average_over_alpha_can_have_a_factor():
    truth = refmem.load_result("rule-bryan")
    blame = refmem.audit_spectrum(truth, {"code": 3 * truth.rho.float64}).backends["code"].blame
    assert [suspect.fitted for suspect in blame.suspects] == pytest.approx([3])
