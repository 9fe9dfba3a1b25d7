from .base import EntropyKind


class GK(EntropyKind):
    """S = Σ w m (1 − ρ/m + ln(ρ/m))"""

    name = "gk"
    order = 0
