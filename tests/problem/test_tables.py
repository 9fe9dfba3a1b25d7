"""Tables in one array state the same problem as tables of fractions, and give the same digits."""

import pickle
from fractions import Fraction

import folders
import numpy as np
import pytest
import workloads

import refmem
from refmem.files.problem_writer import problem_text
from refmem.files.results import render
from refmem.problem.decimal_rows import DecimalRows
from refmem.problem.doubles import DoubleRows
from refmem.problem.multiples import Multiples, common_unit
from refmem.problem.numbers import exact

ARRAYS = workloads.Arrays(8, 41)
ODD = [
    ["1.5D-03", "-0.0", "+.50", "7."],
    ["12e3", 4, "-1E-300", "0e999"],
    ["1e30", "1e-7", "100.0", -(10**25)],
]


def kernel_of(rows):
    return refmem.Kernel("matrix", matrix=rows)


def fractions(rows):
    return [[Fraction(str(cell).replace("D", "e")) for cell in row] for row in rows]


def load(folder, kernel="", data=""):
    np.savetxt(folder / "data.txt", np.c_[ARRAYS.tau, ARRAYS.data, ARRAYS.error])
    (folder / "problem.toml").write_text(
        f'omega = {{ min = -5, max = 5, count = 41 }}\nalpha.value = 10\n[kernel]\ntype = "matrix"\n{kernel}\n'
        f'[data]\nfile = "data.txt"\n{data}'
    )
    return refmem.load(folder / "problem.toml")


def test_decimals_are_their_fractions():
    kernel, plain = kernel_of(ODD), kernel_of(fractions(ODD))
    assert isinstance(kernel.matrix, DecimalRows) and isinstance(plain.matrix, tuple)
    assert kernel == plain == pickle.loads(pickle.dumps(kernel)) and hash(kernel) == hash(plain)
    assert kernel.matrix[1:] == plain.matrix[1:] != kernel.matrix[:2]
    assert kernel_of([["1.0", "0.5"]]) == kernel_of([["1", ".50"]]) == kernel_of([[1.0, 0.5]])
    assert problem_text(folders.of_matrix(ODD)) == problem_text(folders.of_matrix(fractions(ODD)))


@pytest.mark.parametrize(
    "cell", ["1/3", "pi", " 2", "1e1000", "0." + "3" * 50, "0x1.8p-3", 10**5000, 0.1], ids=type
)
def test_other_cells_are_read_one_by_one(cell):
    assert kernel_of([["1.5", "2.5"], ["3.1", cell]]).matrix[1] == (Fraction("3.1"), exact(cell, ""))


@pytest.mark.parametrize("cell", ["", "1 2", "1e", "nan", "１", "1\0", True, None])
def test_a_bad_cell_has_its_place(cell):
    with pytest.raises(refmem.InputError, match="row 2, entry 2"):
        kernel_of([["1.5", "2.5"], ["3.5", cell]])


@pytest.mark.parametrize(
    "rows", [[["1", "2"], ["3"]], [[1.0, 2.0], [3.0]], ["12", "34"], [b"12", b"34"], [[], []]]
)
def test_what_is_no_table(rows):
    with pytest.raises(refmem.InputError, match=r"kernel\.matrix"):
        kernel_of(rows)


@pytest.mark.parametrize("value", [0.1, -1e-300, 5e-324, 2.5e-310, 1e300, 1.0, 0.0])
def test_hexadecimal(value):
    assert exact(value.hex(), "") == exact(value.hex().upper(), "") == Fraction(value)
    assert kernel_of([[value]]) == kernel_of([[value.hex()]])


def test_hexadecimal_is_not_rounded():
    assert exact("0x1.000000000000001p0", "") == 1 + Fraction(1, 16**15)
    with pytest.raises(refmem.InputError, match="exponent"):
        exact("0x1p99999", "")


def test_tiny_doubles_are_saved_short_and_exactly(tmp_path):
    problem = ARRAYS.problem("matrix").replace(kernel=kernel_of(ARRAYS.kernel**9), digits=12)
    files = render(refmem.solve(problem, certify=True))
    assert len(files["problem.toml"]) < 30 * ARRAYS.kernel.size + 5000
    loaded = refmem.load(folders.write(files, tmp_path / "result"))
    assert loaded.kernel == problem.kernel and isinstance(loaded.kernel.matrix, DoubleRows)
    assert not folders.objection(files)
    entry = problem.kernel.matrix.array[1, 21]  # beside the peak
    other = files["problem.toml"].replace(entry.hex().encode(), (2 * entry).hex().encode())
    assert folders.objection(folders.changed(files, "problem.toml", other))


@pytest.mark.parametrize("keys", ["", "stride = 2"])
def test_a_file_stays_in_one_array(keys, tmp_path):
    np.save(tmp_path / "kernel.npy", ARRAYS.kernel)
    np.savetxt(tmp_path / "kernel.txt", ARRAYS.kernel.T, "%.9g", ", ")
    kept = ARRAYS.kernel[:: 1 + bool(keys)]
    matrix = load(tmp_path, 'file = "kernel.npy"', keys).kernel.matrix
    assert isinstance(matrix, DoubleRows) and np.array_equal(matrix.array, kept)
    matrix = load(tmp_path, 'file = "kernel.txt"\ntranspose = true', keys).kernel.matrix
    assert isinstance(matrix, DecimalRows)
    assert matrix == tuple(tuple(Fraction(f"{entry:.9g}") for entry in row) for row in kept)


def test_a_fault_in_a_file_has_its_line(tmp_path):
    (tmp_path / "kernel.txt").write_text("1.0 2.0\n3.0 nan\n")
    with pytest.raises(refmem.InputError, match="line 2, column 2"):
        load(tmp_path, 'file = "kernel.txt"')
    (tmp_path / "kernel.txt").write_text("1 2\n3 4.5\n")
    with pytest.raises(refmem.InputError, match="has a point"):
        load(tmp_path, 'file = "kernel.txt"\ndecimal = ","')


@pytest.mark.parametrize("size", [1, 10**9], ids=["limbs", "balls"])
@pytest.mark.parametrize("form", [".18e", ".6g", ".12f"])
@pytest.mark.parametrize(("power", "scale"), [(1, 1), (12, "1/3")])
def test_decimals_give_the_digits_of_fractions(size, form, power, scale, monkeypatch):
    cells = [[format(entry, form) for entry in row] for row in ARRAYS.kernel**power * 100]
    problem, plain = (
        ARRAYS.problem().replace(kernel=refmem.Kernel("matrix", scale=scale, matrix=rows), digits=20)
        for rows in (cells, fractions(cells))
    )
    expected = refmem.solve(plain, arithmetic="mpmath")
    monkeypatch.setattr("refmem.methods.workspace._LIMB_PACKED", size)
    monkeypatch.setattr("refmem.numerics.tabulated.BLOCK_ENTRIES", 100)
    assert refmem.solve(problem).arrays == expected.arrays


def correlated(covariance):
    data = refmem.Data(ARRAYS.tau, ARRAYS.data, covariance=covariance)
    return ARRAYS.problem(digits=20).replace(data=data)


@pytest.mark.parametrize("decay", [1, 1e-3, 1e-30])
@pytest.mark.parametrize("link", [0.3, 0.999999, 1e-20])
def test_a_covariance_of_decimals_gives_the_digits_of_fractions(decay, link):
    index = np.arange(8)
    sigma = 1e-3 * decay ** -(index.astype(float) ** 0.5)
    cells = [
        [f"{entry:.12g}" for entry in row]
        for row in np.outer(sigma, sigma) * link ** abs(index[:, None] - index)
    ]
    problem, plain = correlated(cells), correlated(fractions(cells))
    assert common_unit(problem.data.covariance) and not common_unit(plain.data.covariance)
    assert problem == plain == pickle.loads(pickle.dumps(problem)) and hash(problem) == hash(plain)
    assert str(problem) == str(plain) and problem_text(problem) == problem_text(plain)
    result = refmem.solve(problem, certify=True)
    assert result.arrays == refmem.solve(plain).arrays
    assert not folders.objection(render(result))


def test_multiples_of_other_units():
    halves, quarters = (
        Multiples(np.array([2, 6], object), Fraction(1, 2)),
        Multiples(np.array([2, 6], object), Fraction(1, 4)),
    )
    assert halves == (1, 3) != quarters != halves
    assert halves[1:] == (3,) and quarters[-1] == Fraction(3, 2)
    with pytest.raises(refmem.InputError, match="not symmetric"):
        refmem.Data([0, 1], covariance=[Multiples(np.array([6, 2], object), Fraction(1)), halves])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([["1.0", "0.5"], ["0.51", "1.0"]], r"not symmetric: entry \(2, 1\)"),
        ([["1.0", "2.0"], ["2", "4e0"]], "singular, of rank 1"),
        ([["1.0", "3.0"], ["3.0", "4e0"]], "indefinite"),
        ([["1.0", "0.0"], ["0", "0.0"]], "variance of datum 2"),
    ],
)
def test_faults_of_a_covariance_of_decimals(cells, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.solve(
            refmem.Problem("laplace", [0, 1], refmem.Data([0, 1], [2, 1], covariance=cells), alpha=1)
        )
