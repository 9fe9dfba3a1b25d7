"""Running codes that may do anything: whatever goes wrong is a finding about them."""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError

from . import BUILT_IN, TIMEOUT, Backend, Crashed, Unusable, find, import_backend, location_of
from .apart import Arrays, call_apart

Codes: TypeAlias = str | Backend | Iterable[str | Backend] | Mapping[str, Any]

_LONGEST_TIMEOUT = 10**6


def named(kind: str, codes: Codes) -> dict[str, Any]:
    """By name: functions, the `module:function` of codes that are not imported here, and finished answers."""
    chosen: dict[str, Any] = {}
    if isinstance(codes, Mapping):
        chosen.update(codes)
    else:
        for code in [codes] if isinstance(codes, str) or callable(codes) else codes:
            name = code if isinstance(code, str) else getattr(code, "__name__", "function")
            while chosen.setdefault(name, code) != code:
                name += "′"
    return {
        name: (find if code in BUILT_IN[kind] else location_of)(kind, code) if isinstance(code, str) else code
        for name, code in chosen.items()
    }


def is_finished(code: Any) -> bool:
    return not (callable(code) or isinstance(code, str))


def check_timeout(timeout: Any) -> None:
    if not (timeout is None or (isinstance(timeout, Real) and 0 < float(timeout) <= _LONGEST_TIMEOUT)):
        raise InputError(f"timeout: must be a number of seconds, above 0 and at most {_LONGEST_TIMEOUT}")


def run(code: Any, argument: Any, read: Callable[[Any], Arrays], timeout: float | None = None) -> Arrays:
    """The arrays that `read` makes of the code's answer.

    A code that is given by name runs in a process of its own. A function may depend on the state of its
    caller, or change it, so it is called here unless there is a `timeout`.
    """
    if is_finished(code):
        return read(code)
    if callable(code) and timeout is None:
        return read(answer_of(code, argument))
    return call_apart(partial(_run_here, argument, read), code, float(timeout or TIMEOUT))


def _run_here(argument: Any, read: Callable[[Any], Arrays], code: Backend | str) -> Arrays:
    return read(answer_of(import_backend(code) if isinstance(code, str) else code, argument))


def answer_of(code: Backend, argument: Any) -> Any:
    """Call a code on its own copy of the argument, with its printing kept off standard output."""
    try:
        with DOUBLE, redirect_stdout(sys.stderr):
            return code(copy.deepcopy(argument))
    except (Exception, SystemExit) as error:
        failure = Crashed if isinstance(error, SystemExit) else Unusable
        raise failure(f"raised {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error


def real_array(answer: Any, what: str) -> Array:
    try:
        if answer is None or np.iscomplexobj(answer):
            raise TypeError
        return np.array(answer, dtype=float)
    except Exception:  # an array of another library refuses in its own way
        raise Unusable(f"gave {what} that is not an array of real numbers") from None
