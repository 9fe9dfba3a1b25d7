"""The likeliest point of a mesh, which TRIQS maxent calls classic."""

from typing import ClassVar

from flint import arb

from refmem.proof.optimum import Optimum

from ..bayesian import Bayesian
from ..workspace import Workspace
from .base import prior_on
from .mesh import Mesh, MeshRule, Winner, strictly_greatest

_ROUGH_BITS = 32


class Likeliest(MeshRule):
    """The largest prior(α) exp(L), where L = Q − ½ Σ ln(1 + λ/α)."""

    name = "likeliest"
    keys = ("prior",)
    seeks_knee = False
    default_prior: ClassVar[str] = "1/alpha"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.bayesian = Bayesian(workspace, self.evidence_scale)
        self.settings = self.record(prior=self.default_prior)

    def winner(self, mesh: Mesh) -> Winner:
        priors = mesh.balls.log(prior_on(self.settings, mesh.alphas, mesh.balls))
        bits = _ROUGH_BITS if mesh.is_rough else None

        def evidence(optimum: Optimum) -> arb:
            with optimum.dual.arithmetic:
                return self.bayesian.evidence(optimum, bits)

        return strictly_greatest(dict(enumerate(priors + list(map(evidence, mesh.optima)))))
