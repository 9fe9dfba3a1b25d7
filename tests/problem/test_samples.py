from fractions import Fraction

import numpy as np
import pytest

import refmem
from refmem.files import tables
from refmem.problem import samples

VALUES = np.random.default_rng(0).normal(size=(130, 3)) * [1, 1e-7, 1e5] + [0, 3e-7, 0]
VALUES[3], VALUES[70, 1], VALUES[129, 0] = 0, 1e-200, -5


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(samples, "_BLOCK_NUMBERS", 1)
    monkeypatch.setattr(tables, "_LARGE_TEXT", 1)


def assert_textbook(data, rows):
    rows = np.array(rows, dtype=object)
    mean = rows.sum(axis=0) / len(rows)
    assert data.value == tuple(mean)
    assert np.array_equal(data.covariance, (rows - mean).T @ (rows - mean) / (len(rows) * (len(rows) - 1)))


def load(folder, lines, keys="x = [0, 1, 2]"):
    (folder / "samples.txt").write_text("\n".join(lines), encoding="utf-8")
    text = f'[kernel]\ntype = "laplace"\n[omega]\nvalues = [0, 1]\n[data]\nsamples = "samples.txt"\n{keys}'
    (folder / "problem.toml").write_text(text)
    return refmem.load(folder / "problem.toml").data


@pytest.mark.parametrize("values", [VALUES, VALUES.astype(np.float32), VALUES * 1e290, VALUES * 1e-310])
def test_doubles(values):
    assert_textbook(
        refmem.Data(range(3), samples=values), [list(map(Fraction, row)) for row in values.tolist()]
    )


def test_complex_doubles():
    values = VALUES[:, :1] + 1j * VALUES[:, 1:2]
    assert refmem.Data([0], samples=values) == refmem.Data([0], samples=values.tolist())


@pytest.mark.parametrize("form", [".18e", ".6g", "+.9E", ".12f", ".60g"])
@pytest.mark.parametrize("separator", [" ", ", "])
def test_decimals(form, separator, tmp_path):
    cells = [[format(value, form) for value in row] for row in VALUES]
    cells[5] = [".5", "-7.", "12e3"]
    rows = [list(map(Fraction, row)) for row in cells]
    assert_textbook(load(tmp_path, map(separator.join, cells)), rows)
    numbered = [separator.join([str(index), *row]) for index, row in enumerate(cells)]
    data = load(tmp_path, numbered, "x = [0, 1, 2]\nskip_columns = 1\nstride = 2")
    assert_textbook(data, [row[::2] for row in rows])


@pytest.mark.parametrize("cell", ["1.2.3", "e5", "-", "nan", "１", "1e99999"])
def test_a_bad_cell_has_its_place(cell, tmp_path):
    lines = [" ".join(map(str, row)) for row in VALUES.tolist()]
    lines[20] = f"1 {cell} 2"
    with pytest.raises(refmem.InputError, match="line 21, column 2"):
        load(tmp_path, lines)


def test_blocks_in_different_units(tmp_path, monkeypatch):
    monkeypatch.setattr("refmem.problem.samples._BLOCK_NUMBERS", 6)
    monkeypatch.setattr("refmem.problem.samples._MOST_NUMBERS", 6)
    forms = [".3f", ".9e", ".60g", ".0f"]
    cells = [
        [format(value * 10 ** (row // 8), forms[row // 2 % 4]) for value in own]
        for row, own in enumerate(VALUES[:40])
    ]
    cells[10:12] = [["0"] * 3] * 2
    assert_textbook(load(tmp_path, map(" ".join, cells)), [list(map(Fraction, row)) for row in cells])
    values = np.array(
        [[0, 0, 0], [0, 0, 0], [2.0**90, 0, 2.0**91], [-(2.0**90), 0, 0], [0.1, 3, -7], [-0.1, -3, 7]]
    )
    assert_textbook(
        refmem.Data(range(3), samples=values), [list(map(Fraction, row)) for row in values.tolist()]
    )
