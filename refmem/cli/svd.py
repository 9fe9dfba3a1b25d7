"""refmem svd"""

import argparse
from itertools import zip_longest
from typing import Any

import refmem

from .common import add_proved_options, deliver, method_options
from .terminal import show_table


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)
    parser.add_argument(
        "--size", type=int, metavar="N", help="give N functions; past the rank, the extended basis"
    )


def run(arguments: argparse.Namespace) -> None:
    def compute(problem: Any) -> Any:
        if arguments.size is not None:
            problem = problem.replace(search=refmem.Search("svd", arguments.size), entropy=refmem.Entropy())
        return refmem.svd(problem, **method_options(arguments))

    deliver(arguments, compute, _describe)


def _describe(result: Any) -> None:
    columns = (result.singular_values.text, result.sign_changes.text, result.last_zero.float64)
    rows = zip_longest(*columns, fillvalue="-")  # an extended basis goes on past the singular values
    show_table(
        ("function", "singular value", "sign changes", "last zero ≈"),
        [
            (index, value, changes, "" if changes in ("0", "-") else f"{zero:.6g}")
            for index, (value, changes, zero) in enumerate(rows, 1)
        ],
    )
