"""The marker `refmem_cases` and the fixture `refmem_case`: one test for each golden case.

pytest imports this file at every start, so it imports the rest of refmem only when a test asks for a case.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from refmem.report.oracle import Oracle
    from refmem.report.scores import Scores

_BASELINE, _PROPERTY = "refmem-baseline.toml", "refmem"


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "a folder of refmem results to test against, in place of the golden cases"
    group = parser.getgroup("refmem")
    group.addoption("--refmem-folder", metavar="DIR", help=text)
    parser.addini("refmem_folder", text, type="paths")
    text = f"the file of baselines (default: {_BASELINE} in pytest's root folder)"
    group.addoption("--refmem-baseline", metavar="FILE", help=text)
    parser.addini("refmem_baseline", text, type="paths")
    text = "record the digits that reach assert_no_worse as the new baselines"
    group.addoption("--refmem-update", action="store_true", help=text)


class _Session:
    """Gathers the scores, in the process that gets every report: under pytest-xdist, the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.has_scores = config, False

    @cached_property
    def scores(self) -> "Scores":
        from refmem.audit.baseline import read_baseline
        from refmem.report.scores import Scores

        config = self.config
        if option := config.getoption("refmem_baseline"):
            path = config.invocation_params.dir / option
        else:
            path = next(iter(config.getini("refmem_baseline")), config.rootpath / _BASELINE)
        return Scores(path, read_baseline(path))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # The last report of a test has all its properties.
        for name, entry in report.user_properties if report.when == "teardown" else ():
            if name == _PROPERTY and isinstance(entry, dict):
                self.scores.add(report.nodeid, entry)
                self.has_scores = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_due = self.has_scores and self.config.getoption("refmem_update")
        if not is_due or hasattr(self.config, "workerinput"):
            return
        from refmem.errors import InputError

        try:
            if session.exitstatus == pytest.ExitCode.INTERRUPTED:
                self.scores.outcome = "The run was interrupted, so the baselines stay as they were."
            else:
                self.scores.save()
        except InputError as error:
            self.scores.outcome, session.exitstatus = str(error), pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.has_scores:
            terminalreporter.section("refmem")
            terminalreporter.write_line(self.scores.text())


_SESSION = pytest.StashKey[_Session]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SESSION] = _Session(config)
    config.pluginmanager.register(config.stash[_SESSION])
    config.addinivalue_line(
        "markers",
        "refmem_cases(kind, name, kernel, difficulty, entropy, alpha, space, covariance, constraints, "
        "preblur, continuous, folder): run the test on each golden case that passes these filters, as refmem_case",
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
    """A golden case: `inputs` as float64, `run`, `assert_spectrum`, `assert_basis` and `assert_no_worse`."""
    from refmem.audit.baseline import Ledger, Score
    from refmem.errors import InputError
    from refmem.report.oracle import Oracle

    def note(score: Score, key: str | None) -> None:
        request.node.user_properties.append(
            (_PROPERTY, {"case": request.param.name, "key": key, **vars(score)})
        )

    try:
        scores = request.config.stash[_SESSION].scores
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    # A test's id begins at pytest's root folder, which can depend on the command line.
    place = Path(os.path.relpath(request.node.path, scores.path.parent)).as_posix()
    test = f"{place}::{request.node.nodeid.partition('::')[2]}"
    is_updating = request.config.getoption("refmem_update")
    return Oracle(request.param, Ledger(test, scores.path, scores.baseline, is_updating, note))
