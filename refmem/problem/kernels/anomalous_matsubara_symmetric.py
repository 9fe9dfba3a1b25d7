from .bosonic_matsubara import BosonicMatsubara


class AnomalousMatsubaraSymmetric(BosonicMatsubara):
    """K = ω²/(ω² + x²), at fermionic frequencies"""

    name = "anomalous-matsubara-symmetric"
    is_fermionic = True
