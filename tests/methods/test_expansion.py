import tomllib

import mpmath
import numpy as np
import pytest
from cases.continuum import ir_basis
from flint import arb
from folders import objection
from scipy.special import roots_legendre

import refmem
from refmem import Data, Grid, Kernel, Problem, Range
from refmem.arithmetic import Balls
from refmem.checker.balls import Rejected
from refmem.checker.expansion import Expansion, expansion
from refmem.checker.problem import Problem as Stated
from refmem.files.problem_writer import problem_text
from refmem.files.results import render
from refmem.methods.expansion import Expander, _merged
from refmem.methods.inputs import float_inputs
from refmem.numerics.integral_kernel import IntegralKernel
from refmem.proof.expansion import enclose_expansion


def problem_of(kernel, window, times, points=5, digits=12, floor="1e-6", **data):
    return Problem(
        kernel,
        Grid(Range(*window, points), continuous=True),
        Data(Range(*times, points), continuous=True, **data),
        digits=digits,
        floor=floor,
    )


def gauss(low, high):
    """With the ends as further points of weight zero."""
    nodes, weights = roots_legendre(70)
    return np.array([low, *((nodes + 1) * (high - low) / 2 + low), high]), np.pad(
        weights * (high - low) / 2, 1
    )


@pytest.mark.parametrize(
    ("kernel", "window", "times"),
    [
        (Kernel("fermionic", beta=4), (-2, 2), (0, 4)),
        (Kernel("fermionic", beta=4, scale=-2), (-1, 3), (1, 3)),
        (Kernel("bosonic-full", beta=4), (-2, 2), (0, 4)),
        (Kernel("bosonic", beta=4), (0, 5), (0, 4)),
        (Kernel("laplace"), (-1, 8), (0, 3)),
    ],
    ids=lambda value: getattr(value, "type", ""),
)
def test_against_lapack_on_a_plain_rule(kernel, window, times, tmp_path):
    (omega, weights), (x, widths) = gauss(*window), gauss(*times)
    indices = [0, 1, -3] if kernel.beta else None
    problem = problem_of(kernel, window, times, matsubara=indices)
    tabulated = problem.replace(omega=Grid(omega, continuous=True), data=Data(x, continuous=True))
    result, found = refmem.svd(problem), refmem.svd(tabulated)
    u, s, v = found.basis.float64, found.singular_values.float64, found.data_basis.float64
    matrix = float_inputs(tabulated).kernel
    plain = np.linalg.svd(np.sqrt(widths)[:, None] * matrix * np.sqrt(weights), compute_uv=False)
    assert s == pytest.approx(plain[plain > 1e-6 * plain[0]], rel=1e-8)
    assert u.T * weights @ u == pytest.approx(np.eye(len(s)), abs=1e-11)
    assert matrix * weights @ u == pytest.approx(v * s, abs=1e-11 * s[0])
    assert (u[0] > 0).all()
    assert list((np.diff(np.sign(u), axis=0) != 0).sum(axis=0)) == list(found.sign_changes.float64)
    if indices:
        frequencies = (2 * np.array(indices) + kernel.kind.is_fermionic) * np.pi / 4
        transforms = np.exp(1j * frequencies[:, None] * x) * widths @ v
        assert result.matsubara_basis.float64 == pytest.approx(
            np.vstack([transforms.real, transforms.imag]), abs=1e-10
        )
    refmem.save(result, tmp_path / "basis")
    assert refmem.load(tmp_path / "basis") == problem
    assert all(verdict.ok for verdict in refmem.verify(tmp_path / "basis"))


@pytest.mark.parametrize(
    "problem",
    [
        problem_of(Kernel("fermionic", beta=10), (-100, 5), (0, 5), floor="1e-2"),  # exp(−500) at ω_min
        problem_of(Kernel("fermionic", beta=10), (-20, 20), (2, 8), floor="1e-3"),
        problem_of("laplace-omega2", (0, 3), (0, 5), floor="1e-2"),  # zero there
        problem_of(Kernel("bosonic-full", beta=10), (-1, 1), (0, 10), floor="1e-2", matsubara=[0]),
        problem_of(Kernel("bosonic", beta=10), (0, 50), (0, 10), floor="1e-2", digits=1),
        problem_of(Kernel("fermionic", beta=10), (-1, 1), (0, 10), floor="0.3"),  # its only zero is at 0
    ],
)
def test_what_vanishes_is_still_proved(problem):
    assert not objection(render(refmem.svd(problem)))


def test_the_functions_vanish_at_their_zeros():
    problem = ir_basis(20, 25, "1e-5")
    result = refmem.svd(problem)
    omega, x = [-2, *result.zeros.text, 2], [0, *result.data_zeros.text, 10]
    there = refmem.svd(problem.replace(omega=Grid(omega, continuous=True), data=Data(x, continuous=True)))
    assert len(omega) == len(x) == len(result.singular_values) + 1
    assert abs(there.basis.float64[1:-1, -1]).max() < 1e-22
    assert abs(there.data_basis.float64[1:-1, -1]).max() < 1e-22
    omega = [-2, *result.last_zero.text[1:], 2]
    assert (
        abs(np.diag(refmem.svd(problem.replace(omega=Grid(omega, continuous=True))).basis.float64)[1:]).max()
        < 1e-22
    )


def test_the_squares_add_up_to_the_kernels():
    """∫₀^β K² dτ = tanh(βω/2)/(2ω)."""
    values = refmem.load_result("svd-ir-100").singular_values
    with mpmath.workdps(40):
        total = mpmath.quad(lambda omega: mpmath.tanh(5 * omega) / omega, [0, 0.3, 1, 3, 10])
        assert abs(sum(values.mpf**2) / total - 1) < 1e-33
    # From another solver, on panels that halve towards ω = 0.
    assert values.text[39] == "2.430324055222150201837780996584173e-15"


def test_too_few_nodes_prove_nothing(monkeypatch):
    monkeypatch.setattr(Expander, "_order", lambda self, bits: 40)
    with pytest.raises(refmem.NoAnswer):
        refmem.svd(ir_basis(10, 20, "1e-3"))


@pytest.mark.parametrize(
    "change",
    [
        lambda given: {"nodes": 24},
        lambda given: {"eigenvalues": [given["eigenvalues"][0][1:], given["eigenvalues"][1]]},
        lambda given: {"zeros": given["zeros"][1:]},
        lambda given: {"data_zeros": [given["data_zeros"][1], *given["data_zeros"][1:]]},
        lambda given: {"last_zero": [*given["last_zero"][:-1], given["zeros"][-2]]},
    ],
)
def test_the_checker_refuses_a_wrong_certificate(change, tmp_path):
    result = refmem.svd(ir_basis(10, 20, "1e-3"))
    refmem.save(result, tmp_path)
    document = tomllib.loads((tmp_path / "problem.toml").read_text(encoding="utf-8"), parse_float=str)
    certificate = result.certificate()
    with Balls(300):
        expansion(Stated(document), certificate)
        with pytest.raises(Rejected):
            expansion(Stated(document), certificate | change(certificate))


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (lambda: ir_basis(10).replace(data=Data(Range(0, 10, 5))), "on both axes"),
        (lambda: ir_basis(10).replace(search=refmem.Search("svd", 3)), "no extension"),
        (lambda: ir_basis(10**9, 2000), "would take .* nodes"),
        (lambda: problem_of("fermionic-matsubara", (-1, 1), (1, 2)), "has no continuous basis"),
        (
            lambda: problem_of(Kernel("thermal", beta=5), ("0.01", 3), (0, 5)),
            '"thermal" kernel cannot be bounded',
        ),
        (lambda: problem_of(Kernel("bosonic", beta=5), (-1, 3), (0, 5)), "same shape at ω and −ω"),
        (lambda: problem_of("laplace", (0, 3), (0, 5), matsubara=[0]), "no Matsubara frequencies"),
        (lambda: Data([1], continuous=True), "two different x"),
        (lambda: Data([1, 2], matsubara=[0]), "goes with data.continuous"),
        (lambda: Grid([1, 2], continuous="yes"), "true or false"),
    ],
)
def test_what_has_no_continuous_basis_is_refused_by_name(problem, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.svd(problem())


def test_on_few_nodes_the_balls_are_wide_and_hold_the_truth():
    problem = ir_basis(30, 30, "0.05", points=3)
    truth = refmem.svd(problem)
    document = tomllib.loads(problem_text(problem), parse_float=str)
    with Balls(300) as balls:
        kernel, expander, cut = IntegralKernel(problem, balls), Expander(problem, Balls), arb("0.0025")
        blocks = [expander._eigenpairs(balls, gram, cut) for gram in kernel.gram_blocks(*kernel.rule(32))]
        ours = enclose_expansion(kernel, expander.strip, *_merged(blocks), cut / 4, cut)
        theirs = Expansion(Stated(document), truth.certificate() | {"nodes": 32})
        row = [theirs.kernel(0, node) for node in theirs.nodes]
        for found, true in (
            ((ours.values[-1], theirs.values[-1]), truth.singular_values.text[-1]),
            (
                (ours.functions(kernel.window)[0, -1], theirs.function(-1, theirs.overlaps(-3))),
                truth.basis.text[0, -1],
            ),
            (
                (ours.data_functions(kernel.times)[0, -1], theirs.data_function(-1, row)),
                truth.data_basis.text[0, -1],
            ),
        ):
            assert all(1e-25 < abs(ball.mid() - arb(true)) < ball.rad() < 1e-3 for ball in found)
