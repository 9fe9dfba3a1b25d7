from .result import Result, array


class ScanResult(Result):
    """The spectrum at each of several α, as `scan` gives it."""

    kind = "scan"

    alphas = array("the values of α")
    rho = array("the spectra, with a row for each ω and a column for each α")
    chi2_curve = array("χ² at each α")
    entropy_curve = array("the entropy S at each α")
    q_curve = array("Q at each α")
