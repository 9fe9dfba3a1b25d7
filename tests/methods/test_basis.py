from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import textbook
import workloads

import refmem


def assert_matches_mpmath(basis, working_digits=220):
    """Within one unit of the last digit of mpmath's own SVD."""
    unit = mp.mpf(10) ** (1 - basis.digits)
    with mp.workdps(working_digits):
        left, values, right = mp.svd_r(mp.matrix(textbook.kernel(basis.problem)).T)
        above = [value for value in values if value > values[0] * textbook.number(basis.problem.floor)]
        assert len(above) == len(basis.singular_values)
        for k, value in enumerate(above):
            assert abs(basis.singular_values[k] - value) < value * unit
            sign = mp.sign(next(entry for entry in left[:, k] if abs(entry) > mp.mpf(10) ** -150))
            for found, truth in ((basis.basis[:, k], left[:, k]), (basis.data_basis[:, k], right[k, :])):
                assert max(abs(a - sign * b) for a, b in zip(found, truth, strict=True)) < unit * mp.norm(
                    truth, "inf"
                )


@pytest.mark.parametrize("name", [*textbook.KERNELS, "formula"])
@pytest.mark.parametrize(("rows", "count"), [(5, 30), (9, 4)], ids=["wide", "tall"])
def test_against_mpmath(name, rows, count):
    assert_matches_mpmath(refmem.svd(workloads.two_peaks(rows, count, name)))


@pytest.mark.parametrize("seed", range(12))
def test_random_graded_matrices(matrix_problem, seed):
    rng = np.random.default_rng(seed)
    rows, count, rank = rng.integers(2, 8, 3)
    scales = [Fraction(10) ** -int(power) for power in rng.integers(0, 95, rank)]
    matrix = rng.integers(-9, 10, (rows, rank)) * np.array(scales) @ rng.integers(1, 10, (rank, count))
    assert_matches_mpmath(refmem.svd(matrix_problem(matrix.tolist(), digits=25)), 400)


@pytest.mark.parametrize(
    "problem", [workloads.laplace(12, 1500), workloads.two_peaks(21, 101)], ids=["laplace", "fermi"]
)
def test_function_k_changes_sign_k_minus_1_times(problem):
    assert refmem.svd(problem).sign_changes.float64.tolist() == list(range(problem.rows))


def test_the_last_zero_is_interpolated(matrix_problem):
    assert refmem.svd(matrix_problem([[1, -2, 0, -1, 3]])).last_zero.float64[0] == 3.25


def test_mpmath_gives_the_same_digits():
    problem = workloads.laplace(8, 200)
    assert refmem.svd(problem, arithmetic="mpmath") == refmem.svd(problem)


def test_repeated_rows_lower_the_rank():
    basis = refmem.svd(
        refmem.Problem(refmem.Kernel("cosh", 8), refmem.Range(0, 3, 40), refmem.Data(range(9)))
    )
    assert len(basis.singular_values) == 5
    assert 0 < basis.rest_bound < basis.singular_values[0] * 1.01e-100
    assert_matches_mpmath(basis)


def test_the_floor(matrix_problem):
    diagonal = matrix_problem([[1, 0, 0], [0, "1e-100", 0], [0, 0, "1e-120"]])
    assert refmem.svd(diagonal).singular_values.float64.tolist() == [1, 1e-100]
    assert refmem.svd(diagonal.replace(floor="1e-130")).singular_values.float64.tolist() == [
        1,
        1e-100,
        1e-120,
    ]


@pytest.mark.parametrize("gap", ["1e-5", "1e-30", "1e-150"])
def test_a_nearly_equal_pair_is_resolved(matrix_problem, gap):
    basis = refmem.svd(matrix_problem([[1, gap], [gap, 1]]))
    assert basis.repeated == []
    assert (basis.basis.float64 == np.array([[1, 1], [1, -1]]) * 0.5**0.5).all()


def test_repeated_values_give_their_subspace(matrix_problem):
    rotation = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) * Fraction(1, 3)
    problem = matrix_problem((rotation * [5, 2, 2] @ rotation.T).tolist())
    basis = refmem.svd(problem)
    assert basis.repeated == [[2, 3]]
    assert "repeated" in basis.notes[0]
    span, plane = basis.basis.float64[:, 1:], rotation[:, 1:].astype(float)
    np.testing.assert_allclose(span @ span.T, plane @ plane.T, atol=1e-15)
    assert refmem.svd(problem, arithmetic="mpmath") == basis


def test_a_tall_kernel_keeps_the_signs_of_tiny_entries():
    """The first column is about −exp(−1000), so the first function starts with the other sign than it goes on."""
    problem = refmem.Problem(
        refmem.Kernel("thermal", 1000), [-10, "0.001", "0.01"], refmem.Data(refmem.Range(100, 400, 5))
    )
    basis = refmem.svd(problem)
    assert basis.sign_changes.float64[0] == 1
    assert (basis.basis.float64[1:, 0] < 0).all()


def test_a_pair_that_agrees_to_hundreds_of_digits_is_resolved():
    problem = refmem.Problem(
        refmem.Kernel("fermionic", 1000), refmem.Range(-10, 10, 20), refmem.Data(refmem.Range(0, 1000, 11))
    )
    basis = refmem.svd(problem.replace(digits=10))
    assert basis.repeated == []
    assert basis.sign_changes.float64.tolist() == list(range(len(basis.singular_values)))


def test_the_printed_rest_bound_holds(matrix_problem):
    assert refmem.svd(matrix_problem([[1, 0], [0, "1.3e-3"]], floor="1.4e-3", digits=1)).rest_bound > 1.3e-3


def test_a_zero_kernel_has_no_basis(matrix_problem):
    with pytest.raises(refmem.NoAnswer, match="zero everywhere"):
        refmem.svd(matrix_problem([[0, 0], [0, 0]]))


@pytest.mark.parametrize("name", ["laplace", "bosonic-matsubara"])  # the second spans the constant mode
def test_the_extended_basis_is_gram_schmidt(name):
    problem = workloads.two_peaks(3, 9, name, search=refmem.Search("svd", 9))
    found = refmem.svd(problem).basis.mpf
    with mp.workdps(300):
        columns = list(np.array(mp.svd_r(mp.matrix(textbook.kernel(problem)).T)[0].T.tolist()))
        for j in range(9):
            mode = np.array([mp.cos(mp.pi * j * (index + 0.5) / 9) for index in range(9)])
            mode = mode - sum(column * (column @ mode) for column in columns)
            if mp.norm(list(mode)) > 1e-150:
                columns.append(mode / mp.norm(list(mode)))
        assert abs(found - np.array([column * mp.sign(column[0]) for column in columns]).T).max() < 1e-50


def test_an_mpmath_function_gives_estimated_digits():
    named = workloads.laplace(4, 20)
    basis = refmem.svd(named.replace(kernel=lambda x, omega: mp.exp(-x * omega)))
    assert basis.status == "estimated"
    assert basis.arrays == refmem.svd(named).arrays
    with pytest.raises(refmem.InputError, match="not a real mpmath number"):
        refmem.svd(named.replace(kernel=lambda x, omega: float(x * omega)))
