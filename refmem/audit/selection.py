"""Choosing the golden cases that a code can be asked to solve. Nothing here imports numerics."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from refmem.errors import InputError, check_choice
from refmem.files.catalogue import Case
from refmem.files.disk import PathLike
from refmem.files.locations import expand

ANY = "*"
# What kernel, omega, weights, data, error, model and alpha define. Other spectra must be asked for.
_SWITCHES = ("covariance", "constraints", "preblur", "continuous")
PLAIN = {"entropy": "shannon", "alpha": "fixed", "space": "full", **dict.fromkeys(_SWITCHES, False)}
_FILTERS = ("kind", "name", "kernel", "difficulty", *PLAIN)


def select_cases(folder: PathLike | None = None, **filters: Any) -> list[Case]:
    """The cases of a catalogue, by default refmem's, that pass all the filters of docs/testing-your-code.md.

    A filter is a value, a pattern such as "fermionic*" or "*", or a list of them. The filters that you leave out
    keep only what a plain MaxEnt code can solve, but a case that you name in full is always kept.
    """
    for key in filters:
        check_choice(key, _FILTERS, "filter")
    wanted = {"kind": ["basis", "spectrum"]} | {key: _patterns(value) for key, value in filters.items()}
    everything = [Case.read(path) for path in expand(() if folder is None else folder)]
    for key, patterns in wanted.items():
        known = sorted({_spelled(case, key) for case in everything})
        for pattern in patterns if key == "name" or (key in filters and folder is None) else ():
            if not any(fnmatchcase(value, pattern) for value in known):
                check_choice(pattern, known, key)
    plain = {key: _patterns(value) for key, value in PLAIN.items()}

    def passes(case: Case) -> bool:
        defaults = plain if case.kind == "spectrum" else {"continuous": plain["continuous"]}
        exempt = case.name in wanted.get("name", ())
        return all(
            any(fnmatchcase(_spelled(case, key), pattern) for pattern in patterns)
            for key, patterns in (wanted if exempt else defaults | wanted).items()
        )

    chosen = list(filter(passes, everything))
    if not chosen:
        raise InputError(f'no case passes {filters}; widen a filter, or set one of {", ".join(PLAIN)} to "*"')
    return chosen


def _patterns(value: Any) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [ANY if entry is None else str(entry) for entry in values]


def _spelled(case: Case, key: str) -> str:
    value = getattr(case, key)
    return str(bool(value)) if key in _SWITCHES else str(value)
