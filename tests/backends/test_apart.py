import ctypes
import json
import os
import subprocess
import sys
import threading
import time

import pytest

import refmem
from refmem.backends.spectrum import bryan
from refmem.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="calls the C library")
SOURCE = """
import ctypes, os, sys, time
from refmem.backends.spectrum import bryan
libc = ctypes.CDLL(None)

def stop(p): libc.exit(0)
def leave(p): sys.exit()
def crash(p): os.kill(os.getpid(), 9)
def hang(p): libc.pause()
def chatty(p):
    libc.puts(b"from C")
    return bryan(p)
"""


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "theirs.py").write_text(SOURCE)
    (tmp_path / "stops_at_once.py").write_text("import os\nos._exit(0)")


@pytest.mark.parametrize(
    ("words", "finding"),
    [
        ("spectrum --backend theirs:stop --backend bryan", "ended its process with exit status 0"),
        ("spectrum --backend theirs:leave --backend bryan", "SystemExit"),
        ("spectrum --backend stops_at_once:solve --backend bryan", "ended its process"),
        ("spectrum --backend theirs:hang --backend bryan --timeout 3", "timed out"),
        ("svd --backend theirs:crash --backend gesdd", "crashed with signal 9"),
    ],
)
def test_an_end_or_a_hang_is_a_finding_and_a_failure(capfd, words, finding):
    assert main(["audit", *words.split(), "one-point", "--json"]) == 1
    sound, failed = json.loads(capfd.readouterr().out)["backends"].values()
    assert finding in failed["failure"] and sound["failure"] is None


def test_printing_from_c_goes_to_standard_error(capfd):
    assert main(["audit", "spectrum", "one-point", "--backend", "theirs:chatty", "--json", "--digits=9"]) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["backends"]["theirs:chatty"]["digits"] > 9 and "from C" in printed.err


def test_a_closure_shares_its_callers_state():
    calls, lock = [], threading.Lock()

    def code(p):
        with lock:
            calls.append(p.alpha)
        return p.model

    assert not refmem.audit_spectrum("one-point", code).failures and len(calls) == 1
    with pytest.raises(refmem.InputError, match="cannot be sent to a process"):
        refmem.audit_spectrum("one-point", code, timeout=60)


def test_with_a_timeout_functions_run_apart_too():
    factor = 2
    codes = {"twice": lambda p: factor * bryan(p), "stop": lambda p: ctypes.CDLL(None).exit(0)}
    audit = refmem.audit_spectrum("one-point", codes | {"raises": lambda p: 1 / 0}, timeout=60)
    assert audit.backends["twice"].error == pytest.approx(1)
    assert audit.crashed == ["stop"] and "ZeroDivisionError" in audit.failures["raises"]


def test_the_programs_that_a_code_starts_end_with_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)

    def code(kernel):
        with pipe.open("w") as writer:
            subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"], stdout=writer)
            writer.write("started")
        time.sleep(1000)

    assert refmem.audit_svd("one-point", code, timeout=2).crashed == ["code"]
    os.set_blocking(reader, True)
    with open(reader) as stream:
        assert stream.read() == "started"  # returns only once the last writer has ended


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--backend theirs:nothing", "cannot be imported"),
        ("--timeout 0", "above 0"),
        ("--timeout nan", "above 0"),
    ],
)
def test_bad_input(capsys, words, message):
    assert main(["audit", "spectrum", "one-point", *words.split()]) == 2
    assert message in capsys.readouterr().err
