from .result import Result, array, value


class BoundsResult(Result):
    """The range of each observable over all non-negative spectra that fit the data, as `bounds` gives it."""

    kind = "bounds"

    bounds = array("a row for each observable: its least and its greatest value, or `-inf` and `inf`")
    target = value("the greatest χ² that counts as a fit")
