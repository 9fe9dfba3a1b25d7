"""Bounds are held to closed forms, and to a search through every set of peaks in mpmath."""

import json
from fractions import Fraction
from itertools import combinations

import mpmath as mp
import numpy as np
import pytest
import stress
import textbook
from folders import COVARIANCE, SMALL, VALUES, changed, objection

import refmem
from refmem import Alpha, Data, InputError, NoAnswer, Observable, Problem, Range
from refmem.cli import main
from refmem.errors import GaveUp
from refmem.files.results import render

BASE = SMALL.replace(observables=["omega^2", "cos(3*omega)"], digits=25)


def checked(problem, *target, **options):
    result = refmem.bounds(problem, *target, **options)
    assert stress.check(result)
    return result


def of_matrix(rows, values, observables, **fields):
    data = Data(range(len(rows)), values, "0.1")
    return Problem(rows, range(len(rows[0])), data, observables=observables, digits=6, **fields)


def by_enumeration(problem, f, limit):
    """An end is where some peaks alone reach the rim of the ellipsoid χ² ≤ limit, with the first moments fixed."""
    omega, count = textbook.grid(problem)[0], len(problem.constraints)
    noise = problem.data.covariance or np.diag(np.array(problem.data.error) ** 2).tolist()
    inverse = mp.matrix([[textbook.number(Fraction(c)) for c in row] for row in noise]) ** -1
    data, values = mp.matrix(list(map(textbook.number, problem.data.value))), []
    moments, whole = (
        [textbook.number(c.value) for c in problem.constraints],
        np.array(textbook.kernel(problem)),
    )
    for size in range(count + 1, problem.rows + count + 1):
        for points in combinations(range(len(omega)), size):
            kernel, cost = mp.matrix(whole[:, points].tolist()), [f(omega[point]) for point in points]
            system = mp.zeros(size + count)
            system[:size, :size] = kernel.T * inverse * kernel
            for power in range(count):
                for k, point in enumerate(points):
                    system[size + power, k] = system[k, size + power] = omega[point] ** power
            try:
                best = mp.lu_solve(system, [*(kernel.T * inverse * data), *moments])[:size, 0]
                slope = mp.lu_solve(system, cost + [0] * count)[:size, 0]
            except ZeroDivisionError:
                continue
            room = limit - ((kernel * best - data).T * inverse * (kernel * best - data))[0]
            if room > 0 and mp.fdot(cost, slope) > 1e-40:
                ends = (best + slope * sign * mp.sqrt(room / mp.fdot(cost, slope)) for sign in (1, -1))
                values += [mp.fdot(cost, masses) for masses in ends if min(masses) >= 0]
    return min(values), max(values)


@pytest.mark.parametrize(
    "fields",
    [{}, {"constraints": [("1", 1)]}, {"data": Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE)}],
    ids=["plain", "constrained", "covariance"],
)
def test_against_every_set_of_peaks(fields):
    problem = BASE.replace(omega=Range(-2, 3, 6), observables=["exp(omega)"], **fields)
    with mp.workdps(60):
        assert abs(checked(problem, 20).bounds.mpf[0] / by_enumeration(problem, mp.exp, 20) - 1).max() < 1e-24


def test_the_norm_is_bounded_by_the_two_end_points_alone():
    """G(0) + G(β) is the norm, so those two data confine it to within σ √(2 χ²)."""
    problem = BASE.replace(data=Data([0, 4], ["0.61", "0.39"], "0.01"), observables=["1"], digits=5)
    assert checked(problem).bounds.text.tolist() == [["9.8000e-1", "1.0200e0"]]


def test_no_entropy_model_or_solver_enters():
    other = BASE.replace(entropy="br", model="exp(omega)", preblur=1, alpha="classic", search="svd")
    result = refmem.bounds(other, arithmetic="mpmath")
    assert result.bounds == refmem.bounds(BASE).bounds and stress.check(result).endswith("25 digits")


def test_the_maxent_value_lies_within_the_bounds_for_its_chi2(mild):
    problem = mild.replace(observables=[Observable(centre=Range(-2, 2, 5), width="0.5")], digits=10)
    spectrum = refmem.solve(problem)
    low, high = checked(problem, spectrum.values["chi2"]).bounds.float64.T
    assert (low < spectrum.observables.float64[:, 0]).all() and (
        spectrum.observables.float64[:, 0] < high
    ).all()


def test_data_past_the_reach_of_doubles():
    """Three peaks, and errors so small that they leave no room for others."""
    omega, masses = Range(-5, 5, 21), {6: 2, 11: 1, 15: 3}
    with mp.workdps(50):
        kernel = textbook.kernel(BASE.replace(omega=omega, data=Data(Range(0, 4, 14))))
        values = [sum(row[point] * mass for point, mass in masses.items()) for row in kernel]
    problem = BASE.replace(
        omega=omega, data=Data(Range(0, 4, 14), values, "1e-30"), observables=["omega"], digits=40
    )
    low, high = checked(problem).bounds.mpf[0]
    assert low < 4 < high and high - low < 1e-20


def test_a_cut_covariance_counts_the_eigenvalues_that_it_keeps():
    result = checked(
        BASE.replace(data=Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE, eigenvalue_cut="0.4"))
    )
    assert result.target == 2


@pytest.mark.parametrize(
    ("rows", "values", "observable", "constraints", "expected"),
    [
        pytest.param([[1, 1, 1]], [1], [0, 1, 1], [], [0, 1.1], id="zero, and a tie"),
        pytest.param([[1, 2, 3]], [2], [0, 0, 0], [], [0, 0], id="nothing to count"),
        pytest.param([[1, 2, 3]], [0], [1, 1, 1], [], [0, 0.1], id="the empty spectrum fits"),
        pytest.param([[1, 2, 3]], [2], [0, 1, 0], [("1", 1)], [0, 1], id="χ² does not bind"),
        pytest.param([[1, 2, 3]], [2], "3", [("1", 1)], [3, 3], id="fixed by a constraint"),
        pytest.param([[1, 2, 3]], [2], "omega - 1", [("1", 1), ("omega", 1)], [0, 0], id="zero by cancellation"),
        pytest.param([[1, 1, 1]], [3], "omega^2/10", [("1/3", 1), ("omega/7", "3/7")], [0.3, 0.6], id="one peak"),
        pytest.param([[1, 2, 3]], [1], "1", [("omega", 0)], [0.9, 1.1], id="a constraint empties points"),
        pytest.param([["1e-400", 1]], [1], ["1e-400", 2], [], [0.9, 2.2], id="past the range of doubles"),
        pytest.param([[0, 1, 2]], [1], "1", [], [0.45, np.inf], id="a point that nothing sees"),
        pytest.param([["0.3", "-0.7", 1]], [1], "omega - 1.5", [], [-np.inf, 0.55], id="points that cancel"),
        pytest.param([[1, -1], [2, -2]], [1, 2], [-1, 0], [], [-np.inf, -0.936754], id="rows that repeat"),
        pytest.param([[1, -1, 1]], [1], [1, 1, 2], [], [0.9, np.inf], id="bounded on one side"),
    ],
)  # fmt: skip
def test_degenerate_ends(rows, values, observable, constraints, expected):
    result = checked(of_matrix(rows, values, [observable], constraints=constraints))
    assert result.bounds.float64[0].tolist() == expected
    assert len(result.notes) == np.isinf(expected).sum()


def test_data_that_nothing_fits():
    with pytest.raises(NoAnswer, match=r"proved to have at least about 50\.0"):
        refmem.bounds(of_matrix([[1, 1], [1, 1]], [1, 2], ["omega"]))
    with pytest.raises(NoAnswer, match=r"meets the constraints has χ² ≤ 1, .* about 100\.0"):
        refmem.bounds(of_matrix([[1, 1]], [1], ["omega"], constraints=[("1", 2)]))
    with pytest.raises(NoAnswer, match=r'constraint 1 \("1"\) cannot be met'):
        refmem.bounds(of_matrix([[1, 1]], [1], ["omega"], constraints=[("1", -1)]))


def test_a_fit_that_only_just_exists_is_not_called_impossible():
    with pytest.raises(GaveUp, match="no proof of its least value was found"):
        refmem.bounds(of_matrix([[1, 1], [1, 1]], [1, 2], ["omega"]), 50)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"observables": ()}, "nothing to bound"),
        ({"data": None}, "need data"),
        ({"entropy": "plus-minus"}, "either sign"),
    ],
)
def test_what_has_no_bounds_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        refmem.bounds(BASE.replace(**fields))


def scaled(texts, factor):
    return [repr(float(text) * factor) for text in texts]


@pytest.mark.parametrize(
    ("side", "change", "reason"),
    [
        (0, lambda end: {"masses": scaled(end["masses"], 0.9)}, "not proved to fit"),
        (0, lambda end: {"masses": scaled(end["masses"], -1)}, "not positive"),
        (0, lambda end: {"multipliers": scaled(end["multipliers"], 1.1)}, "multipliers exceed"),
        (0, lambda end: {"multipliers": scaled(end["multipliers"], 0.9)}, "not enclosed closely"),
        (0, lambda end: {"ray": {"points": [0], "masses": ["1"]}}, "does not fall"),
        (1, lambda end: {"ray": {"points": [1], "masses": ["1"]}}, "not positive"),
    ],
)
def test_the_checker_rejects_a_broken_hypothesis(side, change, reason):
    files = render(refmem.bounds(of_matrix([[0, 1, 2]], [1], ["1"])))
    certificate = json.loads(files["certificate.json"])
    certificate["ends"][0][side] |= change(certificate["ends"][0][side])
    assert reason in objection(changed(files, "certificate.json", certificate))


def test_the_command_writes_a_folder_that_is_verified(tmp_path, capsys):
    windows = [Observable(range=[0, 2]), Observable(centre=[-1, 0, 1], width=1)]
    refmem.save_problem(SMALL.replace(observables=windows, alpha=Alpha(target=9)), tmp_path / "problem.toml")
    folder = str(tmp_path / "result")
    assert main(["bounds", str(tmp_path / "problem.toml"), "-o", folder, "--plot"]) == 0
    assert "weight in [0, 2]" in capsys.readouterr().out and (tmp_path / "result.png").exists()
    assert main(["golden", "verify", folder]) == 0
    result = refmem.load_result(folder)
    assert isinstance(result, refmem.BoundsResult) and result.target == 9 and result.bounds.shape == (4, 2)
