"""Running a code in a process of its own, which it may end, hang or print in without harm to the audit.

The process is a new Python, since a forked FLINT or OpenMP can hang. It gets its task through a pipe, and
leaves plain arrays in a file: a pipe would stay open for as long as any process that the code has started.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from refmem.arithmetic import Array
from refmem.errors import InputError

from . import Crashed, Unusable

Arrays: TypeAlias = tuple[Array | None, ...]

_START = f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import {__name__} as m; m.serve()"
_ERRORS = {error.__name__: error for error in (Unusable, Crashed, InputError)}
STDOUT, STDERR = 1, 2
_SPARE_SECONDS = 10


def call_apart(task: Callable[[Any], Arrays], code: Any, seconds: float) -> Arrays:
    """`task(code)`. The seconds count from when refmem's part, the task, has been loaded."""
    try:
        packed = cloudpickle.dumps(code)
    except Exception as error:
        raise _unsendable(error) from error
    with tempfile.TemporaryDirectory(prefix="refmem-") as folder:
        path = Path(folder, "answer.npz")
        _serve_apart(pickle.dumps((task, packed, path, seconds)), seconds)
        if not path.exists():
            raise _ended(0)
        with np.load(path, allow_pickle=False) as saved:
            if "error" in saved:
                raise _ERRORS[saved["error"].item()](saved["message"].item())
            return tuple(saved.get(str(index)) for index in range(saved["count"]))


def _serve_apart(request: bytes, seconds: float) -> None:
    command, pipe = [sys.executable, "-c", _START, *map(str, sys.path)], subprocess.PIPE
    with own_session(command, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(request)
        process.stdout.read()  # ends when `serve` is ready
        wait(process, seconds)


@contextmanager
def own_session(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that is ended on leaving, with the programs that it has started."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()


def wait(process: "subprocess.Popen[bytes]", seconds: float) -> None:
    """Raise Crashed unless it ends well and in time."""
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        raise Crashed(f"timed out: it gave no answer within the timeout of {seconds:g} s") from None
    if status < 0:
        raise Crashed(f"crashed with signal {-status} ({signal.strsignal(-status)})")
    if status:
        raise _ended(status)


def _ended(status: int) -> Crashed:
    return Crashed(f"ended its process with exit status {status}, and did not return")


def serve() -> None:
    """The other process's side of `call_apart`."""
    task, packed, path, seconds = pickle.load(sys.stdin.buffer)
    if sys.platform != "win32":
        signal.alarm(math.ceil(seconds) + _SPARE_SECONDS)  # so that it ends even if the audit is killed
    os.dup2(STDERR, STDOUT)
    sys.stdout = sys.stderr
    saved: dict[str, Any]
    try:
        arrays = task(_unpacked(packed))
        saved = {str(index): array for index, array in enumerate(arrays) if array is not None}
        saved["count"] = len(arrays)
    except (Unusable, InputError) as error:
        saved = {"error": type(error).__name__, "message": str(error)}
    np.savez(path, **saved)


def _unpacked(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except Exception as error:
        raise _unsendable(error) from error


def _unsendable(error: Exception) -> InputError:
    return InputError(
        f"timeout: a backend cannot be sent to a process of its own ({type(error).__name__}: {error}); "
        'name it as "module:function", or give no timeout'
    )
