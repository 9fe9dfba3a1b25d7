import subprocess
import sys

import pytest

import refmem

pytest_plugins = ["pytester"]

HEADER = """
import pytest
from refmem.backends.spectrum import interior_point
"""


@pytest.fixture
def run(pytester):
    # pytester forgets the modules that a run imports, and C extensions cannot be imported twice.
    import scipy.signal  # noqa: F401

    import refmem.report.oracle  # noqa: F401

    def run(source, *options):
        pytester.makepyfile(HEADER + source)
        return pytester.runpytest("--strict-markers", "-p", "no:benchmark", *options)

    return run


def test_one_test_for_each_case_and_a_failure_that_explains(run):
    result = run("""
@pytest.mark.refmem_cases(kind="spectrum", name=["one-point", "few-points"])
def test_mine(refmem_case):
    p = refmem_case.inputs
    refmem_case.assert_spectrum(interior_point(p) * p.weights ** (len(p.data) > 1), digits=6)
""")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        ["*test_mine[[]few-points[]]*", "*worst at ω*", "*floor*", "*weights folded*"]
    )
    assert "oracle.py" not in result.stdout.str()


def test_the_nearest_marker_has_the_last_word(run):
    run("""
pytestmark = pytest.mark.refmem_cases(name="mild-*", kernel="fermionic")

@pytest.mark.refmem_cases(kernel="laplace")
def test_mine(refmem_case):
    assert refmem_case.name == "mild-laplace"
""").assert_outcomes(passed=1)


@pytest.mark.parametrize("way", ["marker", "option", "ini"])
def test_the_users_own_cases_are_read_and_never_written(run, pytester, way):
    folder = pytester.path / "cases"
    refmem.save(refmem.load_result("one-point"), folder / "mine")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    pytester.makeini("[pytest]\n" + "refmem_folder = cases" * (way == "ini"))
    source = f"""
@pytest.mark.refmem_cases({'folder="cases"' * (way == "marker")})
def test_mine(refmem_case):
    refmem_case.assert_spectrum(refmem_case.inputs.model)
"""
    result = run(source, *["--refmem-folder=cases"] * (way == "option"))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*AssertionError: mine: *"])
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("arguments", "fixture", "message"),
    [
        ('kernel="laplas"', "refmem_case", "did you mean 'laplace'"),
        ('"spectrum"', "refmem_case", "filters have names"),
        ('folder="nowhere"', "refmem_case", "no such file"),
        ("", "", "needs the argument refmem_case"),
    ],
)
def test_slips_stop_the_collection(run, arguments, fixture, message):
    result = run(f"@pytest.mark.refmem_cases({arguments})\ndef test_mine({fixture}): pass")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"*{message}*"])


@pytest.mark.parametrize("autoload", [True, False])
def test_the_plugin_may_be_named_on_the_command_line(run, monkeypatch, autoload):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "" if autoload else "1")
    source = (
        '@pytest.mark.refmem_cases(name="one-point")\ndef test_mine(refmem_case): assert refmem_case.name'
    )
    run(source, "-p", "refmem.pytest_plugin").assert_outcomes(passed=1)


def test_loading_the_plugin_imports_nothing_else():
    code = (
        "import sys, pytest; old = {*sys.modules}; import refmem.pytest_plugin; print(*{*sys.modules} - old)"
    )
    new = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(new.split()) == {"lazy_loader", "refmem", "refmem.pytest_plugin"}
