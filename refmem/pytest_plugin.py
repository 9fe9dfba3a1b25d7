"""The marker `refmem_cases` and the fixture `refmem_case`: one test for each golden case.

pytest imports this file at every start, so it imports the rest of refmem only when a test asks for a case.
"""

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from refmem.report.oracle import Oracle


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "a folder of refmem results to test against, in place of the golden cases"
    parser.getgroup("refmem").addoption("--refmem-folder", metavar="DIR", help=text)
    parser.addini("refmem_folder", text, type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "refmem_cases(kind, name, kernel, difficulty, entropy, alpha, space, covariance, constraints, "
        "preblur, folder): run the test on each golden case that passes these filters, as refmem_case",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    markers = list(metafunc.definition.iter_markers("refmem_cases"))
    if "refmem_case" not in metafunc.fixturenames:
        if markers:
            _refuse(metafunc, "the test needs the argument refmem_case")
        return
    from refmem.audit.selection import select_cases
    from refmem.errors import RefmemError

    filters: dict[str, Any] = {}
    for marker in reversed(markers):  # the nearest has the last word
        if marker.args:
            _refuse(metafunc, 'filters have names, as in kind="spectrum"')
        filters |= marker.kwargs
    config = metafunc.config
    if filters.get("folder") is not None:
        filters["folder"] = metafunc.definition.path.parent / filters["folder"]
    elif option := config.getoption("refmem_folder"):
        filters["folder"] = config.invocation_params.dir / option
    else:
        filters["folder"] = next(iter(config.getini("refmem_folder")), None)
    try:
        cases = select_cases(**filters)
    except RefmemError as error:
        problem = str(error)
    else:
        folders, names = [case.folder for case in cases], [case.name for case in cases]
        return metafunc.parametrize("refmem_case", folders, ids=names, indirect=True)
    _refuse(metafunc, problem)


def _refuse(metafunc: pytest.Metafunc, problem: str) -> None:
    pytest.fail(f"{metafunc.definition.name}: refmem_cases: {problem}", pytrace=False)


@pytest.fixture
def refmem_case(request: pytest.FixtureRequest) -> "Oracle":
    """A golden case: `inputs` as float64, `assert_spectrum` and `assert_basis`."""
    from refmem.report.oracle import Oracle

    return Oracle(request.param)
