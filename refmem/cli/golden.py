"""refmem golden list | generate | verify"""

import argparse
import json

from refmem.files.catalogue import Case
from refmem.files.locations import expand

from .common import add_arithmetic, add_jobs, pool
from .terminal import show, show_table

_COLUMNS = (
    "name",
    "kind",
    "status",
    "digits",
    "kernel",
    "entropy",
    "data",
    "grid",
    "difficulty",
    "description",
)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show the cases")
    generate = actions.add_parser("generate", help="compute cases again from their problems, and write them")
    verify = actions.add_parser(
        "verify", help="have the checker prove every stored number, and compute it again"
    )
    for action, function in ((listing, _list), (generate, _generate), (verify, _verify)):
        action.set_defaults(function=function)
        files = ", a problem file" * (action is generate)
        action.add_argument(
            "cases",
            nargs="*",
            metavar="CASE",
            help=f"a golden case{files}, a result folder or a folder of them (default: all golden cases)",
        )
    listing.add_argument("--json", action="store_true", help="print a JSON list, with each case's folder")
    generate.add_argument(
        "-o", "--output", metavar="DIR", help="write DIR/CASE (default: each named case in its place)"
    )
    for action in (generate, verify):
        add_arithmetic(action)
        add_jobs(action)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.function(arguments) or 0)


def _list(arguments: argparse.Namespace) -> None:
    cases = [Case.read(folder) for folder in expand(arguments.cases)]
    if arguments.json:
        print(json.dumps([vars(case) for case in cases], indent=1, default=str))
    else:
        show_table(_COLUMNS, [[getattr(case, column) or "-" for column in _COLUMNS] for case in cases])


def _generate(arguments: argparse.Namespace) -> None:
    from refmem.files.golden import each_generated

    with pool(arguments.jobs) as executor:
        for folder in each_generated(arguments.cases, arguments.output, arguments.arithmetic, executor):
            show(f"Wrote {folder}")


def _verify(arguments: argparse.Namespace) -> int:
    from refmem.files.golden import each_verdict

    outcomes = []
    with pool(arguments.jobs) as executor:
        for verdict in each_verdict(arguments.cases, arguments.arithmetic, executor):
            show(f"{'ok    ' if verdict.ok else 'FAILED'} {verdict.name}: {verdict.message}")
            outcomes.append(verdict.ok)
    show(f"{sum(outcomes)} of {len(outcomes)} verified")
    return int(not all(outcomes))
