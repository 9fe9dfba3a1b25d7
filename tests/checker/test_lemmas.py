"""Each lemma of the checker on a case that can be done by hand: its radius, and where it must refuse."""

import math

import numpy as np
import pytest
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpq_poly
from folders import parsed
from slopes import is_consistent

from refmem.checker.answers import models
from refmem.checker.balls import Undecided, diagonal, norm, whitener
from refmem.checker.basis import Basis
from refmem.checker.eigen import (
    Cluster,
    canonical_vectors,
    clusters,
    exact_vector,
    minimal_polynomial,
    require_kept,
)
from refmem.checker.formulas import KERNELS, number, numbers
from refmem.checker.mesh import greatest
from refmem.checker.minimum import local_minimum
from refmem.checker.optimum import Covariance, Dual
from refmem.checker.problem import Problem
from refmem.checker.rules import RULES, evidence, good_of, information, volume_of
from refmem.checker.spaces import Span, fourier


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(200):
        yield


def radii(*balls):
    return pytest.approx([float(ball.rad()) for ball in balls], rel=1e-4, abs=1e-50)


def units(size, *groups):
    return [[[str(int(row == k)) for row in range(size)] for k in group] for group in groups]


def test_a_norm_bounds_every_vector_in_the_balls():
    assert 5 <= norm([arb(0, 3), arb(-3, 1)]) < 5.001
    assert norm([arb(1), arb(1)]) >= arb(2).sqrt()


def test_a_whitener_serves_every_matrix_in_the_balls():
    (entry,) = whitener(arb_mat([[arb(4, 1.9)]])).entries()
    assert entry.contains(1 / arb(2.1).sqrt()) and radii(entry) == [1.9 / 4 / 2]


@pytest.mark.parametrize("rows", [[[arb(4, 2.1)]], [[1, 2], [2, 1]], [[0]], [[arb.nan()]]])
def test_a_whitener_needs_a_positive_matrix(rows):
    with pytest.raises(Undecided):
        whitener(arb_mat(rows))


def test_the_radii_of_eigenpairs_are_twice_the_residual_and_three_times_that_over_each_gap():
    """The middle guess is (t, 1, 0), whose residual is 5t."""
    first, middle, last = clusters(
        diagonal([9, 4, 2]), [*units(3, [0]), [["1e-6", "1", "0"]], *units(3, [2])]
    )
    assert radii(first.value, middle.value, last.value) == [0, 1e-5, 0]
    assert float(middle.error) == pytest.approx(3 * (1e-5 / 5 + 1e-5 / 2))


def test_skew_vectors_widen_their_eigenspace():
    (cluster,) = clusters(diagonal([1, 1]), [[["1", "0"], ["0.01", "1"]]])
    assert float(cluster.error) == pytest.approx(0.01 * math.sqrt(2), rel=1e-3)
    vectors, pivots = canonical_vectors(cluster)
    assert pivots == [0, 1] and arb_mat(vectors).contains(diagonal([1, 1]))


@pytest.mark.parametrize(
    ("values", "groups", "cut", "message"),
    [
        ([4, 1], units(2, [1], [0]), 0, "overlap"),
        ([4, 1], units(2, [0], [0]), 0, "overlap"),
        ([4, 1], units(2, [0, 0]), 0, "not independent"),
        ([1, 1], [[["1", "0"], ["0.4", "1"]]], 0, "not independent"),
        ([4, 1], [[["1", "0.07"]], [["0", "1"]]], 0, "too near"),
        ([4, 1], units(2, [1]), 0.5, "further eigenvalues"),
        ([4, 1], units(2, [0]), 0.25, "further eigenvalues"),
        ([4, 1], units(2, [0]), arb(0.25, 0.01), "further eigenvalues"),
        ([4, arb(1, 0.9)], units(2, [0]), 0.25, "further eigenvalues"),
        ([4, 1, 1], units(3, [0], [1]), 0.2, "further eigenvalues"),
        ([64, 2, 1], units(3, [0], [2]), 0.5, "at the cut"),
    ],
)
def test_wrong_eigenvectors_are_refused(values, groups, cut, message):
    with pytest.raises(Undecided, match=message):
        clusters(diagonal(values), groups, cut)


def test_many_eigenvalues_just_below_the_cut_are_proved_to_be():
    (cluster,) = clusters(diagonal([4, 1, 1, 1]), units(4, [0]), arb(0.25) + arb(2) ** -100)
    assert cluster.value == 4


def test_an_eigenspace_must_be_known_well_enough_to_choose_its_vectors():
    with pytest.raises(Undecided, match="not resolved"):
        canonical_vectors(Cluster(arb(1), arb_mat([[0.4], [0.84**0.5]]), arb(0.01)))


def test_a_ball_must_hold_one_eigenvalue_to_have_its_polynomial():
    golden = fmpq_mat([[1, 1, 0], [1, 0, 0], [0, 0, 2]])
    assert minimal_polynomial(golden, arb(1.6, 0.1)) == fmpq_poly([-1, -1, 1])
    for matrix, value in ((golden, arb(1.8, 0.3)), (golden, arb(0.5, 1.2)), (golden, arb(7)), (None, arb(2))):
        with pytest.raises(Undecided):
            minimal_polynomial(matrix, value)


def test_an_eigenvalue_near_the_cut_is_kept_only_if_it_is_at_it():
    matrix, value, largest = fmpq_mat([[10, 0], [0, 1]]), arb(1, 0.01), arb(10, 0.01)
    require_kept(matrix, value, largest, fmpq(1, 10))
    for cut in (fmpq(1001, 10000), fmpq(1, 2), arb("0.1")):
        with pytest.raises(Undecided, match="cut"):
            require_kept(matrix, value, largest, cut)


def basis_of(rows, groups, omega=None):
    grid = {"values": omega or list(range(len(rows[0])))}
    document = {"digits": 8, "omega": grid, "kernel": {"type": "matrix", "matrix": rows}, "data": {"x": []}}
    return Basis(Problem(document), groups, fmpq(1, 100))


def test_a_singular_value_must_be_known_to_an_eighth():
    with pytest.raises(Undecided, match="a singular value is not resolved"):
        basis_of([[10, 0], [0, 1]], [[["1", "0"]], [["0.0007", "1"]]])


def test_only_equal_singular_values_may_share_their_vectors():
    with pytest.raises(Undecided, match="not isolated"):
        basis_of([[1, "1e-30"], ["1e-30", 1]], units(2, [0, 1]))


def test_a_singular_value_below_the_floor_is_refused():
    with pytest.raises(Undecided, match="not above the cut"):
        basis_of([[101, 0], [0, 1]], units(2, [0], [1]))


def test_the_radius_of_the_longer_vector_does_not_grow_with_the_condition():
    """The second guess is (0, 1, t), so r = 6t. The gaps are 3 and 2496, and the eigenvalue itself is 4."""
    rows = [[25, 25, 25, 25], [1, 1, -1, -1], ["0.5", "-0.5", "-0.5", "0.5"]]
    found = basis_of(rows, [*units(3, [0]), [["0", "1", "1e-9"]], *units(3, [2])])
    assert radii(found.functions[1][0]) == [3 * 6e-9 * (1 / 3 + 1 / 2496 + 1 / 4)]


@pytest.mark.parametrize("entry", ["1e-80", "pi - 4*atan(1)"])
@pytest.mark.parametrize(("place", "sign"), [(0, 1), (0, -1), (1, 1), (2, 1), (2, -1)])
def test_an_entry_of_unknown_sign_is_not_taken_for_zero(entry, place, sign):
    """The first function is nearly (0, 1, 1)/√2, in some order."""
    rows = [np.roll(row, place).tolist() for row in ([entry, "3", "3"], ["2", "1", "-1"])]
    with pytest.raises(Undecided, match="the sign of an entry is not known"):
        basis_of(rows, [[[str(sign), "1e-30"]], [["0", "1"]]])


def test_an_entry_of_unknown_sign_is_not_taken_for_zero_on_the_shorter_side():
    with pytest.raises(Undecided, match="the sign of an entry is not known"):
        basis_of([[2, "1e-80"], [0, 1], [0, 0]], [[["1", "1e-30"]], [["1e-30", "1"]]])


def test_the_exact_vectors_of_an_eigenspace_are_those_of_its_pivots():
    matrix = fmpq_mat([[2, 1, 1], [1, 2, 1], [1, 1, 2]])
    assert exact_vector(matrix, arb(1), [1])[0] == [fmpq(-1, 2), 1, fmpq(-1, 2)]
    assert exact_vector(matrix, arb(1), [0, 1])[0] == [0, 1, -1]


def test_a_zero_beside_an_entry_of_unknown_sign_may_lie_in_either_step():
    """The function is nearly (1, −1e-9, −4), so its zero lies 1e-9 of the first step before the middle."""
    rows = [[1, "-1e-9", -4], ["0.4", "0.5", "0.099999999875"]]
    found = basis_of(rows, [[["1", "1e-8"]], [["1e-12", "1"]]], [-1000, 0, 500])
    (first, middle, last), zero = found.functions[0], found.last_zeros[0]
    assert middle.contains(0) and found.sign_changes[0] == 1 and zero.contains(arb("-1e-6"))
    assert radii(zero) == [float(middle.rad() * 500 / -last + middle.abs_upper() * 1000 / first)]


def test_a_zero_after_entries_that_vanish_is_the_last_of_them():
    assert basis_of([[1, 0, 0, -1]], [[["1"]]]).last_zeros == [2]


def test_a_cosine_mode_must_be_proved_to_be_new_or_not():
    """What is new in the first mode is 0.47 times the step, which lies within 1e-50 times the floor's ball."""
    with ctx.workprec(1000), pytest.raises(Undecided, match="a cosine mode is not resolved"):
        basis_of([[1, "1 + 2e-52", 1]], [[["1"]]]).extend(2, arb(0.01, 0.005))


def test_the_hessian_of_a_search_space_is_the_derivative_of_its_gradient():
    problem = Problem(parsed("fourier, constrained")[0])
    span = Span(Dual(problem, {}), arb_mat(fourier(problem, {"period": 5}, 4, {})), arb(2), ["3", "7"])
    assert is_consistent(span.derivatives, [0.1, -0.2, 0.3, 0.1, 0.5, -0.4])


def test_the_hessian_of_the_kinks_fit_is_the_derivative_of_its_gradient(monkeypatch):
    (document, given), seen = parsed("rule chi2kink"), []
    monkeypatch.setattr(
        "refmem.checker.rules.local_minimum", lambda f, guess: seen.append(f) or [*map(arb, guess)]
    )
    RULES["chi2kink"](Dual(Problem(document), {}), document["alpha"], given)
    assert is_consistent(seen[0], [-1, 3, 2, 0.7])


def dual_of(**tables):
    """The kernel (3, 1), the datum 4 and the model (1, 1), for which z = 0."""
    document = {"digits": 8, "omega": {"values": [0, 1], "weights": [1, 1]}, "model": {"formula": 1}}
    document |= {"kernel": {"type": "matrix", "matrix": [[3, 1]]}, "data": {"value": [4], "error": 1}}
    return Dual(Problem(document | tables), {})


SUM_RULE = [{"formula": 1, "value": 2}]


def test_the_multipliers_are_within_the_gradient_over_alpha():
    optimum, distance = dual_of().optimum(arb(2), ["1e-9"]), (9 + 1 + 2) * 1e-9 / 2
    assert radii(*optimum.multipliers, *optimum.log_ratio) == [distance, 3 * distance, distance]


def test_a_point_whose_curvature_varies_too_much_is_left_out_of_the_bound():
    """The first point's field is three times as uncertain as the second's. Without it, B = 1/2 and T = 1/2."""
    optimum = dual_of(constraint=SUM_RULE).optimum(arb(2), ["0.003", "0.003"])
    gradient = [3 * math.expm1(0.012) + math.expm1(0.006) + 0.006, math.expm1(0.012) + math.expm1(0.006)]
    least = math.exp(0.006) / 2
    theta = 2 / (2 + 2 * least)
    assert radii(optimum.multipliers[0]) == [
        3 * math.sqrt(gradient[0] ** 2 + gradient[1] ** 2 / least / theta)
    ]
    assert all(ball.contains(0) for ball in optimum.multipliers)


def test_under_a_constraint_they_are_within_the_ellipsoid():
    """With Σρ = 2 and h = 1/2, B = 1 and T = 5. The gradient is (16, 6) times the guess."""
    optimum, theta = dual_of(constraint=SUM_RULE).optimum(arb(2), ["1e-9", "1e-9"]), 2 / (2 + 2 * 5)
    radius = 3e-9 * math.sqrt(16**2 + 6**2 / theta)
    assert radii(*optimum.multipliers, optimum.log_ratio[0]) == [
        radius,
        radius / theta**0.5,
        radius * (3 + theta**-0.5),
    ]


@pytest.mark.parametrize(
    ("tables", "guess", "alpha", "message"),
    [
        ({}, ["0"], -1, "α is not positive"),
        ({"constraint": SUM_RULE}, ["0.03", "0.03"], 2, "not proved positive definite"),
        ({"entropy": {"type": "gk"}}, ["0.4"], 2, "the entropy's domain"),
        ({"entropy": {"type": "renyi", "order": "-0.5"}}, ["0"], 2, "order of the entropy is negative"),
        ({"omega": {"values": [0, 1], "weights": [1, -1]}}, ["0"], 2, "a weight is not positive"),
        ({"model": {"values": [1, -1]}}, ["0"], 2, "the model is not positive"),
        ({"data": {"value": [4], "error": -1}}, ["0"], 2, "an error is not positive"),
        ({"data": {"value": [4, 4], "covariance": [[2, 1], [0, 2]]}}, ["0"], 2, "not symmetric"),
        (
            {"preblur": {"width": 1, "form": "acflow"}, "data": {}, "constraint": SUM_RULE},
            ["0"],
            2,
            "no constraints",
        ),
        ({"preblur": {"width": -1}}, ["0"], 2, "the preblur is not known"),
        ({"preblur": {"width": 1, "form": "other"}}, ["0"], 2, "the preblur is not known"),
        ({"preblur": {"width": 1, "form": "acflow"}}, ["0"], 2, "a matrix has no values between"),
    ],
)
def test_a_problem_or_a_guess_is_refused_where_the_lemma_does_not_hold(tables, guess, alpha, message):
    with pytest.raises(Undecided, match=message):
        dual_of(**tables).optimum(arb(alpha), guess)


def test_the_ellipsoid_serves_the_least_alpha_in_its_ball():
    dual = dual_of(constraint=SUM_RULE)
    wide, least = (dual.optimum(alpha, ["1e-9", "1e-9"]).multipliers[0] for alpha in (arb(2, 0.5), arb(1.5)))
    assert least.rad() < wide.rad() < 2 * least.rad()


def cut_at_a_tenth(variances, groups):
    data = {"covariance": np.diag(variances).tolist(), "eigenvalue_cut": "0.1"}
    return Covariance(
        Problem({"digits": 8, "omega": {"values": [0]}, "data": data}), {"eigenvectors": groups}
    )


def test_a_cut_covariance_is_whitened_along_its_true_eigenvectors():
    noise = cut_at_a_tenth([0.25, 0], [[["1", "1e-9"]], [["0", "1"]]])
    assert noise.factor.contains(arb_mat([[2, 0]])) and noise.inverse_deviations == [2, 0]
    assert cut_at_a_tenth([10, 1], [[["1", "1e-9"]], [["1e-9", "1"]]]).factor.nrows() == 2


def test_a_cut_covariance_keeps_no_more_and_no_fewer_eigenvalues_than_it_should():
    with pytest.raises(Undecided, match="at the cut"):
        cut_at_a_tenth([10, 0.9999], [[["1", "0"]], [["1e-4", "1"]]])
    with pytest.raises(Undecided, match="lacks eigenvectors"):
        cut_at_a_tenth([4, 1, -3], units(3, [0]))


def test_the_sums_over_eigenvalues_hold_for_every_alpha_in_the_ball():
    """The one eigenvalue is 10, of which the first point has 9."""
    dual = dual_of()
    good, volume = (
        information(dual, dual.optimum(arb(2), ["0"]), arb(2, 0.25), f) for f in (good_of, volume_of)
    )
    for alpha in (arb(1.751), arb(2.249)):
        assert good.contains(10 / (alpha + 10)) and volume.contains((1 + 10 / alpha).log())


def test_the_sums_take_the_smaller_bound_for_each_point():
    """Of the two eigenvalues of 1 + A diag(h) Aᵀ/α, the first is large and the second near 1."""
    matrix = {"type": "matrix", "matrix": [[6, 0], [0, 0.5]]}
    dual = dual_of(kernel=matrix, data={"value": [6, 0.5], "error": 1})
    found = information(dual, dual.optimum(arb(4), ["0", "0"]), arb(4, 4e-7), volume_of)
    assert radii(found) == [(2 * 2e-7 + 2e-7 / 16) / 2]
    assert abs(found.lower() - (arb(10) * 17 / 16).log() + 0.9e-7 + 1e-7 / 17) < 1e-10


def test_the_evidence_is_spared_its_sum_only_below_the_floor():
    dual, settings = dual_of(), {"rule": "likeliest"}
    optimum = dual.optimum(arb(2), ["0"])
    for floor in (arb(-5), arb(0), arb(1, 2)):
        assert abs(evidence(dual, settings, optimum, floor) + arb(6).log() / 2) < 1e-50
    assert evidence(dual, settings, optimum, arb(0.001)) == 0


@pytest.mark.parametrize("name", ["rule historic", "rule classic"])
def test_a_root_is_enclosed_between_two_signs_in_either_order(name):
    document, given = parsed(name)

    def alpha(*ends):
        certificate = {key: [given[key][end] for end in ends] for key in ("alphas", "multipliers")}
        return RULES[name.split()[1]](Dual(Problem(document), {}), document["alpha"], certificate).alpha

    with ctx.workprec(500):
        assert all(
            alpha(*ends).contains(arb(end).mid()) for ends in ((0, 1), (1, 0)) for end in given["alphas"]
        )
        for ends in ((0, 0), (1, 1)):
            with pytest.raises(Undecided, match="not proved to change sign"):
                alpha(*ends)


def test_a_point_of_a_mesh_must_win_strictly():
    assert greatest(enumerate([arb(1), arb(3, 0.9), arb(2)])) == 1
    for rival in (arb(3), arb(2, 1.1), arb.nan(), arb.pos_inf()):
        with pytest.raises(Undecided):
            greatest(enumerate([arb(1), arb(3), rival]))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^-3 + 6/4", "11/8"),
        ("+1.5e2 − 1e-1", "1499/10"),
        ("-0.25", "-1/4"),
        ("(-3)^3 * 7^0", "-27"),
        ("-3/9", "-1/3"),
    ],
)
def test_a_rational_formula_is_exact(text, value):
    assert number(text) == fmpq(value)


def test_a_range_keeps_its_middle_exact():
    assert numbers({"min": 3, "max": 3, "count": 1, "spacing": "log"}) == [3]
    assert numbers({"min": -1, "max": 1, "count": 5, "spacing": "lorentzian", "cut": "0.1"})[2] == 0


@pytest.mark.parametrize("name", [name for name in KERNELS if name.startswith(("bosonic-mats", "anomalous"))])
def test_a_kernel_at_zero_frequency_is_its_limit(name):
    assert abs(KERNELS[name](arb(0), arb(0), arb(1)) - KERNELS[name](arb("1e-40"), arb(1), arb(1))) < 1e-30


def test_only_an_order_above_one_lets_the_spectrum_vanish():
    assert dual_of(entropy={"type": "renyi", "order": "1.5"}).entropy.log_ratio([arb(-3), arb(0)]) == [
        arb.neg_inf(),
        0,
    ]
    with pytest.raises(Undecided):
        dual_of(entropy={"type": "gk"}).entropy.log_ratio([arb(2), arb(0)])


def test_the_stable_ranges_follow_from_the_problem_and_the_tolerance_alone():
    """Without data each spectrum is its model, and the spread at ω = 2 is 1/2.02."""
    document = {"digits": 8, "omega": {"values": ["sin(pi)", 1, 2, 3], "weights": "trapezoid"}}
    document["models"] = [{"values": [1, 1, 1, 1]}, {"values": [1, 1, 2, 1]}]
    parts = [{"alpha": {"value": 5}, "search": {"space": "svd"}, "multipliers": [[]]}] * 2
    answer = models(Problem(document), {"models": parts, "tolerance": 0.49})
    assert (answer.details["stable"], answer.arrays["alphas"]) == ([[0, 1], [3, 3]], [1, 1])
    with pytest.raises(Undecided, match="the spread lies at the tolerance"):
        models(Problem(document), {"models": parts, "tolerance": 1 / arb("2.02")})


def test_other_formulas_are_enclosed_or_refused():
    assert (
        abs(number("4^(1/2) + ln(e) + cos(π) + sqrt(pi - pi) + (pi - pi)^2 + 2^pi/exp(pi*log(2))") - 3)
        < 1e-25
    )
    assert not number("sqrt(-1)").is_finite()
    for text in ("'1'", "1j", "[1]", "exp(1, 2)", "x.real"):
        with pytest.raises(ValueError, match="is not a formula"):
            number(text)


def test_the_box_around_a_minimum_is_three_newton_steps_wide():
    (box,) = local_minimum(lambda x: ([4 * x[0]], arb_mat([[4]])), ["0.25"])
    assert (box.mid(), radii(box)) == (0.25, [0.75])


def test_a_minimum_under_a_constraint_is_a_saddle_of_the_lagrangian():
    """x²/2 + v(x − 1)."""

    def derivatives(point):
        return [point[0] + point[1], point[0] - 1], arb_mat([[1, 1], [1, 0]])

    x, v = local_minimum(derivatives, ["1.001", "-1"], 1)
    assert x.contains(1) and v.contains(-1) and x.rad() + v.rad() < 0.02
    with pytest.raises(Undecided):
        local_minimum(derivatives, ["1", "-1"])


def test_a_function_without_a_minimum_has_none_proved():
    """The Hessian of x + x²/2 + cx³/6 is 1 ± 3c on the box, and at c = 0.6 there is no minimum."""

    def cubic(c):
        return lambda x: ([1 + x[0] + c * x[0] * x[0] / 2], arb_mat([[1 + c * x[0]]]))

    assert local_minimum(cubic(0.16), ["0"])[0].contains((math.sqrt(0.68) - 1) / 0.16)
    for c in (0.17, 0.6):
        with pytest.raises(Undecided):
            local_minimum(cubic(c), ["0"])
