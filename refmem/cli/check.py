"""refmem check"""

import argparse

from refmem.checker.folder import report
from refmem.files.locations import expand


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", metavar="RESULT", help="a result folder, a folder of them, or a golden case"
    )
    parser.epilog = "Exit status: 0 accepted, 1 rejected, 2 unreadable or nothing to prove."


def run(arguments: argparse.Namespace) -> int:
    return report(expand(arguments.results))
