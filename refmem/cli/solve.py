"""refmem solve"""

import argparse
from typing import Any

import refmem

from .common import add_proved_options, deliver, method_options, show_observables
from .terminal import show_table


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)


def run(arguments: argparse.Namespace) -> None:
    def solve(problem: Any) -> Any:
        method = refmem.solve if problem.matrix is None else refmem.solve_matrix
        return method(problem, **method_options(arguments))

    deliver(arguments, solve, _describe)


def _describe(result: Any) -> None:
    if isinstance(result, refmem.MatrixResult):
        columns = zip(result.parts, result.alphas.text, result.chi2_curve.text, strict=True)
        show_table(("i", "j", "part", "alpha", "chi2"), [[*part, *values] for part, *values in columns])
    elif result.problem.observables:
        show_observables(result.problem, result.observables, "value ≈", "error bar ≈")
