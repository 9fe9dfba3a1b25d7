from .result import Field, Result, array


class ModelsResult(Result):
    """The spectrum under each of several default models, as `compare_models` gives it."""

    kind = "models"

    rho = array("the spectra, with a row for each ω and a column for each model")
    model = array("the models, in the same layout")
    alphas = array("α under each model")
    chi2_curve = array("χ² under each model")
    spread = array("(max ρ − min ρ)/(max |ρ| + peak/100) at each ω")
    stable = Field[list[list[float]]]("details", "the ranges of ω in which the spread is below the tolerance")
    tolerance = Field[float]("details", "that tolerance")
