"""What all kinds of result have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from refmem.problem.problem import Problem

from .table import Table, to_mpf

Content = TypeVar("Content")
Kind = TypeVar("Kind", bound="Result")

STATUSES = ("proved", "local", "bounded", "assumed", "estimated", "sampled")
CERTIFIED = STATUSES[:3]  # the checker accepts these


class Field(Generic[Content]):
    """An attribute that stands for the entry of its name in a result's `arrays`, `values` or `details`."""

    def __init__(
        self, group: str, meaning: str, convert: Callable[[Any], Content] = lambda entry: entry
    ) -> None:
        self.group, self.__doc__, self.convert = group, meaning, convert

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: object, owner: type) -> Content:
        entries = getattr(result, self.group, {})
        if self.name not in entries:
            raise AttributeError(f"this result has no {self.name!r}")
        return self.convert(entries[self.name])


def array(meaning: str) -> Field[Table]:
    return Field("arrays", meaning)


def value(meaning: str) -> Field[Any]:
    """An mpmath number, for which there is no type."""
    return Field("values", meaning, to_mpf)


@dataclass(frozen=True)
class Result:
    """A finished answer, as a result folder holds it. Each kind of result is a subclass with fields of its own.

    `status` says what is proved; see docs/proofs.md. `notes` are sentences that you should read. `problem` has
    every default filled in, so that it alone gives the result again. `values` holds the scalars as text, `arrays`
    the tables, and `details` what is not a decimal. `certificate` is None, or a function that gives the numbers
    from which the checker proves the result again.
    """

    kind: ClassVar[str]
    status: str
    problem: Problem = field(repr=False)
    values: Mapping[str, str]
    arrays: Mapping[str, Table]
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    certificate: Callable[[], dict[str, Any]] | None = field(default=None, repr=False, compare=False)

    omega = array("the grid's points")

    @property
    def digits(self) -> int:
        return self.problem.digits
