"""solve(): the maximum-entropy spectrum, proved."""

from refmem.arithmetic.decimals import target_bits
from refmem.problem.problem import Problem

from .answer import finish
from .precision import until_proved
from .restricted import Restricted
from .result import Result
from .rules import choose
from .workspace import Workspace


def solve(problem: Problem, *, arithmetic: str = "flint") -> Result:
    """The spectrum that maximises Q = αS − χ²/2, with `problem.digits` proved digits.

    `arithmetic` ("flint" or "mpmath") is what the solvers run on; the digits are the same.
    """
    workspace = Workspace(problem, arithmetic)

    answer = choose(workspace)
    if problem.search.space != "full":
        answer = Restricted(workspace, answer)
    return until_proved(lambda accuracy: finish(answer(accuracy)), target_bits(problem.digits) + 4)
