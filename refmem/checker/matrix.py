"""A Hermitian matrix of spectra. Each element is an ordinary problem, and those off the diagonal are defined by
the printed decimals of the diagonal. Those decimals are then compared with their balls, as all others are."""

from decimal import Decimal

from flint import acb, arb

from .balls import dot, require, widen
from .formulas import number
from .optimum import Dual
from .problem import Problem, Table, check_keys

Place = tuple[int, int, str]  # the row, the column, and "re" or "im"

_ELEMENT_KEYS = {"index", "part", "data", "model", "alpha", "entropy"}


def elements(
    problem: Problem, certificate: Table, rows: list[list[str]]
) -> dict[Place, tuple[Problem, Table]]:
    """The problem and the certificate of each part that is not zero. The `rows` of rho.txt begin with the diagonal."""
    size, tables = (problem.document["matrix"][key] for key in ("size", "element"))
    places = [(*table["index"], table.get("part", "re")) for table in tables]
    require(size <= len(places), "the diagonal is not complete")
    above = {(i, j, part) for j in range(size) for i in range(j) for part in ("re", "im")}
    require(places[:size] == [(i, i, "re") for i in range(size)], "the diagonal does not come first")
    require(len(above & {*places}) == len(places) - size, "an element is repeated, or not above the diagonal")
    problems = [Problem(_document(problem.document, table, rows)) for table in tables]
    parts = zip(places, zip(problems, certificate["elements"], strict=True), strict=True)
    return {place: part for place, part in parts if place not in above or not _is_zero(Dual(*part))}


def _document(whole: Table, element: Table, rows: list[list[str]]) -> Table:
    """Off the diagonal the model is √|ρ_ii ρ_jj| + floor, the entropy is signed, and constraints have the value 0."""
    (i, j), document = element["index"], dict(whole)
    require(element.keys() <= _ELEMENT_KEYS, "an element has a key that must be the same for all")
    if i != j:
        first, second = ([row[k].lstrip("-") for row in rows] for k in (i, j))
        decades = sum(max(Decimal(text).adjusted() for text in texts) for texts in (first, second))
        floor = whole["matrix"].get("floor", f"1e{decades // 2 - 12}")
        document["model"] = {
            "values": [f"sqrt({a}*{b})+({floor})" for a, b in zip(first, second, strict=True)]
        }
        document["entropy"] = {"type": "plus-minus"}
        document["constraint"] = [table | {"value": 0} for table in whole.get("constraint", [])]
    document |= {key: table for key, table in element.items() if key not in ("index", "part")}
    document["data"] = whole["data"] | element["data"]
    check_keys(document)
    return document


def _is_zero(dual: Dual) -> bool:
    """Under a rule, a part is zero if that has χ² at most the target, or else N + 3√(2N). At a fixed α, χ² = 0."""
    data, alpha = dual.target[: dual.rows], dual.problem.document["alpha"]
    bound = number(alpha["target"]) if "target" in alpha else dual.rows + 3 * arb(2 * dual.rows).sqrt()
    excess = dot(data, data) - (bound if "rule" in alpha else 0)
    require(excess <= 0 or excess > 0, "it is not known whether zero fits an element")
    return bool(excess <= 0)


def hermitian(texts: dict[Place, str]) -> list[list[acb]]:
    """Each decimal, give or take a unit of its last digit."""
    balls = {
        place: widen(arb(text), arb(10) ** int(Decimal(text).as_tuple().exponent))
        for place, text in texts.items()
    }

    def entry(i: int, j: int) -> acb:
        return (
            acb(balls.get((i, j, "re"), 0), balls.get((i, j, "im"), 0)) if i <= j else entry(j, i).conjugate()
        )

    indices = [i for i, j, _ in texts if i == j]
    return [[entry(i, j) for j in indices] for i in indices]


def definite(m: list[list[acb]]) -> int:
    """1 if the matrix is positive definite, −1 if it is not semidefinite, and 0 if the balls do not show which.

    Lemma. A semidefinite matrix has no negative principal minor. If M₀₀ > 0, M is as definite as its Schur complement.
    """
    indices = range(len(m))
    minors = [m[i][i] for i in indices] + [
        m[i][i] * m[j][j] - m[i][j] * m[j][i] for i in indices for j in range(i)
    ]
    if any(minor.real < 0 for minor in minors):
        return -1
    if not m or not m[0][0].real > 0:
        return int(not m)
    return definite([[m[i][j] - m[i][0] * m[0][j] / m[0][0].real for j in indices[1:]] for i in indices[1:]])
