from .result import Field, Result, array, value


class SampleResult(Result):
    """The average of all spectra that fit the data, as `sample` gives it. It is not proved."""

    kind = "sample"

    rho = array("the average spectrum")
    rho_error = array("its standard error")
    chi2 = value("χ² of the average")
    chi2_error = value("its standard error")
    ess = value("the least effective sample size of any bin")
    median_ess = value("the median of those")
    r_hat = value("the largest R-hat of any bin, which is near 1 if the chains agree")
    noise = value("the L1 noise of the average on 64 bins, over its norm")
    draws = Field[int]("details", "how many draws each chain made")
