"""Which points a range holds, and the radii of error bars."""

import pytest
from folders import SMALL, objection

import refmem
from refmem import Observable, Range
from refmem.files.results import render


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
