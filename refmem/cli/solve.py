"""refmem solve"""

import argparse
from typing import Any

import refmem

from .common import add_proved_options, deliver, method_options, show_observables


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)


def run(arguments: argparse.Namespace) -> None:
    deliver(arguments, lambda problem: refmem.solve(problem, **method_options(arguments)), _describe)


def _describe(result: Any) -> None:
    if result.problem.observables:
        show_observables(result.problem, result.observables, "value ≈", "error bar ≈")
