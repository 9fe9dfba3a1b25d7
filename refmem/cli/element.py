"""refmem element"""

import argparse
import os

from refmem.errors import InputError
from refmem.files.disk import check_file_target
from refmem.files.problem_writer import save_problem
from refmem.methods.elements import element_problem

from .common import add_problem, load_problem
from .terminal import show


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem(parser)
    parser.add_argument("row", type=int, metavar="I", help="the row, counted from 0")
    parser.add_argument("column", type=int, metavar="J", help="the column, which is at least I")
    parser.add_argument("--part", choices=("re", "im"), default="re", help="which part (default: re)")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="a new problem file")


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output
    if os.path.lexists(path):
        raise InputError(f"{path}: exists, and is left as it is; name a new file with -o")
    check_file_target(path)
    save_problem(
        element_problem(load_problem(arguments), arguments.row, arguments.column, arguments.part), path
    )
    show(f"Wrote {path}")
