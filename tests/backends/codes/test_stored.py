"""The readers on the folders in runs/, which the real codes left on our own mock data, and on faults planted there."""

import random
import shutil
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from mock_runs import STORED, judged

import refmem
from refmem import limits
from refmem.backends.codes import code_of
from refmem.backends.codes.base import Source
from refmem.methods.inputs import float_inputs
from refmem.report.run import audit_run

RESULTS = "OmegaMaxEnt_final_result"


@pytest.fixture
def copy(tmp_path):
    def of(code, name=None, old="", new=""):
        """With one change to one file."""
        folder = shutil.copytree(STORED / code, tmp_path / code, dirs_exist_ok=True)
        if name:
            text = (folder / name).read_text(encoding="utf-8")
            assert old in text
            (folder / name).write_text(text.replace(old, new, 1), encoding="utf-8")
        return folder

    return of


def kinds(findings):
    return {text.partition(":")[0] for text in findings}


@pytest.fixture(scope="module")
def alf():
    return audit_run(STORED / "alf")


def test_alf_is_right_but_for_its_output(alf):
    found = alf.as_json()["backends"]["alf"]
    assert found["error"] < 1e-12 and found["cause"] == "rounding"
    assert 0 < found["alpha_effect"] < found["alpha_error"] < 0.01
    assert kinds(found["findings"]) >= {"Mislabelled", "Broadened", "Left out"}
    assert "one step too low" in " ".join(found["findings"]) and alf.truth.omega.float64[-1] == 5


def write_green(folder, omega, rho, is_broadened):
    step = omega[1] - omega[0]
    values = -(step / np.pi / (omega[:, None] - omega + 1j * step)).imag @ rho if is_broadened else rho
    np.savetxt(folder / "Green_cl", np.transpose([omega, values]), "X %.17e 0 %.17e")


@pytest.mark.parametrize("is_shifted", [False, True])
@pytest.mark.parametrize("is_broadened", [False, True])
def test_a_fault_of_the_output_is_reported_only_where_it_is(alf, copy, is_shifted, is_broadened):
    omega, folder = alf.truth.omega.float64, copy("alf")
    write_green(folder, omega - is_shifted * 10 / 24, alf.truth.rho.float64, is_broadened)
    found = judged(folder)
    assert found["error"] < 1e-13
    assert ("Mislabelled" in kinds(found["findings"])) == is_shifted
    assert ("Broadened" in kinds(found["findings"])) == is_broadened


def test_a_wrong_spectrum_is_not_taken_for_another_problem(alf, copy):
    rho, folder = alf.truth.rho.float64.copy(), copy("alf")
    rho[rho.argmax()] *= 1.05
    write_green(folder, alf.truth.omega.float64, rho, True)
    audit = audit_run(folder)
    assert audit.backends["alf"].error == pytest.approx(0.05) and audit.short_of(2) == ["alf"]
    assert "Inconsistent" in kinds(audit.findings)


@pytest.fixture(scope="module")
def alps():
    return audit_run(STORED / "alps")


def test_alps_loses_digits_to_its_cut(alps):
    found = alps.as_json()["backends"]["alps"]
    assert found["cause"] == "cut" and found["blame"]["cut"] == pytest.approx(found["error"], rel=0.01)
    assert found["alpha_error"] == 0 and set(found["other_errors"]) == {"avspec", "chispec"}
    assert all(words in " ".join(found["findings"]) for words in ("trapezoid", "10.5 times that"))


def test_a_wrong_point_of_the_mesh_shows_in_alpha(alps, copy):
    folder = copy("alps")
    alphas, probability = np.loadtxt(folder / "in.out.prob.dat").T
    np.savetxt(folder / "in.out.prob.dat", np.transpose([alphas, np.roll(probability, 1)]))
    ratio, table = alphas[1] / alphas[0], np.loadtxt(folder / "in.out.maxspec.dat")
    table[:, 1] = refmem.solve(alps.problem.replace(alpha=float(alps.truth.alpha) * ratio)).rho.float64
    np.savetxt(folder / "in.out.maxspec.dat", table)
    found = judged(folder)
    assert found["error"] < 1e-9 and found["alpha_error"] == pytest.approx(1 - ratio)
    assert found["alpha_effect"] == pytest.approx(
        abs(table[:, 1] - alps.truth.rho.float64).max() / alps.truth.rho.float64.max()
    )


def test_acflow_with_its_log_and_without(copy):
    logged, folder = judged(STORED / "acflow"), copy("acflow")
    (folder / "log").unlink()
    fitted = judged(folder, words="Not recorded")
    assert max(logged["error"], fitted["error"]) < 1e-8 and logged["alpha_error"] < 1e-3
    assert fitted["alpha"] == pytest.approx(logged["alpha"], rel=1e-6)


def test_omegamaxent_with_the_errors_of_its_moments_and_without(copy):
    whole = audit_run(STORED / "omegamaxent")
    assert whole.backends["omegamaxent"].error < 1e-5 and whole.rule and not whole.problem.constraints
    name = f"{RESULTS}/OmegaMaxEnt_input_params.dat"
    held = audit_run(copy("omegamaxent", name, "error file", "err_norm, as another: 1e-6\nerror file"))
    assert held.backends["omegamaxent"].error < 1e-5 and not held.rule and len(held.problem.constraints) == 4


def test_an_archive_of_triqs():
    path = STORED / "triqs/results.h5"
    with pytest.importorskip("h5py").File(path) as file:
        omega = file["shaped/omega"][()]
    found = judged(path, select="flat")
    assert (
        found["error"] < 1e-8 and found["rule"] == "linefit" and found["other_errors"]["BryanAnalyzer"] < 1e-6
    )
    with pytest.raises(refmem.InputError, match="--select: flat, shaped"):
        audit_run(path.parent)
    errors = 1e-3 * (1 + np.arange(11) / 10)
    for missing, given in (("error", {}), ("error", {"error": 2 * errors}), ("model", {"error": errors})):
        with pytest.raises(refmem.InputError, match=f"--{missing} FILE"):
            audit_run(path, select="shaped", **given)
    assert judged(path, select="shaped", error=errors, model=np.exp(-(omega**2) / 8) / 5)["error"] < 1e-6


def test_objects_in_the_form_of_ana_cont(mild):
    """They hold refmem's own answer, in ana_cont's units of βω."""
    p, truth = float_inputs(mild), refmem.solve(mild)
    solver = SimpleNamespace(n_sv=9, im_axis=p.x / 10, re_axis=10 * p.omega, im_data=p.data, ucov=np.eye(11))
    vars(solver).update(cov=np.diag(p.error**2), model=p.model / 10, offdiag=False, preblur=False)
    solver.kernel = SimpleNamespace(original_matrix=p.kernel)
    stated = SimpleNamespace(kernel_mode="time_fermionic", beta=10, im_data=p.data, solver=solver)
    result = SimpleNamespace(A_opt=truth.rho.float64, alpha=10.0, chi2=float(truth.chi2))
    assert judged(stated, result, words="10 times the one given")["error"] < 1e-12
    result.alpha = 10.01
    assert judged(stated, result)["cause"] == "convention"
    result.A_opt = result.A_opt * np.nan
    assert "not finite" in judged(stated, result)["failure"]


@pytest.mark.parametrize(
    ("code", "name", "old", "new", "message"),
    [
        ("alf", "parameters", ".false.", ".true.", "Stochastic = .true."),
        ("alf", "parameters", "Om_en = 5", "Om_en = 6", "ω column of Green_cl is not what"),
        ("alf", "parameters", "Ndis = 24", "Ndis = many", "NDIS is 'MANY'"),
        ("alf", "g_dat", " P\n", " XY\n", "channel XY"),
        ("alf", "g_dat", " P\n", " T0\n", "Default_used is not what"),
        ("alf", "g_dat", "0.001\n", "0.01\n", "data in Data_out_cl is not what"),
        ("alf", "Green_cl", "E+000\nX", "E+000\nX 1 NaN NaN\nX", "the run failed"),
        ("alps", "in.param", "NFREQ", "KERNEL=boris\nNFREQ", "KERNEL=boris"),
        ("alps", "in.param", "NFREQ", "DEFAULT_MODEL=mine.dat\nNFREQ", "DEFAULT_MODEL=mine.dat"),
        ("alps", "in.param", "NFREQ=40", "NFREQ=25\nFREQUENCY_GRID=log", "odd NFREQ"),
        (
            "alps",
            "in.param",
            "NFREQ",
            "DEFAULT_MODEL=gaussian\nSIGMA=2\nNFREQ",
            "model in its output is not what",
        ),
        ("alps", "in.param", "BETA=10.0", "BETA=10.5", "its χ² of .* is not what"),
        ("alps", "in.param", "NDAT", "BASENAME=other\nNDAT", "no parameter file"),
        ("acflow", "ac.toml", '"MaxEnt"', '"StochAC"', 'solver = "StochAC"'),
        ("acflow", "ac.toml", "blur", "novel = 1\nblur", "novel"),
        ("acflow", "ac.toml", "beta = 10.0", "beta = 11.0", "its χ² of .* is not what"),
        (
            "omegamaxent",
            f"{RESULTS}/OmegaMaxEnt_input_params.dat",
            "error file",
            "finite value at infinite frequency (yes/[no]): yes\nerror file",
            "infinite frequency",
        ),
    ],
)
def test_what_cannot_be_rebuilt_stops_the_audit_by_name(copy, code, name, old, new, message):
    with pytest.raises(refmem.InputError, match=message):
        audit_run(copy(code, name, old, new))


def test_the_archives_of_a_simulation_are_passed_over(copy):
    folder = copy("alps")
    with open(folder / "data.h5", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    (folder / "solver.out.h5").write_bytes(b"\x89HDF\0")
    assert code_of(Source(folder)).read().output == "in.out.maxspec"


def test_settings_that_did_nothing_are_findings(copy):
    folder = copy(
        "alps", "in.param", "NFREQ", "omega_max = 3 ; a slip\r\nPARTICLE_HOLE_SYMMETRY='yes'\n#NORM=2\nNFREQ"
    )
    findings = " ".join(code_of(Source(folder)).read().findings)
    assert "Ignored: omega_max," in findings and "Ignored: PARTICLE_HOLE_SYMMETRY" in findings


@pytest.mark.parametrize("code", ["alf", "alps", "acflow", "omegamaxent"])
def test_a_damaged_or_missing_file_is_never_an_internal_error(copy, monkeypatch, code):
    monkeypatch.setattr("refmem.audit.run.true_spectrum", Mock(side_effect=refmem.NoAnswer))
    monkeypatch.setattr("refmem.audit.run._nearest_alpha", lambda *_: 1)
    folder, chance, refused = copy(code), random.Random(1), 0
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        place = chance.randrange(len(content))
        for damaged in (content[:place], content[:place] + b" 1e999 x" + content[place:], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            try:
                with suppress(refmem.NoAnswer):
                    audit_run(folder)
            except refmem.InputError:
                refused += 1
        path.write_bytes(content)
    assert refused >= 6
