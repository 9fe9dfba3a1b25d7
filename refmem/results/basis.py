from .result import Field, Result, array, value


class BasisResult(Result):
    """The decomposition Kᵀ = U diag(s) Vᵀ of the bare kernel, as `svd` gives it."""

    kind = "basis"

    singular_values = array("s, from the largest down to `floor` times that")
    basis = array("U, with a row for each ω and a column for each function")
    data_basis = array("V, with a row for each real datum")
    sign_changes = array("how often each function changes sign")
    last_zero = array("the ω of each function's last change of sign, or ω_min if it has none")
    zeros = array("of a continuous basis: the zeros of its last function along ω")
    data_zeros = array("the same along x; only those below β/2 if the kernel is the same at β − x")
    matsubara_basis = array(
        "∫ exp(iνx) V dx at `data.matsubara`, with the real parts above the imaginary ones"
    )
    rest_bound = value("a bound on the singular values that are left out")
    repeated = Field[list[list[int]]]("details", "the groups of equal singular values, counted from 1")
