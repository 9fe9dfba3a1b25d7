"""Matrices of spectra, element by element. The data come from two known spectra in a rotated basis."""

import json
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from flint import acb, arb

import refmem
from refmem.checker import matrix as checker
from refmem.cli import main
from refmem.proof.semidefinite import definiteness

OMEGA, TAU = np.linspace(-4, 4, 33), np.linspace(0, 10, 21)
ODD = (2 * np.arange(12) + 1) * np.pi / 10
PEAKS = np.exp(-((OMEGA[:, None] - [-0.8, 1]) ** 2) / 0.72) / np.sqrt(0.72 * np.pi)


def rotated(angle=0.5, phase=0.7):
    turn = np.exp(1j * phase) if phase else 1
    basis = np.array([[np.cos(angle), -np.sin(angle) * turn], [np.sin(angle) / turn, np.cos(angle)]])
    return np.einsum("ik,wk,jk->wij", basis, PEAKS, basis.conj())


def in_time(rho, noise=0):
    kernel = np.exp(-TAU[:, None] * OMEGA - np.logaddexp(0, -10 * OMEGA)) / 4
    values = np.einsum("xw,wij->xij", kernel, rho)
    return (values + noise * np.random.default_rng(1).normal(size=values.shape)).round(12)


def in_frequency(rho, x=ODD):
    return np.einsum("xw,wij->xij", 0.25 / (1j * x[:, None] - OMEGA), rho).round(12)


def problem_for(values, error=1e-5, kernel="fermionic", floor=None, **fields):
    points = refmem.Data(n=range(12)) if "matsubara" in kernel else refmem.Data(refmem.Range(0, 10, 21))
    fields = {"alpha": 10, "digits": 8, "omega": refmem.Range(-4, 4, 33)} | fields
    plain = refmem.Problem(refmem.Kernel(kernel, 10), data=points, **fields)
    return refmem.matrix_problem(plain, values, error, floor)


def accepted(result, folder):
    refmem.save(result, folder)
    return main(["check", str(folder)]) == 0


@pytest.fixture(scope="module")
def result():
    return refmem.solve_matrix(problem_for(in_time(rotated())), certify=True)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REFMEM_TRACEBACK", "1")


def test_a_rotated_model_is_found_from_times_and_from_frequencies(result):
    other = refmem.solve_matrix(problem_for(in_frequency(rotated()), kernel="fermionic-matsubara"))
    for found in (result, other):
        assert found.status == "proved" and abs(found.matrix - rotated()).max() < 0.03
    assert abs(rotated()[:, 0, 1].imag).max() > 0.15 and accepted(other, "other")


def test_an_element_is_an_ordinary_problem_with_the_geometric_mean_for_its_model(result):
    alone = refmem.solve(refmem.element_problem(result.problem, 0, 1, "im"))
    assert result.parts[3] == [0, 1, "im"] and list(alone.rho.text) == list(result.rho.text[:, 3])
    rho = result.rho.float64
    assert alone.model.float64 == pytest.approx(np.sqrt(rho[:, 0] * rho[:, 1]) + 1e-13, rel=1e-7, abs=0)
    assert alone.problem.entropy.type == "plus-minus"


def test_the_verdicts_are_those_of_the_determinant(result):
    rho = [[F(text) for text in row] for row in result.rho.text]
    assert list(result.definite.float64) == [np.sign(a * b - re**2 - im**2) for a, b, re, im in rho]
    assert {1, -1} == set(result.definite.float64) and "not positive semidefinite" in result.notes[-1]


@pytest.mark.parametrize("decide", [definiteness, checker.definite])
def test_definiteness_needs_more_than_pairs_and_may_stay_open(decide):
    def verdict(rows):
        return decide([[acb(entry) for entry in row] for row in rows])

    assert [verdict(np.eye(3) * (1 + c) - c) for c in (0.25, 0.75)] == [1, -1]
    assert [verdict([[1, 1j * c], [-1j * c, 1]]) for c in (0.5, 1, 2)] == [1, 0, -1]
    assert [verdict([[arb(0, 1e-20), c], [c, 1]]) for c in (0, 1e-3)] == [0, -1]


def test_a_result_is_saved_checked_verified_and_drawn(result):
    assert accepted(result, "r") and refmem.load_result("r") == result
    assert refmem.verify("r")[0].message.startswith("checked, and reproduced")
    assert len(refmem.plot(result).axes) == 5


@pytest.mark.parametrize(
    "fields",
    [
        {"entropy": refmem.Entropy("renyi", 2), "alpha": 1000},
        {"constraints": [("1", 1)], "floor": "1e-6"},
        {"preblur": "0.2", "alpha": "historic"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_it_combines_with_the_rest_of_a_problem(fields):
    found = refmem.solve_matrix(problem_for(in_time(rotated(phase=0)), 1e-3, **fields), certify=True)
    assert found.parts == [[0, 0, "re"], [1, 1, "re"], [0, 1, "re"]] and accepted(found, "r")
    if "constraints" in fields:
        weights = np.r_[0.125, [0.25] * 31, 0.125]
        assert weights @ found.rho.float64 == pytest.approx([1, 1, 0], abs=1e-7)


def test_noise_off_the_diagonal_is_zero_under_a_rule():
    values = in_time(rotated(0, 0)) + in_time(np.zeros((33, 2, 2)), 1e-3) * [[0, 1], [1, 0]]
    found = refmem.solve_matrix(problem_for(values, 1e-3, alpha="historic"))
    assert len(found.parts) == 2 and "Zero fits the data of Re ρ[0, 1]" in found.notes[0]
    assert accepted(found, "r") and set(found.definite.text) == {"1"}
    assert len(refmem.solve_matrix(problem_for(values, 1e-3)).parts) == 3


@pytest.mark.parametrize(
    ("values", "kernel", "message"),
    [
        (in_time(rotated()) * [[1, 1], [0, 1]], "fermionic", "both triangles"),
        (in_time(rotated()) * [[1, 1], [-1, 1]], "fermionic", "conjugate"),
        (in_time(rotated()), "bosonic", "real symmetric"),
        (in_time(rotated()).T, "fermionic", "shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_are_no_hermitian_matrix_are_refused(values, kernel, message):
    with pytest.raises(refmem.InputError, match=message):
        problem_for(values, kernel=kernel)


def test_other_commands_name_the_way_to_one_element(result, capsys):
    refmem.save_problem(result.problem, "p.toml")
    for command in ("scan p.toml", "audit spectrum p.toml", "export p.toml -o out"):
        assert main(command.split()) == 2 and "refmem element" in capsys.readouterr().err
    assert main(["element", "p.toml", "0", "1", "-o", "e.toml"]) == 0
    assert list(refmem.solve(refmem.load("e.toml")).rho.text) == list(result.rho.text[:, 2])


def started(options):
    Path("p.toml").unlink(missing_ok=True)
    assert main(["init", *options.split(), "-o", "p.toml"]) == 0
    return refmem.load("p.toml")


def test_init_offers_a_matrix_and_takes_off_each_constant(capsys):
    constant = np.array([[2, 0.3 + 0.2j], [0.3 - 0.2j, 1]])
    x = (2 * np.arange(-20, 20) + 1) * np.pi / 10
    np.save("g.npy", in_frequency(rotated(), x) + constant)
    assert main(["init", "g.npy"]) == 2
    assert "--component : i j and --matrix 2" in capsys.readouterr().err
    assert started("g.npy --component : i j --matrix 2 --beta 10 --error 1e-4").data.n == tuple(range(20))
    assert main(["solve", "p.toml", "--digits", "5", "-o", "r"]) == 0
    found = refmem.load_result("r")
    rho = [np.interp(OMEGA, found.omega.float64, part) for part in found.matrix.reshape(-1, 4).T]
    assert abs(np.array(rho).T - rotated().reshape(-1, 4)).max() < 0.06


def test_a_started_problem_follows_its_model_and_its_rule():
    np.savez("g.npz", tau=TAU, G=-in_time(rotated()))
    before = started("g.npz --dataset tau G --component : i j --matrix 2 --error 1e-3")
    assert refmem.element_problem(before, 1, 1).alpha.target < 21
    text = Path("p.toml").read_text().replace('\nrule = "historic"', "\nvalue = 3")
    Path("p.toml").write_text(text.replace("[model]", '[model]\nformula = "exp(-omega^2)"'))
    after = refmem.element_problem(refmem.load("p.toml"), 1, 1)
    assert (after.alpha, after.model) == (refmem.Alpha(3), refmem.Model("exp(-omega^2)", norm=1))


def test_every_layout_gives_the_same_elements():
    values = in_time(rotated())
    np.savez("g.npz", tau=TAU, G=values.transpose(1, 2, 0))
    blocks = [np.c_[TAU, part.real, part.imag] for part in values.reshape(-1, 4).T]
    np.savetxt("blocks.dat", np.vstack(blocks), "%.12f")
    for index, block in enumerate(blocks):
        np.savetxt(f"g_{index // 2}_{index % 2}.dat", block, "%.12f")
    expected = np.array([part.data.value for part in problem_for(values).matrix.elements], dtype=float)
    for options in (
        "g.npz --dataset tau G --component i j :",
        "blocks.dat --block ij --columns x re im",
        "g_{i}_{j}.dat --columns x re im",
    ):
        elements = started(f"{options} --matrix 2 --error 1e-3").matrix.elements
        assert np.array([part.data.value for part in elements], dtype=float) == pytest.approx(expected)


def test_elements_may_have_data_of_their_own():
    values = in_time(rotated(phase=0))[::4]
    text = '[kernel]\ntype = "fermionic"\nbeta = 10\n[omega]\nmin = -4\nmax = 4\ncount = 17\n'
    text += '[alpha]\nrule = "historic"\n[data]\nx = [0, 2, 4, 6, 8, 10]\n[matrix]\nsize = 2\n'
    for i, j in ((0, 1), (0, 0), (1, 1)):
        samples = values[:, i, j] + np.random.default_rng(j).normal(0, 1e-2, (20, 6))
        text += f"[[matrix.element]]\nindex = [{i}, {j}]\ndata.samples = {json.dumps(samples.round(5).tolist())}\n"
    Path("p.toml").write_text(f"digits = 6\n{text}")
    found = refmem.solve_matrix(refmem.load("p.toml"))
    assert list(found.chi2_curve.text) == ["6.00000e0"] * 3 and accepted(found, "r")
