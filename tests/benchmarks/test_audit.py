import subprocess
import sys

import pytest

import refmem
from refmem import backends


def test_audit_svd(benchmark):
    benchmark.pedantic(refmem.audit_svd, ["svd-laplace"], rounds=3)


def test_audit_of_a_spectrum_that_no_suspect_explains(benchmark):
    flat = refmem.Oracle("mild-fermionic").inputs.model
    benchmark.pedantic(refmem.audit_spectrum, ["mild-fermionic", {"flat": flat}], rounds=3)


@pytest.mark.parametrize("name", backends.BUILT_IN["spectrum"])
def test_backend(benchmark, name):
    benchmark(backends.find("spectrum", name), refmem.Oracle("mild-fermionic").inputs)


@pytest.mark.parametrize(
    "words", ["audit svd svd-laplace", "audit spectrum mild-fermionic", "sweep bryan mild-fermionic"]
)
def test_commands(benchmark, words):
    done = benchmark.pedantic(
        subprocess.run, [[sys.executable, "-m", "refmem", *words.split()]], {"capture_output": True}
    )
    assert done.stdout and not done.stderr


def test_loading_the_plugin(benchmark):
    """The time of the import alone is in `extra_info`; the rest is Python's and pytest's own start."""
    code = "import pytest, timeit; print(timeit.timeit('import refmem.pytest_plugin', number=1))"
    seconds = benchmark.pedantic(subprocess.check_output, [[sys.executable, "-c", code]], rounds=3)
    benchmark.extra_info["import_seconds"] = float(seconds)
