"""The errors that refmem raises on purpose. Each message gives the cause and the remedy."""

from collections.abc import Iterable


class RefmemError(Exception):
    """The base class of refmem's errors. `exit_status` is the status with which the command line exits."""

    exit_status = 1


class InputError(RefmemError, ValueError):
    """The problem, a file or an option is at fault."""

    exit_status = 2


class NoAnswer(RefmemError):
    """The problem has no answer, or none could be proved."""

    exit_status = 3


class GaveUp(NoAnswer):
    """An answer may exist, but none was proved within the limit on precision."""


def check_choice(value: object, choices: Iterable[str], where: str) -> None:
    """Refuse a value that is not one of `choices`, suggesting the nearest."""
    names = list(choices)
    if isinstance(value, str) and value in names:
        return
    from difflib import get_close_matches

    nearest = get_close_matches(str(value)[:80], names, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(names)}"
    raise InputError(f"{where}: {repr(value)[:80]} is not known; {hint}")
