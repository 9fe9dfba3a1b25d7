"""The `chispec` of ALPS Maxent."""

from refmem.problem.numbers import value_of

from ..workspace import Workspace
from .alps import AlpsConventions
from .mesh import Mesh, MeshRule, Winner, strictly_greatest


class AlpsChi2(AlpsConventions, MeshRule):
    """The point whose χ² is nearest to the target, by default the number of data."""

    name = "alps_chi2"
    keys = ("target",)
    seeks_knee = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.settings = self.record(target=workspace.data_rows)

    def winner(self, mesh: Mesh) -> Winner:
        assert self.settings.target is not None
        target = value_of(self.settings.target, mesh.balls)
        return strictly_greatest(dict(enumerate(-abs(optimum.chi2 - target) for optimum in mesh.optima)))
