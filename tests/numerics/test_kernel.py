import mpmath as mp
import numpy as np
import pytest
import textbook
from flint import arb

import refmem
from refmem.arithmetic import DOUBLE, Balls, Mpmath
from refmem.arithmetic.convert import to_ball
from refmem.arithmetic.limbs.convert import from_floats, in_limbs, to_balls
from refmem.methods.inputs import float_inputs
from refmem.numerics import lattice
from refmem.numerics.kernel import kernel_operator
from refmem.numerics.panels import Panels
from refmem.problem.kernels import KERNELS

GRIDS = {
    "even": (refmem.Range(-4, 4, 9), refmem.Range(0, 3, 4)),
    "irrational": (refmem.Range("-pi", "pi", 5), refmem.Range(0, "e", 3)),
    "listed": ([-2, "-0.3", 0, "1e-40", 5], [0, "0.1", 3]),
    "linspace": (np.linspace(-4, 5, 38), np.linspace(0, 3, 8)),
    "rounded x": ([-2, "-0.3", "0.1", 5], [f"{k / 7:.6f}" for k in range(22)]),
    "steps that only doubles take for equal": ([f"{k}.{k * k:030}" for k in range(9)], [0, "0.1", 3]),
    "log": (refmem.Range("1e-3", 10, 6, "log"), refmem.Range(0, 3, 4)),
}
LONGER = {
    "long": (refmem.Range(-4, 5, 150), [3, "0.1", 0, 2]),
    "uneven": ([f"{5 * np.sinh(t):.9f}" for t in np.linspace(-0.9, 1, 90)], [3, "0.1", 0, "e"]),
    "long in x": (["-3", "-0.3", "0.2", 50], refmem.Range(3, 0, 50)),
    "crowded": (np.append(-0.5, np.geomspace(1e-4, 12, 60)), [3, "2.9", "2.5"]),
}


def build(name, omega, x, beta=3):
    if name == "thermal":
        omega = refmem.Range(-4, 4, 8) if isinstance(omega, refmem.Range) else [-2, "1e-40", 5]
    x = range(len(x))[::-1] if KERNELS[name].axis == "order" else x
    data = refmem.Data(n=range(len(x))) if KERNELS[name].axis == "matsubara" else refmem.Data(x)
    return refmem.Problem(refmem.Kernel(name, beta, scale="-1/3"), omega, data)


def assert_matches(problem, arithmetic, tolerance):
    with mp.workdps(120), arithmetic:
        expected = np.array(textbook.kernel(problem))
        right, left = np.arange(1, expected.shape[1] + 1), np.arange(1, len(expected) + 1)
        kernel = kernel_operator(problem, arithmetic)
        pairs = [
            (kernel.dense(), expected, abs(expected)),
            (kernel.apply(arithmetic.array(right)), expected @ right, abs(expected) @ right),
            (kernel.adjoint(arithmetic.array(left)), left @ expected, left @ abs(expected)),
            (
                kernel.adjoint(arithmetic.array(np.array([left, left]).T))[:, 1],
                left @ expected,
                left @ abs(expected),
            ),
        ]
        if (gram := kernel.gram()) is not None:
            pairs.append((gram, expected @ expected.T, abs(expected) @ abs(expected).T))
        for found, truth, size in pairs:
            assert (abs(Mpmath(400).array(found) - truth) <= size * tolerance + 1e-300).all()


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("name", textbook.KERNELS)
@pytest.mark.parametrize(
    ("arithmetic", "tolerance"), [(DOUBLE, 1e-13), (Balls(200), 1e-55), (Mpmath(200), 1e-55)]
)
def test_kernels_match_the_naive_formulas(name, grid, arithmetic, tolerance):
    problem = build(name, *GRIDS[grid])
    assert_matches(problem, arithmetic, tolerance)


@pytest.mark.parametrize(
    "name", [name for name, kind in KERNELS.items() if not (kind.grows or kind.given_as)]
)
@pytest.mark.parametrize(("arithmetic", "tolerance"), [(DOUBLE, 1e-11), (Balls(200), 1e-52)])
def test_nothing_overflows_at_a_large_beta_omega(name, arithmetic, tolerance):
    problem = build(name, refmem.Range(-4, 4, 9), refmem.Range(0, 2500, 5), beta=2500)
    assert_matches(problem, arithmetic, tolerance)


@pytest.mark.parametrize("name", ["laplace", "cosh"])
@pytest.mark.parametrize(
    "x", [refmem.Range(0, 3, 4), [0, "0.1", 3], ["1e-9", 1]], ids=["even", "listed", "near zero"]
)
def test_geometric_sums(name, x):
    problem = refmem.Problem(refmem.Kernel(name, 3), refmem.Range(-4, 4, 9), refmem.Data(x))
    assert_matches(problem, Balls(200), 1e-55)


@pytest.mark.parametrize("grid", [*GRIDS, *LONGER])
@pytest.mark.parametrize("name", textbook.KERNELS)
def test_the_limbs_form_encloses_the_naive_kernel(name, grid, monkeypatch):
    monkeypatch.setattr("refmem.numerics.exponentials._STORED_ENTRIES", 0)
    problem = build(name, *(GRIDS | LONGER)[grid])
    with mp.workdps(150), Balls(450) as fine:
        truth = fine.array(textbook.kernel(problem))
        rng = np.random.default_rng(0)
        right, left = rng.normal(size=(truth.shape[1], 3)), rng.normal(size=(len(truth), 3))
        truths = [truth, *(fine.matmul(truth, fine.array(v)) for v in (right, right[:, 0]))]
        truths += [fine.matmul(truth.T, fine.array(v)) for v in (left, left[:, 0])]
    with Balls(250) as balls:
        kernel = in_limbs(kernel_operator(problem, balls))
        found = [kernel.dense(), *(kernel.apply(from_floats(v, 0)) for v in (right, right[:, 0]))]
        found += [kernel.adjoint(from_floats(v, 0)) for v in (left, left[:, 0])]
        for fixed, values in zip(found, truths, strict=True):
            assert fixed.shape == values.shape
            assert fixed.radius < fixed.size - 200
            assert all(
                ball.contains(value) for ball, value in zip(to_balls(fixed).flat, values.flat, strict=True)
            )


@pytest.mark.parametrize("grid", ["even", "linspace"])
@pytest.mark.parametrize("name", ["laplace", "thermal", "fermionic-matsubara", "bosonic-matsubara-full"])
def test_some_columns_are_those_of_the_whole(name, grid):
    with Balls(200) as balls:
        kernel = kernel_operator(build(name, *GRIDS[grid]), balls)
        for part in (slice(0, 1), slice(1, 3), slice(2, None)):
            found, whole = to_balls(in_limbs(kernel.columns(part)).dense()), kernel.dense()[:, part]
            assert found.shape == whole.shape and (abs(found - whole) < abs(whole).sum() * 1e-50).all()


@pytest.mark.parametrize("beta", [1, 30])
@pytest.mark.parametrize("omega", [np.linspace(-5, 6, 200), np.sinh(np.linspace(-1, 2.5, 200))])
def test_panels_carry_a_radius_without_inflating_it(omega, beta):
    problem = build("fermionic", omega, np.linspace(0, beta, 7) * 0.999, beta)
    with mp.workdps(100), Balls(300) as fine:
        truth = fine.array(textbook.kernel(problem))
    with Balls(200) as balls:
        kernel = kernel_operator(problem, balls).factored_in_limbs()
        assert isinstance(kernel, Panels)
        for product, matrix in ((kernel.apply, truth), (kernel.adjoint, truth.T)):
            found = product(from_floats(np.zeros(matrix.shape[1]), 0).blurred(-100))
            assert np.log2(abs(matrix.astype(float)).sum(axis=1).max()) < found.radius + 100 < 8
            vector = np.random.default_rng(0).normal(size=matrix.shape[1])
            for radius in (-5, -60, -120):  # each takes another length of the series
                balls = to_balls(product(from_floats(vector, 0).blurred(radius)))
                with fine:
                    assert all(map(arb.contains, balls, fine.matmul(matrix, fine.array(vector))))


@pytest.mark.parametrize("is_even", [False, True])
@pytest.mark.parametrize("wobble", [0, 1e-12, 1e-3])
@pytest.mark.parametrize("bits", [70, 400])
def test_either_lattice_encloses_the_kernel(monkeypatch, is_even, wobble, bits):
    """Decimals have a radius, which a tiny rest δ must carry."""
    rng = np.random.default_rng(bits)
    omega = [f"{point:.15f}" for point in np.linspace(-2, 3.3, 58) + wobble * rng.normal(size=58)]
    problem = build("fermionic", omega, np.linspace(0, 20, 5) * 0.999, 20)
    monkeypatch.setattr(lattice, *(("_SUMMING_SMALL", 1e6) if is_even else ("_NEARLY_EVEN", 0)))
    monkeypatch.setattr(lattice, "_BALL", 1e12)
    with mp.workdps(200), Balls(600) as fine:
        truth = fine.array(textbook.kernel(problem))
    with Balls(bits) as balls:
        kernel = kernel_operator(problem, balls).factored_in_limbs()
        assert kernel._lattice(for_entries=False).is_even == is_even
        for product, matrix in ((kernel.apply, truth), (kernel.adjoint, truth.T)):
            vectors = rng.normal(size=(matrix.shape[1], 5))
            found = product(from_floats(vectors, 0))
            assert found.radius < 50 - bits
            with fine:
                assert all(
                    map(arb.contains, to_balls(found).flat, fine.matmul(matrix, fine.array(vectors)).flat)
                )


@pytest.mark.parametrize("x", [["6.41"], ["6.41", "6.41" + "0" * 50 + "1"]], ids=["one", "all but equal"])
def test_a_narrow_range_of_x_keeps_the_entries_sharp(x):
    problem = build("fermionic", [f"{5 * np.sinh(t):.9f}" for t in np.linspace(-2, 2.1, 40)], x, 8)
    with mp.workdps(200), Balls(600) as fine:
        truth = fine.array(textbook.kernel(problem))
    with Balls(256) as balls:
        found = kernel_operator(problem, balls).factored_in_limbs().dense()
        assert found.radius < -220
        assert all(map(arb.contains, to_balls(found).flat, truth.flat))


@pytest.mark.parametrize("bits", [100, 3000])
@pytest.mark.parametrize(("largest", "least"), [(1, 1e-5), (1e-200, 5e-324), (1.7e308, 1e-310), (0, 0)])
def test_a_matrix_of_doubles_is_enclosed(largest, least, bits):
    matrix = np.random.default_rng(0).uniform(-1, 1, (3, 4)) * [largest, least, largest / 1e9, 0]
    matrix[0, 1] = least
    problem = refmem.Problem(
        refmem.Kernel("matrix", scale="1/3", matrix=matrix), range(4), refmem.Data(range(3))
    )
    with Balls(bits) as balls:
        kernel = kernel_operator(problem, balls)
        entries = in_limbs(kernel).dense()
        assert entries.radius < np.log2(largest or 1) - bits + 8
        enclosures = kernel.dense(), to_balls(entries)
    with Balls(9000) as fine:
        truth = fine.array(matrix) / 3
        assert all(
            ball.contains(value)
            for found in enclosures
            for ball, value in zip(found.flat, truth.flat, strict=True)
        )


@pytest.mark.parametrize("name", sorted(set(textbook.KERNELS) - {"thermal"}))
def test_a_ball_around_zero_encloses_the_column_at_zero(name):
    with Balls(200) as balls:
        vague, sharp = (
            kernel_operator(build(name, [-1, zero, 2], [0, 1, 2]), balls).dense()[:, 1]
            for zero in ("sin(pi)", 0)
        )
        assert all(a.overlaps(b) and a.rad() < 1e-55 for a, b in zip(vague, sharp, strict=True))


def test_zero_frequencies_may_stand_anywhere():
    problem = refmem.Problem(
        refmem.Kernel("bosonic-matsubara", 3), [-1, 0, 2], refmem.Data(n=[1, 0, -1, 0, 0, 2] * 500)
    )
    assert_matches(problem, DOUBLE, 1e-13)


def test_float_inputs_are_correctly_rounded():
    problem = build("bosonic", refmem.Range(-7, 7, 15), refmem.Range(0, 100, 9), beta=100)
    with mp.workdps(60):
        expected = [[float(to_ball(entry)) for entry in row] for row in textbook.kernel(problem)]
    assert float_inputs(problem).kernel.tolist() == expected


def test_a_formula_with_a_pole_is_named():
    problem = refmem.Problem(
        refmem.Kernel("formula", formula="x/omega"), [-1, 0, 1], refmem.Data([1], [1], 1), alpha=1
    )
    for call in (refmem.svd, refmem.solve):
        with pytest.raises(refmem.InputError, match=r"kernel: is not a finite .* ω = 0"):
            call(problem)
