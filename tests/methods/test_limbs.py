"""LimbArray point is only a faster way: it must be taken where it pays, and give the digits of the other way."""

import math

import mpmath as mp
import numpy as np
import pytest
import stress
import textbook
import workloads

import refmem
from refmem.methods.basis import Decomposition
from refmem.proof.information import Information
from refmem.solvers.refinement import Refinement

METHODS = {
    "shannon": {},
    "br": {"entropy": "br"},
    "compact": {"entropy": refmem.Entropy("renyi", 2)},
    "constrained": {"constraints": [("1", 1)]},
    "historic": {"alpha": refmem.Alpha(rule="historic", target=60)},
}


@pytest.fixture
def published(monkeypatch):
    """How many spectra each refinement in limbs gave."""
    counts, converge = [], Refinement.converge

    def counted(state, *arguments):
        found = converge(state, *arguments)
        counts.extend([len(found)] if found and state.uses_limbs else [])
        return found

    monkeypatch.setattr(Refinement, "converge", counted)
    return counts


def take_limbs(monkeypatch, from_count):
    monkeypatch.setattr("refmem.methods.workspace._limbs_from", lambda problem, finder: from_count)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "kernel", ["fermionic", "bosonic", "fermionic-matsubara", "bosonic-matsubara", "formula"]
)
def test_a_spectrum_is_optimal_and_the_same(monkeypatch, published, kernel, method):
    problem = workloads.two_peaks(11, 41, kernel, digits=40, **METHODS[method])
    plain = refmem.solve(problem)
    assert not published
    take_limbs(monkeypatch, 1)
    fixed = refmem.solve(problem)
    assert published
    assert fixed == plain
    assert stress.check(fixed)


def test_large_problems_and_scans_take_it(monkeypatch, published):
    problem, alphas = workloads.two_peaks(70, 600, digits=60), refmem.Range("0.1", "1e5", 12, "log")
    single, scan = refmem.solve(problem), refmem.scan(problem, alphas)
    assert published == [1, 12]
    take_limbs(monkeypatch, math.inf)
    assert (refmem.solve(problem), refmem.scan(problem, alphas)) == (single, scan)


def test_a_failure_in_limbs_is_not_the_end(monkeypatch, mild):
    expected = refmem.solve(mild), refmem.scan(mild, [1, 10, 100])

    def overflow(*_):
        raise OverflowError

    take_limbs(monkeypatch, 1)
    monkeypatch.setattr("refmem.numerics.limb_dual.LimbDual.advance", overflow)
    assert (refmem.solve(mild), refmem.scan(mild, [1, 10, 100])) == expected


@pytest.mark.parametrize(
    ("size", "lowest", "shortened"),
    [((70, 90), 1, True), ((70, 30), 0, True), ((12, 30), -5, False)],
    ids=["wide", "tall", "steep"],
)
def test_the_classic_rule_holds_with_a_shortened_kernel(monkeypatch, size, lowest, shortened):
    lengths, sums = [], Information.sums
    monkeypatch.setattr(
        Information, "sums", lambda self, *rest: lengths.append(len(self.reduced)) or sums(self, *rest)
    )
    problem = workloads.two_peaks(*size, "laplace", digits=20, alpha="classic")
    result = refmem.solve(problem := problem.replace(omega=refmem.Grid(refmem.Range(lowest, 5, size[1]))))
    assert (lengths[-1] < size[0]) == shortened
    with mp.workdps(80):
        weights = np.array([0.5, *[1] * (size[1] - 2), 0.5]) * (mp.mpf(5 - lowest) / (size[1] - 1))
        roots = np.array([mp.sqrt(x) for x in weights * result.rho.mpf])
        scaled = mp.matrix((np.array(textbook.kernel(problem)) * roots * 1000).tolist())
        short = scaled * scaled.T if size[0] < size[1] else scaled.T * scaled
        inverse = mp.inverse(short / result.alpha + mp.eye(min(size)))
        good = sum(1 - inverse[k, k] for k in range(min(size)))
        assert abs(good + 2 * result.alpha * result.entropy) < 1e-17


@pytest.mark.parametrize(
    "problem",
    [
        workloads.laplace(14, 200),
        *(
            workloads.two_peaks(9, 60, kernel)
            for kernel in ("fermionic", "cosh", "fermionic-matsubara", "formula")
        ),
        workloads.two_peaks(40, 14),
    ],
    ids=lambda problem: f"{problem.kernel.type} {problem.rows}",
)
def test_a_basis_in_norm_has_the_digits_of_one_entry_by_entry(monkeypatch, problem):
    def refuse(*_, **__):
        raise ArithmeticError

    with monkeypatch.context() as patch:
        patch.setattr(Decomposition, "basis", refuse)
        quick = refmem.svd(problem)
    monkeypatch.setattr(Decomposition, "basis_in_norm", refuse)
    assert refmem.svd(problem) == quick


@pytest.mark.parametrize(
    "rows", [[[0, 0, 0]], [[1, 0, 0], [0, 0, 0]], [["1e-200", 1, "1e150"]]], ids=["zero", "sparse", "wide"]
)
@pytest.mark.parametrize("value", [0, 1, "0.25"])
def test_degenerate_kernels_and_data(monkeypatch, rows, value):
    problem = refmem.Problem(
        rows, [0, 1, 2], refmem.Data(range(len(rows)), [value] * len(rows), 1), digits=10
    )
    together = refmem.scan(problem, [1, 2, 3, 4])
    take_limbs(monkeypatch, math.inf)
    assert refmem.scan(problem, [1, 2, 3, 4]) == together


@pytest.mark.parametrize("rows", [1, 4])
def test_a_kernel_of_zeros_leaves_bryan_with_the_prior(rows):
    settings = refmem.Alpha(rule="bryan", grid=[1, 2, 3, 4])
    problem = refmem.Problem(
        [[0, 0, 0]] * rows, [0, 1, 2], refmem.Data(range(rows), [9] * rows, 1), alpha=settings
    )
    assert float(refmem.solve(problem).alpha) == pytest.approx(3 / (1 / 2 + 1 / 2 + 1 / 3 + 1 / 8), rel=1e-15)


def test_a_column_that_cancels_to_zero_leaves_the_classic_rule_as_without_it():
    data = refmem.Data([1, 2, 3], ["0.9", "0.5", "0.4"], "0.01")
    roots = []
    for formula in (
        "exp(-x*omega)*sin(pi*omega/3)",
        "exp(-x*omega)*sin(pi*omega/3)*(3 - omega)/(3 - omega + 1e-90)",
    ):
        problem = refmem.Problem(
            refmem.Kernel("formula", formula=formula),
            refmem.Range("0.5", 3, 6),
            data,
            alpha="classic",
            digits=10,
        )
        roots.append(refmem.solve(problem).values["alpha"])
    assert roots[0] == roots[1]


def test_limbs_finish_a_problem_that_doubles_can_only_just_start(published):
    hot = workloads.two_peaks(80, 400, beta="0.01", digits=20)
    refmem.scan(refmem.mock_data(hot, [refmem.Gaussian(1, "0.5")], absolute="1e-12", digits=20), [1, 10, 100])
    assert published == [3]
