"""The kernels, one class in each file."""

from refmem.registry import classes_in

from .base import KernelKind

KERNELS: dict[str, KernelKind] = {name: kind() for name, kind in classes_in(__name__).items()}
