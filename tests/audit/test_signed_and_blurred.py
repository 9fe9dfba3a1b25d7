from dataclasses import replace

import numpy as np
import pytest

import refmem
from refmem.backends.spectrum import dual_newton


@pytest.mark.parametrize(
    "name", ["preblur-triqs", "preblur-acflow", "entropy-plus-minus", "entropy-br-plus-minus"]
)
def test_a_sound_code_passes(name):
    audit = refmem.audit_spectrum(name, {"code": lambda p: dual_newton(p)})
    found = audit.backends["code"]
    assert found.digits >= 10 and found.blame.cause == "rounding" and 0 < audit.floor < 1e-11
    assert np.isnan(found.gap) if "preblur" in name else abs(found.gap) < 1e-15


def test_the_peak_of_a_signed_spectrum_is_its_largest_size():
    stated = refmem.load("entropy-plus-minus")
    truth = refmem.solve(stated.replace(data=replace(stated.data, value=[-v for v in stated.data.value])))
    rho = truth.rho.float64
    assert -rho.min() > 1.1 * rho.max()
    audit = refmem.audit_spectrum(truth, {"code": rho * 1.001})
    found = audit.backends["code"]
    assert (found.error, found.l1) == pytest.approx((1e-3, 1e-3)) and not found.is_negative
    assert min(peak.height for peak in audit.true_peaks) == rho.min()
    assert all(audit.as_json()["backends"]["code"]["peaks"])


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("returns the hidden spectrum", lambda p: dual_newton(replace(p, blur=np.eye(len(p.omega))))),
        ("ignores the blur", lambda p: dual_newton(replace(p, blur=None))),
    ],
)
def test_the_conventions_of_preblur(name, code):
    assert (
        refmem.audit_spectrum("preblur-triqs", {"code": code}).as_json()["backends"]["code"]["convention"]
        == name
    )


@pytest.mark.parametrize("changes", [{"preblur": "0.5"}, {"entropy": "plus-minus"}])
def test_the_sweep(changes):
    data = refmem.Data([0.5, 1, 2], [3, 2, 1], 0.1)
    problem = refmem.Problem("laplace", refmem.Range(0, 4, 9), data, alpha=2, **changes)
    assert refmem.sweep_bryan(problem, [100]).runs[0].digits >= 25


def test_the_exported_tables_define_the_answer(tmp_path):
    def exported(name):
        refmem.export(refmem.load_result(name), tmp_path / name)
        return {path.stem: np.loadtxt(path) for path in tmp_path.glob(f"{name}/*.txt")}

    def field(read, kernel, rho):
        misfit = (read["data"] - read[kernel] @ (read["weights"] * read[rho])) / read["error"] ** 2
        return misfit @ read[kernel] / read["alpha"]

    read = exported("preblur-triqs")
    assert read["blur"] @ read["hidden"] == pytest.approx(read["rho"]) and read["preblur_width"] == 0.3
    assert read["model"] * np.exp(field(read, "hidden_kernel", "hidden")) == pytest.approx(read["hidden"])
    read = exported("entropy-plus-minus")
    assert read["entropy_signed"] == 1
    assert 2 * read["model"] * np.sinh(field(read, "kernel", "rho")) == pytest.approx(read["rho"])


def test_an_assumed_truth_is_used_and_said_to_be_so():
    truth = replace(refmem.load_result("one-point"), status="assumed", notes=("A point is on the edge.",))
    audit = refmem.audit_spectrum(truth, "dual-newton")
    assert not audit.short_of(9) and "assumption. A point is on the edge." in audit.verdict()[-1]
