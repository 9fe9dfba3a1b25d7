"""Running codes that may do anything: whatever goes wrong is a finding about them."""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from typing import Any, TypeAlias

import numpy as np

from refmem.arithmetic import DOUBLE, Array

from . import Backend, find

Codes: TypeAlias = str | Backend | Iterable[str | Backend] | Mapping[str, Any]


class Unusable(Exception):
    """An answer that cannot be compared with the truth; the message says why."""


def named(kind: str, codes: Codes) -> dict[str, Any]:
    """Functions by name. A mapping may also hold finished answers."""
    chosen: dict[str, Any] = {}
    if isinstance(codes, Mapping):
        chosen.update(codes)
    else:
        for code in [codes] if isinstance(codes, str) or callable(codes) else codes:
            name = code if isinstance(code, str) else getattr(code, "__name__", "function")
            while chosen.setdefault(name, code) != code:
                name += "′"
    with redirect_stdout(sys.stderr):
        return {name: find(kind, code) if isinstance(code, str) else code for name, code in chosen.items()}


def answer_of(code: Callable[[Any], Any] | Any, argument: Any) -> Any:
    """Call a code on its own copy of the argument, with its printing kept off standard output."""
    if not callable(code):
        return code
    try:
        with DOUBLE, redirect_stdout(sys.stderr):
            return code(copy.deepcopy(argument))
    except (Exception, SystemExit) as error:
        raise Unusable(f"raised {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error


def real_array(answer: Any, what: str) -> Array:
    try:
        if answer is None or np.iscomplexobj(answer):
            raise TypeError
        return np.array(answer, dtype=float)
    except (TypeError, ValueError):
        raise Unusable(f"gave {what} that is not an array of real numbers") from None
