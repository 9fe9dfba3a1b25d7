"""refmem sweep svd | bryan | omega-min"""

import argparse

from .common import add_jobs, add_problem, pool
from .findings import add_findings, check_targets, present

_OPTIONS = ("bits", "digits", "functions", "steps", "values")


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    svd = kinds.add_parser("svd", help="the digits of each basis function at each precision")
    bryan = kinds.add_parser("bryan", help="the digits that Bryan's search reaches at each precision")
    shift = kinds.add_parser("omega-min", help="where the oscillations end as ω_min moves")
    for command in (svd, bryan, shift):
        add_problem(command)
        add_findings(command)
        add_jobs(command)
    for command, digits in ((svd, 1), (bryan, 6)):
        command.add_argument("--bits", type=int, nargs="+", metavar="N", help="default: 24 53 64 106 113 256")
        command.add_argument(
            "--digits", type=int, metavar="N", help=f"the digits that count as good (default: {digits})"
        )
    svd.add_argument("--functions", type=int, metavar="K", help="how many must be good (default: all)")
    bryan.add_argument(
        "--steps", type=int, metavar="N", help="the most steps at each precision (default: 300)"
    )
    shift.add_argument("--values", nargs="+", metavar="OMEGA", help="default: nine around the problem's own")


def run(arguments: argparse.Namespace) -> None:
    from refmem.report import sweeps

    check_targets(arguments)
    sweep = getattr(sweeps, f"sweep_{arguments.kind.replace('-', '_')}")
    options = {key: value for key, value in vars(arguments).items() if key in _OPTIONS and value is not None}
    with pool(arguments.jobs) as executor:
        findings = sweep(arguments.problem, executor=executor, **options)
    present(findings, arguments)
