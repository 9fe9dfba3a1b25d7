"""The entropies, one class in each file."""

from refmem.registry import classes_in

from .base import EntropyKind

ENTROPIES: dict[str, EntropyKind] = {name: kind() for name, kind in classes_in(__name__).items()}
