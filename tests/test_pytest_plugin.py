import subprocess
import sys
import tomllib

import pytest

# pytester forgets the modules that a run imports, and C extensions cannot be imported twice.
import scipy.signal  # noqa: F401

import refmem
import refmem.report.oracle
import refmem.report.scores

pytest_plugins = ["pytester"]

HEADER = """
import pytest
from refmem.backends.spectrum import interior_point
"""


@pytest.fixture
def run(pytester):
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


SCALED = """
@pytest.mark.refmem_cases(name=["one-point", "few-points"])
def test_mine(refmem_case):
    refmem_case.assert_no_worse(refmem_case.result.rho.float64 * (1 + {}))
"""


def baseline(pytester):
    entries = tomllib.loads((pytester.path / "refmem-baseline.toml").read_text(encoding="utf-8"))
    return {test.split("[")[1][:-1]: entry["digits"] for test, entry in entries.items()}


def test_a_baseline_is_written_kept_lost_and_gained(run, pytester):
    missing = run(SCALED.format(2e-5), "-k", "one-point")
    missing.assert_outcomes(failed=1, deselected=1)
    missing.stdout.fnmatch_lines(["*no baseline*--refmem-update*"])
    assert not list(pytester.path.glob("*.toml"))
    run(SCALED.format(2e-5), "--refmem-update").assert_outcomes(passed=2)
    for size, outcome, row in [
        (5e-5, "passed", "4.3*4.6  *convention (a factor on ρ)"),
        (2e-4, "failed", "3.6*4.6*lost 1.0*"),
        ("float('nan')", "failed", "0.0*no answer"),
        (2e-9, "passed", "8.6*4.6*gained 4.0*"),
    ]:
        result = run(SCALED.format(size), "-k", "one-point")
        result.assert_outcomes(**{outcome: 1}, deselected=1)
        result.stdout.fnmatch_lines(["*case*digits*baseline*change*cause", f"*one-point*{row}"])
    assert baseline(pytester) == {"few-points": 4.6, "one-point": 4.6}
    run(SCALED.format(2e-9), "--refmem-update", "-k", "one-point")
    assert baseline(pytester) == {"few-points": 4.6, "one-point": 8.6}


def test_baselines_under_xdist(run, pytester):
    pytest.importorskip("xdist")
    result = run(SCALED.format(2e-5), "--refmem-update", "-n", "2")
    result.stdout.fnmatch_lines(["*few-points*4.6*new*", "*one-point*4.6*new*", "Wrote 2 *"])
    assert baseline(pytester) == {"few-points": 4.6, "one-point": 4.6}


def test_a_basis_and_several_answers_in_one_test(run, pytester):
    source = """
@pytest.mark.refmem_cases(name="svd-matrix")
def test_mine(refmem_case):
    for factor in (1, {}):
        refmem_case.assert_no_worse(refmem_case.result.basis.float64 * factor)
"""
    run(source.format(1.00002), "--refmem-update", "--refmem-baseline=b.toml")
    run(source.format(1.00002), "--refmem-baseline=b.toml").assert_outcomes(passed=1)
    run(source.format(1.002), "--refmem-baseline=b.toml").stdout.fnmatch_lines(
        ["*has 2.6 digits, and had 4.6*"]
    )


@pytest.mark.parametrize("content", ["<<<<<<< HEAD\n", "a = 3\n", "a = { digits = nan }\n"])
def test_a_damaged_baseline_is_never_overwritten(run, pytester, content):
    path = pytester.makefile(".toml", **{"refmem-baseline": content})
    before = path.read_bytes()
    result = run(SCALED.format(0), "--refmem-update")
    result.stdout.fnmatch_lines(["*refmem-baseline.toml*mend it*"])
    assert result.ret and path.read_bytes() == before


def test_an_interrupted_run_writes_nothing(run, pytester):
    result = run(SCALED.format(0) + "def test_stop(): pytest.exit('stop')", "--refmem-update")
    result.stdout.fnmatch_lines(["*baselines stay as they were*"])
    assert not list(pytester.path.glob("*.toml"))
