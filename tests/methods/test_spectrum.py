import gc
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath as mp
import numpy as np
import pytest
import stress
import textbook
import workloads

import refmem
from refmem.methods.workspace import Workspace
from refmem.numerics.discretised import Discretised
from refmem.numerics.panels import Panels

ENTROPIES = [
    "shannon",
    "gk",
    "br",
    *(refmem.Entropy("renyi", order) for order in ("0.3", "1/sqrt(2)", 2, 4, 100)),
]


def assert_optimal(result):
    assert result.status == "proved"
    assert stress.check(result)


@pytest.mark.parametrize("name", [*textbook.KERNELS, "formula"])
def test_every_kernel(name):
    assert_optimal(refmem.solve(workloads.two_peaks(7, 30, name)))


@pytest.mark.parametrize("entropy", ENTROPIES, ids=str)
@pytest.mark.parametrize("constraints", [[], [("1", 1), ("omega", "0.375")]], ids=["free", "constrained"])
def test_every_entropy_in_both_arithmetics(mild, entropy, constraints):
    problem = mild.replace(entropy=entropy, constraints=constraints, model="exp(-omega^2/9)/5")
    result = refmem.solve(problem)
    assert_optimal(result)
    assert refmem.solve(problem, arithmetic="mpmath") == result
    assessed = refmem.assess(problem, refmem.solve(problem.replace(digits=50)).rho)
    with mp.workdps(60):
        assert all(
            abs(assessed[name] / getattr(result, name) - 1) < 1e-28 for name in ("chi2", "entropy", "q")
        )


def test_one_point_is_lamberts_function():
    """α ln ρ = (D − ρ)/σ², with s = ασ² = 3/4."""
    result = refmem.solve(refmem.Problem([[1]], refmem.Grid([0], [1]), refmem.Data([0], [2], "0.5"), alpha=3))
    with mp.workdps(70):
        s = mp.mpf(3) / 4
        rho = s * mp.lambertw(mp.exp(2 / s) / s)
        assert abs(result.rho[0] - rho) < 1e-49
        assert abs(result.chi2 - 4 * (rho - 2) ** 2) < 1e-49
        assert abs(result.entropy - (rho - 1 - rho * mp.log(rho))) < 1e-49
        assert abs(result.log_ratio[0] - mp.log(rho)) < 1e-49
        assert abs(result.fit[0] - rho) < 1e-49
        assert abs(result.residuals[0] - 2 * (rho - 2)) < 1e-49


def test_far_below_zero_the_coefficients_are_huge():
    peaks = [refmem.Gaussian("1.5", "0.3", "0.6"), refmem.Gaussian(4, "0.5", "0.4")]
    problem = refmem.mock_data(workloads.laplace(12, 200).replace(alpha=1), peaks, relative="0.01")
    result = refmem.solve(problem.replace(digits=80))
    assert_optimal(result)
    assert result.log_ratio.float64.min() < -1e15
    assert "0e-300" in result.rho.text


def test_tiny_noise_and_alpha():
    skeleton = refmem.Problem(
        refmem.Kernel("fermionic", 10), refmem.Range(-5, 5, 60), refmem.Data(refmem.Range(0, 10, 30))
    )
    problem = refmem.mock_data(skeleton, [refmem.Gaussian(1, "0.5", 1)], absolute="1e-9")
    assert_optimal(refmem.solve(problem.replace(alpha="1e-4")))


def test_without_data_the_model_is_the_answer():
    result = refmem.solve(refmem.Problem(omega=[1, 2, 4], model="1/omega", digits=3))
    assert list(result.rho.text) == ["1.00e0", "5.00e-1", "2.50e-1"]
    assert result.q == 0


def test_a_model_that_fits_exactly_gives_zeros():
    problem = refmem.Problem([[1, 2]], [0, 1], refmem.Data([0], ["1.5"], "0.1"), alpha=1, digits=3)
    assert refmem.solve(problem).values == {
        "alpha": "1.00e0",
        "chi2": "0e-300",
        "entropy": "0e-300",
        "q": "0e-300",
    }


@pytest.mark.parametrize("rule", [None, "historic", "classic", "bryan", "chi2kink"])
@pytest.mark.parametrize("power", [-12, 30])
def test_the_units_only_rescale_the_answer(mild, rule, power):
    def solved(unit):
        data = refmem.Data(
            mild.data.x, [unit * d for d in mild.data.value], [unit * e for e in mild.data.error]
        )
        return refmem.solve(
            mild.replace(data=data, model=refmem.Model(norm=unit), alpha=rule or 10 / unit, digits=15)
        )

    plain, scaled = solved(Fraction(1)), solved(Fraction(10) ** power)
    assert [Fraction(text) for text in scaled.rho.text] == [
        Fraction(t) * Fraction(10) ** power for t in plain.rho.text
    ]


@pytest.mark.parametrize(
    ("order", "limit"), [("1e-30", "gk"), ("1 - 1e-30", "shannon"), ("1 + 1e-30", "shannon")]
)
def test_the_orders_join_their_limits(mild, order, limit):
    near = refmem.solve(mild.replace(entropy=refmem.Entropy("renyi", order), digits=50))
    at = refmem.solve(mild.replace(entropy=limit, digits=50))
    assert_optimal(near)
    with mp.workdps(60):
        assert 1e-33 < abs(near.rho.mpf / at.rho.mpf - 1).max() < 1e-26


def test_an_order_above_one_has_compact_support(mild):
    result = refmem.solve(mild.replace(entropy=refmem.Entropy("tsallis", 2)))
    outside = result.rho.float64 == 0
    assert 5 < outside.sum() < 36
    assert ((result.log_ratio.text == "-inf") == outside).all()


@pytest.mark.parametrize("order", [Fraction(3, 4), Fraction(9, 10), Fraction(2)])
def test_mean_and_variance_give_students_t(order):
    """Equations 14 and 15 of the generalized-entropy paper."""
    eta, misses = float(order), []
    width = 2 * np.sqrt((3 * eta - 1) / (1 - eta) * (2 ** (1 - eta) - 1))
    for count, end in ((101, 10), (2001, 40)):
        constraints = [("1", 1), ("omega", 0), ("omega^2", 1)]
        problem = refmem.Problem(omega=refmem.Range(-end, end, count), constraints=constraints, digits=15)
        result = refmem.solve(problem.replace(entropy=refmem.Entropy("renyi", order)))
        omega, shape = (
            result.omega.float64[count // 2 :],
            result.rho.float64[count // 2 :] / result.rho.float64.max(),
        )
        curvature = (shape[shape > 0][1:] ** (eta - 1) - 1) / omega[shape > 0][1:] ** 2
        np.testing.assert_allclose(curvature, curvature[-1], rtol=1e-10)
        misses.append(abs(2 * np.interp(-0.5, -shape, omega) / width - 1))
    assert curvature[-1] == pytest.approx((1 - eta) / (3 * eta - 1), rel=1e-3)
    assert misses[1] < min(misses[0], 1e-3)


@pytest.mark.parametrize(
    ("constraints", "error", "message"),
    [
        ([("1", 1), ("omega", 0), ("2", 2)], refmem.InputError, r'1 \("1"\) and 3 \("2"\) repeat'),
        ([("1", 1), ("2", 1)], refmem.NoAnswer, "contradict"),
        ([("0", 1)], refmem.InputError, "zero on the whole grid"),
        ([("1", -1)], refmem.NoAnswer, "cannot be met"),
        (
            [("1", 1), ("omega", 0), ("omega^2", 30)],
            refmem.NoAnswer,
            r'1 \("1"\) and 3 \("omega\^2"\) cannot',
        ),
        ([("1", 1), ("omega", 5)], refmem.NoAnswer, "vanishes on part"),
    ],
)
def test_faulty_constraints_are_named(mild, constraints, error, message):
    with pytest.raises(error, match=message):
        refmem.solve(mild.replace(constraints=constraints))


def with_covariance(problem, covariance, **options):
    return problem.replace(
        data=refmem.Data(problem.data.x, problem.data.value, covariance=covariance, **options)
    )


def test_a_diagonal_covariance_gives_the_same_digits(mild):
    diagonal = np.diag([error * error for error in mild.data.error])
    assert refmem.solve(with_covariance(mild, diagonal)).arrays == refmem.solve(mild).arrays


@pytest.mark.parametrize("link", [Fraction(1, 2), 1 - Fraction(10) ** -25])
def test_a_full_covariance(mild, link):
    covariance = [[link ** abs(i - j) / 10**6 for j in range(11)] for i in range(11)]
    assert_optimal(refmem.solve(with_covariance(mild, covariance).replace(digits=60)))


def test_a_covariance_that_is_applied_in_limbs():
    index = np.arange(30)
    covariance = 1e-6 * 0.9 ** abs(index[:, None] - index) * np.outer(1 + index, 1 + index)
    problem = with_covariance(workloads.two_peaks(30, 40, digits=30), covariance)
    assert_optimal(result := refmem.solve(problem))
    assert refmem.solve(problem, arithmetic="mpmath") == result


@pytest.mark.parametrize("least", [0, 5e-324])
def test_a_covariance_of_doubles_is_exact_whatever_its_scales(mild, least):
    index = np.arange(11)
    covariance = 10.0 ** (2 - (index[:, None] + index) / 2) * 0.5 ** abs(index[:, None] - index)
    covariance[0, 1] = covariance[1, 0] = least
    results = [
        refmem.solve(with_covariance(mild, form).replace(digits=400))
        for form in (covariance, [list(map(Fraction, row)) for row in covariance])
    ]
    assert_optimal(results[0])
    assert results[0].arrays == results[1].arrays


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        ([[1, 1], [1, 1]], "singular"),
        (np.ones((2, 2)), "singular"),
        ([[1, 2], [2, 1]], "indefinite"),
        (np.array([[1e-300, 1e300], [1e300, 1e-300]]), "indefinite"),
        ([[1, 0], [0, 0]], "datum 2"),
    ],
)
def test_a_faulty_covariance_is_refused(covariance, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.solve(
            refmem.Problem("laplace", [0, 1], refmem.Data([0, 1], [1, 1], covariance=covariance), alpha=1)
        )


@pytest.mark.parametrize("off_diagonal", [2, "2.1"], ids=["singular", "indefinite"])
def test_a_cut_keeps_the_leading_eigenvector(off_diagonal):
    data = refmem.Data(
        [0, 1], [3, 5], covariance=[[2, off_diagonal], [off_diagonal, 2]], eigenvalue_cut="1e-3"
    )
    cut = refmem.solve(refmem.Problem([[1, 2], [3, 1]], [0, 1], data, alpha=1))
    summed = refmem.Data([0], [8], covariance=[[4 + 2 * Fraction(off_diagonal)]])
    assert cut.rho == refmem.solve(refmem.Problem([[4, 3]], [0, 1], summed, alpha=1)).rho
    assert "keeps 1 of" in cut.notes[0]


def test_a_cut_drops_a_datum_without_variance():
    data = refmem.Data([0, 1], samples=[[1, "0.5"], [1, "0.6"], [1, "0.4"]], eigenvalue_cut="1e-9")
    alone = refmem.Data([1], samples=[["0.5"], ["0.6"], ["0.4"]])
    cut, expected = (
        refmem.solve(refmem.Problem("laplace", [0, 1, 2], given, alpha=1)) for given in (data, alone)
    )
    assert cut.rho == expected.rho
    assert cut.residuals[0] == 0


def test_data_of_the_wrong_sign(mild):
    flipped = mild.replace(kernel=refmem.Kernel("fermionic", 10, scale=-1))
    with pytest.raises(refmem.InputError, match=r"kernel\.scale"):
        refmem.solve(flipped)
    meant = flipped.replace(
        data=refmem.Data(mild.data.x, mild.data.value, mild.data.error, opposite_sign=True)
    )
    assert "far worse than the errors allow" in refmem.solve(meant).notes[0]
    assert refmem.solve(mild).notes == ()


def test_threads_and_the_callers_precision_change_nothing(mild):
    expected, before = refmem.solve(mild), flint.ctx.prec
    with mp.workprec(20), ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(refmem.solve, mild, arithmetic=name) for name in ("flint", "mpmath") * 3]
        assert all(job.result() == expected for job in jobs)
        assert (mp.mp.prec, flint.ctx.prec) == (20, before)


def test_numbers_come_out_whole(mild):
    result = pickle.loads(pickle.dumps(refmem.solve(mild)))
    assert mp.nstr(result.rho[20], 30, strip_zeros=False, min_fixed=1, max_fixed=0) == result.rho.text[20]
    assert np.asarray(result.rho).tolist() == [float(text) for text in result.rho.text]


# In 214 the parts of a signed spectrum shrink together, and in 317 rounding gives the rule a slope of the wrong sign.
@pytest.mark.parametrize("seed", [*range(30), 214, 317])
def test_random_problems_end_proved_or_without_an_answer(seed):
    problem = stress.draw(seed)
    verdict = stress.outcome(problem.replace(digits=min(problem.digits, 60)))
    assert verdict == "proved" or problem.alpha.rule is not None


def test_a_certificate_places_each_point_at_every_alpha_of_the_kink():
    """At one α of this problem's grid, a point is within 1e-60 of the edge of the support."""
    assert stress.outcome(stress.draw(1723)) == "proved"


@pytest.mark.parametrize(
    ("seed", "verdict"),
    [
        pytest.param(385, "proved", id="constraints hold χ² above the estimate of its least"),
        pytest.param(1402, "proved", id="the interior-point method loses its centre"),
        pytest.param(2219, "alpha.rule: no root of", id="both sides of the classic rule underflow"),
        pytest.param(10661, "proved", id="normal equations leave the multipliers wrong"),
        pytest.param(14810, "proved", id="a column cancels to zero"),
        pytest.param(15972, "no signed spectrum was found", id="signed spectra cannot fit either"),
        pytest.param(10049, "proved", id="rounded weights must agree with the constraints"),
        pytest.param(10314, "proved", id="the checker takes a covariance's residuals from the kernel"),
        pytest.param(21983, "proved", id="the interior point crawls while τ stands still"),
        pytest.param(20055, "proved", id="it crawls under the BR entropy"),
        pytest.param(25509, "alpha.rule: no knee of", id="the constraints fix the spectrum"),
        pytest.param(44759, "proved", id="χ² falls on, past the rank that doubles see"),
        pytest.param(2440, "χ² cannot reach its", id="a start in doubles is only noise"),
    ],
)
def test_a_hard_seed_needs_no_great_precision(seed, verdict, monkeypatch):
    monkeypatch.setattr("refmem.limits.WORKING_BITS", 1024)
    assert stress.outcome(stress.draw(seed).replace(digits=10)) == verdict


def test_a_solve_frees_its_arrays_without_the_garbage_collector():
    def alive():
        return sum(type(thing) in (Discretised, Panels) for thing in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = alive()
        refmem.solve(workloads.Arrays(60, 600).problem())
        assert alive() == before
    finally:
        gc.enable()


def test_the_checker_does_without_the_curvature_of_a_point_that_is_far_dead():
    """The kernel is 1e99 there, so the certificate fixes the field only to ±1e20 of its −6e98."""
    assert stress.outcome(stress.draw(12704)) == "proved"


def test_a_certificate_that_is_too_short_is_lengthened_without_solving_again(monkeypatch):
    calls = Counter()
    for name in ("guess", "prove_certificate"):
        method = getattr(Workspace, name)
        monkeypatch.setattr(
            Workspace, name, lambda *given, name=name, method=method: calls.update([name]) or method(*given)
        )
    assert stress.check(refmem.solve(stress.draw(20000), certify=True))
    assert calls == {"guess": 1, "prove_certificate": 2}
