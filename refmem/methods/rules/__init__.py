"""The rules that choose α, one class in each file."""

from refmem.errors import InputError, check_choice
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.registry import classes_in

from .base import Rule
from .given import Given

RULES: dict[str, type[Rule]] = classes_in(__name__)


def check_rule(settings: Alpha, used_elsewhere: tuple[str, ...] = ()) -> None:
    """Refuse a rule that is not known, and keys that it does not use."""
    if settings.rule is not None:
        check_choice(settings.rule, RULES, "alpha.rule")
    rule = RULES[settings.rule] if settings.rule else Given
    for key, given in vars(settings).items():
        users = [name for name, other in RULES.items() if key in other.keys]
        if given is not None and users and key not in rule.keys + used_elsewhere:
            raise InputError(
                f"alpha.{key}: only the rule {' or '.join(users)} uses it; remove it or change the rule"
            )
    if settings.grid is not None and len(settings.grid) < rule.least_points:
        raise InputError(
            f"alpha.grid: this rule needs at least {rule.least_points} values, not {len(settings.grid)}"
        )


def rule_of(problem: Problem) -> type[Rule]:
    if problem.data is None or (problem.alpha is not None and problem.alpha.value is not None):
        return Given
    if problem.alpha is None or problem.alpha.rule is None:
        raise InputError('alpha: give a value, or a rule such as "historic"')
    return RULES[problem.alpha.rule]


def is_average(problem: Problem) -> bool:
    """Whether the answer mixes the optima of several α."""
    return rule_of(problem).is_average
