"""The problem that each element of a matrix solves, and the verdict on a matrix of decimals."""

import pytest
from flint import acb, arb, ctx

import refmem
from refmem.checker.answers import Answer, matrix
from refmem.checker.balls import Undecided
from refmem.checker.matrix import definite, elements, hermitian
from refmem.checker.problem import Problem
from refmem.errors import GaveUp
from refmem.proof.semidefinite import definiteness

ROWS = [["-4.0e2", "1.0e0"], ["9.0e0", "4.0e6"]]
DIAGONAL = [([0, 0], "re"), ([1, 1], "re")]


def stated(places=(*DIAGONAL, ([0, 1], "im")), value=100, own=None, size=2, **tables):
    """Two data, with χ² = value² for the spectrum zero."""
    parts = [
        {"index": index, "part": part, "data": {"value": [value, 0], "error": 1}} for index, part in places
    ]
    parts[-1] |= own or {}
    document = {
        "digits": 2,
        "kernel": {"type": "laplace"},
        "omega": {"values": [0, 1], "weights": [1, 1]},
        "data": {"x": [0, 1]},
        "alpha": {"value": 1},
        "matrix": {"size": size, "element": parts} | tables.pop("matrix", {}),
    }
    return Problem(document | tables, lambda name: b"1.0e0 1.0e0"), {"elements": [{}] * len(parts)}


def parts_of(*places, **changes):
    with ctx.workprec(100):
        return {place: part for place, (part, _) in elements(*stated(*places, **changes), ROWS).items()}


@pytest.mark.parametrize(("given", "floor"), [({}, 1e-8), ({"floor": "1/4"}, 0.25)])
def test_off_the_diagonal_the_model_is_a_geometric_mean(given, floor):
    first, _, other = parts_of(matrix=given, constraint=[{"value": 3}]).values()
    assert list(map(float, other.model)) == pytest.approx([20 + floor, 6000 + floor], rel=1e-14)
    assert (other.document["entropy"], other.document["constraint"]) == (
        {"type": "plus-minus"},
        [{"value": 0}],
    )
    assert not first.document.keys() & {"model", "entropy"} and first.document["constraint"] == [{"value": 3}]


@pytest.mark.parametrize(
    ("alpha", "fits", "fails"),
    [
        ({"value": 1}, 0, "1e-9"),
        ({"rule": "historic"}, "2.828", "2.829"),
        ({"rule": "historic", "target": 9}, 3, "3.01"),
    ],
)
def test_an_element_that_zero_fits_is_left_out(alpha, fits, fails):
    assert [len(parts_of(value=value, own={"alpha": alpha})) for value in (fits, fails)] == [2, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 10**9}, "not complete"),
        ({"places": DIAGONAL[::-1]}, "does not come first"),
        ({"places": [*DIAGONAL, ([1, 0], "re")]}, "not above"),
        ({"places": [*DIAGONAL, *[([0, 1], "re")] * 2]}, "repeated"),
        ({"own": {"omega": {"values": [0, 2], "weights": [1, 1]}}}, "the same for all"),
        ({"own": {"alpha": {"value": 1, "guess": 2}}}, "alpha.guess is not known"),
        ({"value": "0.1", "alpha": {"rule": "historic", "target": "0.01"}}, "whether zero fits"),
    ],
)
def test_what_is_no_matrix_is_refused(changes, message):
    with pytest.raises((Undecided, ValueError), match=message):
        parts_of(**changes)


def test_every_element_must_be_proved(monkeypatch):
    monkeypatch.setattr("refmem.checker.answers.spectrum", lambda *given: Answer({}, status="local"))
    with pytest.raises(Undecided, match="an element is not proved"):
        matrix(*stated(DIAGONAL))


def test_refmem_does_not_guess_whether_zero_fits():
    alpha = refmem.Alpha(rule="historic", target="0.09")
    plain = refmem.Problem("laplace", [0, 1], refmem.Data([0]), alpha=alpha, digits=3)
    with pytest.raises(GaveUp, match="could not be told from the most that counts as a fit"):
        refmem.solve_matrix(refmem.matrix_problem(plain, [[["2", "0.3"], ["0.3", "2"]]], 1))


def test_each_decimal_may_be_off_by_a_unit():
    (a, b), (c, d) = hermitian({(0, 0, "re"): "1.0e0", (1, 1, "re"): "2.0e1", (0, 1, "im"): "5.0e-1"})
    assert [complex(entry) for entry in (a, b, c, d)] == [1, 0.5j, -0.5j, 20]
    assert [float(entry.rad()) for entry in (a, b, d)] == pytest.approx([0.1, 0.01, 1])
    assert hermitian({(0, 0, "re"): "1", (1, 1, "re"): "2", (0, 1, "re"): "5"})[0][1].imag == 0


@pytest.mark.parametrize("decide", [definiteness, definite])
@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([[0.25]], 1),
        ([[0]], 0),
        ([[-0.25]], -1),
        ([[arb(0, 1), 0], [0, -1]], -1),
        ([[0, 0.1], [0.1, 1]], -1),
        ([[0, 0, 0], [0, 1, 2j], [0, -2j, 1]], -1),
        ([[1, 1j], [-1j, 1]], 0),
        ([[4, 1j], [-1j, 0.26]], 1),
        ([[4, -1.5, -1.5], [-1.5, 1, -0.75], [-1.5, -0.75, 1]], -1),
        ([[4, -0.5, -0.5], [-0.5, 1, -0.75], [-0.5, -0.75, 1]], 1),
    ],
)
def test_definiteness(decide, rows, verdict):
    assert decide([list(map(acb, row)) for row in rows]) == verdict
