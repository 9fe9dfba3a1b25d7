"""Which points a range holds, and the radii of error bars."""

import numpy as np
import pytest
from flint import arb
from folders import SMALL, objection

import refmem
from refmem import Alpha, Data, Observable, Range
from refmem.arithmetic import Balls
from refmem.checker.balls import Undecided
from refmem.checker.observables import observables, on_grid
from refmem.checker.optimum import Dual, Spectrum
from refmem.checker.problem import Problem
from refmem.files.results import render
from refmem.methods.workspace import Workspace
from refmem.proof.variance import variances


@pytest.mark.parametrize(
    ("ends", "points"),
    [
        (["1e-9", 2], [0, 0, 1, 1, 1]),
        (["1e-9 + 1e-200", 2], [0, 0, 0, 1, 1]),
        (["-2 + 5e-10", "1 - 1e-9"], [1, 1, 1, 1, 0]),
        (["-2 + 5e-10 + 1e-200", "1 - 1e-9 - 1e-200"], [0, 1, 1, 0, 0]),
    ],
)
def test_a_range_reaches_exactly_a_billionth_of_a_step_past_its_ends(ends, points):
    problem = SMALL.replace(omega=Range(-2, 2, 5), observables=[Observable(range=ends), points])
    result = refmem.solve(problem, certify=True)
    by_range, by_points = result.observables.text.tolist()
    assert by_range == by_points and not objection(render(result))


def test_a_point_that_may_lie_on_either_side_is_refused():
    with pytest.raises(Undecided, match="may lie at a range's end"):
        on_grid(Problem({"digits": 3, "omega": {"values": [0, "pi"]}}), {"range": ["pi/2e9", 4]})


@pytest.mark.parametrize(
    "fields",
    [
        {"omega": [-1, 1], "observables": [Observable(centre=[0, 1], width="0.7")]},
        {"constraints": [("1", 1), ([1, 0, 0, 0, 0, 0, 0], "0.01")], "observables": ["1", "omega", [1] * 7]},
        {"constraints": [([1, 0, 0, 0, 0, 0, 0], "0.01")], "observables": ["1"]},
        {"alpha": Alpha(rule="bryan", grid=[1, 30]), "observables": ["omega^2"]},
    ],
)
def test_error_bars_are_accepted(fields):
    assert not objection(render(refmem.solve(SMALL.replace(digits=4, **fields), certify=True)))


def test_a_variance_holds_for_every_curvature_in_the_balls():
    """With one point, f = 1 and A = 2, it is s/(1 + 4s). Here s runs from 1/2 to 1."""
    document = {"digits": 3, "omega": {"values": [0], "weights": [1]}, "observable": [{"formula": 1}]}
    document |= {"kernel": {"type": "matrix", "matrix": [[2]]}, "data": {"value": [1], "error": 1}}
    with Balls(100):
        found = Spectrum(arb(1.5, 0.5), [arb(0)], [], [], arb(0))
        (bar,) = observables(Dual(Problem(document), {}), found)[1]
        assert [float(bar.lower()), float(bar.upper())] == pytest.approx([6**-0.5, 5**-0.5])


@pytest.mark.parametrize("constraints", [[], [([0, 1], 1)]])
def test_refmems_variance_from_a_poor_guess(constraints):
    """φ = s₀(2 − v)² + v² + s₁(1 − v′)², with v′ = 0 unless the second point is constrained."""
    problem = refmem.Problem([[1, 0]], [0, 1], Data([0], [1], 1), constraints=constraints, alpha=1)
    with Balls(100) as balls:
        dual, spreads = Workspace(problem).arrays(balls).dual, np.array([arb(0.75, 0.25), arb(0.5)])
        guesses = balls.array(np.array([[0.5, 0], [9, 0]])[:, : 1 + len(constraints)])
        near, far = variances(dual, spreads, balls.array(np.array([[2, 1]] * 2)), guesses)
        least = 1.125 + 0.25 - 0.0625 + 0.5 * (not constraints)
        assert [float(near.lower()), float(near.upper())] == pytest.approx([least, 3])
        assert float(far.lower()) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(("constraint", "is_stated"), [({}, True), ({"values": [1, 2]}, False)])
def test_only_an_observable_that_a_constraint_states_is_exact(constraint, is_stated):
    document = {"digits": 3, "omega": {"values": [0, 1], "weights": [1, 1]}, "observable": [{"formula": 1}]}
    dual = Dual(Problem(document | {"constraint": [constraint | {"value": 3}]}), {})
    (mean,), (bar,) = observables(dual, Spectrum(arb(1), [arb(0)] * 2, [], [], arb(0)))
    assert (mean == 3) == (bar == 0) == is_stated
