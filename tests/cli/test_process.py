"""What shows only in a process of its own: imports, signals and a real limit on disk space."""

import os
import signal
import subprocess
import sys

import pytest

import refmem

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")
PROBLEM = refmem.Problem("laplace", refmem.Range(0, 4, 30), refmem.Data([1, 2]), digits=20)


@pytest.fixture
def python(tmp_path):
    """Run the command line after some Python, beside the earlier result `out`."""
    refmem.save(refmem.svd(PROBLEM), tmp_path / "out")

    def run(line, before="", after=""):
        code = f"import os, sys\nfrom refmem.cli import main\n{before}\n"
        code += f"try: sys.exit(main())\nfinally: {after or 0}"
        command = [sys.executable, "-B", "-c", code, *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120)

    return run


@pytest.mark.parametrize("line", ["--help", "golden list .", "solve --help"])
def test_help_and_listing_import_no_numerics(python, line):
    done = python(line, after="print({'numpy', 'flint', 'mpmath', 'gmpy2'} & set(sys.modules))")
    assert done.returncode == 0 and done.stdout.endswith("set()\n")


@pytest.mark.parametrize("step", ["os.fsync", "shutil.rmtree"])
def test_a_kill_leaves_the_old_result_or_the_new_one(python, tmp_path, step):
    kill = f"import shutil\n{step} = lambda *_, **__: os.kill(os.getpid(), {signal.SIGKILL:d})"
    assert python("svd out -o out --digits 30", kill).returncode == -signal.SIGKILL
    assert refmem.load_result(tmp_path / "out").digits == (20 if step == "os.fsync" else 30)
    assert [verdict.ok for verdict in refmem.verify(tmp_path)] == [True]


@pytest.mark.parametrize(
    ("before", "status", "message"),
    [
        (f"os.fsync = lambda _: os.kill(os.getpid(), {signal.SIGINT:d})", 130, "interrupted"),
        ("import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))", 2, "out: cannot write"),
    ],
)
def test_ctrl_c_or_a_full_disk_leaves_nothing_half_written(python, tmp_path, before, status, message):
    before = f"import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n{before}"
    done = python("svd out -o out --digits 30", before)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1) and message in done.stderr
    assert (os.listdir(tmp_path), refmem.load_result(tmp_path / "out").digits) == (["out"], 20)


def test_ctrl_c_with_tasks_still_queued_is_one_line(python):
    before = (
        "import time\nfrom refmem.cli import common, golden\n"
        "def run(arguments):\n"
        "    with common.pool(2) as executor:\n"
        "        queued = [executor.submit(time.sleep, 100) for _ in range(20)]\n"
        "        time.sleep(0.1)\n"
        "        queued[-1].cancel()\n"  # as Executor.map does when it is interrupted
        "        raise KeyboardInterrupt\n"
        "golden.run = run"
    )
    done = python("golden verify", before)
    assert (done.returncode, done.stderr) == (130, "refmem: interrupted\n")


def test_greek_letters_survive_a_code_page_without_them(python, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    printed = python("scan one-point --alphas 1 10 2 --digits 5").stdout
    assert "α" in printed and "χ²" in printed
