from .base import EntropyKind


class Shannon(EntropyKind):
    """S = Σ w (ρ − m − ρ ln(ρ/m))"""

    name = "shannon"
    order = 1
