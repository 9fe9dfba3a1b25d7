import build_catalogue
import pytest

import refmem
from refmem.files.catalogue import cases

CASES = cases()
SLOW = ("svd-ir-100", "svd-ir-1e3", "svd-ir-1e4")  # `refmem golden verify` has them too


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.name not in SLOW], ids=lambda case: case.name
)
def test_each_case_is_proved_again(case):
    (verdict,) = refmem.verify(case.name)
    assert verdict.ok, verdict.message
    assert refmem.load(case.name).digits >= 34


def test_the_script_builds_this_catalogue():
    problems = build_catalogue.problems()
    assert sorted(problems) == sorted(case.name for case in CASES)
    for name, problem in problems.items():
        stored = refmem.load(name)
        assert (stored.data, stored.omega, stored.description) == (
            problem.data,
            problem.omega,
            problem.description,
        )


def test_it_stays_small():
    assert sum(file.stat().st_size for case in CASES for file in case.folder.iterdir()) < 15e6
