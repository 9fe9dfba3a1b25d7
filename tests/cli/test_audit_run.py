import json
import shutil
from importlib.metadata import EntryPoint

import pytest
from mock_runs import STORED

import refmem
from refmem.backends.codes.base import Code, Run
from refmem.cli import main


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(["audit", "run", *map(str, words)]) == status
        return capsys.readouterr()

    return run


def test_the_json_the_page_and_the_rebuilt_problem(audit, tmp_path):
    out = audit(
        STORED / "alf", "--json", "--report", "a.html", "--save-problem", "a.toml", "--digits", 10
    ).out
    found = json.loads(out)["backends"]["alf"]
    assert {"alpha", "error", "alpha_error", "findings", "cause", "blame"} <= set(found)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "one step too low" in page and "data:image/png" in page
    again = refmem.solve(refmem.load("a.toml"))
    assert float(again.alpha) == found["alpha"] and float(again.chi2) == pytest.approx(
        found["chi2"], rel=1e-9
    )


def test_too_few_digits_fail(audit):
    out, err = audit(STORED / "acflow", "--digits", 13, status=1)
    assert "chi2kink" in out and "short of 13 digits: acflow" in err


def test_a_folder_with_no_run_or_with_two(audit, tmp_path):
    assert "Green_cl" in audit(".", status=2).err
    assert "no such folder" in audit("absent", status=2).err
    for code in ("alf", "acflow"):
        shutil.copytree(STORED / code, tmp_path / "both", dirs_exist_ok=True)
    assert "acflow and alf; choose one with --code" in audit("both", status=2).err
    assert "did you mean 'alf'" in audit("both", "--code", "alff", status=2).err
    assert (
        "--select: a run of ALF has no use" in audit("both", "--code", "alf", "--select", "x", status=2).err
    )
    assert audit("both", "--code", "alf").out.startswith("ALF, Green_cl")


class Mine(Code):
    name, title, leaves = "mine", "My code", "mine.txt"

    @staticmethod
    def recognises(source):
        return bool(source.files("mine.txt"))

    def read(self):
        stored = refmem.load_result("few-points")
        return Run("mine.txt", stored.problem, stored.rho.float64, findings=["Ignored: <b>"])


def test_a_package_adds_its_own_code(audit, tmp_path, monkeypatch):
    point = EntryPoint("mine", "refmem.backends.codes.base:Mine", "refmem.codes")
    monkeypatch.setattr("refmem.backends.codes.base.Mine", Mine, raising=False)
    monkeypatch.setattr("refmem.backends.codes.entry_points", lambda group: [point] * (group == point.group))
    (tmp_path / "mine.txt").touch()
    found = json.loads(audit(".", "--json").out)["backends"]["mine"]
    assert found["error"] == 0 and found["alpha_error"] is None and found["findings"] == ["Ignored: <b>"]
