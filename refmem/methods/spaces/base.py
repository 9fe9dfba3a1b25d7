"""What every search space has."""

from abc import ABC, abstractmethod
from typing import ClassVar

from refmem.arithmetic import Array
from refmem.problem.problem import Problem
from refmem.problem.settings import Search

from ..answer import Answer
from ..rules.base import Rule


class Space(ABC):
    """It gives its best spectrum at any accuracy, at the α that `rule` chooses in the full space."""

    name: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()  # of [search]
    needs_size: ClassVar[bool] = False
    extends_basis: ClassVar[bool] = False  # its functions are those that `svd` writes

    def __init__(self, rule: Rule) -> None:
        self.rule, self.workspace, self.problem = rule, rule.workspace, rule.workspace.problem

    @abstractmethod
    def __call__(self, accuracy: int, certify: bool) -> Answer: ...

    @staticmethod
    def functions(problem: Problem) -> Array | None:
        """The functions that span it, as columns of doubles. The problem is that of a result."""
        return None

    @staticmethod
    def holds_optimum(search: Search, rank: int) -> bool:
        """Whether it is sure to, without constraints, for a kernel of that rank."""
        return False
