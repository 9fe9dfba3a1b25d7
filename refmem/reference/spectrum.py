"""solve(): the maximum-entropy spectrum, proved."""

from refmem.arithmetic.decimals import target_bits
from refmem.problem.problem import Problem
from refmem.proof import require

from .answer import finish
from .certificate import Certificate, with_certificate
from .precision import until_proved
from .restricted import Restricted
from .result import Result
from .rules import choose
from .workspace import Workspace


def solve(problem: Problem, *, arithmetic: str = "flint", certify: bool = False) -> Result:
    """The spectrum that maximises Q = αS − χ²/2, with `problem.digits` proved digits.

    `arithmetic` ("flint" or "mpmath") is what the solvers run on; the digits are the same. `certify` makes the
    certificate at once, which is quicker than leaving that to `save`.
    """
    workspace, start = Workspace(problem, arithmetic), target_bits(problem.digits) + 4
    rule = choose(workspace)
    method = rule if problem.search.space == "full" else Restricted(workspace, rule)
    result = until_proved(lambda accuracy: finish(method(accuracy, False)), start)

    def certificate(accuracy: int) -> Certificate:
        answer = method(accuracy, True)
        require(finish(answer).status == result.status, "the certificate is too short")
        return workspace.completed(answer.certificate)

    now = (lambda: until_proved(certificate, start)) if certify else None
    return with_certificate(result, solve, now, arithmetic=arithmetic)
