"""The [matrix] table, and the data of its elements. docs/matrices.md lists the keys."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from refmem.errors import InputError, check_choice
from refmem.methods.rules import RULES, check_rule
from refmem.methods.rules.given import Given
from refmem.problem.data import Data
from refmem.problem.entropy import Entropy
from refmem.problem.kernel import Kernel
from refmem.problem.matrix import Element, Matrix, Position, describe, hermitian_part, positions
from refmem.problem.model import Model
from refmem.problem.numbers import approximate, exact
from refmem.problem.settings import Alpha

from .data_reader import read_data, subtracted
from .section import Section, field_names

Keys = dict[str, Any]


def at_element(keys: Keys, i: int, j: int, size: int) -> Keys:
    """The keys of [data] for G_ij: "i" and "j" in a component, `block = "ij"`, and {i} and {j} in a name."""

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [i if entry == "i" else j if entry == "j" else filled(entry) for entry in value]
        return value.replace("{i}", str(i)).replace("{j}", str(j)) if isinstance(value, str) else value

    names = [key for key in keys if key.endswith(("file", "dataset", "component"))]
    block = {"block": i * size + j + 1} if keys.get("block") == "ij" else {}
    return keys | {key: filled(keys[key]) for key in names} | block


def is_pattern(keys: Keys) -> bool:
    """Whether the keys name a whole matrix."""
    return at_element(keys, 0, 0, 2) not in (at_element(keys, 0, 1, 2), at_element(keys, 1, 0, 2))


def read_matrix(
    document: Keys, kernel: Kernel | None, folder: Path | None, read_model: Callable[[Any], Model]
) -> Keys:
    """The fields `matrix`, `data` and `kernel` of the problem."""
    table = _table(document["matrix"], "matrix", ("size", "floor", "element"))
    shared = _table(document.get("data", {}), "data")
    if "size" not in table:
        raise InputError("matrix.size: is missing; give the number of rows of the matrix")
    known, stated = positions(table["size"]), _stated_elements(table.get("element", []))
    size, elements = int(table["size"]), []
    reader = _Reader(size, kernel, folder)
    for position in dict.fromkeys([*(at for at in known if at in stated or is_pattern(shared)), *stated]):
        own = stated.get(position, {})
        keys = _table(own.get("data", {}), "matrix.element.data")
        try:
            if is_pattern(shared) and position in known:
                data = reader.part(shared, keys, position)
            else:
                data = reader.read(shared | keys, is_diagonal=position[0] == position[1])
            if data is not None:
                settings = _settings(_with_shorthands(own, position, document), folder, read_model)
                elements.append(Element(position[:2], data, position[2], **settings))
        except InputError as error:
            raise InputError(f"{describe(position)}: {error}") from None
    matrix = Matrix(size, elements, table.get("floor"))
    first = matrix.elements[0].data
    return {"matrix": matrix, "data": Data(first.x, n=first.n), "kernel": reader.kernel}


def _table(given: Any, name: str, known: tuple[str, ...] = ()) -> Keys:
    if not isinstance(given, dict):
        raise InputError(f"{name}: expected a table, with its keys on the lines below")
    for key in given if known else ():
        check_choice(key, known, name)
    return given


def _stated_elements(tables: Any) -> dict[Position, Keys]:
    if not isinstance(tables, list):
        raise InputError("matrix.element: write each under its own [[matrix.element]], with double brackets")
    stated = {}
    for table in tables:
        index = _table(table, "matrix.element", (*field_names(Element), "norm", "target")).get("index")
        check_choice(table.get("part", "re"), ("re", "im"), "matrix.element.part")
        if not isinstance(index, list) or [type(entry) for entry in index] != [int, int]:
            raise InputError("matrix.element.index: expected the row and the column, such as [0, 1]")
        if (position := (index[0], index[1], table.get("part", "re"))) in stated:
            raise InputError(f"matrix.element: {describe(position)} is there twice; remove one")
        stated[position] = table
    return stated


def _with_shorthands(own: Keys, position: Position, document: Keys) -> Keys:
    """`norm` and `target` change that one key of the problem's model, or of its rule if that has a target."""
    tables, alpha = {}, _table(own.get("alpha", document.get("alpha", {})), "alpha")
    if "norm" in own:
        if position[0] != position[1]:
            raise InputError("norm: is for the diagonal, which sets the model of the rest; remove it")
        tables["model"] = _table(own.get("model", document.get("model", {})), "model") | {"norm": own["norm"]}
    if "target" in own and "target" in RULES.get(str(alpha.get("rule")), Given).keys:
        tables["alpha"] = alpha | {"target": own["target"]}
    return own | tables


def _settings(own: Keys, folder: Path | None, read_model: Callable[[Any], Model]) -> Keys:
    settings: Keys = {"model": read_model(own["model"])} if "model" in own else {}
    for name, kind in (("alpha", Alpha), ("entropy", Entropy)):
        if name in own:
            settings[name] = kind(**Section(name, own[name], field_names(kind), folder).keys)
    if "alpha" in settings:
        check_rule(settings["alpha"])
    return settings


class _Reader:
    """Reads each function once, and keeps the points of the first."""

    def __init__(self, size: int, kernel: Kernel | None, folder: Path | None) -> None:
        self.size, self.kernel, self.folder = size, kernel, folder
        self.functions: dict[str, Data] = {}

    def read(self, keys: Keys, is_diagonal: bool) -> Data:
        if self.functions and not is_diagonal and self.kernel and self.kernel.kind.axis == "matsubara":
            # G_ij(−x) mirrors G_ji(x), so only the diagonal shows whether negative frequencies are copies.
            first = next(iter(self.functions.values()))
            points = sorted(first.x or first.n or (), key=lambda point: approximate(exact(point, "data")))
            keys = keys | {"range": [points[0], points[-1]]}
        if (name := repr(keys)) not in self.functions:
            self.functions[name], self.kernel = read_data(keys, self.kernel, self.folder)
        return self.functions[name]

    def part(self, shared: Keys, own: Keys, position: Position) -> Data | None:
        """A constant under [data] is that times the identity."""
        keys, is_diagonal = shared | own, position[0] == position[1]
        constant = (keys if is_diagonal else own).get("subtract")
        keys.pop("subtract", None)

        def function(i: int, j: int) -> Data:
            return self.read(at_element(keys, i, j, self.size), is_diagonal)

        function(*position[:2])
        assert self.kernel is not None
        data = hermitian_part(function, position, self.kernel)
        if data is None or constant is None:
            return data
        values = subtracted(data.value, exact(constant, "data.subtract"), len(data))
        return Data(data.x, values, data.error, n=data.n, opposite_sign=data.opposite_sign)
