"""The errors of a continuous basis. refmem and the checker state them separately, and must agree."""

import tomllib
from functools import cache

import numpy as np
import pytest
from flint import arb

import refmem
from refmem import Data, Grid, Kernel
from refmem.arithmetic import Balls
from refmem.checker import expansion as checker
from refmem.checker.balls import Undecided
from refmem.checker.problem import Problem
from refmem.files.problem_writer import problem_text
from refmem.methods.expansion import Expander, _merged
from refmem.numerics.integral_kernel import IntegralKernel
from refmem.proof import Unproved
from refmem.proof import expansion as proof


def problem_of(kernel, window, times, floor, **data):
    omega, data = Grid(window, continuous=True), Data(times, continuous=True, **data)
    return refmem.Problem(kernel, omega, data, digits=4, floor=floor)


CASES = {
    "symmetric": problem_of(Kernel("fermionic", beta=2), [-2, 2], [0, 2], "0.02", matsubara=[1]),
    "two functions": problem_of(Kernel("bosonic-full", beta=2), [-1, 1], [0, 2], "0.1", matsubara=[0, 1]),
    "means": problem_of(Kernel("bosonic-full", beta=2), [-2, 2], [0, 2], "0.002", matsubara=[0]),
    "uneven means": problem_of(Kernel("bosonic-full", beta=2), [-1, 2], [0, 2], "0.1", matsubara=[0]),
    "mirrored": problem_of(Kernel("cosh", beta=3, scale=-2), [0, 3], ["0.25", "2.5"], "0.005"),
    "laplace": problem_of("laplace", [-1, 2], ["-0.5", 1], "0.2"),
    "one function": problem_of("laplace", [1, 2], [-2, 1], "0.5"),
}
# Of the checker's and of refmem's bound on the strip, over the integrand's largest value on the ellipse.
EXCESS = {"symmetric": [11.5, 26.7], "mirrored": [1.09, 5.7], "laplace": [1.15, 2.3]}


@pytest.fixture(autouse=True)
def balls():
    with Balls(200) as balls:
        yield balls


@cache
def solved(name):
    result = refmem.svd(CASES[name], certify=True)
    return result, tomllib.loads(problem_text(CASES[name]), parse_float=str), result.certificate()


def in_checker(name, make=checker.Expansion, tables=None, **changes):
    _, document, certificate = solved(name)
    return make(Problem(document | (tables or {})), certificate | changes)


@cache
def eigenpairs(name, order):
    with Balls(200) as balls:
        expander, kernel = Expander(CASES[name], Balls), IntegralKernel(CASES[name], balls)
        cut = balls.number(CASES[name].floor) ** 2
        blocks = [expander._eigenpairs(balls, gram, cut) for gram in kernel.gram_blocks(*kernel.rule(order))]
        return kernel, *_merged(blocks), cut


def close(balls, part):
    return pytest.approx([float(part(ball)) for ball in np.ravel(balls)], rel=1e-5, abs=0)


@pytest.mark.parametrize("name", CASES)
def test_both_give_each_number_the_same_radius(name, monkeypatch, balls):
    strip = arb(2), arb(7)
    monkeypatch.setattr(checker.Expansion, "_strip", lambda *given: strip)
    kernel, values, vectors, cut = eigenpairs(name, 48)
    vectors = vectors * [(-1) ** k for k in range(len(values))]
    ours = proof.enclose_expansion(kernel, strip, values, vectors, (values[0] * cut / 16).upper(), cut)
    theirs, printed = in_checker(name, checker.expansion, nodes=48), solved(name)[0].arrays
    tables = {
        "singular_values": ours.values,
        "basis": ours.functions(kernel.window).T,
        "data_basis": ours.data_functions(kernel.times).T,
    }
    if "matsubara_basis" in printed:
        multiples = 2 * np.array(CASES[name].data.matsubara) + (name == "symmetric")
        tables["matsubara_basis"] = ours.transforms(balls.array(multiples) * (arb.pi() / 2)).T
        if name == "means":
            tables["matsubara_basis"][1::2] = arb(0)
    pairs = [(table, theirs[key]) for key, table in tables.items()]
    pairs += [
        (ours.each_function(kernel.window, np.array([0, -1])), [theirs["basis"][k][k] for k in (0, -1)])
    ]
    for first, second in pairs:
        assert all(map(arb.overlaps, np.ravel(first), np.ravel(second)))
        assert [float(ball.rad()) for ball in np.ravel(first)] == close(second, arb.rad)
    assert theirs.keys() == printed.keys()
    for key, table in printed.items():
        assert np.allclose(np.array(theirs[key], dtype=float).T, table.float64, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["symmetric", "mirrored", "laplace"])
def test_the_boxes_cover_the_ellipse_and_bound_the_integrand(name, monkeypatch, balls):
    kernel, boxes, bounds = IntegralKernel(CASES[name], balls), [[], []], []
    sizes, off_axis = checker.decay_sizes, proof.kernel_off_axis
    found = in_checker(name)
    monkeypatch.setattr(checker, "decay_sizes", lambda *given: boxes[0].append(given[2]) or sizes(*given))
    monkeypatch.setattr(
        proof, "kernel_off_axis", lambda *given: boxes[1].extend(given[2]) or off_axis(*given)
    )
    strips = found._strip(kernel.unit, kernel.centre, kernel.half), proof.strip_bound(kernel)
    unit, centre, half = map(float, (kernel.unit, kernel.centre, kernel.half))
    for (rho, largest), own in zip(strips, boxes, strict=True):
        circle = np.outer(
            [1, float(rho) ** 0.6, float(rho) * (1 - 1e-9)], np.exp(1j * np.linspace(0, np.pi, 41))
        )
        u = centre + half * (circle + 1 / circle).ravel() / 2
        omega, x, beta = unit * np.sinh(u), kernel.times.astype(float)[:, None], float(kernel.beta)
        corners = np.array([[[float(p.lower()), float(p.upper())] for p in (b.real, b.imag)] for b in own])
        points = np.array([omega.real, omega.imag]).T[:, None]
        assert (
            ((corners[..., 0] <= points + 1e-12) & (points <= corners[..., 1])).all(axis=2).any(axis=1).all()
        )
        entries = np.exp(-omega * x)
        if name != "laplace":
            entries = (
                2 * (entries + np.exp(omega * (x - beta)))
                if found.mirrored
                else entries / (1 + np.exp(-beta * omega))
            )
        bounds.append(float(largest) / abs(entries**2 * unit * half * np.cosh(u)).max())
    assert float(strips[0][0]) == pytest.approx(float(strips[1][0])) and min(bounds) > 1
    assert bounds == pytest.approx(EXCESS[name], rel=0.1)


@pytest.fixture(params=["checker", "refmem"])
def from_eigenpairs(request, monkeypatch, balls):
    """The cut is 1/10, all other eigenvalues are below 1/160, and the rule moves each by at most `shift`."""
    problem = CASES["one function"]

    def expand(values, shift, vectors):
        values, vectors = balls.array(values), balls.array(np.array(vectors))

        def pairs(self, roots, rough, cut):
            assert abs(160 * cut - 1) < 1e-9
            return list(zip(values, vectors.tolist(), strict=True))

        for module in (checker, proof):
            monkeypatch.setattr(module, "gauss_error", lambda *given: arb(shift) / 3)
        if request.param == "refmem":
            kernel, cut = IntegralKernel(problem, balls), arb(1) / 10
            found = proof.enclose_expansion(kernel, (arb(2), arb(1)), values, vectors.T, cut / 16, cut)
            return found.values, found.errors, found.coefficients.T
        monkeypatch.setattr(checker.Expansion, "_strip", lambda *given: (arb(2), arb(1)))
        monkeypatch.setattr(checker.Expansion, "_eigenpairs", pairs)
        document = tomllib.loads(problem_text(problem)) | {"floor": "sqrt(1/10)"}
        found = checker.Expansion(Problem(document), {"nodes": 4, "eigenvalues": []})
        return found.values, found.errors, found.coefficients

    return lambda *given: [np.array(part, dtype=float) for part in expand(*given)]


PEAK = 2 / (np.arcsinh(4 / 3) - np.arcsinh(2 / 3)) ** 0.5  # the lemma's bound on ‖K(·, ω)‖, for M = 1
WAVES = [[9, 9, 9, 9], [9, 9, -9, -9], [9, -9, -9, 9]]


@pytest.mark.parametrize(
    ("values", "shift"),
    [([1, 0.5], 0.04), ([1, 0.5, 0.05], 0.04), ([1, 0.9, 0.5], 0.0099), ([1, 0.12], 0.011), ([1], 0.084)],
)
def test_an_error_follows_from_the_nearer_neighbour(from_eigenpairs, values, shift):
    singular, errors, _ = from_eigenpairs(values, shift, WAVES[: len(values)])
    steps = -np.diff([np.inf, *values, 1 / 160]) - 2 * shift
    gaps = np.minimum(steps[:-1], steps[1:])[np.array(values) > 0.1]
    assert errors * singular == pytest.approx(2 * shift / gaps * PEAK, rel=0.01)


@pytest.mark.parametrize(
    ("values", "shift", "message"),
    [
        ([1, 0.5], 0.052, "not told apart"),
        ([1, 0.9, 0.5], 0.0101, "not told apart"),
        ([1, 0.12], 0.012, "not told apart"),
        ([1, 0.5, 0.09], 0.01, "at the floor"),
        ([1, 0.11], 0.01, "at the floor"),
        ([1], 0.086, "at the floor"),
        ([1], 0.9, "at the floor|not resolved"),
    ],
)
def test_the_eigenvalues_must_stand_apart(from_eigenpairs, values, shift, message):
    with pytest.raises((Undecided, Unproved), match=message):
        from_eigenpairs(values, shift, WAVES[: len(values)])


def test_the_first_sign_that_is_proved_is_made_positive(from_eigenpairs):
    vectors = [[0, 0.01, 0, 0], [0, -0.01, 0, 0.01], [0.01, -0.01, 0.01, 0]]
    coefficients = from_eigenpairs([1, 0.6, 0.3], 1e-9, vectors)[2]
    assert np.sign(coefficients).tolist() == [[0, 1, 0, 0], [0, 1, 0, -1], [1, -1, 1, 0]]
    for wrong in ([[0, 0, 0, 0]], WAVES[1:2], WAVES[:1] * 2):
        with pytest.raises((Undecided, Unproved), match="between two nodes"):
            from_eigenpairs([1, 0.6][: len(wrong)], 1e-9, wrong)


def test_a_sign_counts_only_beyond_the_error_at_its_node(from_eigenpairs):
    """u = c/√w ± δ c/√w ± the error of every value. The first weight is (18 − √30)/36 times dω/dt."""
    low, high = np.arcsinh([2 / 3, 4 / 3])
    half, distance = (high - low) / 2, 0.05 / (1 - 1 / 160 - 0.1)
    root = (0.3478548 * 1.5 * half * np.cosh(low + half * (1 - 0.8611363))) ** 0.5
    least = 2 * distance * PEAK / 0.95**0.5 / (1 - distance) * root
    from_eigenpairs([1], 0.05, [[1.01 * least, 0, 0, 0]])
    with pytest.raises((Undecided, Unproved), match="between two nodes"):
        from_eigenpairs([1], 0.05, [[0.99 * least, 0, 0, 0]])


def both(first, last):
    return {"values": [first, last], "continuous": True}


@pytest.mark.parametrize(
    ("name", "tables", "change", "message"),
    [
        ("symmetric", {"kernel": {"type": "laplace", "beta": 2}}, lambda c: {}, "the kernel has no parity"),
        ("symmetric", {}, lambda c: {"nodes": 25}, "the kernel has no parity"),
        ("symmetric", {"omega": both(-2, 3)}, lambda c: {}, "the window has no parity"),
        ("symmetric", {"data": {"x": [0, 1]}}, lambda c: {}, "the window has no parity"),
        ("symmetric", {}, lambda c: {"eigenvalues": [["-1"], ["1"]]}, "not positive"),
        ("symmetric", {}, lambda c: {"zeros": c["zeros"][1:]}, "is missing"),
        ("symmetric", {}, lambda c: {"last_zero": c["last_zero"][:1]}, "is missing"),
        ("symmetric", {}, lambda c: {"zeros": c["zeros"][:1] * 2}, "is missing"),
        ("symmetric", {}, lambda c: {"zeros": ["-0.5", "0.5"]}, "not found"),
        ("symmetric", {}, lambda c: {"last_zero": [c["last_zero"][0], c["zeros"][0]]}, "not the last"),
        (
            "mirrored",
            {},
            lambda c: {"data_zeros": [c["data_zeros"][0], 3 - arb(c["data_zeros"][1])]},
            "not found",
        ),
        ("mirrored", {"omega": both("-1e-20", 3)}, lambda c: {}, "not totally positive"),
    ],
)
def test_the_checkers_other_hypotheses(name, tables, change, message):
    with pytest.raises(Undecided, match=message):
        in_checker(name, checker.expansion, tables, **change(solved(name)[2]))


def test_a_zero_is_enclosed_to_a_further_digit():
    found = in_checker("symmetric", checker.expansion)
    largest = float(found["zeros"][-1])
    assert [largest * 1e-18, 2e-18] == close([found["zeros"][0], found["last_zero"][1]], arb.rad)
    assert in_checker("two functions", checker.expansion, zeros=[])["zeros"] == [0]


def test_only_proved_signs_count_as_changes():
    values = np.array([arb(0.5), arb(0, 1), arb(0.5), arb(0, 1), arb(-0.5), arb(2), arb(0.5)])
    assert proof.sign_changes(values).tolist() == [[2, 4], [4, 5]]


def test_poor_eigenvectors_are_widened(monkeypatch):
    found = in_checker("laplace")

    def by_powers(steps):
        monkeypatch.setattr(checker, "guess_vectors", lambda gram, _: (gram**steps).tolist()[:1])
        return found._eigenpairs([arb(1)] * len(found.nodes), [["1"]], 0.9)[0][1]

    assert all(map(arb.overlaps, by_powers(8), by_powers(32)))


def test_an_overlap_whose_rates_may_cancel():
    found = in_checker("laplace")
    found.times, found.length = [0, 1], 1
    found.columns = [found.terms(1)]
    assert found.overlaps(arb(-1, 0.1))[0].contains(arb(0.09).expm1() / 0.09)
