"""solve(): the maximum-entropy spectrum, proved."""

from collections.abc import Callable
from functools import partial

from refmem.arithmetic.decimals import target_bits
from refmem.problem.problem import Problem
from refmem.results.spectrum import SpectrumResult

from .answer import Answer, finish
from .certificate import Certificate, with_certificate
from .observables import check_error_bars, with_observables
from .precision import until_proved
from .rules import check_rule, rule_of
from .spaces import space_of
from .workspace import Workspace, sharp_bits


def check_methods(problem: Problem) -> None:
    """Refuse a rule or a search space that is not known, or does not take the keys that it is given."""
    space_of(problem.search)
    if problem.alpha is not None:
        check_rule(problem.alpha, ("target",) * bool(problem.observables))  # `bounds` uses it


def solve(problem: Problem, *, arithmetic: str = "flint", certify: bool = False) -> SpectrumResult:
    """The spectrum that maximises Q = αS − χ²/2, with `problem.digits` proved digits.

    `arithmetic` ("flint" or "mpmath") is what the solvers run on; the digits are the same. `certify` makes the
    certificate at once, which is quicker than leaving that to `save`.
    """
    check_methods(problem)
    check_error_bars(problem)
    start, certify = target_bits(problem.digits) + 4, certify and not problem.is_estimated

    def proved(workspace: Workspace, tabulated: Callable[[Answer], Answer]) -> SpectrumResult:
        method = space_of(problem.search)(rule_of(problem)(workspace))

        def attempt(certify: bool, accuracy: int) -> tuple[SpectrumResult, Certificate]:
            answer = method(accuracy, certify)
            return finish(tabulated(answer), certify), answer.certificate

        if certify and problem.search.is_restricted:
            until_proved(partial(attempt, False), start)  # its search must not depend on `certify`
        result, certificate = until_proved(partial(attempt, certify), start)
        now = partial(workspace.completed, certificate) if certify else None
        return with_certificate(result, solve, now, arithmetic=arithmetic)

    if problem.omega.continuous:
        from .continuum import on_fine_nodes  # most problems are spared its imports

        accuracy = sharp_bits(start) if certify else start
        return on_fine_nodes(problem, arithmetic, accuracy, lambda nodes: proved(nodes, nodes.tabulated))
    workspace = Workspace(problem, arithmetic)
    return proved(workspace, lambda answer: with_observables(workspace, answer))
