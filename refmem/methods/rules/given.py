"""No rule: α as it is given."""

from fractions import Fraction

from ..answer import Answer, at_optimum
from .base import Rule


class Given(Rule):
    """α = value. Without data it only scales Q, and is 1 unless it is given."""

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        alpha = (self.problem.alpha and self.problem.alpha.value) or Fraction(1)
        enclose = self.workspace.certified if certify else self.workspace.optimum
        return at_optimum(self.workspace, enclose(alpha, accuracy))
