import json
import os
import sys

import numpy as np
import pytest
from scipy.integrate import trapezoid

import refmem
from refmem.cli import main

PROBLEM = """
digits = 20
description = "costs $\\\\alpha_ \\u001b[2J"
[kernel]
type = "laplace"
[omega]
min = 0
max = 4
count = 9
[data]
x = [0.5, 1, 2]
value = [0.52, 0.3, 0.13]
error = 0.01
[alpha]
value = 2
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The exit status and all that was printed, in a folder that holds p.toml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REFMEM_TRACEBACK", "1")
    (tmp_path / "p.toml").write_text(PROBLEM)

    def command(line):
        return main(line.split()), "".join(capsys.readouterr())

    return command


def test_solve_writes_the_optimum(run):
    status, output = run("solve p.toml -o out --digits 12")
    assert status == 0 and "proved, 12 digits" in output
    omega, rho = np.loadtxt("out/omega.txt"), np.loadtxt("out/rho.txt")
    kernel = np.exp(-np.outer([0.5, 1, 2], omega))
    misfit = trapezoid(kernel * rho, omega) - [0.52, 0.3, 0.13]
    assert 2 * np.log(4 * rho) == pytest.approx(-kernel.T @ misfit / 0.01**2, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "array", "shape"),
    [
        ("svd p.toml --size 5", "basis", (9, 5)),
        ("solve p.toml --arithmetic mpmath", "rho", (9,)),
        ("scan p.toml --alphas 0.1 1e3 5", "rho", (9, 5)),
        (
            "models p.toml --model flat --model exp(-omega) --model m.txt --norm 1 --tolerance 0.3",
            "rho",
            (9, 3),
        ),
    ],
)
def test_each_result_is_drawn_beside_its_folder_and_verifies(run, line, array, shape):
    np.savetxt("m.txt", np.arange(1, 10))
    assert run(f"{line} -o all/out --plot")[0] == 0
    assert refmem.load_result("all/out").arrays[array].shape == shape
    assert sorted(os.listdir("all")) == ["out", "out.png"]
    status, output = run("golden verify all")
    assert status == 0
    assert output.startswith("ok     out: checked, and reproduced: all ")
    assert output.endswith("are right to 20 digits\n1 of 1 verified\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve nowhere.toml", "no such file, folder or golden case"),
        ("solve p.toml --digits 0", "digits: must be"),
        ("solve p.toml -o p.toml", "is a file"),
        ("solve p.toml -o p.toml/out", "not a writable folder"),
        ("solve p.toml -o .", "replaces its whole folder"),
        ("solve p.toml -o out --plot out/a.png", "stray file"),
        ("solve p.toml --plot p.toml", "ends in .png"),
        ("scan p.toml --alphas 0 1 3", "--alphas.min: must be positive"),
        ("scan p.toml --jobs 0", "--jobs"),
        ("models p.toml --model flat", "two or more"),
        ("models p.toml --model flat --model nowhere.txt", "no such file, and as a formula"),
        ("golden generate p.toml", "-o DIR"),
        ("golden verify p.toml", "is a file"),
        ("init p.toml -o p.toml", "left as it is"),
    ],
)
def test_bad_input_is_refused_before_any_work(run, monkeypatch, line, message):
    monkeypatch.setattr("refmem.methods.spectrum.solve", None)
    status, output = run(line)
    assert status == 2 and message in output and output.count("\n") == 1
    assert os.listdir() == ["p.toml"]


def test_no_answer_is_exit_3_and_no_folder(run, tmp_path):
    (tmp_path / "p.toml").write_text(PROBLEM.replace("value = 2", 'rule = "historic"').replace("0.13", "0.9"))
    assert run("solve p.toml -o out")[0] == run("golden generate p.toml -o out")[0] == 3
    assert os.listdir() == ["p.toml"]


def test_golden_generate_list_and_verify(run, tmp_path):
    (tmp_path / "b.toml").write_text(PROBLEM.partition("value")[0])
    assert run("golden generate p.toml b.toml -o one")[0] == run("golden generate one -o two -j 2")[0] == 0
    for path in (tmp_path / "one").glob("*/*"):
        assert path.read_bytes() == (tmp_path / "two" / path.parent.name / path.name).read_bytes()
    listed = json.loads(run("golden list two --json")[1])
    assert [(case["name"], case["kind"]) for case in listed] == [("b", "basis"), ("p", "spectrum")]
    assert "\x1b" not in run("golden list two")[1]
    (tmp_path / "two/b/notes.txt").touch()
    status, output = run("golden verify two")
    assert status == 1 and "FAILED b" in output and "ok     p" in output


def test_progress_is_shown_only_on_a_terminal(run, monkeypatch):
    assert "α 1 of 2" not in run("scan p.toml --alphas 1 10 2")[1]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "α 1 of 2" in run("scan p.toml --alphas 1 10 2")[1]
