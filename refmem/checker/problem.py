"""The tables of problem.toml as balls: the grid, the kernel, the data and the model."""

from functools import cached_property
from itertools import pairwise
from typing import Any

from flint import acb, arb, arb_mat, fmpq, fmpq_mat

from .balls import Rejected, Vector, dot, require, tabulate
from .formulas import KERNELS, edges, number, numbers

Table = dict[str, Any]

# A key that is not known here might change the problem, so it is refused.
_KEYS = {
    "kernel": "type beta scale formula matrix",
    "omega": "min max count spacing cells cut spread innermost values weights continuous",
    "data": "x n value re im error re_error im_error covariance eigenvalue_cut opposite_sign continuous matsubara",
    "model": "formula values norm",
    "models": "formula values norm",
    "constraint": "formula values value",
    "observable": "formula values range centre width",
    "entropy": "type order",
    "preblur": "width form",
    "matrix": "size floor element",
    "alpha": "value rule target grid prior measure offset",
    "search": "space size period tolerance coefficients",
}
_OTHER_KEYS = ("digits", "floor", "description", "difficulty", "sampling")


def check_keys(document: Table) -> None:
    for name, tables in document.items():
        if name not in _OTHER_KEYS:
            for table in tables if isinstance(tables, list) else [tables]:
                if unknown := table.keys() - _KEYS[name].split():
                    raise ValueError(f"problem.toml: {name}.{unknown.pop()} is not known")


def check_kind(document: Table, kind: str) -> None:
    """Refuse a key that asks for another answer than this kind of result gives."""
    is_continuous = document.get("data", {}).get("continuous")
    is_restricted = document.get("search", {}).get("space", "full") != "full"
    for key, is_ignored in {
        "matrix": "matrix" in document and kind not in ("matrix", "basis"),
        "data.continuous": is_continuous and kind != "basis",
        "search": is_restricted and (is_continuous or kind == "scan"),
        "entropy": kind == "bounds" and document.get("entropy", {}).get("type", "").endswith("plus-minus"),
    }.items():
        if is_ignored:
            raise Rejected(f"its problem has a key, {key}, that this kind of result does not follow")


def trapezoid(points: Vector) -> Vector:
    padded = [points[0], *points, points[-1]]
    return [abs(padded[k + 2] - padded[k]) / 2 for k in range(len(points))]


class Problem:
    """The spectrum ρ lives on the points `omega` with weights w, and the data are K w ρ plus noise."""

    def __init__(self, document: Table, read: Any = None) -> None:
        self.read = read  # gives a file of the result
        self.document, self.data = document, document.get("data", {})
        self.digits, self.floor = document["digits"], number(document.get("floor", "1e-100"))
        self.beta = number(document["kernel"]["beta"]) if "beta" in document.get("kernel", {}) else arb.nan()
        self.is_continuous = document["omega"].get("continuous", False)
        self.grid = numbers(document["omega"].get("values", document["omega"]))
        self.omega = [arb(point) for point in self.grid]

    @cached_property
    def weights(self) -> Vector:
        require(not self.is_continuous, "this kind of result has no continuous form")
        rule, count = self.document["omega"]["weights"], len(self.omega)
        if rule == "rectangle":
            return [(self.omega[-1] - self.omega[0]) / (count - 1)] * count
        if rule == "widths":
            weights = [arb(right - left) for left, right in pairwise(edges(self.document["omega"]))]
        else:
            weights = trapezoid(self.omega) if rule == "trapezoid" else [arb(w) for w in numbers(rule)]
        require(all(w > 0 for w in weights), "a weight is not positive")
        return weights

    def on_grid(self, table: Table) -> Vector:
        """The function that a model or a constraint gives."""
        if "values" in table:
            return [arb(value) for value in numbers(table["values"])]
        return [arb(number(table.get("formula", 1), omega=w, beta=self.beta)) for w in self.grid]

    @cached_property
    def model(self) -> Vector:
        table = self.document.get("model", {"norm": 1})
        shape = self.on_grid(table)
        factor = number(table["norm"]) / dot(self.weights, shape) if "norm" in table else 1
        require(all(m * factor > 0 for m in shape), "the model is not positive")
        return [m * factor for m in shape]

    @cached_property
    def x(self) -> list[Any]:
        if "n" not in self.data:
            return numbers(self.data["x"])
        odd = self.document["kernel"]["type"].startswith(("fermionic", "anomalous"))
        return [(2 * n + odd) * arb.pi() / self.beta for n in numbers(self.data["n"])]

    @cached_property
    def kernel(self) -> arb_mat:
        """K, with a row for each real datum."""
        if not self.data:
            return arb_mat(0, len(self.omega))
        table = self.document["kernel"]
        name, scale = table["type"], number(table.get("scale", 1))
        if name == "matrix":
            return arb_mat([numbers(row) for row in table["matrix"]]) * scale
        x = self.x

        def entry(i: int, j: int) -> Any:
            if name == "formula":
                return number(table["formula"], x=x[i], omega=self.grid[j], beta=self.beta)
            value = KERNELS[name](arb(x[i % len(x)]), self.omega[j], arb(self.beta))
            return value.real if i < len(x) else value.imag

        is_complex = name != "formula" and isinstance(KERNELS[name](arb(1), arb(1), arb(1)), acb)
        return tabulate(len(x) * (1 + is_complex), len(self.omega), entry) * scale

    @property
    def rational_kernel(self) -> fmpq_mat | None:
        """K over its scale, if it is a table of rationals."""
        table = self.document["kernel"]
        return rational_matrix(table["matrix"]) if table["type"] == "matrix" else None

    def column(self, whole: str, real: str, imaginary: str) -> Vector:
        """The values or the errors. One error may stand for all, or for both parts of a complex datum."""
        if real in self.data:
            return [arb(value) for key in (real, imaginary) for value in numbers(self.data[key])]
        given = self.data.get(whole, [])
        values = numbers(given if isinstance(given, list | dict) else [given])
        rows, points = self.kernel.nrows(), len(numbers(self.data.get("x", self.data.get("n", []))))
        if len(values) not in (rows, *(1, points) * (whole == "error")):
            raise ValueError(f"data.{whole} has the wrong length")
        return [arb(values[row % len(values)]) for row in range(rows)]


def rational_matrix(rows: list[Any]) -> fmpq_mat | None:
    entries = [numbers(row) for row in rows]
    is_rational = entries and all(isinstance(entry, fmpq) for row in entries for entry in row)
    return fmpq_mat(entries) if is_rational else None
