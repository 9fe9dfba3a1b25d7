"""Against values from a separate high-precision solver."""

import json
from pathlib import Path

import mpmath as mp
import pytest

import refmem

EXPECTED = json.loads(Path(__file__).with_name("independent.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_every_printed_digit(name):
    problem, expected = refmem.load(name), EXPECTED[name]
    if name == "four-peaks":
        # That solver's first time is the double nearest 61/120.
        data = refmem.Data(refmem.Range(61 / 120, "6.1", 12), problem.data.value, problem.data.error)
        problem = problem.replace(data=data)
    result = refmem.solve(problem)
    pairs = [(result.values[key], expected[key]) for key in ("alpha", "chi2")]
    pairs += [(result.rho.text[int(row)], value) for row, value in expected["rho"].items()]
    with mp.workdps(70):
        for found, value in pairs:
            assert mp.mpf(found) == mp.mpf(mp.nstr(mp.mpf(value), 50))
