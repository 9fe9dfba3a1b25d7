"""Exact numbers, lists and tables as TOML."""

import dataclasses
import inspect
import json
import math
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from refmem.problem.decimal_rows import LONGEST, DecimalRows
from refmem.problem.doubles import Doubles, is_double
from refmem.problem.expression import Expression
from refmem.problem.lists import Listed, Range
from refmem.problem.numbers import spell

_WIDTH = 100
_LONG_BITS = 140  # of a decimal's digits, which are then more than `LONGEST`
_FIVE = math.log2(5)


def changed_fields(part: Any) -> dict[str, Any]:
    """Those that differ from their defaults."""
    defaults = inspect.signature(type(part)).parameters
    values = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    return {
        name: value for name, value in values.items() if value is not None and value != defaults[name].default
    }


def toml_value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Expression):
        text = value if isinstance(value, str) else value.text
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, Range):
        return (
            "{ "
            + ", ".join(f"{key} = {toml_value(own)}" for key, own in changed_fields(value).items())
            + " }"
        )
    if isinstance(value, Sequence):
        return _list([toml_value(entry) for entry in value])
    number = Fraction(value)
    # TOML has no fractions, and its integers have 64 bits.
    text = spell(number)
    return text if (abs(number) < 2**63 if number.denominator == 1 else "/" not in text) else f'"{text}"'


def _list(entries: list[str], indent: str = "") -> str:
    if sum(map(len, entries)) + 2 * len(entries) < _WIDTH - 15:
        return f"[{', '.join(entries)}]"
    step = max(1, _WIDTH // (max(map(len, entries)) + 2))
    rows = (
        f"{indent}  {', '.join(entries[start : start + step])},\n" for start in range(0, len(entries), step)
    )
    return f"[\n{''.join(rows)}{indent}]"


def toml_rows(rows: Sequence[Listed]) -> Iterator[str]:
    """A matrix, a row at a time."""
    if isinstance(rows, DecimalRows):
        spelled = (map(_short_decimal, row.astype(str).tolist()) for row in rows.array)
    else:
        spelled = (map(_entry, row.array.tolist() if isinstance(row, Doubles) else row) for row in rows)
    yield "[\n"
    yield from (f"  {_list(list(row), '  ')},\n" for row in spelled)
    yield "]"


def _entry(number: Any) -> str:
    """A double's exact decimal can have hundreds of digits, so a long one is written in hexadecimal."""
    if type(number) is float or is_double(number):
        top, bottom = number.as_integer_ratio()
        if bottom > 1 and top.bit_length() + _FIVE * (bottom.bit_length() - 1) > _LONG_BITS:
            return f'"{float(number).hex()}"'
    return toml_value(number)


_shortest = Context(LONGEST).normalize


def _short_decimal(text: str) -> str:
    """As `toml_value` has it, without the way through a Fraction."""
    number = _shortest(Decimal(text))
    return toml_value(int(number)) if number == number.to_integral_value() else str(number).lower()
