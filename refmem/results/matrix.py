from typing import Any

import numpy as np

from refmem.arithmetic import Array

from .result import Field, Result, array


class MatrixResult(Result):
    """A Hermitian matrix of spectra, as `solve_matrix` gives it. Parts that are zero have no column."""

    kind = "matrix"

    parts = Field[list[list[Any]]]("details", 'for each column of the tables: i, j, and "re" or "im"')
    rho = array("the spectra, with a row for each ω and a column for each part")
    model = array("their default models, in the same layout")
    residuals = array("fit − data in standard deviations, with a column for each part")
    alphas = array("α for each part")
    chi2_curve = array("χ² for each part")
    definite = array("at each ω: 1 if ρ is positive definite, −1 if it is not semidefinite, 0 if undecided")

    @property
    def matrix(self) -> Array:
        """ρ[ω, i, j] as complex doubles."""
        size = sum(i == j for i, j, _ in self.parts)
        matrix = np.zeros((len(self.omega), size, size), dtype=complex)
        for (i, j, part), rho in zip(self.parts, self.rho.float64.T, strict=True):
            matrix[:, i, j] += rho * (1j if part == "im" else 1)
            matrix[:, j, i] = matrix[:, i, j].conj()
        return matrix

    @property
    def least_eigenvalue(self) -> Array:
        """The least eigenvalue of ρ at each ω, in doubles and not proved. A negative one shows how indefinite ρ is."""
        return np.asarray(np.linalg.eigvalsh(self.matrix)[:, 0])

    def runs(self, verdict: int) -> Array:
        """The first and the last row of each run of grid points at which `definite` has this value."""
        edges = np.diff(np.pad(self.definite.float64 == verdict, 1)).nonzero()[0]
        return np.asarray(edges.reshape(-1, 2) - [0, 1])
