import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import refmem
from refmem.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def maxent():
    compiler = shutil.which("cc") or pytest.skip("there is no C compiler")
    subprocess.run(
        [compiler, Path(__file__).parents[1] / "support/maxent.c", "-o", "my maxent", "-lm"], check=True
    )
    return "'./my maxent'"


@pytest.fixture
def audit(capfd):
    def run(*words, status=0):
        assert main(["audit", "spectrum", *words, "--json"]) == status
        return json.loads(capfd.readouterr().out)

    return run


def python(source):
    Path("mine.py").write_text(source)
    return shlex.join([sys.executable, "-S", "mine.py"])


def test_a_c_program(maxent, audit):
    found = audit("few-points", "--command", maxent, "--digits", "8")["backends"]["command"]
    assert found["cause"] == "rounding" and found["digits"] < 11
    found = audit("few-points", "--command", f"{maxent} 0.5", "--digits", "8", status=1)["backends"][
        "command"
    ]
    assert found["convention"] == "χ² without the half"
    case = refmem.Oracle("few-points")
    case.assert_spectrum(case.run(maxent), digits=8)


def test_a_catalogue(maxent, audit):
    for name in ("one-point", "few-points", "svd-matrix"):
        refmem.save(refmem.load_result(name), f"cases/{name}")
    cases = audit("cases", "--command", maxent, "--digits", "8", "--report", "a.html")["cases"]
    assert {name: case["backends"]["command"]["cause"] for name, case in cases.items()} == {
        "few-points": "rounding",
        "one-point": "rounding",
    }
    assert "Spectrum audit of 2 cases" in Path("a.html").read_text(encoding="utf-8")
    failed = audit("cases", "--command", python("raise SystemExit(3)"), "--plot", "a.png", status=1)
    assert "command on one-point ended its process with exit status 3" in failed["verdict"][-1]


@pytest.mark.parametrize(
    ("source", "failure", "status"),
    [
        ("import time; time.sleep(60)", "timed out", 1),
        ("input()", "exit status 1", 1),
        ("pass", "without writing rho.txt", 1),
        ("open('rho.txt', 'w').write('1\\n2\\n')", "rho.txt: has 2 rows", 0),
        ("open('rho.txt', 'w').write('NaN\\n' * 129)", "not finite", 0),
    ],
)
def test_a_program_that_gives_no_answer(audit, source, failure, status):
    timeout = "0.2" if "sleep" in source else "60"
    found = audit("one-point", "--command", python(source), "--timeout", timeout, status=status)
    assert failure in found["backends"]["command"]["failure"]


def test_no_shell_reads_the_line_and_the_answer_is_withheld(audit):
    Path("rho.txt").write_text("mine")
    source = """
import os, shutil, sys
assert sys.argv[1:] == ["rho.txt", "$HOME", "*", ">", "out"] and not {"rho.txt", "hidden.txt"} & {*os.listdir()}
shutil.copy("model.txt", sys.argv[1])
"""
    found = audit("preblur-triqs", "--command", python(source) + " rho.txt $HOME * > out")
    assert found["backends"]["command"]["error"] > 0.1 and Path("rho.txt").read_text() == "mine"
