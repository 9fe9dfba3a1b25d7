from .base import EntropyKind


class Renyi(EntropyKind):
    """S = Σ w m (u^η − 1 − η(u − 1))/(η(1 − η)), with u = ρ/m and the user's order η"""

    name = "renyi"


class Tsallis(Renyi):
    """Tsallis's entropy has the same maximiser as Rényi's."""

    name = "tsallis"
