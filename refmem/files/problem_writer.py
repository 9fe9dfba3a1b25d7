"""A Problem as a self-contained problem file. The same problem always gives the same text."""

import dataclasses
import io
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from mpmath import libmp

from refmem import limits
from refmem.arithmetic import Array, Mpmath
from refmem.arithmetic.convert import bits_for, magnitude
from refmem.errors import InputError
from refmem.methods.spectrum import check_methods
from refmem.problem.data import Data
from refmem.problem.expression import Expression
from refmem.problem.function import tabulate
from refmem.problem.grid import Grid
from refmem.problem.kernel import Kernel
from refmem.problem.lists import Range, evaluate
from refmem.problem.matrix import Matrix
from refmem.problem.model import Constraint, Model
from refmem.problem.numbers import approximate
from refmem.problem.observable import Observable
from refmem.problem.problem import Problem

from .disk import PathLike, write_file
from .section import REPEATED_TABLES
from .toml_values import changed_fields, toml_rows, toml_value

_Table: TypeAlias = tuple[str, Mapping[str, Any]]  # its header and its keys

_SPARE_DIGITS = 50


def save_problem(problem: Problem, path: PathLike) -> None:
    """Write a file from which `load` gives the same problem. A user's mpmath function becomes a table."""
    if not isinstance(problem, Problem):
        raise InputError(f"save_problem: expected a Problem, not {type(problem).__name__}")
    check_methods(problem)
    write_file(path, problem_bytes(problem))


def problem_text(problem: Problem) -> str:
    return "".join(_pieces(problem))


def problem_bytes(problem: Problem) -> bytes:
    """A large matrix is held only once."""
    file = io.BytesIO()
    file.writelines(piece.encode(errors="replace") for piece in _pieces(problem))
    return file.getvalue()


def _pieces(problem: Problem) -> Iterator[str]:
    top, tables = {"digits": problem.digits}, list[_Table]()
    if problem.is_estimated or any(callable(model.formula) for model in problem.models):
        top["estimated"] = True
        problem = _tabulated(problem)
    for name, value in changed_fields(problem).items():
        if isinstance(value, tuple):
            header = f"[[{REPEATED_TABLES.get(name, name)}]]"
            tables += [(header, _keys(item)) for item in value]
        elif isinstance(value, Matrix):
            tables += _matrix_tables(value)
        elif dataclasses.is_dataclass(value) and not isinstance(value, Expression):
            tables.append((f"[{name}]", _keys(value)))
        else:
            top[name] = value
    yield from _lines(top)
    for header, keys in tables:
        yield f"\n{header}\n"
        yield from _lines(keys)


def _matrix_tables(matrix: Matrix) -> Iterator[_Table]:
    """The points are under [data], once for all elements."""
    yield "[matrix]", {key: value for key, value in changed_fields(matrix).items() if key != "elements"}
    for element in matrix.elements:
        yield "[[matrix.element]]", {"index": element.index, "part": element.part}
        for name, part in changed_fields(element).items():
            if dataclasses.is_dataclass(part):
                keys = {key: value for key, value in _keys(part).items() if key not in ("x", "n")}
                yield f"[matrix.element.{name}]", keys


def _keys(part: Any) -> dict[str, Any]:
    keys = changed_fields(part)
    if isinstance(part, Grid):
        points = changed_fields(part.values) if isinstance(part.values, Range) else {"values": part.values}
        return {**points, "weights": part.weights} | ({"continuous": True} if part.continuous else {})
    if isinstance(part, Constraint | Observable) and isinstance(part.formula, tuple):
        return {"values": keys.pop("formula"), **keys}
    return dict(_data_keys(part, keys)) if isinstance(part, Data) else keys


def _data_keys(data: Data, keys: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    count = len(data)
    for key, value in keys.items():
        if key == "error" and data.is_complex and value[:count] == value[count:]:
            value = value[:count]
        if key in ("value", "error") and len(value) > count:
            names = ("re", "im") if key == "value" else ("re_error", "im_error")
            yield from zip(names, (value[:count], value[count:]), strict=True)
        elif key == "error" and len(set(value)) == 1:
            yield key, value[0]
        else:
            yield key, value


def _lines(keys: Mapping[str, Any]) -> Iterator[str]:
    for key, value in keys.items():
        yield f"{key} = "
        yield from toml_rows(value) if key in ("matrix", "covariance") else [toml_value(value)]
        yield "\n"


def _tabulated(problem: Problem) -> Problem:
    """The problem with tables for mpmath functions, fine enough for singular values down to the floor."""
    digits = problem.digits - math.floor(math.log10(approximate(problem.floor))) + _SPARE_DIGITS

    def values(function: Any, where: str) -> Any:
        with Mpmath(bits_for(digits) + 16) as arithmetic:
            points = {"omega": problem.omega.points(arithmetic)}
            if where == "kernel":
                points = {"x": evaluate(problem.x, arithmetic)[:, None], **points}
            return _decimals(tabulate(function, arithmetic, where, points), digits)

    def convert(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(convert, part))
        if not callable(getattr(part, "formula", None)):
            return part
        if isinstance(part, Kernel):
            if problem.data is None:
                return None
            return dataclasses.replace(
                part, type="matrix", formula=None, matrix=values(part.formula, "kernel")
            )
        if isinstance(part, Model):
            return Model(values=values(part.formula, "model"), norm=part.norm)
        return dataclasses.replace(part, formula=values(part.formula, type(part).__name__.lower()))

    return problem.replace(**{name: convert(part) for name, part in changed_fields(problem).items()})


def _decimals(values: Array, digits: int) -> Array:
    def text(value: Any) -> str:
        return "0" if magnitude(value) < 1 - bits_for(limits.EXPONENT) else libmp.to_str(value._mpf_, digits)

    return np.asarray(np.frompyfunc(text, 1, 1)(values))
