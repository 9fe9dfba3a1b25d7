import json

import numpy as np
import pytest

import refmem
from refmem import Data, Problem, Range
from refmem.backends.svd import gejsv


@pytest.fixture(scope="module")
def truth():
    return refmem.svd(Problem("laplace", Range(0, 8, 81), Data(Range(0.5, 3, 6)), digits=34))


def audit(truth, answer):
    return refmem.audit_svd(truth, {"code": answer})


def test_figure_one_loses_its_oscillations_in_two_ways():
    result = refmem.audit_svd("svd-laplace")
    lost = {name: found.first_lost for name, found in result.backends.items()}
    # ε s₁ lies between s₆ and s₇, and √ε s₁ between s₃ and s₄.
    assert all(6 <= lost[name] <= 9 for name in ("gesdd", "gesvd"))
    assert all(3 <= lost[name] <= 5 for name in ("gram", "float32"))
    assert lost["gejsv"] is None and result.limit.first_lost is None
    assert result.limit.sign_changes.tolist() == list(range(12))
    along_omega, along_index = result.verdict()
    assert "exact arithmetic" in along_omega and "ω = -3.7" in along_omega
    assert "by rounding" in along_index and "gejsv keeps all 12" in along_index


def test_a_planted_error_is_measured_and_located(truth):
    omega, basis, values = truth.omega.float64, np.array(truth.basis), np.array(truth.singular_values)
    basis[omega >= 5, 3] *= -1
    basis[0, 1] += 3e-7
    values[2] *= 1 + 3e-5
    found = audit(truth, (values, basis)).backends["code"]
    assert found.first_lost == 4
    assert found.digits[:3] == [16, 6, 16] and found.value_digits[:3] == [16, 16, 4]
    assert found.parts_at[3] == 5 and np.isnan(found.parts_at[:3]).all()
    assert found.sign_changes[3] == 4


def test_a_wrong_basis_is_not_laid_to_rounding(truth):
    _, along_index, wrong = audit(truth, 2 * truth.basis.float64).verdict()
    assert "code" not in along_index and wrong.startswith("code loses function 1, whose singular value")


def test_signs_do_not_matter(truth):
    found = audit(truth, truth.basis.float64 * [1, -1, -1, 1, -1, 1]).backends["code"]
    assert found.digits == [16] * 6


def test_rotations_matter_only_within_equal_singular_values():
    truth = refmem.svd(Problem(np.diag([3.0, 2, 2, 1]), [0, 1, 2, 3], Data(range(4)), digits=34))
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    within, across, twice = (np.array(truth.basis) for _ in range(3))
    within[:, 1:3] = within[:, 1:3] @ turn
    across[:, 2:] = across[:, 2:] @ turn
    twice[:, 2] = twice[:, 1]
    assert min(audit(truth, within).backends["code"].digits) >= 15
    assert audit(truth, across).backends["code"].first_lost == 3
    assert audit(truth, twice).backends["code"].first_lost == 3


@pytest.mark.parametrize(
    "code",
    [np.linalg.svd, lambda kernel: np.linalg.svd(kernel.T, full_matrices=False), lambda k: gejsv(k)[2].T],
)
def test_the_forms_of_an_answer(truth, code):
    assert min(audit(truth, code).backends["code"].digits) >= 9


@pytest.mark.parametrize("tail", [np.empty((81, 0)), np.full((81, 2), np.nan), np.zeros((81, 2))])
def test_functions_that_are_missing_are_lost(truth, tail):
    result = audit(truth, np.hstack([truth.basis.float64[:, :4], tail]))
    assert result.backends["code"].first_lost == 5
    assert result.short_of(6) == ["code"] and result.short_of(6, functions=4) == []
    json.dumps(result.as_json(), allow_nan=False)


def test_failures_are_findings_and_the_audit_goes_on(truth):
    def spoils(kernel):
        kernel[:] = 0
        raise SystemExit("gave up")

    codes = {
        "spoils": spoils,
        "nan": lambda kernel: kernel.T * np.nan,
        "none": lambda kernel: None,
        "ok": "gesvd",
    }
    result = refmem.audit_svd(truth, codes)
    assert list(result.failures) == ["spoils", "nan", "none"] and "gave up" in result.failures["spoils"]
    assert result.backends["ok"].first_lost is None
    assert result.as_json()["backends"]["nan"]["first_lost"] == 1


def test_a_kernel_past_the_range_of_doubles():
    result = refmem.audit_svd(Problem("laplace", Range(-400, 0, 9), Data([1, 1.0625, 2])))
    assert result.limit is None and not result.backends
    assert "past the range" in str(result) and "<img" in result.html()
