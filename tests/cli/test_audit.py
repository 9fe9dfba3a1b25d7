import json

import numpy as np
import pytest

import refmem
from refmem.cli import main
from refmem.files.locations import locate


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def backends(capsys):
    def run(*words, status=0):
        assert main([*map(str, words), "--json"]) == status
        return json.loads(capsys.readouterr().out)["backends"]

    return run


def test_the_demo(tmp_path, capsys):
    assert main(["audit", "svd", "svd-laplace", "--plot", "build/a.png", "--report", "a.html"]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in ("gesdd", "gejsv", "limit", "Along ω", "Along the index"))
    assert (tmp_path / "build/a.png").read_bytes().startswith(b"\x89PNG")
    assert "Along the index" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_stored_truth_is_not_solved_again(backends, monkeypatch):
    monkeypatch.setattr("refmem.audit.truth.solve", None)
    found = backends("audit", "spectrum", "few-points", "--file", locate("few-points") / "rho.txt")
    assert list(found) == ["file"] and found["file"]["error"] == 0 and abs(found["file"]["gap"]) < 1e-25


def test_svd_files_and_the_exit_status(backends):
    truth = refmem.svd(refmem.load("few-points"))
    np.savetxt("u.txt", np.column_stack([truth.omega, -truth.basis.float64]), fmt="%.8e")
    np.savetxt("s.txt", truth.singular_values.float64 * [1, 1, 1.002])
    words = ["audit", "svd", "few-points", "--file", "u.txt", "--digits", 6]
    assert backends(*words)["file"]["first_lost"] is None
    assert backends(*words, "--values", "s.txt", status=1)["file"]["functions"][2]["value_digits"] == 2
    backends(*words, "--values", "s.txt", "--functions", 2)


def test_the_forms_of_a_spectrum_file(backends):
    truth = refmem.load_result("few-points")
    omega, rho = truth.omega.float64, truth.rho.float64
    np.savetxt("one.txt", rho)
    np.savetxt("falling.csv", np.column_stack([omega, rho])[::-1], delimiter=",", header="omega,rho")
    np.savetxt("bars.txt", np.column_stack([omega, rho, rho / 10]))
    np.save("rho.npy", rho)
    for words in (["one.txt"], ["falling.csv"], ["rho.npy"], ["bars.txt"], [locate("few-points")]):
        found = backends("audit", "spectrum", "few-points", "--file", *words, "--digits", 16)["file"]
        assert found["error_bars"] is None
    for words in (["bars.txt", "--error-column", 3], ["one.txt", "--errors", "one.txt"]):
        assert backends("audit", "spectrum", "few-points", "--file", *words)["file"]["error_bars"][
            "consistent"
        ]


def test_a_third_column_is_no_error_bar(capsys):
    truth = refmem.load_result("one-point")
    np.savetxt("alps.dat", np.column_stack([truth.omega, 1.2 * truth.rho.float64, truth.model]))
    assert main(["audit", "spectrum", "one-point", "--file", "alps.dat"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert "agrees" not in out and "it returns 1.2 times ρ" in out


def test_a_sample_is_judged_against_its_limit(backends):
    problem = refmem.load("one-point")
    limit = refmem.sampling_limit(problem)
    arrays = {"omega": limit.omega, "rho": limit.rho, "rho_error": limit.model}
    refmem.save(refmem.SampleResult("sampled", problem, {}, arrays), "sample")
    for words in (["sample"], ["one-point", "--sampling-limit"]):
        found = backends("audit", "spectrum", *words, "--file", "sample")["file"]
        assert found["error"] < 1e-15 and found["error_bars"]["consistent"]
    assert backends("audit", "spectrum", "one-point", "--file", "sample")["file"]["error"] > 1e-3


def test_a_spectrum_is_never_its_own_error_bar(capsys):
    folder = str(locate("one-point"))
    assert main(["audit", "spectrum", folder, "--file", folder, "--errors", folder]) == 2
    assert "not one rho_error" in capsys.readouterr().err


def test_nan_in_a_file_is_a_finding(backends):
    np.savetxt("rho.txt", np.full(129, np.nan))
    words = ["audit", "spectrum", "few-points", "--file", "rho.txt", "--backend", "bryan"]
    assert "nan" in backends(*words)["file"]["failure"]
    assert backends(*words, "--digits", 1, status=1)["bryan"]["digits"] > 9


def test_a_users_function_may_print(backends, tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text(
        "print('hello')\ndef run(p):\n    print('done')\n    return p.model\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert backends("audit", "spectrum", "one-point", "--backend", "chatty:run")["chatty:run"]["gap"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("spectrum one-point --file short.txt", "has 3 rows but the grid has 129"),
        ("spectrum one-point --file shifted.txt", "not the problem's grid"),
        ("spectrum one-point --file counted.txt", "not the problem's grid"),
        ("spectrum one-point --file missing.txt", "cannot read"),
        ("spectrum one-point --file omega.txt", "no rho column"),
        ("svd one-point --file omega.txt", "no basis column"),
        ("spectrum one-point --file three.txt --errors three.txt", "give --error-column"),
        ("spectrum one-point --file three.txt --errors omega.txt", "no error column"),
        ("spectrum one-point --file three.txt --error-column 2", "no column 2 after"),
        ("spectrum one-point --file three.txt --error-column 4", "no column 4 after"),
        ("spectrum one-point --error-column 3", "--error-column: goes with --file"),
        ("spectrum one-point --file three.txt --alphas short.txt", "but there are 3 values of α"),
        ("spectrum one-point --file three.txt --alphas three.txt", "one column or one row"),
        ("spectrum one-point --file three.txt --alpha 0", "alpha"),
        ("spectrum one-point --alphas short.txt", "goes with --file"),
        ("spectrum --file three.txt", "name one problem"),
        ("spectrum", "name one problem"),
        ("spectrum one-point --command no-such-program", "not a program that can be run"),
        ("spectrum one-point --command short.txt", "write ./short.txt"),
        ("spectrum one-point --command 'open", "each quote closed"),
        ("spectrum one-point --backend brian", "did you mean 'bryan'"),
        ("spectrum one-point --errors short.txt", "goes with --file"),
        ("spectrum one-point --space fourier", "needs a number of functions"),
        ("spectrum svd-laplace", "needs data"),
        ("svd one-point --digits 40", "from 1 to 16"),
        ("svd one-point --report short.txt", "ends in .html"),
        ("svd one-point --plot short.txt", "ends in .png"),
    ],
)
def test_bad_input(capsys, words, message):
    omega = refmem.load_result("one-point").omega.float64
    np.savetxt("omega.txt", omega)
    np.savetxt("three.txt", np.column_stack([omega, np.ones((129, 2))]))
    np.savetxt("counted.txt", np.column_stack([range(129), omega, omega**2]))
    np.savetxt("short.txt", np.ones(3))
    np.savetxt("shifted.txt", np.ones((129, 2)))
    assert main(["audit", *words.split()]) == 2
    assert message in capsys.readouterr().err
