"""The curvature rule of TRIQS maxent."""

import numpy as np

from .mesh import Mesh, MeshRule, Winner, strictly_greatest


class Curvature(MeshRule):
    """The largest y″/(1 + y′²)^(3/2), with x = log₁₀α/5 and y = log₁₀χ².

    The differences are TRIQS's own, whose y″ is the second derivative only where the mesh is even in log α.
    """

    name = "curvature"
    least_points = 3

    def winner(self, mesh: Mesh) -> Winner:
        steps, rises = np.diff(mesh.log_alphas) / 5, np.diff(mesh.log_chi2)
        slopes = rises / steps
        first, second = (slopes[1:] + slopes[:-1]) / 2, np.diff(rises) / (steps[1:] * steps[:-1])
        stretch = first * first + 1
        return strictly_greatest(dict(enumerate(second / (stretch * mesh.balls.sqrt(stretch)), 1)))
