from fractions import Fraction as F

import numpy as np
import pytest

import refmem
from refmem import Data, InputError
from refmem.files.problem_reader import parse_problem
from refmem.files.problem_writer import problem_text

SAMPLES = np.random.default_rng(0).integers(100, 200, (11, 5)) * 10
POINTS = "x = [0, 1, 2, 3, 4]\n"
EXPECTED = Data(range(5), samples=SAMPLES)


def text(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        (POINTS + 'sample_layout = "columns"', SAMPLES.T),
        ('sample_layout = "columns"', np.c_[range(5), SAMPLES.T]),
        (POINTS + "skip_columns = 1", np.c_[range(11), SAMPLES]),
        ('sample_layout = "long"\nskip = 1', [(11, 5), *((t, s[t]) for s in SAMPLES for t in range(5))]),
        (
            'sample_layout = "long"\ncolumns = ["x", "-", "value"]',
            [(t, k, s[t]) for t in range(5) for k, s in enumerate(SAMPLES)],
        ),
        (POINTS + 'resampling = "jackknife"', (SAMPLES.sum(axis=0) - SAMPLES) // 10),
    ],
)
def test_every_layout_gives_the_same_data(read, keys, rows):
    assert read(f'samples = "s"\n{keys}', s=text(rows)).data == EXPECTED


def test_the_scatter_of_bootstrap_samples_is_the_error():
    data = Data(range(5), samples=SAMPLES, resampling="bootstrap")
    assert np.array(data.covariance, dtype=float) == pytest.approx(np.cov(SAMPLES.T))


def test_complex_samples_by_columns(read, tmp_path):
    samples = SAMPLES[:, :2] - 1j * SAMPLES[:, 2:4]
    np.save(tmp_path / "s.npy", samples.T)
    data = read(
        'samples = "s.npy"\nn = [0, 1]\nsample_layout = "columns"', 'type = "fermionic-matsubara"\nbeta = 1'
    ).data
    assert data == Data(n=[0, 1], samples=samples)


@pytest.mark.parametrize(
    ("keys", "rows", "message"),
    [
        (POINTS, SAMPLES.T, r"5 samples of 11 numbers.*data\.sample_layout"),
        (POINTS, [range(5), *SAMPLES], r"line 1: holds evenly spaced points.*data\.skip = 1"),
        (POINTS + 'sample_layout = "columns"', np.c_[range(5), SAMPLES.T], r"data\.skip_columns = 1"),
        (POINTS, [("a", 1, 2), ("b", 1, 2, 3), ("b", 2, 2, 3)], r"tags a, b; choose one with data\.tag"),
        ('sample_layout = "long"', [(0, 1), (1, 2), (0, 3)], "line 2: this point is in 1 of the 2 blocks"),
        ('sample_layout = "long"', [(2, 2), (0, 1), (1, 2), (0, 3), (1, 4)], r"numeric header.*skip = 1"),
    ],
)
def test_a_wrong_layout_is_named(read, keys, rows, message):
    with pytest.raises(InputError, match=message):
        read(f'samples = "s"\n{keys}', s=text(rows))


def bins():
    """Of a pole at ω = 1 for β = 2, with G(0) + G(β) = 1 in each."""
    green = np.exp(-np.arange(5) / 2) / (1 + np.exp(-2)) + 1e-2 * np.random.default_rng(2).normal(
        size=(20, 5)
    )
    rows = [[F(round(value * 10**6), 10**6) for value in row] for row in green]
    return [[*row[:-1], 1 - row[0]] for row in rows]


def read_bins(read, keys="", rest=""):
    data = f'samples = "s"\nx = {{ min = 0, max = 2, count = 5 }}\n{keys}'
    rows = [[f"{float(value):.6f}" for value in row] for row in bins()]
    return read(data, 'type = "fermionic"\nbeta = 2', f"{rest}\n[alpha]\nvalue = 1", s=text(rows))


def test_a_sum_rule_of_every_sample_is_kept_with_or_without_a_cut(read):
    stated = read_bins(read, "eigenvalue_cut = 1e-10", '[[constraint]]\nformula = "1"\nvalue = 1')
    expected = refmem.solve(stated.replace(digits=12))
    for keys in ("", "eigenvalue_cut = 1e-10"):
        problem = read_bins(read, keys)
        assert problem.constraints == stated.constraints
        assert refmem.solve(problem.replace(digits=12)).rho == expected.rho
        assert parse_problem(problem_text(problem), "p") == problem
    with pytest.raises(InputError, match=r"sets the norm to 2, but G\(0\) \+ G\(β\) sets it to 1"):
        read_bins(read, rest='[[constraint]]\nformula = "1"\nvalue = 2')


def test_a_singular_covariance_names_what_is_known_exactly():
    def solve(**keys):
        data = Data(refmem.Range(0, 2, 5), samples=bins(), **keys)
        model = refmem.Model(norm=30)
        return refmem.solve(
            refmem.Problem(refmem.Kernel("fermionic", 2), refmem.Range(-40, 40, 81), data, model, alpha=1)
        )

    with pytest.raises(InputError, match=r"D1 \+ D5 = 1 does not vary.*\[\[constraint\]\]"):
        solve()
    assert "in a direction that data.eigenvalue_cut drops" in solve(eigenvalue_cut="1e-10").notes[-1]
