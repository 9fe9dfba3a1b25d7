"""refmem scan"""

import argparse
from typing import Any

import refmem

from .common import add_jobs, add_proved_options, deliver, method_options, pool
from .terminal import show_table

_SPACING: dict[str, Any] = {"spacing": "log", "where": "--alphas"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)
    parser.add_argument(
        "--alphas",
        nargs=3,
        metavar=("MIN", "MAX", "COUNT"),
        help="evenly spaced in the logarithm (default: the problem's alpha.grid)",
    )
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    alphas = arguments.alphas and refmem.Range(*arguments.alphas, **_SPACING)
    with pool(arguments.jobs) as executor:
        options: dict[str, Any] = method_options(arguments) | {"executor": executor}
        deliver(arguments, lambda problem: refmem.scan(problem, alphas, **options), _describe)


def _describe(result: Any) -> None:
    curves = (result.alphas, result.chi2_curve, result.entropy_curve, result.q_curve)
    rows = zip(*(curve.float64 for curve in curves), strict=True)
    show_table(("α ≈", "χ² ≈", "S ≈", "Q ≈"), [[f"{value:.8g}" for value in row] for row in rows])
