import pickle
from fractions import Fraction

import numpy as np
import pytest
import workloads

import refmem
from refmem.cli import main
from refmem.methods import workspace


def as_lists(arrays, **fields):
    data = refmem.Data(arrays.tau.tolist(), arrays.data.tolist(), arrays.error.tolist())
    return refmem.Problem(arrays.kernel.tolist(), arrays.omega.tolist(), data, alpha=arrays.ALPHA, **fields)


def test_arrays_state_the_same_problem_as_lists(tmp_path):
    arrays = workloads.Arrays(4, 9)
    problem, listed = arrays.problem("matrix"), as_lists(arrays)
    refmem.save_problem(problem, tmp_path / "problem.toml")
    assert problem == listed == refmem.load(tmp_path / "problem.toml") == pickle.loads(pickle.dumps(problem))
    assert hash(problem) == hash(listed)
    assert problem.kernel.matrix[1][2] == Fraction(arrays.kernel[1, 2])
    arrays.kernel[0, 0] = arrays.omega[0] = arrays.data[0] = -7
    assert problem.replace(digits=50) == listed != as_lists(arrays)


@pytest.mark.parametrize("form", ["matrix", "arrays", "decimals"])
@pytest.mark.parametrize("uneven", [False, True])
def test_limbs_give_the_digits_of_mpmath(form, uneven, monkeypatch):
    monkeypatch.setattr(workspace, "_LIMB_ENTRIES", 1)
    monkeypatch.setattr("refmem.numerics.exponentials._STORED_ENTRIES", 1)
    problem = workloads.Arrays(8, 41, uneven).problem(form)
    assert refmem.solve(problem).arrays == refmem.solve(problem, arithmetic="mpmath").arrays


def test_a_fault_in_an_array_has_its_place():
    with pytest.raises(refmem.InputError, match="row 2, entry 1: nan is not a finite"):
        refmem.Kernel("matrix", matrix=np.array([[1, 2], [np.nan, 3]]))
    with pytest.raises(refmem.InputError, match="entry 3: 1 follows 1"):
        refmem.Grid(np.array([0.0, 1, 1]))
    with pytest.raises(refmem.InputError, match="row 2: τ = 3 is outside"):
        refmem.Problem(refmem.Kernel("fermionic", 2), [0, 1], refmem.Data(np.array([1.0, 3, 0])))
    with pytest.raises(refmem.InputError, match="entry 2: expected a real number"):
        refmem.Grid(np.ma.array([0.0, 1, 2], mask=[0, 1, 0]))


@pytest.mark.parametrize("fields", [{"alpha": "historic"}, {"constraints": [("1", 1)]}])
def test_a_large_problem_is_certified_without_a_ball_for_each_entry(fields, monkeypatch, tmp_path):
    problem = workloads.Arrays(12, 41).problem(**fields)
    expected = refmem.solve(problem)
    monkeypatch.setattr(workspace, "_LIMB_ENTRIES", 1)
    monkeypatch.setattr("refmem.numerics.exponentials._STORED_ENTRIES", 1)
    monkeypatch.setattr("refmem.numerics.exponentials.Exponentials._require_room", None)
    result = refmem.solve(problem, certify=True)
    refmem.save(result, tmp_path / "result")
    assert result.arrays == expected.arrays
    assert main(["check", str(tmp_path / "result")]) == 0


@pytest.mark.parametrize("kernel", ["fermionic", "bosonic", "fermionic-matsubara", "matrix", "arrays"])
def test_classic_is_the_same_by_blocks_of_columns(kernel, monkeypatch):
    fields = {"alpha": "classic", "digits": 17, "constraints": [("1", 1)]}
    if kernel in ("matrix", "arrays"):
        problem = workloads.Arrays(60, 70).problem(kernel, **fields)
    else:
        problem = workloads.two_peaks(30 if "matsubara" in kernel else 60, 70, kernel, **fields)
    expected = refmem.solve(problem)
    monkeypatch.setattr("refmem.numerics.dual._WHOLE_ENTRIES", 1500)
    monkeypatch.setattr("refmem.numerics.dual._BLOCK_ENTRIES", 1500)
    assert refmem.solve(problem).arrays == expected.arrays


def test_a_covariance_of_doubles(monkeypatch):
    arrays, index = workloads.Arrays(8, 21), np.arange(8)
    covariance = 1e-6 * 0.3 ** abs(index[:, None] - index)

    def solved(given):
        return refmem.solve(
            arrays.problem().replace(data=refmem.Data(arrays.tau, arrays.data, covariance=given))
        )

    with monkeypatch.context() as patch:
        patch.setattr("refmem.problem.tables.is_double", lambda number: False)
        expected = solved(covariance.tolist())
    monkeypatch.setattr("refmem.numerics.discretised._MOST_BALLS", 1)
    assert solved(covariance) == expected
    covariance[2, 1] *= 1 + 1e-15
    with pytest.raises(refmem.InputError, match=r"not symmetric: entry \(3, 2\)"):
        solved(covariance)
