"""Reading and writing, verifying, and the start of the command line beside `import numpy`."""

import subprocess
import sys

import numpy as np
import pytest
import workloads

import refmem


@pytest.fixture(scope="module", params=[(201, 20), (201, 500), (5000, 50)], ids=str)
def saved(request, tmp_path_factory):
    count, digits = request.param
    data = refmem.Data(refmem.Range("0.5", 6, 12))
    result = refmem.svd(refmem.Problem("laplace", refmem.Range(0, 10, count), data, digits=digits))
    folder = tmp_path_factory.mktemp("catalogue") / "case"
    refmem.save(result, folder)
    return result, folder


@pytest.mark.benchmark(group="result folders")
def test_save(benchmark, saved):
    benchmark(refmem.save, *saved)


@pytest.mark.benchmark(group="result folders")
def test_load_result(benchmark, saved):
    assert benchmark(refmem.load_result, saved[1]) == saved[0]


@pytest.mark.benchmark(group="result folders")
def test_verify(benchmark, saved):
    assert all(benchmark(refmem.verify, saved[1]))


@pytest.mark.benchmark(group="data files")
@pytest.mark.parametrize("rows", [41, 4001])
def test_load_a_table(benchmark, tmp_path, rows):
    tau = np.linspace(0, 10, rows)
    np.savetxt(tmp_path / "g.dat", np.c_[tau, np.exp(-tau), np.full(rows, 1e-3)])
    text = 'kernel.type = "laplace"\nomega = { min = 0, max = 5, count = 201 }\ndata.file = "g.dat"\n'
    (tmp_path / "p.toml").write_text(text)
    assert benchmark(refmem.load, tmp_path / "p.toml").rows == rows


@pytest.mark.benchmark(group="data files")
def test_load_samples(benchmark, tmp_path):
    assert benchmark(refmem.load, workloads.samples_file(tmp_path, 9000, 50)).rows == 50


@pytest.mark.benchmark(group="start")
@pytest.mark.parametrize(
    "words",
    ["-c__import__('numpy')", "-m refmem --help", "-m refmem golden list", "-m refmem solve two-peaks"],
)
def test_start(benchmark, words):
    benchmark(subprocess.run, [sys.executable, *words.split()], check=True, capture_output=True)
