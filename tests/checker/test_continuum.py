"""The rule's errors for a continuous spectrum. refmem and the checker state them separately, and must agree."""

import tomllib
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from flint import acb, arb, ctx
from folders import objection

import refmem
from refmem import Data, Entropy, Grid, Kernel, Observable
from refmem.arithmetic import Balls
from refmem.checker import quadrature
from refmem.checker.answers import spectrum
from refmem.checker.balls import Undecided
from refmem.checker.continuum import Continuum, OnNodes
from refmem.checker.formulas import KERNELS, number
from refmem.checker.observables import far_sizes, moments, on_grid, singles, value_at
from refmem.checker.problem import Problem
from refmem.checker.rules import good_of, information, volume_of
from refmem.files.problem_writer import problem_text
from refmem.files.results import render
from refmem.methods import continuum
from refmem.methods.answer import at_optimum
from refmem.numerics.quadrature import Panels
from refmem.proof import Unproved
from refmem.proof.variance import widened

PANELS = Panels((Fraction(-1, 2), Fraction(1, 4), Fraction(1, 2)), 32)
# At so large an α the multipliers' radii hide no other error.
STIFF = refmem.Problem(
    Kernel("formula", formula="1 + x*omega/2", scale=-1),
    Grid(["-1/2", "1/2"], continuous=True),
    Data([0, 1], ["-3e11", "-1e11"], covariance=[[4, 0], [0, 1]]),
    model="2 + omega/4",
    alpha=10**12,
    observables=["3 + omega", Observable(range=["1/4", 1])],
)
CASES = {
    "shannon": STIFF,
    "constrained": STIFF.replace(constraints=[("2 + omega", 5)]),
    "renyi": STIFF.replace(entropy=Entropy("renyi", "1/4")),
    "signed br": STIFF.replace(entropy="br-plus-minus", model="3/2"),
    "soft": STIFF.replace(data=Data([1], [-2], "1/2"), alpha=3, observables=["3 + omega"]),
    "soft, constrained": STIFF.replace(data=Data([1], [-2], "1/2"), alpha=3, constraints=[("2 + omega", 5)]),
}


@pytest.fixture(autouse=True)
def same_boxes(monkeypatch):
    monkeypatch.setattr("refmem.proof.quadrature._SPARE", 1)
    with ctx.workprec(320):
        yield


def close(values, rel=1e-4):
    return pytest.approx([float(value) for value in values], rel=rel, abs=0)


def floats(values):
    return [float(value) for value in values]


def radii(balls):
    return [float(ball.rad()) for ball in balls]


@cache
def guessed(name):
    problem = CASES[name]
    nodes = continuum.OnNodes(problem, PANELS, "flint")
    guess = nodes.guess(problem.alpha.value, 260)
    with Balls(guess.bits) as balls:
        y = nodes.arrays(balls).unwhitened(balls.array(guess.multipliers))
        certificate = {
            "edges": ["1/4"],
            "order": 32,
            "multipliers": [[v.mid().str(80, radius=False) for v in y]],
        }
    return guess, tomllib.loads(problem_text(problem), parse_float=str), certificate


def in_refmem(name, shift=0):
    nodes, guess = continuum.OnNodes(CASES[name], PANELS, "flint"), guessed(name)[0]
    return nodes, nodes.prove(replace(guess, multipliers=guess.multipliers + shift), CASES[name].alpha.value)


def in_checker(name, shift=0):
    _, document, certificate = guessed(name)
    dual = Continuum(OnNodes(Problem(document), certificate), certificate)
    multipliers = [arb(text) + shift for text in certificate["multipliers"][0]]
    return dual, dual.optimum(arb(document["alpha"]["value"]), multipliers)


@pytest.mark.parametrize("name", ["shannon", "constrained", "renyi", "signed br"])
def test_both_give_each_number_the_same_radius(name):
    nodes, optimum = in_refmem(name)
    ours, theirs = (
        nodes.tabulated(at_optimum(nodes, optimum)),
        spectrum(Problem(guessed(name)[1]), guessed(name)[2]),
    )
    pairs = [
        (nodes.arrays(optimum.dual.arithmetic).unwhitened(ours.multipliers), theirs.arrays["multipliers"]),
        ([ours.entropy, *ours.fit], [theirs.values["entropy"], *theirs.arrays["fit"]]),
        (ours.tables["observables"].balls.T.ravel(), np.ravel(theirs.arrays["observables"])),
        ([arb(0, optimum.hessian_error)], [arb(0, in_checker(name)[1].hessian_error)]),
    ]
    for first, second in pairs:
        assert all(map(arb.overlaps, first, second)) and radii(first) == close(radii(second))


def test_both_widen_the_field_alike():
    (nodes, optimum), (dual, found) = in_refmem("shannon"), in_checker("shannon")
    around, shift = nodes.surroundings(0), np.array([arb(0, 0.25), arb(0, 0.5)])
    ours = around.widened(optimum.off_axis[0], optimum.multipliers, optimum.multipliers + shift)[0]
    (theirs,) = dual._log_ratios(dual._fields(found.multipliers), list(shift))
    for part in (lambda box: box.real.lower(), lambda box: box.real.upper(), lambda box: box.imag.upper()):
        assert floats(map(part, ours)) == close(map(part, theirs), rel=1e-7)


@pytest.mark.parametrize("prove", [in_refmem, in_checker])
def test_the_error_is_checked_on_the_whole_enclosure(prove):
    prove("soft", 0.001)
    with pytest.raises((Undecided, Unproved), match="varies too much"):
        prove("soft", 0.3)


def test_the_information_allows_for_the_rule():
    dual, found = in_checker("soft")
    loose = replace(found, hessian_error=arb(0.5))
    sums = [information(dual, loose, arb(4), total) for total in (good_of, volume_of)]
    assert radii(sums) == close([0.125] * 2)


@pytest.mark.parametrize("name", ["soft", "soft, constrained"])
def test_both_widen_a_variance_alike(name, monkeypatch):
    (nodes, optimum), (dual, found) = in_refmem(name), in_checker(name)
    table, arrays = {"formula": "3 + omega"}, nodes.arrays(optimum.dual.arithmetic)
    spreads, rows = arrays.dual.measure * optimum.ratio / 3, dual.kernel * 0
    for k, f in enumerate(on_grid(dual.problem, table)):
        rows[0, k] = f

    def ours(error):
        return widened(
            arrays.dual, spreads, arrays.omega[None] + 3, np.array([arb(0)]), np.array([arb(error)])
        )

    def theirs(error):
        monkeypatch.setattr(dual, "gram_error", lambda *given: 3 * arb(error))
        return moments(dual, [table], rows, found)[1]

    square = (
        spreads.astype(float) @ (2 + arrays.omega.astype(float)) ** 2
    )  # of the datum and of the constraint
    most = min(0.5, square / (1 + 2 * square) if "constrained" in name else 1) / 2
    for widen in (ours, theirs):
        assert radii(widen(0.99 * most)) == close(radii(ours(0.99 * most)))
        with pytest.raises((Undecided, Unproved), match="too large for an error bar"):
            widen(1.01 * most)


def test_the_entropy_of_a_mixture():
    """Off the axis, u is a quarter of exp(a) and three quarters of exp(b), with Re b from 0 to 1."""
    (nodes, optimum), (dual, found) = in_refmem("shannon"), in_checker("shannon")
    around, a, b = nodes.surroundings(0), acb(arb(-1, 0.5), arb(0, 4)), acb(arb(0.5, 0.5), arb(0, 1))
    least, most = 0.75 * np.cos(1) - 0.25 * np.exp(-0.5), 0.75 * np.e + 0.25 * np.exp(-0.5)
    unit = (
        6.75 * 9.0**-32 * np.array([3 / 8, 1 / 8]) @ abs(2 + np.array([1 / 2 + 1j / 2, 7 / 12 + 1j / 6]) / 4)
    )

    def parts(one):
        return [(arb(w), replace(one, off_axis=np.array([[box] * 2]))) for w, box in ((0.25, a), (0.75, b))]

    assert floats(
        [around.mean_entropy_errors(parts(optimum)).sum(), dual.mean_entropy_error(parts(found))]
    ) == close(unit * (1 + most) * np.array([np.log(most / least) + np.pi, abs(np.log(least) + 2j)]) ** 2)
    with pytest.raises(Undecided, match="not bounded"):
        dual.mean_entropy_error(parts(found)[:1])
    assert not around.mean_entropy_errors(parts(optimum)[:1]).sum().is_finite()
    with pytest.raises(Undecided, match="mean of signed spectra"):
        in_checker("signed br")[0].mean_entropy_error([])


def test_an_average_allows_for_the_rule(monkeypatch):
    monkeypatch.setattr(Continuum, "mean_entropy_error", lambda self, parts: arb(0.5))
    _, document, certificate = guessed("shannon")
    alpha = {"rule": "bryan", "grid": [10**12], "prior": 1, "measure": "sum"}
    alone, mean = (spectrum(Problem(document | table), certificate) for table in ({}, {"alpha": alpha}))
    assert radii([mean.values["entropy"]]) == close([0.5]) and alone.values["entropy"].rad() < 1e-20


def test_a_model_that_shapes_the_field_is_accepted():
    """Under Burnier and Rothkopf's entropy the field is m Aᵀz, whose factors vary more than it does."""
    window, constraints = Grid([0, 1], continuous=True), [("exp(2*omega)", 30)]
    problem = refmem.Problem(
        omega=window, model="exp(-2*omega)", constraints=constraints, entropy="br", digits=3
    )
    assert not objection(render(refmem.solve(problem, certify=True)))


def on_nodes(edges=(), order=4, window=(-1, 1), **tables):
    document = {"digits": 3, "omega": {"values": list(window), "continuous": True}} | tables
    return OnNodes(Problem(document), {"edges": list(edges), "order": order})


def test_a_norm_is_an_integral():
    assert floats(on_nodes(window=(0, 4)).model) == close([0.25] * 6)
    (*_, value) = on_nodes(order=8, model={"formula": "3 + omega", "norm": 6}).model
    assert floats([value, value.rad()]) == close([4, 4 / 6 * 6.75 * 9.0**-8 * abs(3 + 5 / 3 + 4j / 3)])
    assert floats(on_nodes(model={"formula": "1/3"}).model) == close([1 / 3] * 6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": ["0", "0"]}, "not in order"),
        ({"edges": ["1.5"]}, "not in order"),
        ({"model": {"norm": -1}}, "not positive"),
        *(
            ({"model": {"formula": f}}, "not positive")
            for f in ("1 - omega", "1 + omega", "(omega - 1/77)^2")
        ),
        ({"model": {"formula": "1/(1 + omega^2)"}}, "not bounded"),
        ({"model": {"values": [1] * 6}}, "a table has no values"),
        ({"constraint": [{"values": [1] * 6, "value": 1}]}, "a table has no values"),
        ({"entropy": {"type": "renyi", "order": "1.01"}}, "no continuous form"),
        ({"preblur": {"width": 1}}, "no continuous form"),
        (
            {"kernel": {"type": "legendre", "beta": 1}, "data": {"x": [0], "value": 1, "error": 1}},
            "no bound off the real axis",
        ),
    ],
)
def test_what_has_no_continuous_form(changes, message):
    with pytest.raises(Undecided, match=message):
        Continuum(on_nodes(**changes), {})


def test_a_pole_of_the_spectrum_must_keep_away():
    dual = Continuum(on_nodes(entropy={"type": "gk"}), {})
    assert dual._log_ratios([acb(0.99)], [])[0][0].real > 4
    with pytest.raises(Undecided, match="a pole"):
        dual._log_ratios([acb(1.01, 1)], [])


@pytest.mark.parametrize("name", [name for name in KERNELS if "legendre" not in name])
@pytest.mark.parametrize("centre", [-0.4, 0.002, 3])
def test_the_bound_on_a_kernel_near_the_axis(name, centre):
    """On a narrow panel it is the kernel itself, or for a Matsubara kernel the one bound that serves them all."""
    window, x = (f"{centre} - 1e-9", f"{centre} + 1e-9"), [0, "0.5"]
    nodes = on_nodes([], 2, window, kernel={"type": name, "beta": 2, "scale": -3}, data={"x": x})
    true, bounds = (floats(abs(row[0]) for row in m.tolist()) for m in (nodes.kernel, nodes.kernel_sizes))
    w = abs(centre)
    common = [3 + 3 / w * name.startswith("fermionic"), 3 * (w + 1) * (1 + w) / (w * w + 0.25)]
    assert bounds == close(common * (len(true) // 2) if "matsubara" in name else true)
    assert all(bound >= value * (1 - 1e-12) for bound, value in zip(bounds, true, strict=True))


@pytest.mark.parametrize("name", ["bosonic", "thermal-omega2", "thermal"])
def test_only_the_thermal_kernel_has_a_pole_at_zero(name):
    box = acb(arb(0, 0.01))
    if name == "thermal":
        with pytest.raises(Undecided):
            quadrature.decay_sizes(name, [arb(1)], box, arb(4))
    else:
        expected = np.exp(0.02) / 4 * (np.exp(0.01) + np.exp(0.03)) * (1 if name == "bosonic" else 0.01)
        assert 1 < quadrature.decay_sizes(name, [arb(1)], box, arb(4))[0] / expected < 1.03


@pytest.mark.parametrize(
    ("formula", "function", "regular", "singular"),
    [
        ("abs(omega)", lambda z: -z, -1 + 2j, 2j),
        ("abs(omega)", lambda z: z, 1, 0),
        ("sqrt(omega)", np.sqrt, 0.5, -1),
        ("ln(omega)", np.log, 0.5, -1),
        ("omega^0.5", np.sqrt, 0.5, -1),
        ("(-2)^omega", None, None, 1),
        ("log1p(omega)", np.log1p, -0.5, -2),
        ("atan(omega)", np.arctan, 0.5j, 2j),
        ("atan(omega)", np.arctan, 1 + 2j, -2j),
        ("tanh(omega)", np.tanh, 1j, 0.5j * np.pi),
        ("sin(1/omega)", lambda z: np.sin(1 / z), 1, 0),
        ("conjugate(omega)", None, None, 1),
    ],
)
def test_a_formula_is_finite_only_where_it_is_analytic(formula, function, regular, singular):
    def around(centre):
        return number(formula, omega=acb(arb(centre.real, 1e-9), arb(centre.imag, 1e-9)))

    assert not around(singular).is_finite()
    assert not function or complex(around(regular)) == pytest.approx(function(regular))


def test_a_bounded_function_does_not_hide_an_unbounded_argument():
    assert not number("sin(omega)", omega=acb(arb(0, np.inf))).is_finite()


def test_the_window_of_a_list_and_the_size_of_a_rule():
    assert quadrature.ends_of([2, "-pi", "pi", 1])[1].overlaps(arb.pi())
    for points in (["pi", "4*atan(1)", 4], [0, "pi", "4*atan(1)"]):
        with pytest.raises(Undecided, match="the window has no"):
            quadrature.ends_of(points)
    for order in (1, 10_001):
        with pytest.raises(ValueError, match="nodes"):
            quadrature.gauss_rule(order)


def test_a_range_on_panels():
    nodes, table = on_nodes(["0", "0.5"], 2, window=(-1, 1)), {"range": [0, "0.5"]}
    assert floats(on_grid(nodes, table)) == [0, 0, 1, 1, 0, 0, 0, 0] and far_sizes(nodes, table) == [0, 1, 0]
    for wrong, message in (
        ({"range": ["0.1", "0.5"]}, "on which side"),
        ({"range": [0, "0.6"]}, "on which side"),
        ({"range": [1, 2]}, "no length"),
        ({"values": [1] * 8}, "no values"),
    ):
        with pytest.raises(Undecided, match=message):
            on_grid(nodes, wrong)
    with pytest.raises(Undecided, match="at a range's end"):
        value_at(nodes, table, arb(0))
    with pytest.raises(Undecided, match="one form"):
        singles(on_nodes(observable=[table | {"formula": 1}]))
    assert [value_at(nodes, table, arb(omega)) for omega in (0.25, 0.75)] == [1, 0]


def test_a_kernel_needs_no_scale():
    assert on_nodes(kernel={"type": "laplace"}, data={"x": [0]}).kernel_sizes.entries() == [1]


def test_the_gain_is_bounded_as_far_out_as_the_kernel():
    dual = Continuum(on_nodes(model={"formula": "3 + omega"}, entropy={"type": "br"}), {})
    assert floats(dual.gains) == close([abs(3 + 2.6 + 2.4j)])


def test_without_data_the_spectrum_is_the_model():
    problem = refmem.Problem(omega=Grid([0, 1], continuous=True), model="1 + omega", digits=3)
    assert list(refmem.solve(problem).rho.float64) == [1, 2]
