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


def find(kind: str, name: str) -> Backend:
    """A built-in backend, one of the entry-point group `refmem.KIND_backends`, or `module:function`."""
    if ":" in name:
        target = name
    else:
        targets = {point.name: point.value for point in entry_points(group=f"refmem.{kind}_backends")}
        targets |= {own: f"{__name__}.{kind}:{own.replace('-', '_')}" for own in BUILT_IN[kind]}
        check_choice(name, [*targets, "module:function"], "backend")
        target = targets[name]
    # A console script does not see the modules of the current folder, as `python` does.
    if target == name and "" not in sys.path:
        sys.path.append("")
    try:
        function: Backend = pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"backend {name}: cannot be imported ({type(error).__name__}: {error}); write module:function, "
            "without .py, for a module in the current folder or on PYTHONPATH"
        ) from error
    if not callable(function):
        raise InputError(f"backend {name}: is not a function; write module:function")
    return function
