import numpy as np

import refmem
from refmem.cli import main


def test_the_tables_read_back_as_the_same_doubles(tmp_path):
    for _ in range(2):  # an earlier export is replaced
        assert main(["export", "mild-laplace", "correlated", "svd-laplace", "-o", str(tmp_path)]) == 0
    case = refmem.Oracle("mild-laplace")
    read = {path.stem: np.loadtxt(path) for path in (tmp_path / "mild-laplace").iterdir()}
    assert read.pop("sizes").tolist() == [16, 129, 0]
    assert np.array_equal(read.pop("rho"), case.result.rho)
    assert read.keys() == {"kernel", "x", "omega", "weights", "data", "error", "model", "alpha"}
    assert all(np.array_equal(table, getattr(case.inputs, name)) for name, table in read.items())
    assert np.allclose(read["kernel"], np.exp(-np.outer(read["x"], read["omega"])), rtol=1e-15, atol=0)
    assert np.loadtxt(tmp_path / "correlated/covariance.txt").shape == (33, 33)
    assert np.loadtxt(tmp_path / "svd-laplace/basis.txt").shape == (1500, 12)


def test_other_files_are_never_replaced(tmp_path, capsys):
    (tmp_path / "few-points").mkdir()
    (tmp_path / "few-points/data.txt").write_text("mine")
    assert main(["export", "one-point", "few-points", "-o", str(tmp_path)]) == 2
    assert "not an earlier export" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["few-points", "data.txt"]
