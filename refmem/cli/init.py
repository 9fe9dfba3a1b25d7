"""refmem init"""

import argparse
import os
import shlex
from pathlib import Path

from refmem.errors import InputError
from refmem.files.disk import check_file_target, write_file
from refmem.files.template import first_problem
from refmem.problem.kernel import TYPES

from .terminal import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table of data, as text or .npy")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="problem.toml",
        help="a new file, or - to print it (default: problem.toml)",
    )
    parser.add_argument(
        "--kernel", choices=TYPES[:-2], metavar="TYPE", help="one of %(choices)s (default: a guess)"
    )
    parser.add_argument("--beta", metavar="X", help="the inverse temperature (default: a guess)")


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output
    if path != "-":
        if os.path.lexists(path):
            raise InputError(f"{path}: exists, and is left as it is; name a new file with -o")
        check_file_target(path)
    text = first_problem(Path(arguments.data), Path(path).parent, arguments.kernel, arguments.beta)
    if path == "-":
        show(text.rstrip())
        return
    write_file(path, text)
    show(
        f"Wrote {path}. Settle the lines marked CHECK, then run:\n"
        f"  refmem solve {shlex.quote(path)} -o result --plot"
    )
