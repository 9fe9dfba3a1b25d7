"""No tolerance decides whether a number is zero, equal to another, or past a cut."""

import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from folders import TIED, changed, objection, of_matrix

import refmem
from refmem import Data, Entropy, Grid, Kernel, Model, Problem, Range, Search
from refmem.files.results import render

TINY = Fraction(1, 10**80)
HALF_ROOT = "7.0710678e-1"


def checked(result):
    assert result.status == "proved" and not objection(render(result))
    return result


def test_a_tiny_entry_of_a_basis_has_its_digits():
    x, omega = [0, 2, 350], [2, 3]
    result = checked(refmem.svd(Problem("laplace", omega, Data(x), digits=325)))
    with mpmath.workdps(700):
        vectors = mpmath.svd_r(mpmath.matrix([[mpmath.exp(-t * w) for w in omega] for t in x]))[0]
        for k in range(2):
            assert 1e-307 < abs(vectors[2, k]) < 1e-300
            assert abs(abs(result.data_basis[2, k]) - abs(vectors[2, k])) < mpmath.mpf("1e-325")


def with_cut(covariance, cut):
    data = Data([0, 1], [2, "0.3"], covariance=covariance, eigenvalue_cut=cut)
    return refmem.solve(Problem("laplace", Range(0, 2, 3), data, model=1, alpha=1, digits=12))


@pytest.mark.parametrize("shift", [-TINY, Fraction(-1, 10**14), 0, TINY])
def test_the_eigenvalue_cut_is_exact(shift):
    """The model fits the first datum, so it is the answer if the second is dropped."""
    covariance = [[Fraction(1, 10), 0], [0, Fraction(3, 1000) * (1 + shift)]]
    result = checked(with_cut(covariance, "0.03"))
    assert list(result.rho) == ([1, 1, 1] if shift < 0 else list(with_cut(covariance, None).rho))
    assert (result.chi2 > 0) == (shift >= 0)


@pytest.mark.parametrize("shift", [-TINY, 0, TINY])
def test_the_floor_is_exact(shift):
    """The singular values are 3√2 and √2."""
    result = checked(refmem.svd(of_matrix([[3, 3], [1, -1]], floor=Fraction(1, 3) + shift)))
    assert list(result.singular_values.text) == ["4.2426407e0", "1.4142136e0"][: 1 if shift > 0 else 2]


def test_irrational_eigenvalues_can_lie_exactly_at_the_floor():
    """Two blocks, of which one is half the other; each has the singular values φ and 1/φ."""
    rows = np.kron([[2, 0], [0, 1]], [[1, 1], [0, 1]]).tolist()
    result = checked(refmem.svd(of_matrix(rows, floor="0.5")))
    assert list(result.singular_values.text) == ["3.2360680e0", "1.6180340e0"]


def test_a_tie_with_a_cut_that_cannot_be_decided_is_refused():
    with pytest.raises(refmem.NoAnswer, match=r"data.eigenvalue_cut: .* its side is not known"):
        with_cut([["pi", 0], [0, "pi/10"]], "0.1")
    with pytest.raises(refmem.NoAnswer, match=r"floor: .* its side is not known"):
        refmem.svd(of_matrix([[1, 1], [1, 0]], floor="(3 - sqrt(5))/2"))


@pytest.mark.parametrize("coupling", ["1e-30", "1e-3000", "exp(-2000)"])
def test_nearly_repeated_values_are_told_apart(coupling):
    result = checked(refmem.svd(of_matrix([[1, coupling], [coupling, 1]])))
    assert result.basis.text.tolist() == [[HALF_ROOT, HALF_ROOT], [HALF_ROOT, f"-{HALF_ROOT}"]]
    assert not result.repeated


def test_the_ends_of_a_cold_fermionic_kernel_are_told_apart():
    """The rows mirror each other and overlap by e^(−βω), so the vectors are even and odd."""
    problem = Problem(Kernel("fermionic", beta=5000), [-5, -2, 2, 5], Data([0, 5000]), digits=8)
    assert {text.lstrip("-") for text in checked(refmem.svd(problem)).data_basis.text.flat} == {HALF_ROOT}


@pytest.mark.parametrize("scale", [1, "pi"])
def test_repeated_values_of_a_rational_matrix_are_proved(scale):
    """The functions of the double value are the projections of the first two unit vectors."""
    result = checked(refmem.svd(of_matrix(TIED).replace(kernel=Kernel("matrix", matrix=TIED, scale=scale))))
    expected = np.array([[1, 1, 1], [2, -1, -1], [0, 1, -1]]).T / np.sqrt([3, 6, 2])
    assert (result.repeated, list(result.sign_changes)) == ([[2, 3]], [0, 1, 1])
    assert abs(result.data_basis.float64) == pytest.approx(abs(expected), abs=1e-8)


@pytest.mark.parametrize("is_tall", [False, True])
@pytest.mark.parametrize(("entry", "changes"), [(0, 0), ("-1e-400", 2), ("1e-400", 0)])
def test_an_entry_is_zero_only_if_it_is(entry, changes, is_tall):
    """The first function is (1, 0, 1)/√2 and the middle entry has the sign of `entry`."""
    rows = [[3, entry, 3], [1, 2, -1], [-1, 1, 1], *[[0, 0, 0]] * is_tall]
    assert checked(refmem.svd(of_matrix(rows))).sign_changes[0] == changes


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ([["pi", 0], [0, "4*atan(1)"]], "assumed to be equal"),
        ([["pi", 1, "pi"], ["pi", -1, "4*atan(1)"]], "assumed to be zero"),
    ],
)
def test_other_ties_are_only_assumed(rows, note, tmp_path):
    result = refmem.svd(of_matrix(rows))
    assert (result.status, result.certificate) == ("assumed", None)
    assert note in " ".join(result.notes)
    refmem.save(result, tmp_path / "case")
    assert refmem.verify(tmp_path)[0].message.startswith("only reproduced: it rests on an assumption")


@pytest.mark.parametrize(("step", "changes"), [("2.2e-52", 2), ("2.1e-52", 1)])
def test_a_cosine_mode_is_passed_over_only_if_it_adds_less_than_stated(step, changes):
    """The constant adds (1, −2, 1) with the length √2/3 times the step. The next mode is (1, 0, −1)."""
    problem = of_matrix([[1, f"1 + {step}", 1]], floor="0.01", search=Search("svd", 2))
    assert checked(refmem.svd(problem)).sign_changes[1] == changes


def in_singular_space(small, size):
    """The kernel's singular values are in the ratio 4 : 2 : 1 : 4·small."""
    signs = np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]]).tolist()
    rows = [
        [factor * x for x in [*row, 0]]
        for factor, row in zip([4, 2, 1, 4 * Fraction(small)], signs, strict=True)
    ]
    data = Data(range(4), [9, 1, "0.5", 0], "0.1")
    return refmem.solve(
        Problem(rows, range(5), data, alpha=1, floor="0.1", search=Search("svd", size), digits=8)
    )


@pytest.mark.parametrize(("small", "count"), [("1.1e-100", 5), ("0.9e-100", 3)])
def test_the_whole_singular_space_ends_at_the_default_floor(small, count):
    assert len(checked(in_singular_space(small, 5)).coefficients) == count


def test_the_floor_of_a_certificate_cannot_change_the_space():
    def with_floor(result, floor, groups):
        files = render(result)
        certificate = json.loads(files["certificate.json"])
        certificate |= {"floor": floor, "vectors": certificate["vectors"][:groups]}
        return objection(changed(files, "certificate.json", certificate))

    first, whole = in_singular_space("0.01", 1), in_singular_space("0.01", None)
    assert not with_floor(first, "0.6", 1)
    assert "the certificate's floor is below" in with_floor(first, "1e-101", 4)
    assert "further eigenvalues" in with_floor(whole, "0.1", 3)


@pytest.mark.parametrize(("shift", "status"), [(-TINY, "proved"), (0, "assumed"), (TINY, "proved")])
def test_a_point_on_the_edge_of_a_support_is_only_assumed_to_be(shift, status):
    """At order 2, ρ is the positive part of a straight line; here of 2 − ω, but for the shift."""
    constraints = [("1", 3), ("omega", 1 + shift)]
    result = refmem.solve(
        Problem(
            None,
            Grid([0, 1, 2], [1, 1, 1]),
            model=1,
            entropy=Entropy("renyi", 2),
            constraints=constraints,
            digits=8,
        )
    )
    assert result.status == status
    assert list(result.rho.text) == ["2.0000000e0", "1.0000000e0", "5.0000000e-81" if shift > 0 else "0e-300"]


def test_constraints_that_differ_only_in_tiny_entries_are_independent():
    """The last point hardly counts, so with y = ρ₁/e²⁰⁰ they are ρ₀ + y = 3 and ρ₀ + y/e² = 2."""
    constraints = [("exp(-200*omega)", 3), ("exp(-202*omega)", 2)]
    model = Model(values=[1, "exp(200)", 1])
    problem = Problem(None, Grid([0, 1, 2], [1, 1, 1]), model=model, constraints=constraints, digits=14)
    y = 1 / (1 - np.exp(-2))
    assert checked(refmem.solve(problem)).rho.float64 == pytest.approx([3 - y, y * np.exp(200), 1], rel=1e-13)


def classic_roots(gains, data):
    """ln of the evidence and α at each root. With a diagonal kernel, ρ is given by Lambert's function."""

    def at(log_alpha):
        alpha, equation, evidence = mpmath.exp(log_alpha), 0, 0
        for k, d in zip(map(mpmath.mpf, gains), data, strict=True):
            rho = alpha / k**2 * mpmath.lambertw(k**2 / alpha * mpmath.exp(k * d / alpha))
            entropy, ratio = rho - 1 - rho * mpmath.log(rho), k * k * rho / alpha
            equation += 2 * alpha * entropy + ratio / (1 + ratio)
            evidence += alpha * entropy - (k * rho - d) ** 2 / 2 - mpmath.log1p(ratio) / 2
        return equation, evidence

    with mpmath.workdps(30):
        ends = [(x, x + 1) for x in range(-16, 16) if at(x)[0] * at(x + 1)[0] < 0]
        roots = [mpmath.findroot(lambda x: at(x)[0], pair, solver="anderson") for pair in ends]
        return sorted(((float(at(x)[1]), float(mpmath.exp(x))) for x in roots), reverse=True)


@pytest.mark.parametrize(("data", "count"), [([84, 9], 3), ([80, 9], 2), ([88, 2], 1), ([84, 5], 3)])
def test_classic_takes_the_likeliest_root_and_lists_the_others(data, count):
    gains = [80, "0.02"]
    (best, alpha), *others = classic_roots(gains, data)
    kernel, grid = [[gains[0], 0], [0, gains[1]]], Grid([0, 1], [1, 1])
    result = checked(
        refmem.solve(Problem(kernel, grid, Data([0, 1], data, 1), model=1, alpha="classic", digits=12))
    )
    assert float(result.alpha) == pytest.approx(alpha, rel=1e-11, abs=0)
    listed = [(root["log_evidence"] + best, float(root["alpha"])) for root in result.details["other_roots"]]
    assert len(others) + 1 == count
    assert np.ravel(listed) == pytest.approx(np.ravel(others), rel=2e-3, abs=0)
    low, high = map(float, result.details["searched"])
    assert all(low < root < high for root in (alpha, *(root for _, root in others)))


def test_a_search_that_fails_does_not_say_that_there_is_no_root():
    problem = Problem(
        [[1, 0], [0, 1]], Grid([0, 1], [1, 1]), Data([0, 1], [1, "1.1"], 1), model=1, alpha="classic"
    )
    with pytest.raises(refmem.NoAnswer, match="no root of the classic rule was found from α = "):
        refmem.solve(problem)
