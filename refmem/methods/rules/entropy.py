"""The entropy rule of TRIQS maxent."""

import numpy as np

from .mesh import Mesh, MeshRule, Winner, strictly_greatest


class FlattestEntropy(MeshRule):
    """The least |dS/d log α|, by the difference between a point's two neighbours."""

    name = "entropy"
    least_points = 3

    def winner(self, mesh: Mesh) -> Winner:
        x, entropy = mesh.log_alphas, np.array([optimum.entropy for optimum in mesh.optima])
        return strictly_greatest(dict(enumerate(-abs((entropy[2:] - entropy[:-2]) / (x[2:] - x[:-2])), 1)))
