"""A problem as `print` shows it."""

import dataclasses
from fractions import Fraction
from typing import Any

from .doubles import OfArray
from .numbers import spell


def shown(value: Any) -> str:
    """Like `repr`, with decimals for fractions: Python refuses to print an integer past 4,300 digits."""
    if dataclasses.is_dataclass(value):
        fields = [
            f"{field.name}={shown(getattr(value, field.name))}"
            for field in dataclasses.fields(value)
            if field.repr
        ]
        return f"{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, tuple | OfArray):
        return f"({', '.join(map(shown, value))}{',' * (len(value) == 1)})"
    return spell(value) if isinstance(value, Fraction) else repr(value)
