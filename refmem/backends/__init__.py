"""The double-precision codes under audit: refmem's own, and any plain function of a user's.

An SVD backend maps the kernel matrix to what `numpy.linalg.svd` returns, or to (singular values, basis).
A spectrum backend maps `Inputs` to ρ.
"""

import pkgutil
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any, TypeAlias

from refmem.errors import InputError, check_choice

Backend: TypeAlias = Callable[[Any], Any]

BUILT_IN = {
    "svd": ("gesdd", "gesvd", "gejsv", "gram", "float32"),
    "spectrum": ("bryan", "extended", "fourier", "dual-newton", "interior-point"),
}
CONTINUOUS = ("sparse-ir", "irbasis")  # other people's bases, which their users install
TIMEOUT = 600  # seconds, for a code that is given by name


class Unusable(Exception):
    """An answer that cannot be compared with the truth; the message says why."""


class Crashed(Unusable):
    """The code ended its process, or ran out of time."""


def location_of(kind: str, name: str) -> str:
    """`module:function` for itself, a built-in name, or one of the entry-point group `refmem.KIND_backends`."""
    if ":" in name:
        return name
    known = {point.name: point.value for point in entry_points(group=f"refmem.{kind}_backends")}
    known |= {own: f"{__name__}.{kind}:{own.replace('-', '_')}" for own in BUILT_IN[kind]}
    known |= {peer: f"{__name__}.continuous:{peer.replace('-', '_')}" for peer in CONTINUOUS if kind == "svd"}
    check_choice(name, [*known, "module:function"], "backend")
    return known[name]


def find(kind: str, name: str) -> Backend:
    return import_backend(location_of(kind, name))


def import_backend(location: str) -> Backend:
    # A console script does not see the modules of the current folder, as `python` does.
    if not location.startswith(__name__) and "" not in sys.path:
        sys.path.append("")
    try:
        function: Backend = pkgutil.resolve_name(location)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"backend {location}: cannot be imported ({type(error).__name__}: {error}); write "
            "module:function, without .py, for a module in the current folder or on PYTHONPATH"
        ) from error
    if not callable(function):
        raise InputError(f"backend {location}: is not a function; write module:function")
    return function
