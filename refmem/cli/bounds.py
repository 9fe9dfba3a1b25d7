"""refmem bounds"""

import argparse
from typing import Any

import refmem

from .common import add_proved_options, deliver, method_options, show_observables


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)
    parser.add_argument(
        "--target",
        metavar="X",
        help="the greatest χ² that counts as a fit (default: the problem's alpha.target, or the number of data)",
    )


def run(arguments: argparse.Namespace) -> None:
    options = method_options(arguments)
    deliver(arguments, lambda problem: refmem.bounds(problem, arguments.target, **options), _describe)


def _describe(result: Any) -> None:
    show_observables(result.problem, result.bounds, "least ≈", "greatest ≈")
