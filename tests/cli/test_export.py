import numpy as np
import pytest

import refmem
from refmem.cli import main


def test_the_tables_read_back_as_the_same_doubles(tmp_path):
    for _ in range(2):  # an earlier export is replaced
        assert main(["export", "mild-laplace", "correlated", "svd-laplace", "-o", str(tmp_path)]) == 0
    case = refmem.Oracle("mild-laplace")
    read = {path.stem: np.loadtxt(path) for path in (tmp_path / "mild-laplace").glob("*.txt")}
    assert read.pop("sizes").tolist() == [16, 129, 0]
    assert np.array_equal(read.pop("rho"), case.result.rho)
    assert read.pop("entropy_order") == 1
    assert np.array_equal(read.pop("entropy_measure"), read["weights"] * read["model"])
    assert read.keys() == {"kernel", "x", "omega", "weights", "data", "error", "model", "alpha"}
    assert all(np.array_equal(table, getattr(case.inputs, name)) for name, table in read.items())
    assert np.allclose(read["kernel"], np.exp(-np.outer(read["x"], read["omega"])), rtol=1e-15, atol=0)
    assert np.loadtxt(tmp_path / "correlated/covariance.txt").shape == (33, 33)
    assert np.loadtxt(tmp_path / "svd-laplace/basis.txt").shape == (1500, 12)


@pytest.mark.parametrize("entropy", ["gk", "br", refmem.Entropy("renyi", "0.5")])
def test_the_answer_is_the_optimum_of_the_tables_alone(tmp_path, entropy):
    covariance = [[2, 1, 0], [1, 2, 0], [0, 0, "1e-3"]]
    data = refmem.Data([0.5, 1, 2], [3, 2, 1], covariance=covariance, eigenvalue_cut="0.01")
    problem = refmem.Problem("laplace", refmem.Range(0, 4, 9), data, "1 + omega", entropy=entropy, alpha=2)
    refmem.export(refmem.solve(problem), tmp_path / "case")
    read = {path.stem: np.loadtxt(path) for path in tmp_path.glob("case/*.txt")}
    values, vectors = np.linalg.eigh(read["covariance"])
    kept = values >= read["eigenvalue_cut"] * values.max()
    rows, eta = read["kernel"] * read["weights"], read["entropy_order"]
    pull = (rows @ read["rho"] - read["data"]) @ (vectors / values)[:, kept] @ vectors[:, kept].T @ rows
    slope = ((read["rho"] / read["model"]) ** (eta - 1) - 1) / (1 - eta)
    assert read["alpha"] * read["entropy_measure"] / read["model"] * slope == pytest.approx(pull, rel=1e-10)
    assert refmem.load(tmp_path / "case/problem.toml").entropy == problem.entropy


def test_a_search_space_and_an_average_over_alpha(tmp_path):
    assert main(["export", "space-fourier", "rule-bryan", "-o", str(tmp_path)]) == 0
    read = {path.stem: np.loadtxt(path) for path in tmp_path.glob("space-fourier/*.txt")}
    assert read["model"] * np.exp(read["search_space"] @ read["coefficients"]) == pytest.approx(read["rho"])
    names = {path.stem for path in tmp_path.glob("rule-bryan/*.txt")}
    assert {"alphas", "probability"} <= names and "alpha" not in names


def test_only_a_basis_or_a_spectrum_is_exported(tmp_path):
    with pytest.raises(refmem.InputError, match="not a result of the kind 'scan'"):
        refmem.export(refmem.scan(refmem.load("one-point"), [1, 2]), tmp_path / "scan")


def test_other_files_are_never_replaced(tmp_path, capsys):
    (tmp_path / "few-points").mkdir()
    (tmp_path / "few-points/data.txt").write_text("mine")
    assert main(["export", "one-point", "few-points", "-o", str(tmp_path)]) == 2
    assert "not an earlier export" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["few-points", "data.txt"]
