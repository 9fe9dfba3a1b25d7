"""refmem audit run"""

import argparse

from refmem.errors import InputError
from refmem.files.disk import check_file_target

from .findings import add_findings, check_targets, present
from .terminal import complain, show

SUMMARY = "judge another code's run, from the folder that it left behind"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", help="the folder of a run, or an HDF5 file of TRIQS maxent"
    )
    parser.add_argument("--code", metavar="NAME", help="the code, where the folder holds runs of several")
    parser.add_argument("--select", metavar="NAME", help="the run, where the code left several")
    parser.add_argument(
        "--digits", type=int, metavar="N", help="exit with 1 unless its spectrum has N correct digits"
    )
    parser.add_argument("--save-problem", metavar="FILE", help="write the problem that the code solved")
    for option, what in (("--error", "the data's errors"), ("--model", "the default model")):
        parser.add_argument(option, metavar="FILE", help=f"{what}, in the last column, if the run lacks them")
    add_findings(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from refmem.audit.digits import DOUBLE_DIGITS
    from refmem.files.problem_writer import save_problem
    from refmem.files.tables import read_table
    from refmem.report.run import audit_run

    if arguments.digits is not None and not 1 <= arguments.digits <= DOUBLE_DIGITS:
        raise InputError(f"--digits: must be from 1 to {DOUBLE_DIGITS}, which is all that a double holds")
    check_targets(arguments)
    if arguments.save_problem is not None:
        check_file_target(arguments.save_problem)
    tables = {key: read_table(path) for key in ("error", "model") if (path := getattr(arguments, key))}
    columns = {key: table.column(table.width - 1) for key, table in tables.items()}
    audit = audit_run(arguments.folder, code=arguments.code, select=arguments.select, **columns)
    if arguments.save_problem is not None:
        save_problem(audit.problem, arguments.save_problem)
    present(audit, arguments)
    if arguments.save_problem is not None and not arguments.json:
        show(f"\nWrote {arguments.save_problem}")
    if short := arguments.digits and audit.short_of(arguments.digits):
        complain(f"short of {arguments.digits} digits: {audit.code.name}")
    return int(bool(short))
