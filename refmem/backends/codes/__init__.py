"""Other people's codes, whose runs can be audited: one class in each module.

A package adds its own through the entry-point group `refmem.codes`, which names a subclass of `Code`.
"""

from importlib.metadata import entry_points

from refmem.errors import InputError, check_choice
from refmem.registry import classes_in

from .. import import_backend
from .base import Code, Source


def known_codes() -> dict[str, type[Code]]:
    added = {point.name: import_backend(point.value) for point in entry_points(group="refmem.codes")}
    return {**added, **classes_in(__name__)}


def code_of(source: Source, name: str | None = None) -> Code:
    """The code that left the run behind. A `name` settles it where several did."""
    codes = known_codes()
    if name is not None:
        check_choice(name, codes, "code")
        codes = {name: codes[name]}
    found = [name for name, code in codes.items() if code.recognises(source)]
    if len(found) > 1:
        raise InputError(f"{source}: holds runs of {' and '.join(found)}; choose one with --code")
    if not found:
        sought = "".join(f"\n  {name}: {code.leaves}" for name, code in codes.items())
        raise InputError(f"{source}: holds no run that refmem knows. It looked for{sought}")
    return codes[found[0]](source)
