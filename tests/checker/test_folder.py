"""What the checker makes of a folder's text, and what it says."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from flint import arb, ctx
from folders import SMALL, changed, files_of, objection, of_matrix, write

import refmem
from refmem import checker
from refmem.checker.answers import KINDS, Answer
from refmem.checker.balls import require
from refmem.checker.folder import Unchecked, check, report
from refmem.files.results import render


def with_manifest(files, **entries):
    return changed(files, "manifest.json", json.loads(files["manifest.json"]) | entries)


@pytest.fixture
def printed(monkeypatch):
    """The objection to these lines as an array of three digits, if the answer is these balls."""

    def judge(name, lines, balls):
        monkeypatch.setitem(KINDS, "made", lambda *given: Answer({name: [arb(ball) for ball in balls]}))
        arrays = {name: {"shape": [len(balls)]}}
        manifest = {"format": 2, "kind": "made", "status": "proved", "digits": 3, "arrays": arrays}
        manifest |= {"values": {}, "details": {}, "problem": {}}
        files = {"manifest.json": json.dumps(manifest).encode()}
        files = changed(files, "problem.toml", b"digits = 3\n[omega]\nvalues = [0]\n")
        return objection(
            changed(changed(files, "certificate.json", {}), f"{name}.txt", "\n".join(lines).encode())
        )

    return judge


@pytest.mark.parametrize(
    ("text", "ball", "message"),
    [
        ("1.23e0", "1.2349", ""),
        ("1.23e0", "1.2251", ""),
        ("1.00e-7", "0.9996e-7", ""),
        ("1.23e0", "1.2351", "but the problem gives"),
        ("1.23e0", "1.2249", "but the problem gives"),
        ("1.13e0", "1.125", ""),
        ("-1.13e0", "-1.125", ""),
        ("1.12e0", "1.125", "but the problem gives"),
        ("-1.12e0", "-1.125", "but the problem gives"),
        ("1.13e0", "1.124999999969", ""),
        ("1.12e0", "1.124999999968", ""),
        ("-1.23e0", "1.23", "but the problem gives"),
        ("1.23e0", "1.23 +/- 0.0099", ""),
        ("1.23e0", "1.23 +/- 0.0101", "not enclosed closely enough"),
        ("1.23e0", "nan", "not enclosed closely enough"),
        ("9.9e0", "9.9", "does not have 3 digits"),
        ("0e-5", "0", "does not have 3 digits"),
        ("0e-300", "-0.99e-300", ""),
        ("0e-300", "1.01e-300", "but the problem gives"),
        ("0e-300", "-1.01e-300", "but the problem gives"),
        ("0e-300", "0 +/- 1.01e-300", "not enclosed closely enough"),
        ("-inf", "-1e99", "finite number"),
        ("1.23", "1.23", "finite number"),
        ("-1.00e99", "-inf", "but the problem gives -inf"),
    ],
)
def test_a_number_must_be_the_rounding_of_its_ball(printed, text, ball, message):
    found = printed("rho", [text], [ball])
    assert message in found and bool(found) == bool(message)


@pytest.mark.parametrize(
    ("lines", "balls", "message"),
    [
        (["1.00e0", "-2e-2", "0e-2", "-inf"], [1, "-0.02", "-0.004", "-inf"], ""),
        (["0e-300", "-inf"], [0, "-inf"], ""),
        (["1.00e0", "1e-2"], [1, "0.005"], ""),
        ([], [], ""),
        (["1.00e0", "0e-2"], [1, "-0.006"], "line 2, column 1 is 0e-2"),
        (["1.00e0", "0e-1"], [1, "0.02"], "column 1 does not have 3 digits"),
        (["9.9e-1", "2e-2"], ["0.99", "0.02"], "column 1 does not have 3 digits"),
        (["1.00e0"], [1, 1], "number of lines"),
        (["1.00e0 1.00e0"], [1], "number of columns"),
    ],
)
def test_the_digits_of_a_column_count_from_its_largest_entry(printed, lines, balls, message):
    found = printed("log_ratio", lines, balls)
    assert message in found and bool(found) == bool(message)


def test_the_precision_rises_while_that_may_help(monkeypatch):
    files, basis = files_of("tall"), KINDS["basis"]

    def demanding(bits):
        monkeypatch.setitem(
            KINDS, "basis", lambda *given: require(ctx.prec > bits, "too few bits") or basis(*given)
        )
        return objection(files)

    before = ctx.prec
    assert (demanding(10_000), demanding(10**5)) == ("", "the certificate does not prove it: too few bits")
    assert ctx.prec == before


@pytest.mark.parametrize(
    ("name", "entries", "message"),
    [
        ("fourier", {"status": "proved"}, "the status is proved, but the problem gives local"),
        ("bounded", {"status": "local"}, "the status is local, but the problem gives bounded"),
        ("tall", {"digits": 9}, "the number of digits"),
        ("tall", {"values": {}}, "the list of values"),
        ("tall", {"arrays": {}}, "the list of arrays"),
        ("tall", {"kind": "scan"}, "do not fit each other"),
        ("tall", {"certificate": "0" * 64}, "certificate.json does not have the SHA-256"),
        ("tall", {"details": {"repeated": [], "searched": []}}, "details"),
        ("tied", {"details": {"repeated": []}}, "details"),
        ("models", {"details": {"stable": [[-3, 3]], "tolerance": 0.1}}, "details"),
    ],
)
def test_a_false_manifest_is_rejected(name, entries, message):
    assert message in objection(with_manifest(files_of(name), **entries))


def test_a_false_shape_or_hash_is_rejected():
    files = files_of("tall")
    arrays = json.loads(files["manifest.json"])["arrays"]
    arrays["data_basis"]["shape"].reverse()
    assert "the shape of data_basis" in objection(with_manifest(files, arrays=arrays))
    for name in ("problem.toml", "omega.txt", "certificate.json"):
        assert f"{name} does not have the SHA-256" in objection(files | {name: b" " + files[name]})


def test_what_is_not_proved_is_not_accepted_under_another_status():
    files = files_of("tall")
    assert "estimate" in objection(
        changed(files, "problem.toml", b"estimated = true\n" + files["problem.toml"])
    )
    assumed = render(refmem.svd(of_matrix([["pi", 0], [0, "pi"]])))
    with pytest.raises(Unchecked, match="its status is assumed"):
        check(assumed.__getitem__)
    claimed = changed(
        with_manifest(assumed, status="proved"), "certificate.json", {"vectors": [[["1", "0"], ["0", "1"]]]}
    )
    assert "the matrix is not rational" in objection(claimed)


@pytest.mark.parametrize("name", ["entropy gk", "entropy plus-minus", "preblur triqs", "rule bryan"])
def test_a_search_space_is_not_checked_where_its_lemma_does_not_hold(name):
    text = files_of(name)["problem.toml"] + b'[search]\nspace = "svd"\n'
    assert "a restricted space needs" in objection(changed(files_of(name), "problem.toml", text))


def test_a_space_that_grows_may_end_at_its_own_size_for_each_model():
    problem = SMALL.replace(search=refmem.Search("fourier", "grow", tolerance=10))
    assert not objection(render(refmem.compare_models(problem, ["0.25", "0.3"], certify=True)))


def test_the_verdict_says_what_is_proved():
    files = files_of("entropy gk")
    count = 4 + sum(len(files[name].split()) for name in files if name.endswith(".txt"))
    assert check(files.__getitem__) == f"all {count} numbers of this proved spectrum are right to 8 digits"
    assert check(files_of("rule classic").__getitem__).endswith("is likelier rests on a search")


def test_the_exit_status_is_that_of_the_worst_folder(tmp_path, capfd):
    files = files_of("tall")
    unchecked = {
        "unknown key": changed(files, "problem.toml", files["problem.toml"] + b"[search]\nblur = 1\n"),
        "not JSON": files | {"certificate.json": b"{"},
        "no certificate": with_manifest(files, certificate=None),
        "sampled": with_manifest(files, status="sampled"),
        "newer": with_manifest(files, format=3),
        "new\nline": {},
    }
    good, bad = write(files, tmp_path / "good"), write(with_manifest(files, digits=9), tmp_path / "bad")
    others = [write(contents, tmp_path / name) for name, contents in unchecked.items()]
    assert [report(folders) for folders in ([good], [good, *others], [others[0], bad, good])] == [0, 2, 1]
    verdicts = [line.split(": ")[1] for line in capfd.readouterr().out.splitlines()]
    assert verdicts == [*["accepted"] * 2, *["not checked"] * 7, "REJECTED", "accepted"]


def test_a_copy_runs_with_python_flint_alone(tmp_path):
    """Python's -S and -E hide all that is installed, and the copy's folder has a link to python-flint."""
    shutil.copytree(Path(checker.__file__).parent, tmp_path / "checker")
    (tmp_path / "flint").symlink_to(Path(sys.modules["flint"].__file__).parent)
    for libraries in (tmp_path / "flint").resolve().parent.glob("python_flint*"):
        (tmp_path / libraries.name).symlink_to(libraries)

    def run(*arguments):
        done = subprocess.run([sys.executable, "-S", "-E", *arguments], cwd=tmp_path, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    files = files_of("rule historic")
    write(files, tmp_path / "good")
    write(changed(files, "rho.txt", files["model.txt"]), tmp_path / "bad")
    assert "No module named 'refmem'" in run("-c", "import refmem")[1]
    assert run("-m", "checker", "good") == (0, f"good: accepted: {check(files.__getitem__)}\n")
    assert run("-m", "checker", "bad")[0] == 1
    assert run("-m", "checker") == (2, "usage: python -m checker RESULT...\n")
