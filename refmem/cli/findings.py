"""The output that audits and sweeps share."""

import argparse
import json
from typing import TYPE_CHECKING

from refmem.errors import InputError
from refmem.files.disk import check_file_target, write_file

from .terminal import show

if TYPE_CHECKING:
    from refmem.report.findings import Findings


def add_findings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument("--plot", metavar="FILE", help="draw it as .png, .pdf or .svg")
    parser.add_argument("--report", metavar="FILE.html", help="write one page with verdict, plots and tables")


def check_targets(arguments: argparse.Namespace) -> None:
    """Before the work, not after it."""
    if arguments.plot is not None:
        from refmem.report.drawing import check_picture_target

        check_picture_target(arguments.plot)
    if arguments.report is not None:
        if not arguments.report.lower().endswith((".html", ".htm")):
            raise InputError(f"{arguments.report}: the name of a report ends in .html")
        check_file_target(arguments.report)


def present(findings: "Findings", arguments: argparse.Namespace) -> None:
    if arguments.plot is not None:
        from refmem.report.drawing import save_figure

        save_figure(findings.figure(), arguments.plot)
    if arguments.report is not None:
        write_file(arguments.report, findings.html())
    if arguments.json:
        show(json.dumps(findings.as_json(), indent=1))
        return
    show(str(findings))
    if written := [path for path in (arguments.plot, arguments.report) if path is not None]:
        show(f"\nWrote {' and '.join(written)}")
