"""The best spectrum on a given set of points, where its masses may have either sign."""

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Double, Matrix, Scalar

from . import Stalled
from .linear import factorise


def largest(arithmetic: Arithmetic, values: Array) -> Scalar:
    """The greatest size among them, or 1 if all are zero."""
    size = abs(arithmetic.midpoints(values)).max(initial=arithmetic.number(0))
    return size if size > 0 else arithmetic.number(1)


class Face:
    """B is `columns`, which must be independent: `rows` rows of data, over independent rows of constraints.

    `solve` gives the x and z with B x + J z = u and Bᵀz = g, where J keeps the data's rows. That x minimises
    g·x + ‖Bx − u‖²/2 and meets the constraints exactly, and z holds the residuals and the constraints' multipliers.
    """

    def __init__(self, arithmetic: Arithmetic, columns: Array, rows: int) -> None:
        self.arithmetic, self.columns, self.rows = arithmetic, columns, rows
        self.is_data = np.arange(len(columns)) < rows
        self.scales = arithmetic.full(len(columns), 1)
        if len(columns) - rows > columns.shape[1]:
            raise Stalled("there are fewer points than constraints")
        if not columns.shape[1]:
            return
        if rows < len(columns):  # the constraints join the normal equations, with as much weight as the data
            weight = largest(arithmetic, columns[:rows])
            self.scales[rows:] = [weight / largest(arithmetic, row) for row in columns[rows:]]
            self.scales = arithmetic.midpoints(self.scales)
        scaled = arithmetic.midpoints(columns * self.scales[:, None])
        self._scaled, self._factor = arithmetic.matrix(scaled), self._whitener(scaled.T)
        if rows < len(columns):
            turned = arithmetic.midpoints(self._factor.apply(scaled[rows:].T).T)
            self._turned, self._coupling = arithmetic.matrix(turned), self._whitener(turned)

    def _whitener(self, vectors: Array) -> Matrix:
        arithmetic = self.arithmetic
        try:
            gram = factorise(arithmetic.matrix(vectors), arithmetic.full(vectors.shape[1], 1), 0, 0)
        except ArithmeticError:
            raise Stalled("the points' columns are not independent at this precision") from None
        return arithmetic.matrix(gram.inverse_factor())

    def solve(self, u: Array, g: Array) -> tuple[Array, Array]:
        """There is a column of each array for each system. Refinement makes up for the normal equations."""
        midpoints = self.arithmetic.midpoints
        if not len(g):
            return g, u
        u = u * self.scales[:, None]
        x, z = self._step(u, g)
        for _ in range(2 if isinstance(self.arithmetic, Double) else 1):
            missed = u - self._scaled.apply(x)
            missed[: self.rows] -= z[: self.rows]
            dx, dz = self._step(midpoints(missed), midpoints(g - self._scaled.adjoint(z)))
            x, z = midpoints(x + dx), midpoints(z + dz)
        if not self.arithmetic.finite(z).all():
            raise Stalled("the problem is outside the range of this arithmetic")
        return x, midpoints(z * self.scales[:, None])

    def _step(self, u: Array, g: Array) -> tuple[Array, Array]:
        rows, midpoints = self.rows, self.arithmetic.midpoints
        y, multipliers = midpoints(self._factor.apply(self._scaled.adjoint(u) - g)), u[rows:]
        if len(multipliers):
            multipliers = self._coupling.adjoint(self._coupling.apply(u[rows:] - self._turned.apply(y)))
            y = y + self._turned.adjoint(multipliers)
        x = midpoints(self._factor.adjoint(y))
        return x, midpoints(np.concatenate([(u - self._scaled.apply(x))[:rows], multipliers]))
