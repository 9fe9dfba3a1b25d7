from refmem.problem.settings import Search

from ..answer import Answer
from .base import Space


class Full(Space):
    """Every ρ ≥ 0 on the grid."""

    name = "full"

    def __call__(self, accuracy: int, certify: bool) -> Answer:
        return self.rule(accuracy, certify)

    @staticmethod
    def holds_optimum(search: Search, rank: int) -> bool:
        return True
