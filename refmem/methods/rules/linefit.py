"""The line fit of TRIQS maxent."""

import numpy as np

from refmem.arithmetic import Array

from .mesh import Mesh, MeshRule, Winner, strictly_greatest


class LineFit(MeshRule):
    """On (log α, log χ²), fit a line to the i largest α and a constant to the rest, for i = 2 … n − 3.

    The i of least total squared residual is kept, and the winner is the point nearest to where its two pieces cross.
    """

    name = "linefit"
    least_points = 5

    def winner(self, mesh: Mesh) -> Winner:
        x, y, count = mesh.log_alphas, mesh.log_chi2, len(mesh.optima)
        splits = range(2, count - 2)
        sizes = mesh.balls.array(splits)

        def sums(values: Array) -> Array:
            """Over the first i points, for each i."""
            return np.cumsum(values)[1 : count - 3]

        mean_x, mean_y, level = sums(x) / sizes, sums(y) / sizes, -(sums(y) - y.sum()) / (count - sizes)
        covariance = sums(x * y) - sizes * mean_x * mean_y
        slope = covariance / (sums(x * x) - sizes * mean_x * mean_x)
        # The squared residual is Σy² less this.
        explained = sizes * mean_y * mean_y + slope * covariance + (count - sizes) * level * level
        best = strictly_greatest(dict(enumerate(explained))).index
        crossing = mean_x[best] + (level[best] - mean_y[best]) / slope[best]
        return strictly_greatest(dict(enumerate(-abs(x - crossing))))
