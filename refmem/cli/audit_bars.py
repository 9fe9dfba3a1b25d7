"""refmem audit bars"""

import argparse

from .common import add_problem
from .findings import add_findings, check_targets, present
from .terminal import complain

SUMMARY = "compare a code's observables and their error bars with the proved ones"


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem(parser)
    parser.add_argument(
        "--file", metavar="FILE", required=True, help="a row for each observable: its value and its error bar"
    )
    parser.add_argument(
        "--digits", type=int, metavar="N", help="exit with 1 unless all have N correct digits"
    )
    add_findings(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from refmem.backends.answer_files import read_floats
    from refmem.report.error_bars import audit_error_bars

    check_targets(arguments)
    audit = audit_error_bars(arguments.problem, read_floats(arguments.file))
    short = [] if arguments.digits is None else audit.short_of(arguments.digits)
    present(audit, arguments)
    if short:
        complain(f"short of {arguments.digits} digits: {', '.join(short)}")
    return int(bool(short))
