import subprocess
import sys

import pytest
import workloads

import refmem
from refmem import Alpha, Entropy, Range, Search
from refmem.problem import kernels

KERNELS = sorted(set(kernels.KERNELS) - {"matrix"})
SIZES = [pytest.param((21, 101), id="small"), pytest.param((100, 1000), id="large")]
DIGITS = [20, 50, 500]
METHODS = {
    "shannon": {},
    "gk": {"entropy": "gk"},
    "br": {"entropy": "br"},
    "renyi": {"entropy": Entropy("renyi", "0.5")},
    "compact": {"entropy": Entropy("renyi", 2)},
    "constraints": {"constraints": [("1", 1), ("omega", "0.375")]},
    "historic": {"alpha": Alpha(rule="historic", target=150)},
    "classic": {"alpha": "classic"},
    "bryan": {"alpha": Alpha(rule="bryan", grid=Range("0.1", 100, 10, "log"))},
    "chi2kink": {"alpha": "chi2kink"},
    "linefit": {"alpha": "linefit"},
    "plus-minus": {"entropy": "plus-minus"},
    "preblur": {"preblur": "0.1"},
    "observables": {"observables": ["omega^2"]},
    "svd-space": {"search": Search("svd", 7)},
    "fourier-space": {"search": Search("fourier", 9)},
}
FEATURES = [
    "two-peaks",
    "svd-laplace",
    "svd-ir-100",
    "continuous",
    "bounds",
    "matrix-complex",
    "preblur-ana-cont",
    "rule-bryan",
]


def once(benchmark, function, *arguments, **options):
    return benchmark.pedantic(function, arguments, options, rounds=1)


@pytest.mark.parametrize("size", [(12, 1500), (32, 1500)], ids=str)
@pytest.mark.parametrize("code", ["refmem", "flamp", "mpmath"])
def test_svd_beside_the_peers(benchmark, size, code):
    benchmark.group = f"SVD {size}"
    problem = workloads.laplace(*size)
    bits = workloads.least_bits(refmem.svd(problem))
    if code == "refmem":
        assert benchmark(refmem.svd, problem).status == "proved"
    else:
        peer = workloads.flamp_svd if code == "flamp" else workloads.mpmath_svd
        assert len(once(benchmark, peer(problem, bits))[1]) == size[0]


def test_four_peaks_beside_its_basis(benchmark):
    benchmark.group = "SVD (12, 1500)"
    assert benchmark(refmem.solve, refmem.load("four-peaks")).status == "proved"


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("call", ["svd", "solve"])
def test_kernels(benchmark, call, kernel, size, digits):
    benchmark.group = f"{call} {size}, {digits} digits"
    rows = min(size[0], 32) if call == "svd" else size[0]
    problem = workloads.two_peaks(rows, size[1], kernel, digits=digits)
    assert once(benchmark, getattr(refmem, call), problem).status == "proved"


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", METHODS)
def test_methods(benchmark, method, size, digits):
    benchmark.group = f"methods {size}, {digits} digits"
    problem = workloads.two_peaks(*size, digits=digits, **METHODS[method])
    assert once(benchmark, refmem.solve, problem).status in ("proved", "local")


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("grids", ["x", "omega", "x omega"])
def test_uneven_grids(benchmark, grids, size, digits):
    benchmark.group = f"solve {size}, {digits} digits"
    problem = workloads.two_peaks(size[0] + 2, size[1], digits=digits)
    problem = workloads.uneven(problem, **dict.fromkeys(grids.split(), True))
    assert once(benchmark, refmem.solve, problem).status == "proved"


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize("size", SIZES)
def test_scan(benchmark, size, digits):
    benchmark.group = f"methods {size}, {digits} digits"
    problem = workloads.two_peaks(*size, digits=digits)
    assert once(benchmark, refmem.scan, problem, Range("0.1", "1e5", 40, "log")).status == "proved"


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("command", ["svd", "solve", "scan"])
def test_commands(benchmark, command, size, tmp_path):
    benchmark.group = f"commands {size}"
    rows = min(size[0], 32) if command == "svd" else size[0]
    refmem.save_problem(workloads.two_peaks(rows, size[1]), tmp_path / "problem.toml")
    words = [sys.executable, "-m", "refmem", command, "problem.toml", "-o", "result"]
    assert once(benchmark, subprocess.run, words, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("form", ["ranges", "arrays", "decimals", "matrix", "correlated"])
def test_from_arrays_to_digits(benchmark, form, size):
    benchmark.group = f"from arrays {size}"
    arrays = workloads.Arrays(*size)
    assert len(benchmark(lambda: refmem.solve(arrays.problem(form)).rho.text)) == size[1]


@pytest.mark.parametrize("case", FEATURES)
@pytest.mark.parametrize("command", ["check", "golden verify"])
def test_features(benchmark, command, case):
    """`check` runs the checker on a case, and `verify` computes it again as well."""
    benchmark.group = command
    words = [sys.executable, "-m", "refmem", *command.split(), case]
    assert once(benchmark, subprocess.run, words, capture_output=True).returncode == 0
