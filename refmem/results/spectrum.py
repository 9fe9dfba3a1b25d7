from typing import Any

from .result import Field, Result, array, value


class SpectrumResult(Result):
    """The spectrum that maximises Q = αS − χ²/2, as `solve` gives it."""

    kind = "spectrum"

    rho = array("the spectrum ρ")
    hidden = array("under preblur: the spectrum before it is blurred, which the entropy sees")
    alpha = value("α, as given or as the rule chose it")
    chi2 = value("χ²")
    entropy = value("the entropy S")
    q = value("Q")
    model = array("the default model m")
    log_ratio = array(
        "ln(ρ/m), which is `-inf` outside a compact support; if ρ is signed, columns for ρ₊ and ρ₋"
    )
    multipliers = array("y = −C⁻¹(fit − data)/α, then one number for each constraint")
    fit = array("the data that ρ gives")
    residuals = array("fit − data, in standard deviations")
    observables = array("a row for each observable: its value, and its posterior standard deviation")
    alphas = array("under a rule that compares several α: those α")
    chi2_curve = array("the χ² at each of them")
    probability = array("under a rule that averages over α: the weight of each")
    kink_fit = array("under `chi2kink`: the fit's a, b, c and d")
    coefficients = array("in a search space: the coefficients of ln(ρ/m)")
    gap = value("in a search space: how far Q falls short of the full optimum's")
    searched = Field[list[str]]("details", "under `classic`: the least and the greatest α that were tried")
    other_roots = Field[list[dict[str, Any]]]("details", "under `classic`: the less probable roots")
