"""The rules that choose α, one class in each file."""

from refmem.errors import InputError

from ..workspace import Workspace
from .base import Rule
from .bryan import Bryan
from .classic import Classic
from .fixed import Fixed
from .historic import Historic
from .kink import Kink

RULES: dict[str, type[Rule]] = {"historic": Historic, "classic": Classic, "bryan": Bryan, "chi2kink": Kink}


def choose(workspace: Workspace) -> Rule:
    problem = workspace.problem
    if problem.data is None or (problem.alpha is not None and problem.alpha.value is not None):
        return Fixed(workspace)
    if problem.alpha is None or problem.alpha.rule is None:
        raise InputError('alpha: give a value, or a rule such as "historic"')
    return RULES[problem.alpha.rule](workspace)
