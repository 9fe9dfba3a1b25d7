"""Each lemma on a case that can be done by hand: its radius is the one it states, and it refuses where it must."""

import math
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from flint import arb

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import LimbMatrix, from_balls, from_floats, to_balls
from refmem.errors import GaveUp
from refmem.methods.bayesian import whiten
from refmem.methods.workspace import Workspace
from refmem.numerics.quadrature import Panels
from refmem.problem.numbers import exact
from refmem.proof import Unproved
from refmem.proof.basis import extension, known_signs, long_side, oscillation, sharpen_tails
from refmem.proof.eigen import canonical_basis, enclose_eigenpairs
from refmem.proof.infeasible import chi2_lower_bound, chi2_of_equal_rows, chi2_of_least_squares
from refmem.proof.information import Information, by_factor, by_projection, invert
from refmem.proof.minimum import enclose_minimum
from refmem.proof.optimum import Prover
from refmem.proof.quadrature import gauss_error, legendre_series, near_panels, surroundings
from refmem.proof.ties import Ties
from refmem.proof.whitening import enclose_near


@pytest.fixture(autouse=True)
def balls():
    with Balls(200) as arithmetic:
        yield arithmetic


def radii(*enclosures):
    return pytest.approx([float(ball.rad()) for ball in enclosures], rel=1e-4, abs=1e-50)


def eigenpairs(balls, values, guesses, cut=0):
    return enclose_eigenpairs(
        balls, balls.array(np.diag(values)), balls.array(np.transpose(guesses)), arb(cut)
    )


@pytest.mark.parametrize(("values", "gap"), [([9, 4, 2], 2), ([5, 4, 1], 1), ([20, 4, 0], 4)])
def test_an_eigenvector_is_within_twice_its_residual_over_the_nearest_gap(balls, values, gap):
    guesses, residual = [[1, 0, 0], [1e-9, 1, 0], [0, 0, 1]][: 2 + bool(values[2])], (values[0] - 4) * 1e-9
    pairs = eigenpairs(balls, values, guesses, 1e-4)
    assert radii(pairs.values[1], pairs.vectors[2, 1]) == [residual, 2 * residual / gap]


def test_a_gap_ends_at_the_neighbours_interval(balls):
    pairs = eigenpairs(balls, [9, 4, 3], [[1, 0, 0], [1e-9, 1, 0], [1e-4, 0, 1]])
    assert radii(pairs.vectors[2, 1]) == [2 * 5e-9 / (1 - 6e-4)]


def test_a_gap_ends_at_the_bound_on_the_rest(balls):
    pairs = enclose_eigenpairs(balls, np.diag([arb(4), arb(1, 0.1)]), balls.array([[1], [1e-9]]), arb(0.9))
    assert radii(pairs.vectors[1, 0]) == [2 * 3.1e-9 / 2.9]


def test_the_interval_of_a_repeated_value_is_twice_the_residual(balls):
    pairs = eigenpairs(balls, [4, 4, 1], [[1, 0, 1e-9], [0, 1, 0], [0, 0, 1]])
    assert pairs.repeated == [[0, 1]] and radii(*pairs.values[:2]) == [6e-9, 6e-9]
    assert radii(pairs.vectors[2, 0]) == [3 * 6e-9 / 3]


def test_skew_vectors_widen_their_eigenspace(balls):
    basis, pivots = canonical_basis(balls, balls.array([[1, 1e-6], [0, 1]]), arb(0))
    assert pivots == [0, 1] and radii(basis[1, 0]) == [math.sqrt(2) * 1e-6]
    with pytest.raises(Unproved, match="an eigenspace is not resolved"):
        canonical_basis(balls, balls.array([[0.4], [0.84**0.5]]), arb(0.01))


def test_a_short_projection_is_no_pivot(balls):
    """The limit is a square of 1/(2π)."""
    for first, pivots in ((0.39, [1]), (0.41, [0])):
        vector = [first, math.sqrt(1 - first**2)]
        assert canonical_basis(balls, balls.array([vector]).T, arb(0))[1] == pivots
        guesses = balls.array([vector, [-vector[1], first]]).T
        assert (
            enclose_eigenpairs(balls, balls.matmul(guesses * [4, 1], guesses.T), guesses, arb(0)).pivots[:1]
            == pivots
        )


@pytest.mark.parametrize(
    ("values", "guesses", "cut", "message"),
    [
        ([1, 1], np.empty((0, 2)), 0, "stands out from zero"),
        ([64, 2, 1], [[1, 0, 0], [0, 0, 1]], 0.5, "overlap"),
        ([4, 3.9], [[1, 0.1]], 0.99, "too near"),
        ([1, 1], [[1, 0], [0.19, 1]], 0, "not independent"),
        ([4, 0], [[1, 0.26]], 0.9, "an eigenvalue is not resolved"),
        ([4, 1], [[1, 0]], 0.25, "further eigenvalues"),
    ],
)
def test_wrong_eigenvectors_are_refused(balls, values, guesses, cut, message):
    with pytest.raises(Unproved, match=message):
        eigenpairs(balls, values, guesses, cut)


def test_an_eigenvector_needs_one_entry_of_known_sign(balls):
    flat, other = np.full((32, 1), 32**-0.5), np.resize([1, -1], (32, 1)) * 32**-0.5
    matrix = balls.array(3.9 * np.eye(32) + 0.1 * flat @ flat.T)
    with pytest.raises(Unproved, match="an eigenvector is not resolved"):
        enclose_eigenpairs(balls, matrix, balls.array(flat + 0.07 * other), arb(0.99))


def test_many_eigenvalues_just_below_the_cut_are_proved_to_be(balls):
    assert list(eigenpairs(balls, [4, 1, 1, 1], [[1, 0, 0, 0]], arb(0.25) + arb(2) ** -100).values) == [4]


def test_a_floor_below_the_rounding_errors_says_how_many_bits_are_missing(balls):
    with pytest.raises(Unproved, match="smallest eigenvalues") as failure:
        eigenpairs(balls, [1, 0], [[1, 2.0**-30]], 2.0**-100)
    assert failure.value.missing_bits == pytest.approx(74, abs=0.1)


def test_the_long_side_is_within_three_times_the_distance(balls):
    pairs = eigenpairs(balls, [4, 1], [[1, 2.0**-40], [0, 1]])
    functions = long_side(LimbMatrix(from_balls(balls.array(np.diag([2, 1])))), pairs, 150)
    assert 3 * 2.0**-40 <= 2**functions.radius <= 4.01 * 2.0**-40


def test_the_long_side_of_a_small_singular_value_is_as_accurate_as_was_asked(balls):
    with Balls(600):
        rotation = balls.array(np.array([[3, 4], [4, -3]]) * Fraction(1, 5))
        kernel = rotation * balls.array([1, 2.0**-100])
        pairs = enclose_eigenpairs(balls, balls.matmul(kernel, kernel.T), rotation, arb(0))
        functions = to_balls(long_side(LimbMatrix(from_balls(kernel)), pairs, 80))
    assert abs(functions[1, 1] - 1) < 2.0**-70


def test_a_tail_takes_the_narrower_ball_for_each_entry(balls):
    functions, through_kernel = [[arb(0, 1e-5), arb(1, 1e-20)]], [[arb(1e-9, 1e-10), arb(1, 1e-10)]]
    sharper = sharpen_tails(balls, np.array(functions), balls.array([[1]]), np.array(through_kernel))
    assert radii(*sharper[0]) == [1e-10, 1e-20]


@pytest.mark.parametrize("scale", [1, 2.0**-90])
def test_an_entry_in_limbs_has_a_sign_from_twice_the_radius(balls, scale):
    entries = np.array([2.0**40, -2.5, 2.5, -1.5, 0.9, 0]) * scale
    assert list(known_signs(from_balls(balls.array(entries)).blurred(math.log2(scale)))) == [
        1,
        -1,
        1,
        0,
        0,
        0,
    ]


def test_an_end_of_unknown_sign_is_always_doubted(balls):
    vague, omega = arb(0, 1e-9), balls.array([0, 1, 2])
    assert oscillation(np.array([vague, arb(-1), vague]), omega).doubtful == [0, 2]
    with pytest.raises(Unproved, match="no entry of known sign"):
        oscillation(np.array([vague] * 3), omega)


def test_a_zero_beside_an_entry_of_unknown_sign_may_lie_in_either_step(balls):
    omega = balls.array([-900, 100, 600, 700])
    assert radii(oscillation(np.array([arb(2), arb(0, 1e-9), arb(-4)]), omega).last_zero) == [
        1e-9 * (1000 / 2 + 500 / 4)
    ]
    assert oscillation(balls.array([1, 0, 0, -1]), omega).last_zero == 600


def test_the_extension_is_gram_schmidt_on_the_cosine_modes(balls):
    first = np.array([[1, 2, 4, 2, 0]]).T * Fraction(1, 5)
    modes = np.cos(np.pi * np.outer(np.arange(5) + 0.5, np.arange(4)) / 5)
    vectors, triangle = np.linalg.qr(np.hstack([first.astype(float), modes]))
    found = extension(balls, balls.array(first), 4, arb(1e-20)).astype(float)
    assert found == pytest.approx((vectors * np.sign(triangle.diagonal()))[:, 1:], abs=1e-12)


def test_a_cosine_mode_must_be_proved_to_be_new_or_not(balls):
    """What is new in each mode has the length 1/√2."""
    basis = balls.array([[1], [0]])
    with pytest.raises(Unproved, match="a cosine mode is not resolved"):
        extension(balls, basis, 1, arb(0.7, 0.1))
    with pytest.raises(Unproved, match="do not fill"):
        extension(balls, basis, 1, arb(0.8))


def test_a_whitener_is_within_four_times_its_defect(balls):
    (entry,) = enclose_near(balls, np.array([[arb(4, 0.96)]]), balls.array([[0.5]])).flat
    assert radii(entry) == [4 * 0.24 * 0.5]
    with pytest.raises(Unproved, match="positive definite"):
        enclose_near(balls, np.array([[arb(4, 1.04)]]), balls.array([[0.5]]))
    for factor in ([[0.6, 0.8], [-0.8, 0.6]], [[1, 0], [0, -1]]):
        with pytest.raises(Unproved, match="not triangular"):
            enclose_near(balls, balls.identity(2), balls.array(factor))


def test_the_radius_of_a_whitener_adds_up_along_each_column(balls):
    factor = balls.array([[1, 0], [-10, 1]])
    found = enclose_near(balls, np.array([[arb(1), arb(10)], [arb(10), arb(101, 1e-9)]]), factor)
    assert radii(*found.flat) == [4e-9, 0, 44e-9, 4e-9]


def test_the_box_around_a_minimum_is_three_newton_steps_wide(balls):
    """The Hessian of x + x²/2 + cx³/6 is 1 ± 3c on the box, and at c = 0.6 there is no minimum."""

    def box(c):
        slopes = {"gradient": lambda x: 1 + x + c * x * x / 2, "hessian": lambda x: 1 + c * x[None]}
        return enclose_minimum(SimpleNamespace(arithmetic=balls, constraints=0, signs=np.ones, **slopes), [0])

    assert radii(*box(0.16)) == [3]
    for c in (0.17, 0.6):
        with pytest.raises(Unproved):
            box(c)


def test_the_box_holds_the_whole_ellipsoid(balls):
    """The Hessian's whitener has the rows (1, 0) and (−10, 1), and takes the gradient to (1, 0)."""
    hessian = balls.array([[1, 10], [10, 101]])
    slopes = {"gradient": lambda x: balls.array([1, 10]) + hessian @ x, "hessian": lambda x: hessian}
    box = enclose_minimum(SimpleNamespace(arithmetic=balls, constraints=0, signs=np.ones, **slopes), [0, 0])
    assert radii(*box) == [33, 3]


def dual_of(balls, **fields):
    """The kernel (3, 1), the datum 4 and the model (1, 1), for which z = 0."""
    grid, data = refmem.Grid([0, 1], [1, 1]), refmem.Data([0], [4], 1)
    return Workspace(refmem.Problem([[3, 1]], grid, data, model=1, **fields)).arrays(balls).dual


@pytest.mark.parametrize("uses_limbs", [False, True])
def test_the_multipliers_are_within_the_gradient_over_alpha(balls, uses_limbs):
    optimum, distance = Prover(dual_of(balls)).optimum([1e-9], arb(2), uses_limbs), (9 + 1 + 2) * 1e-9 / 2
    assert radii(*optimum.multipliers) == [distance]
    assert 3 * distance <= optimum.field[0].rad() < (8 if uses_limbs else 3.001) * distance


def test_what_a_rule_of_integration_misses_is_added_to_the_radii(balls):
    optimum = Prover(dual_of(balls)).optimum([0], arb(2), slack=np.array([arb(0, 1e-9)]))
    assert radii(*optimum.multipliers) == [1e-9 / 2]
    assert radii(replace(optimum, entropy_error=arb(0.125)).entropy) == [0.125]


def test_the_radius_serves_the_least_alpha_in_its_ball(balls):
    free, bound = Prover(dual_of(balls)), Prover(dual_of(balls, constraints=[("1", 2)]))
    for prover, guess in ((free, [1e-9]), (bound, [1e-9, 1e-9])):
        wide, least = (prover.optimum(guess, alpha).multipliers[0] for alpha in (arb(2, 0.5), arb(1.5)))
        assert least.rad() < wide.rad() < 2 * least.rad()


def test_each_constraint_has_its_own_radius(balls):
    """B⁻¹ has the diagonal (2, 4), and the gradient (2, 0, 0) times the guess."""
    dual = dual_of(balls, constraints=[("1", 2), ("omega", 1)])
    optimum = Prover(dual).optimum(np.array([1, -3, 2]) * 2.0**-40, arb(2))
    assert radii(*optimum.multipliers) == [6 * 2.0**-40 * math.sqrt(square) for square in (1, 2 * 6, 4 * 6)]


def test_q_is_the_entropy_times_alpha_less_half_the_misfit(balls):
    """With the kernel 1 and the datum e + 2, α = 2 gives z = 1 and ρ = e, so S = −1 and χ² = 4."""
    problem = refmem.Problem([[1]], refmem.Grid([0], [1]), refmem.Data([0], ["e + 2"], 1), model=1)
    assert abs(Prover(Workspace(problem).arrays(balls).dual).optimum([1], arb(2)).q + 4) < 1e-50


def test_under_a_constraint_they_are_within_the_ellipsoid(balls):
    """With Σρ = 2 and h = 1/2, B = 1 and T = 5. The gradient is (16, 6) times the guess."""
    optimum = Prover(dual_of(balls, constraints=[("1", 2)])).optimum([1e-9, 1e-9], arb(2))
    theta = 2 / (2 + 2 * 5)
    radius = 3e-9 * math.sqrt(16**2 + 6**2 / theta)
    assert radii(*optimum.multipliers, optimum.field[0]) == [
        radius,
        radius / theta**0.5,
        radius * (3 + theta**-0.5),
    ]


@pytest.mark.parametrize(
    ("fields", "guess", "alpha", "message"),
    [
        ({}, [0], -1, "α is not positive"),
        ({"entropy": "gk"}, [math.nan], 2, "outside the entropy's domain"),
        ({"constraints": [("1", 2)]}, [0.003, 0.003], 2, "the curvature varies"),
        ({"constraints": [("1", 2)], "entropy": "gk"}, [0.1, 0.1], 2, "leaves the entropy's domain"),
    ],
)
def test_a_guess_is_refused_where_the_lemma_does_not_hold(balls, fields, guess, alpha, message):
    with pytest.raises(Unproved, match=message):
        Prover(dual_of(balls, **fields)).optimum(guess, arb(alpha))


def test_a_field_that_limbs_cannot_hold_is_refused(balls):
    with pytest.raises(Unproved):
        Prover(dual_of(balls)).optimum([math.nan], arb(2), uses_limbs=True)


def test_farkas_needs_both_of_its_hypotheses(balls):
    """The model fits, so no bound above zero is true."""
    assert [chi2_lower_bound(dual_of(balls), [z]) for z in (-1, 0.1)] == [0, 0]


def test_farkas_bound_holds_for_every_guess_in_the_balls(balls):
    """The datum is −1/2 and no spectrum gives less than 0, so the least χ² is 1/4."""
    data = refmem.Data([0], ["-0.5"], 1, opposite_sign=True)
    dual = Workspace(refmem.Problem([[3, 1]], [0, 1], data)).arrays(balls).dual
    assert 0.2 < chi2_lower_bound(dual, [arb(-1, 0.01)]) < 0.25


@pytest.mark.parametrize(("cut", "bound"), [(None, 4), ("0.5", 0)])
def test_equal_rows_bound_chi2_unless_the_covariance_is_cut(balls, cut, bound):
    """The difference of the two data is 2, and its variance is 1."""
    data = refmem.Data([1, 1], [3, 1], covariance=[[1, "0.5"], ["0.5", 1]], eigenvalue_cut=cut)
    arrays = Workspace(refmem.Problem("laplace", [0, 1], data)).arrays(balls)
    assert bound - 1e-9 < chi2_of_equal_rows(arrays, [[0, 1]]) <= bound
    assert chi2_of_equal_rows(arrays, [[0], [1]]) == 0


def test_equal_rows_count_by_their_errors_and_rows_of_zeros_by_themselves(balls):
    data = refmem.Data(range(4), [4, -1, 3, 7], [1, 2, 1, 1], opposite_sign=True)
    arrays = Workspace(refmem.Problem([[1, 2], [1, 2], [0, 0], [1, 0]], [0, 1], data)).arrays(balls)
    assert float(chi2_of_equal_rows(arrays, [[0, 1], [2], [3]])) == pytest.approx(5**2 / 5 + 3**2, rel=1e-9)


def test_least_squares_need_independent_columns_and_hold_for_all_data_in_the_balls(balls):
    data = np.array([arb(3, 0.01), arb(1)])
    assert 1.8 < chi2_of_least_squares(balls, balls.array([[1], [1]]), data) < 1.99**2 / 2
    assert chi2_of_least_squares(balls, balls.array([[1, 2], [1, 2]]), data) == 0


def test_what_a_factor_misses_grows_with_the_root_of_its_size(balls):
    _, missed = by_factor(from_floats(np.eye(16), 0), from_floats(np.eye(16)[:1], 0))
    assert 4 <= missed < 8.1


def test_a_projection_never_gives_more_than_the_kernel_has(balls):
    """Each of these rows is a little too long, and they are all the same."""
    reduced, _ = by_projection(from_floats(np.ones((1, 1)), 0), from_floats(np.full((8, 1), 1.01), 0))
    assert (to_balls(reduced) ** 2).sum() < 1


def test_the_sums_hold_for_every_curvature_in_the_balls(balls):
    information = Information(balls, from_floats(np.eye(2), 0), arb(0))
    sums = information.sums(np.array([arb(1, 1e-6), arb(0)]), arb(1), whiten)
    assert all(4e-6 < ball.rad() < 4.01e-6 for ball in sums)
    assert sums[0].contains(0.5) and sums[1].contains(arb(2).log())
    for curvature in (arb(1, 0.4), arb.nan()):
        with pytest.raises(Unproved, match="the curvature is not known"):
            information.sums(np.array([curvature, arb(1)]), arb(1), whiten)


def test_a_determinant_needs_a_triangular_factor_with_a_small_defect(balls):
    unit = from_floats(np.eye(2), 0)
    with pytest.raises(Unproved, match="not triangular"):
        invert(unit, from_floats(np.array([[0.6, 0.8], [-0.8, 0.6]]), 0))
    with pytest.raises(Unproved, match="positive definite"):
        invert(unit, from_floats(np.eye(2) * 1.01, 0))


def test_the_series_for_a_determinant_carries_its_remainder(balls):
    """E = 2⁻¹² in each of 8 × 8 entries, so the series ends at E², and the rest far exceeds the radius."""
    matrix, unit = from_floats(np.eye(8) - 2.0**-12, 0).blurred(-38), from_floats(np.eye(8), 0)
    good, log_determinant = invert(matrix, unit).sums
    assert log_determinant.contains(arb(1 - 2**-9).log()) and good.contains(1 - 1 / arb(1 - 2**-9))
    # The rest is 2‖E‖ ‖E²‖ = 2⁻²⁶, for each of 64 entries, and for each of 8 on the diagonal in two terms.
    assert 2.0**-20 < good.rad() < 2.0**-19.5
    assert 1.5 * 2.0**-23 < log_determinant.rad() < 2.0**-22


def test_the_errors_of_a_rule_and_of_a_series_are_those_of_their_lemmas(balls):
    panel, sevens, one = Panels((Fraction(-1), Fraction(1)), 4), balls.full(4, 7), balls.full(1, 1)
    assert float(gauss_error(2, arb(3))) == pytest.approx(6 / 81 / (1 - 1 / 9))
    (ellipse,), (box,) = surroundings(panel, 3), near_panels(panel, sevens, one)
    assert radii(ellipse.real, ellipse.imag) == [1.05 * 5 / 3, 1.05 * 4 / 3]
    assert float(legendre_series(panel, sevens, one)[1][0]) == pytest.approx(17 * 2 * 0.2**4 / 0.8)
    assert float(box.real) == pytest.approx(7) and radii(box.real) == [17 * 2 * 0.6**4 / 0.4]


def table(rows):
    return [[exact(entry, "entry") for entry in row] for row in rows]


def test_a_ball_must_hold_one_eigenvalue_for_it_to_be_repeated():
    ties = Ties(table([[1, 1, 0], [1, 0, 0], [0, 0, 2]]), 10)
    assert ties.proves_repeated(arb(1.6, 0.1))
    for value in (arb(1.8, 0.3), arb(0.5, 1.2), arb(7)):
        with pytest.raises(Unproved):
            ties.proves_repeated(value)


def test_without_rationals_a_tie_is_assumed_only_at_the_stated_depth():
    ties, tenth = Ties(table([["pi"]]), 10), Fraction(1, 10)
    assert not ties.proves_repeated(arb(1, 0.9e-10))
    with pytest.raises(Unproved):
        ties.proves_repeated(arb(1, 1.1e-10))
    for radius, failure in ((0.9e-10, GaveUp), (1.1e-10, Unproved)):
        with pytest.raises(failure):
            ties.require_kept(arb(1, radius), arb(10), tenth, "floor")


def test_an_eigenvalue_near_the_cut_is_kept_only_if_it_is_at_it():
    ties, value, largest = Ties(table([[10, 0], [0, 1]]), 10), arb(1, 0.01), arb(10, 0.01)
    ties.require_kept(value, largest, Fraction(1, 10), "floor")
    for cut, message in ((Fraction(1001, 10000), "at the cut"), (Fraction(1, 2), "below the cut")):
        with pytest.raises(Unproved, match=message):
            ties.require_kept(value, largest, cut, "floor")


@pytest.mark.parametrize("is_tall", [False, True])
def test_only_the_entries_that_vanish_are_proved_to(is_tall):
    """Of the double eigenvalue 1, the second function is (0, 1, −1) and the first (2, −1, −1)."""
    rows = np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0]])
    ties = Ties(table((rows.T if is_tall else rows).tolist()), 10, Fraction(2))
    assert ties.proves_zeros(arb(4), [0, 1], [0])
    for pivots, column in (([0], 0), ([0, 1], 1), ([0, 1], 2)):
        with pytest.raises(Unproved, match="a sign is not known"):
            ties.proves_zeros(arb(4), pivots, [column])


@pytest.mark.parametrize(
    ("rows", "value"),
    [([[13, 8, 5, 3], [9, -6, 15, 4]], 25 * 19), ([[0, 1], [2, 0], [1, 0]], 5), ([[1, 0, -1]], 2)],
)
def test_a_zero_is_looked_for_on_the_side_of_the_grid(rows, value):
    """The functions are (3, 0, 3, 1), (1, 0) and (1, 0, −1)."""
    ties = Ties(table(rows), 10, Fraction(1))
    assert ties.proves_zeros(arb(value), [0], [1])
    with pytest.raises(Unproved, match="a sign is not known"):
        ties.proves_zeros(arb(value), [0], [0])


def test_a_matrix_whose_polynomial_would_take_too_long_counts_as_irrational():
    assert not Ties(table((np.eye(100, dtype=object) * 2**2100).tolist()), 10).proves_repeated(arb(2**2100))
